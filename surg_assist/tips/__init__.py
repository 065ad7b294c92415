"""Instrument tip localisation, after Philipp et al."""
