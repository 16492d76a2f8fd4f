"""Hyrien's direct method: a generation model supplies the weights of the dye's mixture."""

from __future__ import annotations

from typing import Any

import attrs
import numpy as np

from kinetics_core import (
    Accuracy,
    BoundModel,
    Dataset,
    Fit,
    InputError,
    Model,
    Problem,
    ScaleNoise,
    WrappedModel,
)
from kinetics_core.arrays import Array, Design, WithJacobian, label_rows, runs_of
from kinetics_core.model import Evaluator

from ..counts.noises.proportions import Proportions
from .counts import as_counts
from .wells import SOURCES, AnalysedWells


@attrs.frozen
class HistogramModel(WrappedModel, BoundModel):
    """A generation model, seen through the peaks of a division dye."""

    assay = "dye-histograms"
    statuses = ("live", "dead")

    def options(self) -> dict[str, Any]:
        return self.inner.options()

    def bind(self, design: Design) -> Evaluator:
        # A design of generations, rather than of bins, asks for the counts themselves.
        return _Rows(self.inner, design) if "kind" in design else self.inner.bind(design)

    def inner_data(self, data: Dataset) -> Dataset:
        if not AnalysedWells.of(data).time.any():
            raise InputError(
                f"{data.origin.name}: with no harvest after time 0, there are no kinetics to fit. "
                "Add a time column, or use `kinetics peaks` for the proliferation indices."
            )
        return as_counts(data)

    def inner_fit(self, fit: Fit) -> Fit:
        return on_counts(fit)


def on_counts(fit: Fit, rows: Array | None = None) -> Fit:
    """Return one condition's fit as if its values had been found from the wells' counts."""
    model, counts = fit.model, as_counts(fit.data if rows is None else fit.data.take(rows))
    assert isinstance(model, HistogramModel)
    # Only values and curves are asked of it, so it needs no more rows than it has parameters.
    rows = np.tile(np.arange(len(counts)), fit.problem.size // len(counts) + 1)
    noise = Proportions() if "relative" in counts.columns else ScaleNoise()
    problem = Problem(model.inner, counts.take(rows), noise, fit.problem.settings)
    return attrs.evolve(fit, problem=problem, x=problem.point(fit.matrix), samples=None)


class _Rows:
    """Every row is a weighted sum of a few ratios of one harvest's counts."""

    def __init__(self, model: Model, design: Design) -> None:
        first, when = label_rows(design["time"])
        dead, kind = design["status"] == "dead", design["kind"]
        statuses, peaks = 1 + int(dead.any()), len(SOURCES)
        time, status, generation = np.indices((len(first), statuses, peaks)).reshape(3, -1)
        self.evaluate = model.bind(
            {
                "time": design["time"][first][time],
                "generation": generation,
                "pooled": generation == peaks - 1,
                "status": np.array(["live", "dead"])[status],
            }
        )
        # Each harvest and status has these ratios: every generation's share of the status, the
        # status's share of the harvest, and its total over 1.
        own, whole = np.eye(statuses), np.ones((statuses, statuses))
        each, every = np.eye(peaks, peaks + 2), np.ones((peaks, 1))
        share = np.arange(peaks + 2) == peaks
        self.above = np.kron(own, each + every * (np.arange(peaks + 2) >= peaks))
        self.below = np.kron(own, every * each.any(axis=0)) + np.kron(whole, every * share)
        self.plain = np.tile(~self.below.any(axis=0), len(first))
        # A trace of a cell keeps an empty well's shares finite.
        self.trace = 1e-9 * (generation == 0)

        sources = [design[name] * (kind == "bin") for name in SOURCES]
        weights = np.array([*sources, kind == "dead-share", kind == "total"]) / design["per"]
        weights = np.vstack([weights * (dead == status) for status in range(statuses)])
        self.size, self.harvests = len(when), len(first)
        self.runs = [(when[run.start], run, weights[:, run].copy()) for run in runs_of(when)]

    def __call__(self, values: Array, varied: Array | None, accuracy: Accuracy) -> WithJacobian:
        counts = self.evaluate(values, varied, accuracy)[:, : 1 if varied is None else None]
        counts[:, 0] = np.maximum(counts[:, 0], 0) + self.trace
        flat, (batch, rows, _) = counts.reshape(-1, len(self.above)), counts.shape
        ratios, below = (
            (flat @ sums).reshape(batch, rows, -1) for sums in (self.above, self.below)
        )
        inverse = 1 / (below[:, :1] + self.plain)
        below[:, 0] = 0
        below *= ratios[:, :1] * inverse
        ratios -= below
        ratios *= inverse
        ratios = ratios.reshape(batch * rows, self.harvests, -1)
        found = np.empty((batch * rows, self.size))
        for harvest, run, weights in self.runs:
            np.matmul(ratios[:, harvest], weights, out=found[:, run])
        return found.reshape(batch, rows, -1)
