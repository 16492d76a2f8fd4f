"""One module per feature, each with `cases(folder, scale)`."""
