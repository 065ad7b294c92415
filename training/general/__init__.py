"""Train the general tip bundle."""
