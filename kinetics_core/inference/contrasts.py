"""Small-sample tests, and their correction for being many."""

import math
from collections.abc import Container, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..arrays import Array

LEVEL = 0.05


class StandardError(NamedTuple):
    """A standard error, and the degrees of freedom with which it was estimated."""

    error: float
    degrees_of_freedom: float

    @property
    def half_width(self) -> float:
        """The distance to a 95% limit."""
        return critical_t(self.degrees_of_freedom) * self.error


#: The side of an estimate on which the data set no limit.
OPEN = StandardError(math.inf, math.inf)


class Contrast(NamedTuple):
    """An estimate, whose precision may differ `below` and `above` it."""

    value: float
    below: StandardError
    above: StandardError

    @property
    def limits(self) -> tuple[float, float]:
        return self.value - self.below.half_width, self.value + self.above.half_width

    @property
    def inner(self) -> StandardError:
        """The side that faces zero."""
        return self.below if self.value > 0 else self.above

    @property
    def degrees_of_freedom(self) -> float:
        """Those of the side that faces zero, or of the other if that one is open."""
        return (min(self.below, self.above) if self.inner == OPEN else self.inner)[1]

    @property
    def p_value(self) -> float | None:
        """The two-sided p-value for a true value of zero; None if both ends are open."""
        from scipy.special import stdtr

        if self.below == self.above == OPEN:
            return None
        error, freedom = self.inner
        return float(2 * stdtr(freedom, -abs(self.value) / error))

    def opened(self, ways: Container[float]) -> "Contrast":
        """Lift the limit below, if `ways` holds −1, and that above if it holds 1."""
        below, above = OPEN if -1 in ways else self.below, OPEN if 1 in ways else self.above
        return Contrast(self.value, below, above)


@lru_cache(64)
def critical_t(degrees_of_freedom: float) -> float:
    """Return how many standard errors a 95% interval reaches to each side."""
    from scipy.special import stdtrit

    return float(stdtrit(degrees_of_freedom, 1 - LEVEL / 2))


def satterthwaite(variances: Sequence[float], degrees_of_freedom: Sequence[float]) -> float:
    """Return the degrees of freedom of a sum of independently estimated variances."""
    total = sum(variances)
    spread = sum((v / total) ** 2 / d for v, d in zip(variances, degrees_of_freedom) if v)
    return 1 / spread if spread else np.inf


def holm(p_values: Sequence[float]) -> Array:
    """Adjust p-values so that the chance of any false finding among them is at most the level."""
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(stepped, 1)
    return adjusted
