"""Random streams that belong to a task, whichever worker runs it."""

import zlib

import numpy as np


def stream(seed: int, *names: str) -> np.random.Generator:
    """Return a random stream that depends on the seed and names alone, not on other work."""
    return np.random.default_rng([seed, *(zlib.crc32(name.encode()) for name in names)])
