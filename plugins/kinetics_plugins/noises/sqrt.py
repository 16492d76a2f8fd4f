"""The default for counts."""

import attrs
import numpy as np

from kinetics_core import Dataset
from kinetics_core.arrays import Array

from .offset import OffsetScale

# Ratios of the variance that a whole well shares to that of one count, along the well's counts.
_RATIOS = np.append(0.0, np.geomspace(1e-2, 1e6, 161))


@attrs.frozen
class Sqrt(OffsetScale):
    """Least squares on √(count + offset), allowing for wells that are high or low as a whole.

    The likelihood gives each well a random factor, so that a model earns nothing for following
    the noise in the wells' totals.
    """

    def transform(self, values: Array, offset: float) -> tuple[Array, Array]:
        root = np.sqrt(values + offset)
        return root, 0.5 / root

    def inverse(self, values: Array, offset: float) -> Array:
        return np.maximum(np.maximum(values, 0) ** 2 - offset, 0)

    def n_parameters(self, data: Dataset) -> int:
        return 2

    def log_likelihood(self, data: Dataset, expected: Array) -> float:
        residuals, well = self.residuals(data, expected), data.unit - data.unit.min()
        shared = expected * self.slopes(data, expected)
        size, along = np.bincount(well, shared**2), np.bincount(well, shared * residuals)
        ratio = _RATIOS[:, None] / max(size[size > 0].mean() if size.any() else 1.0, 1e-300)
        squares = residuals @ residuals - (ratio * along**2 / (1 + ratio * size)).sum(axis=1)
        variance = np.maximum(squares / len(data), np.finfo(float).tiny)
        deviance = len(data) * (np.log(2 * np.pi * variance) + 1) + np.log1p(ratio * size).sum(
            axis=1
        )
        return -deviance.min() / 2 + self.log_jacobian(data)
