"""The estimators of Renner, Zurich and Kopp-Schneider (2013)."""
