"""Built-in reproductions."""
