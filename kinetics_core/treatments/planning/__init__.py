"""What each condition is, and which comparisons follow from that."""
