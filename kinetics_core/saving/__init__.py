"""What is kept on disk: sealed JSON, output folders and checkpoints."""
