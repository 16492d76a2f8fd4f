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
from kinetics_core.arrays import Array, Design, WithJacobian, label_rows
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
    """Every row is a weighted sum of one harvest's counts, or the ratio of two such sums."""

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
        sources = np.column_stack([design[name] for name in SOURCES])
        sources[kind != "bin"] = 1.0
        same_time = time[:, None] == when
        own = same_time & (status[:, None] == dead)
        self.above = own * sources.T[generation] / design["per"]
        self.plain = kind == "total"
        # Rows share their few denominators. A trace of a cell keeps an empty well's shares finite.
        below = np.where(kind == "dead-share", same_time, own) & ~self.plain
        distinct, self.which = label_rows(when, dead, kind)
        self.below, self.trace = below[:, distinct].astype(float), 1e-9 * (generation == 0)

    def __call__(self, values: Array, varied: Array | None, accuracy: Accuracy) -> WithJacobian:
        counts = self.evaluate(values, varied, accuracy)[:, : 1 if varied is None else None]
        counts[:, 0] = np.maximum(counts[:, 0], 0) + self.trace
        flat, shape = counts.reshape(-1, counts.shape[2]), (*counts.shape[:2], -1)
        above = (flat @ self.above).reshape(shape)
        below = (flat @ self.below).reshape(shape)[..., self.which]
        below[:, 0, self.plain] = 1.0
        above /= below[:, :1]
        above[:, 1:] -= below[:, 1:] * (above[:, :1] / below[:, :1])
        return above
