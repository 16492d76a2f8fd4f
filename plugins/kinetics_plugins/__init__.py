"""The built-in plugins: one module each, in a subpackage per kind."""
