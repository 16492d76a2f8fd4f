"""Generation counts by well, their summaries, and the tables that results carry."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from kinetics_core import Dataset, Results
from kinetics_core.arrays import Array, label_rows
from kinetics_core.generations.summaries import summarise
from kinetics_core.report.curves import stacked

from .indices import relative_rows


class WellCounts:
    """One condition's live or dead counts, shaped (well, generation); NaN where not counted.

    `relative` marks the rows whose wells' totals are unknown, if the data do not.
    """

    def __init__(self, data: Dataset, status: str = "live", relative: Array | None = None) -> None:
        (rows,) = np.nonzero((data["status"] == status) & ~np.isnan(data.observed))
        first, well = label_rows(data["time"][rows], data.unit[rows])
        self.time, self.replicate = data["time"][rows[first]], data["replicate"][rows[first]]
        self.counts = np.full((len(first), data["generation"].max() + 1), np.nan)
        self.counts[well, data["generation"][rows]] = data.observed[rows]
        self.complete = ~np.isnan(self.counts).any(axis=1)
        self.counted = ~(relative_rows(data) if relative is None else relative)[rows[first]]
        self.summaries = self._known(summarise(np.nan_to_num(self.counts)))
        self.harvests, self.harvest = np.unique(self.time, return_inverse=True)

    def _known(self, summaries: dict[str, Array]) -> dict[str, Array]:
        """Blank the numbers of cells in wells that give only proportions."""
        cells = ("total_cells", "cohort_number")
        return summaries | {n: np.where(self.counted, summaries[n], np.nan) for n in cells}

    def means(self, values: Array) -> Array:
        """Average one value per well over each harvest's wells that have it."""
        known, size = np.isfinite(values), len(self.harvests)
        with np.errstate(invalid="ignore"):
            total = np.bincount(self.harvest[known], values[known], size)
            return total / np.bincount(self.harvest[known], None, size)

    @cached_property
    def typical(self) -> dict[str, Array]:
        """Each harvest's mean summaries, with a missing count taken from the other replicates."""
        means = np.column_stack([self.means(column) for column in self.counts.T])
        filled = np.where(np.isnan(self.counts), means[self.harvest], self.counts)
        found = self._known(summarise(np.nan_to_num(filled)))
        return {name: self.means(values.astype(float)) for name, values in found.items()}

    @property
    def bounded(self) -> Array:
        """Mark the harvests at which any well's summaries are only bounds."""
        return self.typical["bound_only"] > 0


def tables(results: Results) -> Mapping[str, Mapping[str, Any]]:
    """Return `summaries`, a row per well, and `fitted`, a row per model and observation."""
    data, summaries, fitted = results.study.data, [], []
    for name in data.conditions:
        wells = WellCounts(data.select(name))
        place = {"condition": name, "time": wells.time, "replicate": wells.replicate}
        summaries.append(place | wells.summaries | {"complete": wells.complete})
    for entry in results.fits:
        own = entry.fit.data
        fitted.append(
            {"condition": entry.condition, "model": entry.model}
            | {name: own[name] for name in ("time", "replicate", "generation", "status")}
            | {"observed": own.observed, "expected": entry.fit.expected}
        )
    return {"summaries": stacked(summaries), **({"fitted": stacked(fitted)} if fitted else {})}
