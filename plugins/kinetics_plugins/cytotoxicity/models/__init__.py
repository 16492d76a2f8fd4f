"""Models of survival against time and concentration."""
