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
from kinetics_core.runtime.jit import compiled, inlined

# From this normal score on, the chance of a shorter wait rounds to 1.
_CERTAIN = 8.5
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
        return _evaluate(age, shape, False, slopes)

    def probability(self, age: Array, shape: Array, slopes: bool) -> WithJacobian:
        return _evaluate(age, shape, True, slopes)


@attrs.frozen
class ShiftedLognormal(Lognormal):
    """A fixed wait, then a lognormal one."""

    shifted = True


@compiled
def _evaluate(age: Array, shape: Array, cumulative: bool, slopes: bool) -> Array:
    out = np.zeros((len(age), 3 if slopes else 1, age.shape[1]))
    for b in range(len(age)):
        mean, sd = shape[b, 0], shape[b, 1]
        median, log_sd = _inlined_median_and_log_sd(mean, sd)
        centre, pull = np.log(median), sd * sd / (mean * mean + sd * sd)
        certain = median * np.exp(_CERTAIN * log_sd) if cumulative else np.inf
        for j in range(age.shape[1]):
            if not age[b, j] > 0:
                continue
            if age[b, j] > certain:
                out[b, 0, j] = 1.0
                continue
            z = (np.log(age[b, j]) - centre) / log_sd
            bell = np.exp(-z * z / 2) / (log_sd * math.sqrt(2 * math.pi))
            if cumulative:
                near = 1 / (abs(z) + _BEND)
                x = 1 - 2 * _BEND * near
                # Horner's rule in four interleaved parts, which a processor works on at once.
                p = q = r = s = 0.0
                fourth = (x * x) * (x * x)
                for i in range(0, len(_MILLS), 4):
                    p, q = p * fourth + _MILLS[i], q * fourth + _MILLS[i + 1]
                    r, s = r * fourth + _MILLS[i + 2], s * fourth + _MILLS[i + 3]
                tail = (((p * x + q) * x + r) * x + s) * bell * log_sd * near
                value = tail if z < 0 else 1 - tail
                by_centre, by_width = -bell, -bell * z
            else:
                value = bell / age[b, j]
                by_centre, by_width = value * z / log_sd, value * (z * z - 1) / log_sd
            out[b, 0, j] = value
            if slopes:
                by_ratio = pull * (by_width / log_sd - by_centre)
                out[b, 1, j] = (by_centre - by_ratio) / mean
                out[b, 2, j] = by_ratio / sd
    return out
