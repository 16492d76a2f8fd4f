"""Noise models of plates."""
