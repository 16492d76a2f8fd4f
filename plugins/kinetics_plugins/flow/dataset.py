"""Histograms and totals as the rows of a dataset.

A well has up to three kinds of row. A "bin" is the share of its live, or dead, cells within a
range of brightness. "total" is its number of live cells in units of `per`, the condition's mean,
and "dead-share" is the share of its cells that are dead. The columns `from_0`, `from_1`, … give
the share of each generation that falls in a bin, so a row says all that is needed to predict it.
"""

from typing import Any

import numpy as np

from kinetics_core import Dataset
from kinetics_core.arrays import Array

from .assay import DyeHistograms
from .gating.kinds import LIVE
from .peaks.mixture import PEAKS
from .wells import SOURCES, STATUSES, AnalysedWells

#: The least relative error of a total, since no pipette is better.
_PIPETTING = 0.02


def histogram_dataset(wells: AnalysedWells) -> Dataset:
    """Lay out every well's rows. Those of a well without usable counts are missing values."""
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


def _starts(wells: AnalysedWells, brightness: Array, last: int) -> Array:
    """Return where wide bins start among the narrow ones: two to a peak, and no more."""
    steps = np.arange(0, max(last, 4) + 1, 0.5)
    cuts = np.interp(steps, np.arange(PEAKS), wells.scaled(brightness))
    return np.unique(np.append(0, np.searchsorted(wells.scaled(wells.edges), cuts)))
