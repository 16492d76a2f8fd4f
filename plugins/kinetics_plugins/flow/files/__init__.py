"""The formats in which cytometers store events."""
