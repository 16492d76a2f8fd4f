"""95% error bands, calibrated on runs that a surrogate had not seen."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ..arrays import Array
from .formulas import Formula, Scaled, squared_distances
from .scaling import Scaling

LEVEL = 0.95
_NEIGHBOURS = 2
#: Errors are averaged as this root, so that one run at a switch does not set the width.
_ROOT = 2
#: The share of the change since the nearest level of a grid that is held in doubt.
_OFF_GRID = 0.15


@dataclass(frozen=True, eq=False)
class Band:
    """A band's half-width is the formula's own spread, times a local and an overall factor.

    `surprises` are the held-out errors at `runs`, in units of that spread. Those nearby give the
    local factor, and `factor` makes the band cover 95% of them, each left out in turn.
    """

    kind: ClassVar[str] = "band"
    runs: Array
    surprises: Array
    factor: float

    @classmethod
    def calibrated(cls, runs: Array, errors: Array, spreads: Array) -> Band:
        surprises = np.abs(errors) / np.maximum(spreads, 1e-300)
        draft = cls(runs, surprises, 1.0)
        distances = squared_distances(draft._places, draft._places)
        np.fill_diagonal(distances, np.inf)
        ratios = surprises / np.maximum(draft._local(distances), 1e-300)
        moving = ratios[:, surprises.any(axis=0)]  # A flat output would make the bands look good.
        return cls(runs, surprises, float(np.quantile(moving, LEVEL)) if moving.size else 1.0)

    def half_width(self, formula: Scaled, x: Array) -> Array:
        local = self._local(squared_distances(self._scaling(x), self._places))
        return formula.spread(x) * local * self.factor + self._between_levels(formula, x)

    @cached_property
    def _scaling(self) -> Scaling:
        return Scaling.even(self.runs)

    @cached_property
    def _places(self) -> Array:
        return self._scaling(self.runs)

    def _local(self, distances: Array) -> Array:
        k = min(_NEIGHBOURS, len(self.runs) - 2)
        reach = np.partition(distances, k, axis=1)[:, k : k + 1] + 1e-12
        nearness = reach / (distances + reach)
        weights = np.square(nearness * nearness * nearness)
        return (weights @ self.surprises ** (1 / _ROOT) / weights.sum(axis=1)[:, None]) ** _ROOT

    @cached_property
    def _levels(self) -> dict[int, Array]:
        levels = enumerate(map(np.unique, self.runs.T))
        return {i: values for i, values in levels if len(values) <= len(self.runs) / 5}

    def _between_levels(self, formula: Formula, x: Array) -> Array | float:
        """Held-out runs of a grid lie on its levels, so they say nothing of what lies between."""
        if not self._levels:
            return 0.0
        nearest = x.copy()
        for i, values in self._levels.items():
            nearest[:, i] = values[np.searchsorted((values[1:] + values[:-1]) / 2, x[:, i])]
        return _OFF_GRID * np.abs(formula(x) - formula(nearest))
