"""Anticipation of instrument use, after Rivoir et al."""
