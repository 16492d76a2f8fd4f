"""From plate exports and plate maps to datasets."""
