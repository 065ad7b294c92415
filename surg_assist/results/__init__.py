"""Result types and their mapping to messages and CSV rows."""
