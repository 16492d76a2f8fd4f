"""What the results mean, in sentences."""
