"""The commands that apply to every kind of data."""
