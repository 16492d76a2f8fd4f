"""Built-in demos."""
