"""The noise between wells that were meant to be alike."""

import numpy as np
from numpy.random import Generator

from kinetics_core.arrays import Array


def well_factors(variation: float, shape: int | tuple[int, ...], rng: Generator) -> Array:
    """Draw lognormal factors with mean 1 and this coefficient of variation."""
    variance = np.log1p(variation**2)
    return rng.lognormal(-variance / 2, np.sqrt(variance), shape)
