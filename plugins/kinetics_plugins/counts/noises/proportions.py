"""The default for counts when some wells' totals are unknown."""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np

from kinetics_core import Dataset, Doubt, Fit, Process, Scatter
from kinetics_core.arrays import Array, WithJacobian, label_rows
from kinetics_core.generations import processes
from kinetics_core.noise import Residuals

from ...noises.sqrt import Sqrt


@attrs.frozen
class Proportions(Sqrt):
    """As sqrt, but the model is first scaled to the total of each well that is marked relative.

    Without a `relative` column, every well is taken to be.
    """

    assay = "generation-counts"

    def bind(self, data: Dataset, point: Array) -> Residuals:
        return _Rescaled(data, point, super().bind(data, np.arange(len(data))))

    def n_parameters(self, data: Dataset) -> int:
        return super().n_parameters(data) + _members(data).shape[1]

    def log_likelihood(self, data: Dataset, expected: Array) -> float:
        return super().log_likelihood(data, rescaled(data, expected))

    def observations(self, data: Dataset, expected: Array, residuals: Array) -> Array:
        return super().observations(data, rescaled(data, expected), residuals)

    def scatter(self, data: Dataset, expected: Array) -> Sequence[Scatter]:
        absolute, sources = ~_relative(data), []
        for source in super().scatter(data, rescaled(data, expected)):
            if not source.whole_unit:
                sources.append(source)
            elif absolute.any():
                sources.append(attrs.evolve(source, scale=source.scale * absolute))
        return sources

    def on_data_scale(self, data: Dataset, expected: Array) -> Array:
        return rescaled(data, expected)

    def nuisance(self, data: Dataset, expected: Array) -> Array:
        scaled = rescaled(data, expected)
        return _members(data) * (scaled * self.slopes(data, scaled))[:, None]


def _relative(data: Dataset) -> Array:
    return data["relative"] if "relative" in data.columns else np.ones(len(data), dtype=bool)


def fitted_as_shares(fit: Fit) -> Array:
    """Mark the rows of the wells whose totals a fit ignored."""
    return _relative(fit.data) & isinstance(fit.problem.noise, Proportions)


def _members(data: Dataset) -> Array:
    """Return 1 where a row belongs to a relative well, as (rows, relative wells)."""
    first, well = label_rows(data.unit)
    return 1.0 * (well[:, None] == np.flatnonzero(_relative(data)[first]))


def rescaled(data: Dataset, expected: Array) -> Array:
    """Return expectations that sum to the events seen in each relative well."""
    return _Rescaled(data, np.arange(len(data))).scale(expected[None, None])[0, 0]


class _Rescaled:
    def __init__(self, data: Dataset, point: Array, then: Residuals | None = None) -> None:
        self.point, self.then, self.constant = point, then, 0.0
        self.members, self.absolute = _members(data), ~_relative(data)
        self.seen = data.observed @ self.members

    def scale(self, expected: WithJacobian) -> WithJacobian:
        rows = expected.take(self.point, axis=2)
        sums = rows @ self.members
        total = sums[:, :1] + 1e-200
        rows[:, 1:] -= rows[:, :1] * ((sums[:, 1:] / total) @ self.members.T)
        return rows * ((self.seen / total) @ self.members.T + self.absolute)

    def __call__(self, expected: WithJacobian) -> WithJacobian:
        assert self.then is not None
        return self.then(self.scale(expected))


def proportion_doubts(fit: Fit) -> list[Doubt]:
    """Say what a fit to one condition leaves undetermined for want of totals."""
    data = fit.data
    if "relative" not in data.columns and not isinstance(fit.problem.noise, Proportions):
        return []
    if not isinstance(fit.problem.noise, Proportions):
        text = (
            f"Some wells give proportions only, but {fit.problem.noise.name} noise takes them for "
            "cell numbers, which misleads the fit; leave the noise at its default."
        )
        return [Doubt("proportions-as-counts", text)]
    known = np.unique(data["time"][~_relative(data)])
    about, lost = processes(fit.model, data), {}
    if not len(known):
        lost["the number of founders"] = [n for n in about if about[n] is Process.CULTURE_SIZE]
    if len(known) < 2 and not (data["status"] == "dead").any():
        lost["any death that strikes all generations alike"] = [
            n for n in about if about[n].is_death
        ]
    if not lost:
        return []
    why = f"Totals are known at {known[0]:g} h only" if len(known) else "No well's total is known"
    text = (
        f"{why}, so proportions were fitted. That leaves undetermined {' and '.join(lost)}; "
        "give totals or counting beads to learn more."
    )
    return [Doubt("no-totals", text, tuple(name for group in lost.values() for name in group))]
