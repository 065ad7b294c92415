"""Data sets and training loops for the shipped models."""
