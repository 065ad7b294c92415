"""The general tip model: an ensemble of heads on a pretrained trunk."""
