"""The study at hand, its history and the work on it. Nothing here knows of a browser."""
