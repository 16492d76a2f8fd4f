"""The normal family, cut at zero."""

from typing import Any

import attrs
import numpy as np
from scipy.special import ndtr, ndtri

from kinetics_core import Lifetime
from kinetics_core.arrays import Array, WithJacobian


@attrs.frozen
class Normal(Lifetime):
    """Normal waiting times, cut at zero and rescaled; mean and SD are those before the cut."""

    def quantile(self, share: Array, /, *shape: Any) -> Array:
        mean, sd = shape
        kept = ndtr(mean / sd)
        return np.maximum(mean - sd * ndtri((1 - share) * kept), share * kept * sd)

    def density(self, age: Array, shape: Array, slopes: bool) -> WithJacobian:
        z, sd, cut, kept, lost = _standardised(age, shape)
        value = _bell(z) * ((age > 0) / (sd * kept))
        rows = [value, value * (z - lost) / sd, value * (z * z - 1 + cut * lost) / sd]
        return np.stack(rows[: 3 if slopes else 1], axis=1)

    def probability(self, age: Array, shape: Array, slopes: bool) -> WithJacobian:
        z, sd, cut, kept, lost = _standardised(np.maximum(age, 0), shape)
        left, bell = ndtr(-z) / kept, _bell(z) / kept
        rows = [1 - left, (left * lost - bell) / sd, -(left * lost * cut + bell * z) / sd]
        return np.stack(rows[: 3 if slopes else 1], axis=1)


@attrs.frozen
class ShiftedNormal(Normal):
    """A fixed wait, then a normal one that is cut at zero."""

    shifted = True


def _bell(z: Array) -> Array:
    return np.exp(-0.5 * z * z) / np.sqrt(2 * np.pi)


def _standardised(age: Array, shape: Array) -> tuple[Array, ...]:
    """Return z, the SD, the cut in SDs, the share that it keeps, and that share's log slope."""
    mean, sd = shape[:, :1], shape[:, 1:]
    kept = ndtr(mean / sd)
    return (age - mean) / sd, sd, mean / sd, kept, _bell(mean / sd) / kept
