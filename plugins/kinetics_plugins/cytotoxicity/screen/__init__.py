"""Samples compared on a plate, with no concentrations."""
