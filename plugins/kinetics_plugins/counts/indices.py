"""What each well of generation counts shows with no model."""

import numpy as np

from kinetics_core import Dataset, Measurement, Quantity
from kinetics_core.arrays import Array, label_rows, sums_by_label
from kinetics_core.generations.summaries import summarise

PERCENT_DIVIDED = Quantity(
    "percent_divided",
    "percent divided",
    "Of the founders behind the live cells, the percentage that divided at least once.",
    "%",
    ratio=False,
    limits=(0, 100),
)
DIVISION_INDEX = Quantity(
    "division_index",
    "division index",
    "The mean number of divisions of those founders, counting the undivided.",
    ratio=False,
    limits=(0, np.inf),
)
EXPANSION_INDEX = Quantity(
    "expansion_index", "expansion index", "Live cells for each of those founders."
)
TOTAL = Quantity("total", "live cell number", "Live cells in a well.", "cells")
COHORT = Quantity(
    "cohort",
    "cohort number",
    "Founders that still have live descendants, each weighted by the share that lives. Division "
    "leaves it unchanged, so only death lowers it.",
    "cells",
)
#: Each quantity's name among the summaries, and whether it needs generations and totals.
_SOURCES = {
    PERCENT_DIVIDED: ("percent_divided", True, False),
    DIVISION_INDEX: ("division_index", True, False),
    EXPANSION_INDEX: ("expansion_index", True, False),
    TOTAL: ("total_cells", False, True),
    COHORT: ("cohort_number", True, True),
}
#: A well is left out if the counts that it lacks hold more than this share of its replicates'.
_MISSING = 0.01


def has_generations(data: Dataset) -> bool:
    """Say whether cells were told apart by generation, and not just counted."""
    return bool(data["generation"].any())


def relative_rows(data: Dataset) -> Array:
    """Mark the rows of wells whose totals are unknown."""
    return data["relative"] if "relative" in data.columns else np.zeros(len(data), dtype=bool)


def index_quantities(data: Dataset) -> list[Quantity]:
    """Declare the quantities that these data give with no model."""
    generations, totals = has_generations(data), not relative_rows(data).all()
    return [
        quantity
        for quantity, (_, by_generation, absolute) in _SOURCES.items()
        if generations >= by_generation and totals >= absolute
    ]


class WellTable:
    """Every condition's live counts, shaped (well, generation); NaN where not counted."""

    def __init__(self, data: Dataset) -> None:
        (rows,) = np.nonzero((data["status"] == "live") & ~np.isnan(data.observed))
        first, well = label_rows(data.unit[rows])
        first = rows[first]
        self.counts = np.full((len(first), data["generation"].max(initial=0) + 1), np.nan)
        self.counts[well, data["generation"][rows]] = data.observed[rows]
        self.conditions, self.times = data["condition"][first], data["time"][first]
        self.replicates, self.units = data["replicate"][first], data.unit[first]
        self.condition_numbers = condition = label_rows(self.conditions)[1]
        self.whole = _nearly_whole(self.counts, label_rows(condition, self.times)[1])
        self._resolved = np.bincount(condition[well], data["generation"][rows])[condition] > 0
        self._counted = ~relative_rows(data)[first]
        self._summaries = summarise(np.nan_to_num(self.counts))

    def values(self, quantity: Quantity) -> Array:
        """Return a quantity in each well; NaN where the well cannot give it."""
        name, by_generation, absolute = _SOURCES[quantity]
        known = self.whole & (self._resolved >= by_generation) & (self._counted >= absolute)
        return np.where(known, self._summaries[name], np.nan)


def index_measurements(data: Dataset) -> list[Measurement]:
    """Work out each of `index_quantities` in every well, harvest by harvest."""
    wells, found = WellTable(data), []
    for quantity in index_quantities(data):
        known = np.isfinite(values := wells.values(quantity))
        for time in np.unique(wells.times[known]).tolist():
            own = known & (wells.times == time)
            about = wells.conditions[own], wells.units[own], values[own]
            found.append(Measurement(quantity.name, *about, time))
    return found


def _nearly_whole(counts: Array, harvest: Array) -> Array:
    """Mark the wells that lack no count which matters, to judge by their replicates."""
    missing = np.isnan(counts)
    sums, sizes = sums_by_label(harvest, np.nan_to_num(counts)), sums_by_label(harvest, ~missing)
    cells = (sums / np.maximum(sizes, 1))[harvest]
    founders = cells / 2.0 ** np.arange(counts.shape[1])
    lost = [(n * missing).sum(axis=1) > _MISSING * n.sum(axis=1) for n in (cells, founders)]
    return ~(lost[0] | lost[1])
