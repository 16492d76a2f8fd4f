"""Built-in lifetimes."""
