"""Waiting times with no memory, by their rate or by their mean."""

from collections.abc import Mapping
from typing import Any, ClassVar

import attrs
import numpy as np

from kinetics_core import Lifetime
from kinetics_core.arrays import Array, WithJacobian


@attrs.frozen
class Exponential(Lifetime):
    """Exponential waiting times: a mean only."""

    shape: ClassVar[Mapping[str, int]] = {"mean": 1}

    def rate(self, value: Any) -> tuple[Any, Any]:
        """Return the rate that a parameter value stands for, and its slope."""
        return 1 / value, -1 / value**2

    def quantile(self, share: Array, /, *shape: Any) -> Array:
        return -np.log1p(-share) / np.maximum(self.rate(shape[0])[0], 1e-12)

    def density(self, age: Array, shape: Array, slopes: bool) -> WithJacobian:
        rate, slope = self.rate(shape)
        left = np.exp(-rate * np.abs(age)) * (age > 0)
        return _stacked(rate * left, slope * left * (1 - rate * age), slopes)

    def probability(self, age: Array, shape: Array, slopes: bool) -> WithJacobian:
        rate, slope = self.rate(shape)
        age = np.maximum(age, 0)
        left = np.exp(-rate * age)
        return _stacked(1 - left, slope * age * left, slopes)

    def transform(self, s: Array, shape: Array) -> WithJacobian:
        rate, slope = self.rate(shape)
        inverse = 1 / (s + np.maximum(rate, 1e-100))
        return _stacked(rate * inverse, slope * s * inverse * inverse, True)


@attrs.frozen
class ShiftedExponential(Exponential):
    """A fixed wait, then an exponential one."""

    shifted = True


@attrs.frozen
class ConstantRate(Exponential):
    """Exponential waiting times by their rate, which may be zero."""

    shape: ClassVar[Mapping[str, int]] = {"rate": -1}

    def rate(self, value: Any) -> tuple[Any, Any]:
        return value, 1.0


def _stacked(value: Array, slope: Array, slopes: bool) -> WithJacobian:
    out = np.empty((len(value), 1 + slopes, value.shape[1]), value.dtype)
    out[:, -1], out[:, 0] = slope, value
    return out
