"""Where the values that are compared come from: fits, wells and donors."""
