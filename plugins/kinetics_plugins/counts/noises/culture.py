"""The noise of a culture that is counted whole, again and again."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import attrs
import numpy as np

from kinetics_core import Dataset, Fit, InputError, Noise
from kinetics_core.arrays import Array, WithJacobian, label_rows
from kinetics_core.noise import Residuals

from ...noises.sqrt import Sqrt

MOST_POINTS = 600
_CULTURES = 2000
_CELLS_EACH = 1000


class _Covariance(NamedTuple):
    """The covariance of one culture's counts, and each design point's place in it."""

    matrix: Array
    places: Mapping[tuple[Any, ...], int]


@attrs.frozen(eq=False)
class Culture(Noise):
    """Generalised least squares, for replicates that are each one culture counted at every time.

    A family that divides early stays ahead, so such counts err together across harvests. Their
    covariance is found by simulating the cells of a first fit, made with `sqrt` noise. It has no
    measurement error: use it for tracked or simulated cells, not for harvested wells.
    """

    assay = "generation-counts"

    learnt: Mapping[str, _Covariance] = attrs.field(factory=dict, repr=False)

    def bind(self, data: Dataset, point: Array) -> Residuals:
        if not self.learnt:
            return Sqrt().bind(data, point)
        return _Whitened(self._roots(data), data.observed, point)

    def log_likelihood(self, data: Dataset, expected: Array) -> float:
        if not self.learnt:
            return Sqrt().log_likelihood(data, expected)
        variance = max(np.square(self.residuals(data, expected)).mean(), np.finfo(float).tiny)
        volume = sum(np.log(np.diag(root)).sum() for _, root in self._roots(data))
        return float(-len(data) / 2 * (np.log(2 * np.pi * variance) + 1) - volume)

    def observations(self, data: Dataset, expected: Array, residuals: Array) -> Array:
        if not self.learnt:
            return Sqrt().observations(data, expected, residuals)
        observed = expected.copy()
        for rows, root in self._roots(data):
            observed[rows] -= root @ residuals[rows]
        return np.maximum(observed, 0)

    def refined(self, fit: Fit) -> Noise | None:
        if self.learnt:
            return None
        return Culture({name: _simulated(fit.part(name)) for name in fit.data.conditions})

    def _roots(self, data: Dataset) -> list[tuple[Array, Array]]:
        """Return each replicate's rows, with the Cholesky factor of their covariance."""
        matrix, places = self.learnt[data.conditions[0]]
        at = np.array([places[key] for key in zip(*data.design.values())])
        replicate = label_rows(data["replicate"])[1]
        roots = []
        for rows in (np.flatnonzero(replicate == i) for i in range(replicate.max() + 1)):
            # One cell's worth of variance keeps counts that cannot vary, as at time 0, finite.
            own = matrix[np.ix_(at[rows], at[rows])] + np.eye(len(rows))
            roots.append((rows, np.linalg.cholesky(own)))
        return roots


def one_culture(fit: Fit) -> Array | None:
    """Return the rows' covariance if they could be one culture's every cell, counted at each time.

    That takes whole numbers, single wells, and no more scatter than so many families would give.
    """
    data, expected = fit.data, fit.expected
    families = np.square(data.observed - expected) / (expected * 2.0 ** data["generation"] + 1)
    single = len(data.points[0]["time"]) == len(data)
    if not single or (data.observed % 1).any() or families.mean() > 2:
        return None
    if isinstance(fit.problem.noise, Culture):
        return None
    try:
        matrix, places = _simulated(fit)
    except InputError:
        return None
    at = [places[key] for key in zip(*data.design.values())]
    return matrix[np.ix_(at, at)]


def _simulated(fit: Fit) -> _Covariance:
    """Simulate many small cultures. Families are independent, so their covariances add up."""
    from ...simulators.agents import Agents
    from ...simulators.rules import cells_per_founder

    design, values = fit.data.points[0], fit.values
    size = len(design["time"])
    if reason := Agents().unsuited(fit.model):
        raise InputError(f"Culture noise must simulate {fit.model.name!r}, but {reason}.")
    if size > MOST_POINTS:
        raise InputError(
            f"A culture has {size} counts, and culture noise takes {MOST_POINTS}; "
            "use fewer times or another noise model."
        )
    each = cells_per_founder(fit.model, values, np.array([design["time"].max()]))[0]
    founders = max(_CELLS_EACH // each, 1)
    cultures = {name: np.tile(column, _CULTURES) for name, column in design.items()}
    cultures["replicate"] = np.repeat(np.arange(_CULTURES), size)
    rng = np.random.default_rng(0)
    small = values | {"founders": founders}
    counts = Agents(separate=False).simulate(fit.model, small, cultures, rng).reshape(-1, size)
    matrix = np.cov(counts.T) * (values["founders"] / founders)
    # The fewer the families, the less the correlations can be trusted; and where the simulation
    # saw hardly a cell, a few times the Poisson variance stands in.
    extra = np.diag(matrix) * (1e-3 + 100 / (founders * _CULTURES))
    extra += 3 * fit.predict(design) * ((counts > 0).sum(axis=0) < 20)
    places = {key: i for i, key in enumerate(zip(*design.values()))}
    return _Covariance(matrix + np.diag(extra), places)


class _Whitened:
    """Residuals that are made independent within each replicate."""

    constant = 0.0

    def __init__(self, roots: list[tuple[Array, Array]], observed: Array, point: Array) -> None:
        self.parts = [(rows, np.linalg.inv(root).T) for rows, root in roots]
        self.observed, self.point = observed, point

    def __call__(self, expected: WithJacobian) -> WithJacobian:
        residuals = expected.take(self.point, axis=2)
        residuals[:, 0] -= self.observed
        for rows, whitener in self.parts:
            residuals[..., rows] = residuals[..., rows] @ whitener
        return residuals
