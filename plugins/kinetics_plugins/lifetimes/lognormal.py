"""The lognormal family."""

import math
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from numpy.polynomial import chebyshev
from scipy.special import erfcx, ndtri

from kinetics_core import Lifetime
from kinetics_core.arrays import Array, WithJacobian
from kinetics_core.runtime.elementary import exp, log, polynomial
from kinetics_core.runtime.jit import compiled, inlined

_BEND = 5.0


def _mills(x: Any) -> Any:
    """Return the normal tail over its density, times z + `_BEND`. From −1 to 1, x covers all z."""
    z = _BEND * (1 + x) / (1 - x)
    return erfcx(z / math.sqrt(2)) * math.sqrt(math.pi / 2) * (z + _BEND)


# The density is needed anyway, and this polynomial gives the tail from it, to 13 digits, in a
# quarter of the time that `erfc` takes.
_MILLS = chebyshev.cheb2poly(chebyshev.chebinterpolate(_mills, 19))[::-1].copy()


def _median_and_log_sd(mean: Any, sd: Any) -> tuple[Any, Any]:
    excess = (sd / mean) ** 2
    return mean / np.sqrt(1 + excess), np.sqrt(np.log1p(excess))


_inlined_median_and_log_sd = inlined(_median_and_log_sd)


@attrs.frozen
class Lognormal(Lifetime):
    """Waiting times whose logarithm is normal."""

    def quantile(self, share: Array, /, *shape: Any) -> Array:
        median, log_sd = _median_and_log_sd(*shape)
        return median * np.exp(log_sd * ndtri(share))

    def sample(self, rng: np.random.Generator, size: int, /, *shape: Any) -> Array:
        median, log_sd = _median_and_log_sd(*shape)
        return rng.lognormal(np.log(median), log_sd, size)

    def derived(self, *shape: Any) -> Mapping[str, tuple[Any, str]]:
        median, log_sd = _median_and_log_sd(*shape)
        return {"median": (median, "h"), "log_sd": (log_sd, "")}

    def density(self, age: Array, shape: Array, slopes: bool) -> WithJacobian:
        return _evaluated(age, shape, False, slopes)

    def probability(self, age: Array, shape: Array, slopes: bool) -> WithJacobian:
        return _evaluated(age, shape, True, slopes)


@attrs.frozen
class ShiftedLognormal(Lognormal):
    """A fixed wait, then a lognormal one."""

    shifted = True


def _evaluated(age: Array, shape: Array, cumulative: bool, slopes: bool) -> WithJacobian:
    # With the slopes in planes apart, the compiler can tell that it may vectorise.
    _evaluate(age, shape, cumulative, out := np.empty((3, *age.shape)))
    return np.ascontiguousarray(out[: 3 if slopes else 1].swapaxes(0, 1))


@compiled
def _evaluate(age: Array, shape: Array, cumulative: bool, out: Array) -> None:
    for b in range(len(age)):
        mean, sd = shape[b, 0], shape[b, 1]
        median, log_sd = _inlined_median_and_log_sd(mean, sd)
        centre, pull = math.log(median), sd * sd / (mean * mean + sd * sd)
        for j in range(age.shape[1]):
            hours = age[b, j] if age[b, j] > 1e-300 else 1.0
            z = (log(hours, hours - 1) - centre) / log_sd
            bell = exp(-z * z / 2) / (log_sd * math.sqrt(2 * math.pi))
            if not age[b, j] > 1e-300:
                z, bell = -1.0, 0.0
            if cumulative:
                near = 1 / (abs(z) + _BEND)
                tail = polynomial(_MILLS, 1 - 2 * _BEND * near) * bell * log_sd * near
                value = tail if z < 0 else 1 - tail
                by_centre, by_width = -bell, -bell * z
            else:
                value = bell / hours
                by_centre, by_width = value * z / log_sd, value * (z * z - 1) / log_sd
            by_ratio = pull * (by_width / log_sd - by_centre)
            out[0, b, j] = value
            out[1, b, j] = (by_centre - by_ratio) / mean
            out[2, b, j] = by_ratio / sd
