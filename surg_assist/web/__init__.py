"""The live page, and the server that it shares with the labelling page."""
