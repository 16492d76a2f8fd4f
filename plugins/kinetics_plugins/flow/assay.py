"""Histograms of a division dye, with each well's total."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import numpy as np

from kinetics_core import Assay, Dataset, Doubt, Fit, Model, Presentation, option
from kinetics_core.arrays import Array, label_rows
from kinetics_core.generations.film import FILMED
from kinetics_core.inference.bootstrap import Bootstrap

from ..counts.assay import GenerationCounts
from ..counts.sampling import is_sparse
from . import indices
from .counts import as_counts, counts_table
from .direct import HistogramModel, on_counts
from .indices import well_readings
from .notes import caveats, flag_notes
from .samples.words import UNSTIMULATED
from .wells import AnalysedWells

if TYPE_CHECKING:
    from kinetics_core import Answer, Measurement, Quantity, Results
    from kinetics_core.generations.film import Film

_FEW_EVENTS = 10


@attrs.frozen
class DyeHistograms(Assay):
    """Live and dead cells' dye histograms and the wells' totals, from cytometer files."""

    wrappers: ClassVar = {GenerationCounts.name: HistogramModel}

    indices_only: bool = option(False, "Fit no model to cytometer files unless one is named.")
    suppression_of: str = option(
        "auto",
        "The index that suppression is measured by; auto takes the first that every well gives.",
        choices=("auto", *indices.SUPPRESSED),
    )

    def table(self, data: Dataset) -> Mapping[str, Array]:
        return counts_table(data)

    def defaults(self, data: Dataset) -> Mapping[str, Any]:
        """Cells of one family are alike, so wells are resampled wherever there are replicates."""
        first = label_rows(data.unit)[0]
        replicated = (np.bincount(self.strata(data)[first]) > 1).astype(float)
        harvests = label_rows(data["condition"], data["time"])[0]
        condition = label_rows(data["condition"][harvests])[1]
        enough = (np.bincount(condition, replicated) >= 0.75 * np.bincount(condition)).all()
        bootstrap = {"bootstrap": Bootstrap(200, "wells")} if enough else {}
        return {**super().defaults(data), "noise": "pseudo-likelihood", **bootstrap}

    def untreated(self, data: Dataset) -> str | None:
        """Of two levels, one of which is the unstimulated wells, that is the control."""
        wells = AnalysedWells.of(data)
        resting = set(wells.condition[wells.role == UNSTIMULATED].tolist())
        for factor in data.factors:
            own = {level for name, level in factor.levels.items() if name in resting}
            others = {level for name, level in factor.levels.items() if name not in resting}
            if len(own) == len(others) == 1 and own != others:
                return own.pop()
        return None

    def prepared(self, data: Dataset) -> Dataset:
        if self.indices_only or not data["time"].any():
            return data
        missing = np.isnan(data.observed)
        if missing.any():
            wells = len(np.unique(data.unit[missing]))
            data = data.without(missing, f"{wells} wells are unresolvable, and are left out.")
        # No cell has yet had time to die, so dead cells at time 0 say nothing about the culture.
        if (before := (data["time"] == 0) & (data["status"] == "dead")).any():
            data = data.without(before, "Cells that were already dead at time 0 are left out.")
        return data

    def guess(self, data: Dataset, model: Model) -> Mapping[str, float]:
        return GenerationCounts().guess(as_counts(data), model)

    def repeats(self, data: Dataset) -> Array:
        """Bins follow each well's own peaks, so replicates match by a bin's number.

        Nearly empty bins agree with each other exactly, which would pass for lack of fit.
        """
        sets = label_rows(self.strata(data), data["kind"], data["status"], data["bin"])[1]
        events = np.bincount(sets, data.observed * data["events"]) / np.bincount(sets)
        return np.where(events[sets] >= _FEW_EVENTS, sets, -1)

    def folds(self, data: Dataset, rng: np.random.Generator) -> Array:
        return GenerationCounts().folds(data, rng)

    def quantities(self, data: Dataset) -> Sequence[Quantity]:
        measured = indices.quantities(data, well_readings(data))
        return [*measured, *FILMED] if is_sparse(as_counts(data)) else [*FILMED, *measured]

    def measurements(self, data: Dataset) -> Sequence[Measurement]:
        return list(indices.measurements(data, well_readings(data)))

    def further_answers(self, results: Results) -> Sequence[Answer]:
        data = results.study.data
        return list(indices.answers_against_controls(data, well_readings(data)))

    def unsupported(self, data: Dataset, model: Model) -> str | None:
        if self.indices_only:
            return "only the indices were asked for"
        return GenerationCounts().unsupported(as_counts(data), model.unwrapped)

    def caveats(self, data: Dataset) -> Sequence[str]:
        said = caveats(data, well_readings(data))
        if self.indices_only or is_sparse(as_counts(data)):  # No fit is there to doubt the wells.
            said += flag_notes(AnalysedWells.of(data), np.unique(data["sample"]))
        return said

    def readout(self, model: Model, data: Dataset, values: Array) -> Film:
        return GenerationCounts().readout(model, as_counts(data), values)

    def doubts(self, fit: Fit) -> Sequence[Doubt]:
        notes = flag_notes(AnalysedWells.of(fit.data), np.unique(fit.data["sample"]))
        doubts = [Doubt("peaks", text) for text in notes]
        if isinstance(fit.model, HistogramModel):
            doubts += GenerationCounts().doubts(on_counts(fit))
        return doubts

    def presentation(self) -> Presentation:
        from .pages.presentation import HistogramsPresentation

        return HistogramsPresentation()
