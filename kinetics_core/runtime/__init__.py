"""How work runs: compilation, caches, workers, progress and cancelling."""
