"""Least squares on logarithms."""

import attrs
import numpy as np

from kinetics_core.arrays import Array

from .offset import OffsetScale


@attrs.frozen
class Log(OffsetScale):
    """Errors in proportion to the value: least squares on log(value + offset)."""

    def transform(self, values: Array, offset: float) -> tuple[Array, Array]:
        return np.log(values + offset), 1 / (values + offset)

    def inverse(self, values: Array, offset: float) -> Array:
        return np.maximum(np.exp(values) - offset, 0)
