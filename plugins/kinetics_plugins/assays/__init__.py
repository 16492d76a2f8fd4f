"""Built-in assays."""
