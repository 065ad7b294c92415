"""Procedural surgical scenes whose tips are known exactly."""
