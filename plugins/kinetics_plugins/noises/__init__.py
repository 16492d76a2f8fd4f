"""Built-in noise models."""
