"""The Weibull family."""

from typing import Any

import attrs
import numpy as np
from scipy.special import gammaln, psi

from kinetics_core import Lifetime
from kinetics_core.arrays import Array, WithJacobian


@attrs.frozen
class Weibull(Lifetime):
    """Weibull waiting times: a hazard that is a power of age."""

    def quantile(self, share: Array, /, *shape: Any) -> Array:
        power, log_scale, _ = _solved(*shape)
        return np.exp(log_scale + power * np.log(-np.log1p(-share)))

    def density(self, age: Array, shape: Array, slopes: bool) -> WithJacobian:
        return _evaluate(age, shape, False, slopes)

    def probability(self, age: Array, shape: Array, slopes: bool) -> WithJacobian:
        return _evaluate(age, shape, True, slopes)


@attrs.frozen
class ShiftedWeibull(Weibull):
    """A fixed wait, then a Weibull one."""

    shifted = True


# log(1 + CV²) against the inverse shape, both as logarithms: a start for Newton's method.
_POWERS = np.geomspace(1e-5, 40, 400)
_TABLE = np.log(gammaln(1 + 2 * _POWERS) - 2 * gammaln(1 + _POWERS)), np.log(_POWERS)


def _solved(mean: Any, sd: Any) -> tuple[Any, Any, Any]:
    """Return the inverse shape, the log scale, and the first's slope along log(sd / mean)."""
    excess = (sd / mean) ** 2
    target = np.log1p(excess)
    power = np.exp(np.interp(np.log(target), *_TABLE))
    slope = 2 * (psi(1 + 2 * power) - psi(1 + power))
    power = power - (gammaln(1 + 2 * power) - 2 * gammaln(1 + power) - target) / slope
    return power, np.log(mean) - gammaln(1 + power), 2 * excess / (1 + excess) / slope


def _evaluate(age: Array, shape: Array, cumulative: bool, slopes: bool) -> WithJacobian:
    mean, sd = shape[:, :1], shape[:, 1:]
    power, log_scale, by_ratio = _solved(mean, sd)
    positive = age > 0
    age = np.where(positive, age, 1.0)
    z = np.minimum((np.log(age) - log_scale) / power, 6.0)
    hazard = np.exp(z)
    left = np.exp(-hazard)
    bell = hazard * left * positive
    value = (1 - left) * positive if cumulative else bell / (power * age)
    if not slopes:
        return value[:, None]
    by_z = (bell if cumulative else value * (1 - hazard)) / power
    by_power = by_z * (psi(1 + power) - z) - (0 if cumulative else value / power)
    return np.stack([value, -(by_z + by_power * by_ratio) / mean, by_power * by_ratio / sd], axis=1)
