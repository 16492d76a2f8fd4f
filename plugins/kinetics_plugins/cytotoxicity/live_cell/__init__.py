"""Cultures that are followed over time, or that grow while they are treated."""
