"""Adapt the general tip model to a few labelled frames."""
