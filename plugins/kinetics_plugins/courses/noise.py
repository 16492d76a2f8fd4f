"""A noise of its own for each output."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from kinetics_core import Dataset, Fit, Noise, ScaleNoise
from kinetics_core.arrays import Array

from .assay import outputs_of

_ROUNDS = 2
#: An output with fewer readings than this takes the others' scatter, relative to its own size.
_FEWEST = 5
#: The levels, as shares of an output's largest, below which proportional scatter stops shrinking.
_FLOORS = (0.5, 0.15, 0.03)


@attrs.frozen(eq=False)
class PerOutput(ScaleNoise):
    """Each output of a time course has its own scatter: constant, or growing with its level.

    A first fit weighs outputs by their sizes. Their scatter is then learnt from its residuals.
    """

    assay = "time-course"

    #: By condition and output, the times and the standard deviation at each, as two rows.
    learnt: Mapping[str, Mapping[str, Array]] = attrs.field(factory=dict, repr=False)
    rounds: int = attrs.field(default=0, repr=False)

    def weights(self, data: Dataset) -> Array:
        known, deviations = self.learnt.get(data.conditions[0], {}), np.empty(len(data))
        for name, rows in outputs_of(data).items():
            if name in known:
                deviations[rows] = np.interp(data["time"][rows], *known[name])
            else:
                deviations[rows] = _size(data.observed[rows])
        return deviations**-2.0

    def n_parameters(self, data: Dataset) -> int:
        return max(sum(int(rows.sum()) >= _FEWEST for rows in outputs_of(data).values()), 1)

    def for_parts(self, data: Dataset, names: Sequence[str]) -> Noise:
        known = self.learnt.get(data.conditions[0], {})
        return attrs.evolve(self, learnt=dict.fromkeys(names, known))

    def refined(self, fit: Fit) -> Noise | None:
        if self.rounds == _ROUNDS:
            return None
        blocks = fit.problem.blocks
        learnt = {b.data.conditions[0]: _learnt(b.data, fit.unscaled[b.rows]) for b in blocks}
        return PerOutput(learnt, self.rounds + 1)


def _size(values: Array) -> float:
    return float(np.abs(values).max()) or 1.0


def _learnt(data: Dataset, expected: Array) -> dict[str, Array]:
    outputs, misses = outputs_of(data), data.observed - expected
    sizes = {name: _size(data.observed[rows]) for name, rows in outputs.items()}
    pooled = np.sqrt(
        sum(np.square(misses[r] / sizes[n]).sum() for n, r in outputs.items()) / len(data)
    )
    learnt = {}
    for name, rows in outputs.items():
        deviations = np.full(rows.sum(), pooled * sizes[name])
        if rows.sum() >= _FEWEST:
            deviations = _likeliest(misses[rows] / sizes[name], expected[rows]) * sizes[name]
        times, first = np.unique(data["time"][rows], return_index=True)
        learnt[name] = np.array([times, np.fmax(deviations[first], 1e-7 * sizes[name])])
    return learnt


def _likeliest(misses: Array, expected: Array) -> Array:
    """Return standard deviations; any but constant ones must gain a unit of log-likelihood."""
    level = expected / _size(expected)
    shapes = np.array([np.ones(len(level)), *(np.hypot(level, floor) for floor in _FLOORS)])
    deviations = shapes * np.sqrt(np.square(misses / shapes).mean(axis=1, keepdims=True) + 1e-30)
    costs = np.log(deviations).sum(axis=1) + (np.arange(len(shapes)) > 0)
    return np.asarray(deviations[costs.argmin()])
