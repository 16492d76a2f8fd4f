"""Readers of plates and of dose tables."""
