"""Training the hazard model."""
