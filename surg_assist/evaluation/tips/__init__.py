"""Score tips against labels."""
