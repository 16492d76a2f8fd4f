"""Summaries of generation counts that need no model."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..arrays import Array, label_rows

if TYPE_CHECKING:
    from ..dataset import Dataset

#: With N cells in generation g, P = N / 2^g founders lie behind them (Roederer 2011).
FORMULAS = {
    "total_cells": "ΣN",
    "cohort_number": "ΣP",
    "percent_divided": "100·ΣP(g≥1)/ΣP",
    "division_index": "ΣgP/ΣP",
    "proliferation_index": "ΣgP/ΣP(g≥1)",
    "expansion_index": "ΣN/ΣP",
    "replication_index": "ΣN(g≥1)/ΣP(g≥1)",
}
#: With more of the cells than this in the pooled generation, the summaries are only bounds.
POOLED_LIMIT = 0.05


def summarise(counts: Array) -> dict[str, Array]:
    """Apply `FORMULAS` to counts (..., generation). All but the total assume that no cell died.

    The division index is also called the mean division number. `bound_only` marks samples with
    many cells in the last generation, which pools later ones.
    """
    generation = np.arange(counts.shape[-1])
    founders = counts / 2.0**generation
    total, cohort, divided = counts.sum(-1), founders.sum(-1), founders[..., 1:].sum(-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        return {
            "total_cells": total,
            "cohort_number": cohort,
            "percent_divided": 100 * divided / cohort,
            "division_index": founders @ generation / cohort,
            "proliferation_index": founders @ generation / divided,
            "expansion_index": total / cohort,
            "replication_index": counts[..., 1:].sum(-1) / divided,
            "bound_only": counts[..., -1] > POOLED_LIMIT * total,
        }


def harvest_means(data: Dataset, status: str = "live") -> tuple[Array, Array]:
    """Return one condition's times, and its mean counts (time, generation); NaN where unseen."""
    rows = (data["status"] == status) & ~np.isnan(data.observed)
    times, when = np.unique(data["time"][rows], return_inverse=True)
    shape = (len(times), int(data["generation"].max()) + 1)
    cell, size = when * shape[1] + data["generation"][rows], shape[0] * shape[1]
    with np.errstate(invalid="ignore"):
        means = np.bincount(cell, data.observed[rows], size) / np.bincount(cell, None, size)
    return times, means.reshape(shape)


def still_over_half(data: Dataset) -> float | None:
    """Return the last harvest up to which every well holds well over half the first cohort."""
    live = (data["status"] == "live") & ~np.isnan(data.observed)
    first, well = label_rows(data.unit[live])
    cohort = np.bincount(well, data.observed[live] / 2.0 ** data["generation"][live])
    time = data["time"][live][first]
    if not (time == 0).any():
        return None
    fallen = time[(time > 0) & (cohort < 0.6 * cohort[time == 0].mean())].min(initial=np.inf)
    return float(time[time < fallen].max()) or None


class Course(NamedTuple):
    """A rough reading of a time course, from which fits start. Times are in hours."""

    founders: float
    first_division: float
    cycle: float
    divisions: float
    share_divided: float
    half_life: float


@lru_cache(maxsize=2)  # The assay and the model each ask, once per fit.
def read_course(data: Dataset) -> Course:
    """Read one condition's course from its cohort number and mean division number."""
    times, means = harvest_means(data)
    seen = np.nansum(means, axis=1) > 0
    if not seen.any():
        return Course(1.0, 40.0, 10.0, 3.0, 0.5, 100.0)
    times, found = times[seen], summarise(np.nan_to_num(means[seen]))
    cohort, share = found["cohort_number"], found["percent_divided"] / 100
    depth = np.nan_to_num(found["proliferation_index"], nan=1.0)
    depth[share < 0.1 * share.max()] = 1.0
    end = max(times[-1], 1.0)

    def reaches(series: Array, level: float, start: float) -> float:
        rising = np.maximum.accumulate(np.append(start, series)) + 1e-9 * np.arange(len(series) + 1)
        return float(np.interp(level, rising, np.append(min(0.6 * times[0], 20.0), times)))

    first = max(reaches(share, share.max() / 2, 0.0), 0.05 * end)
    halfway = 1 + (depth.max() - 1) * 0.6
    cycle = (reaches(depth, halfway, 1.0) - first) / max(halfway - 0.8, 0.5)
    loss = np.log(cohort.max() / cohort[-1])
    halved = reaches(-cohort, -cohort.max() / 2, -cohort.max())
    return Course(
        founders=float(cohort[0]),
        first_division=first,
        cycle=float(np.clip(cycle, 0.1 * first, first)),
        divisions=float(depth.max()),
        share_divided=float(np.clip(np.max(share * cohort) / cohort.max(), 0.05, 0.95)),
        half_life=max(halved, 1.0) if loss > 0.7 else end * 0.7 / max(loss, 0.35),
    )
