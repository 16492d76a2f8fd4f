"""Sorting events into cells, beads and what is set aside."""
