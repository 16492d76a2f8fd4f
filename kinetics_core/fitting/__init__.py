"""From a problem to ranked fits: coordinates, descent, comparison and recovery."""
