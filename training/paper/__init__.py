"""Training the anticipation model of Rivoir et al."""
