"""What the cytotoxicity plugins share."""
