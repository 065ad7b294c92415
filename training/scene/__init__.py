"""Training the view check."""
