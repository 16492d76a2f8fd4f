"""The screen on which a plate map is painted over the readings."""
