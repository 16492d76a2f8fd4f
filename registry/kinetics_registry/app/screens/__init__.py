"""The screens that every kind of data has."""
