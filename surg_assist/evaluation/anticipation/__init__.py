"""Score anticipation against tool labels."""
