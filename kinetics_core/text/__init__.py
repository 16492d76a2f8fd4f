"""Numbers, lists and tables as plain text."""
