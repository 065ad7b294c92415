"""The surg-assist command."""
