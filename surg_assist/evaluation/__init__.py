"""Label readers and scores."""
