"""Picking frames, and the page on which a user labels their tips."""
