"""Which file holds which well, from a sheet or from the files themselves."""
