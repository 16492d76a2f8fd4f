"""From dye histograms to numbered generations."""
