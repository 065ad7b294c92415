"""Training the tool recogniser."""
