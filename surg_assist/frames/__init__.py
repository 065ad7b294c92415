"""Frames: where they come from, how they are decoded and when they were taken."""
