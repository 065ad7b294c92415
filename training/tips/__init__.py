"""Training the tip ensembles."""
