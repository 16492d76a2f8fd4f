"""Histograms and totals as the rows of a dataset, and the counts that stand behind them.

A well has up to three kinds of row. A "bin" is the share of its live, or dead, cells within a
range of brightness. "total" is its number of live cells in units of `per`, the condition's mean,
and "dead-share" is the share of its cells that are dead. The columns `from_0`, `from_1`, … give
the share of each generation that falls in a bin, so a row says all that is needed to predict it.
"""

from typing import Any

import numpy as np

from kinetics_core import Dataset
from kinetics_core.arrays import Array
from kinetics_core.runtime.memo import remembered

from ..counts.assay import count_dataset
from .deconvolution import PEAKS
from .gating import LIVE
from .wells import STATUSES, Wells

SOURCES = tuple(f"from_{generation}" for generation in range(PEAKS))
#: The least relative error of a total, since no pipette is better.
_PIPETTING = 0.02


def histogram_dataset(wells: Wells) -> Dataset:
    """Lay out every well's rows. Those of a well without usable counts are missing values."""
    from .assay import DyeHistograms

    parts = []

    def add(well: int, status: int, kind: str, observed: Any, events: float, **more: Any) -> None:
        size = len(observed := np.atleast_1d(observed))
        row: dict[str, Any] = {
            "sample": well,
            "status": STATUSES[status],
            "kind": kind,
            "events": float(events),
        }
        row |= {"bin": 0, "per": 1.0, "observed": observed if wells.usable[well] else np.nan}
        row |= dict.fromkeys(SOURCES, 0.0) | more
        parts.append({name: np.broadcast_to(value, size) for name, value in row.items()})

    seen, cells = wells.tally[:, LIVE:], wells.cells
    peaks = [wells.peaks(status) for status in range(len(wells.histograms))]
    for well, total in enumerate(wells.total):
        for status, found in enumerate(peaks):
            starts = _starts(wells, found.brightness[well], wells.last[well])
            if events := seen[well, status]:
                counts = np.add.reduceat(wells.histograms[status, well], starts)
                # Strays are where they were seen to be, whatever the kinetics.
                strays = wells.weights[status, well, -1]
                shares = (1 - strays) * found.shares[well] + strays / found.shares.shape[2]
                sources = dict(zip(SOURCES, np.add.reduceat(shares, starts, axis=1)))
                order = np.arange(len(starts))
                add(well, status, "bin", counts / events, events, bin=order, **sources)
        if not np.isnan(total) and seen[well, 0]:
            # A total counts for as many events as would give it the same relative error.
            error = np.nan_to_num(wells.total_error[well] / total)
            variance = error**2 + _PIPETTING**2 + 1 / seen[well, 0] - 1 / seen[well].sum()
            alike = (wells.condition == wells.condition[well]) & ~np.isnan(wells.total)
            per = cells[0, alike].mean()
            add(well, 0, "total", cells[0, well] / per, 1 / variance, per=per)
        if len(peaks) == 2:
            add(well, 1, "dead-share", seen[well, 1] / seen[well].sum(), seen[well].sum())
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    observed, sample = columns.pop("observed"), columns["sample"]
    places = {name: getattr(wells, name)[sample] for name in ("condition", "time", "replicate")}
    design = ("time", "status", "kind", "per", *SOURCES)
    meta = {"wells": wells.plain()}
    return Dataset(DyeHistograms(), places | columns, observed, sample, design, meta)


def _starts(wells: Wells, brightness: Array, last: int) -> Array:
    """Return where wide bins start among the narrow ones: two to a peak, and no more."""
    steps = np.arange(0, max(last, 4) + 1, 0.5)
    cuts = np.interp(steps, np.arange(PEAKS), wells.scaled(brightness))
    return np.unique(np.append(0, np.searchsorted(wells.scaled(wells.edges), cuts)))


def counts_table(data: Dataset) -> dict[str, Array]:
    """Return the counts of the wells that a dataset still holds, from their free mixtures."""
    first = np.sort(np.unique(data["sample"], return_index=True)[1])
    return Wells.of(data).table(data["sample"][first], 1 + bool((data["status"] == "dead").any()))


@remembered
def as_counts(data: Dataset) -> Dataset:
    """Return the same wells as generation counts, from which models take their bearings."""
    table: dict[str, Any] = counts_table(data)
    for name in ("flag", "total_se"):
        table.pop(name, None)
    counts = count_dataset(**table)
    return counts.take(~np.isnan(counts.observed))
