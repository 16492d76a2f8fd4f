"""The Noise interface: how far an observation is from its expectation."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, Protocol

import attrs
import numpy as np

from .arrays import Array, WithJacobian
from .component import Component

if TYPE_CHECKING:
    from .dataset import Dataset
    from .fit import Fit


@attrs.frozen(eq=False)
class Scatter:
    """One source of variation, whose size is estimated from the residuals.

    Each row's standard deviation is proportional to `scale`. If `whole_unit`, one draw moves all
    rows of a unit together; otherwise rows vary independently. A lone source may be
    `known`: `scale` is then the standard deviation itself, unless the residuals plainly exceed it.
    With `groups`, one draw moves all the units that share a label, if replicates bear that out.
    A standard deviation above `most` times `scale` is too much for noise, and shows misfit.
    Independent rows whose sources are all `complete` are not taken to have any further variance,
    however nearly empty they are.
    """

    name: str
    scale: Array
    whole_unit: bool = False
    known: bool = False
    groups: Array | None = None
    most: float = np.inf
    complete: bool = False


class Residuals(Protocol):
    """A noise model bound to one condition's data.

    The objective is `constant` plus the sum of the squared residuals.
    """

    constant: float

    def __call__(self, expected: WithJacobian) -> WithJacobian:
        """Turn expectations at the design's points into residuals, model minus data.

        It may overwrite `expected`.
        """


@attrs.frozen
class Noise(Component, ABC):
    """Weighs the misfit between observations and expectations.

    Each method takes one condition's data, and `expected` holds the model's prediction per row.
    """

    #: The kind of data that it suits, or None for any.
    assay: ClassVar[str | None] = None
    #: True if `bind` always gives each row a residual that depends on no other row. Resampling
    #: units then only reweights rows, which is far quicker.
    row_by_row: ClassVar[bool] = False

    @abstractmethod
    def bind(self, data: Dataset, point: Array) -> Residuals:
        """Prepare to compute residuals when row `i` is predicted by design point `point[i]`.

        Rows that share a point may be merged. If none do, return one residual per row, in order.
        """

    @abstractmethod
    def log_likelihood(self, data: Dataset, expected: Array) -> float:
        """Return the log-density of the observations, with its constants and Jacobians."""

    @abstractmethod
    def observations(self, data: Dataset, expected: Array, residuals: Array) -> Array:
        """Return the `observed` column that would leave these residuals, for resampling."""

    def n_parameters(self, data: Dataset) -> int:
        """Count the noise model's own fitted parameters."""
        return 1

    def by_row(self, data: Dataset) -> Residuals:
        """Return what `bind` does when each row has an expectation of its own."""
        return self.bind(data, np.arange(len(data)))

    def residuals(self, data: Dataset, expected: Array) -> Array:
        """Return one residual per row, model minus data."""
        return self.by_row(data)(expected[None, None].copy())[0, 0]

    def scatter(self, data: Dataset, expected: Array) -> Sequence[Scatter]:
        """Return the ways in which the residuals vary."""
        return [Scatter("constant", np.ones(len(data)))]

    def nuisance(self, data: Dataset, expected: Array) -> Array:
        """Return the residuals' slopes along any levels that `bind` fits, as (rows, levels)."""
        return np.zeros((len(data), 0))

    def on_data_scale(self, data: Dataset, expected: Array) -> Array:
        """Apply any levels that `bind` fits, so that expectations compare with observations."""
        return expected

    def for_parts(self, data: Dataset, names: Sequence[str]) -> Noise:
        """Return the weights learnt on one condition, for its parts under other names."""
        return self

    def refined(self, fit: Fit) -> Noise | None:
        """Return a noise model with weights learnt from a fit, to fit again; or None if done."""
        return None


@attrs.frozen
class ScaleNoise(Noise):
    """Normal errors once observations and expectations are both put on another scale."""

    def transform(self, values: Array, offset: float) -> tuple[Array, Array | float]:
        """Return values on the other scale, and that scale's slope there."""
        return values, 1.0

    def inverse(self, values: Array, offset: float) -> Array:
        """Undo `transform`."""
        return values

    def offset_for(self, data: Dataset) -> float:
        """Return what `transform` adds to keep zeros finite."""
        return 0.0

    def weights(self, data: Dataset) -> Array:
        """Return each row's inverse variance on the other scale, up to a common factor."""
        return np.ones(len(data))

    def bind(self, data: Dataset, point: Array) -> Residuals:
        return _MergedReplicates(self, data, point)

    def log_likelihood(self, data: Dataset, expected: Array) -> float:
        residuals = self.residuals(data, expected)
        variance = max(residuals @ residuals / len(data), np.finfo(float).tiny)
        return -len(data) / 2 * (np.log(2 * np.pi * variance) + 1) + self.log_jacobian(data)

    def log_jacobian(self, data: Dataset) -> float:
        """Return what turns a log-density of residuals into one of observations."""
        return float(np.log(self.slopes(data, data.assay.on_model_scale(data))).sum())

    def slopes(self, data: Dataset, at: Array) -> Array:
        """Return each residual's change per unit change of a value near `at`."""
        return self.transform(at, self.offset_for(data))[1] * np.sqrt(self.weights(data))

    def scatter(self, data: Dataset, expected: Array) -> Sequence[Scatter]:
        slopes = self.slopes(data, expected)
        sources = data.assay.scatter(data, expected)
        return [attrs.evolve(source, scale=source.scale * slopes) for source in sources]

    def observations(self, data: Dataset, expected: Array, residuals: Array) -> Array:
        offset = self.offset_for(data)
        moved = self.transform(expected, offset)[0] - residuals / np.sqrt(self.weights(data))
        return self.inverse(moved, offset)


class _MergedReplicates:
    """Replicates enter a sum of squares only through their weighted mean and their scatter."""

    def __init__(self, noise: ScaleNoise, data: Dataset, point: Array) -> None:
        self.noise, self.offset = noise, noise.offset_for(data)
        observed = noise.transform(data.assay.on_model_scale(data), self.offset)[0]
        weights = noise.weights(data)
        total = np.bincount(point, weights)
        self.mean = np.bincount(point, weights * observed) / total
        self.root = np.sqrt(total)
        self.constant = float(weights @ (observed - self.mean[point]) ** 2)

    def __call__(self, expected: WithJacobian) -> WithJacobian:
        value, slope = self.noise.transform(expected[:, :1], self.offset)
        residual = (value - self.mean) * self.root
        expected *= slope * self.root
        expected[:, :1] = residual
        return expected
