"""Whether a picture shows live surgery."""
