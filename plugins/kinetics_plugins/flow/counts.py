"""The generation counts that stand behind a dataset of histograms."""

from typing import Any

import numpy as np

from kinetics_core import Dataset
from kinetics_core.arrays import Array
from kinetics_core.runtime.memo import remembered

from ..counts.assay import count_dataset
from .wells import AnalysedWells


def counts_table(data: Dataset) -> dict[str, Array]:
    """Return the counts of the wells that a dataset still holds, from their free mixtures."""
    first = np.sort(np.unique(data["sample"], return_index=True)[1])
    return AnalysedWells.of(data).table(
        data["sample"][first], 1 + bool((data["status"] == "dead").any())
    )


@remembered
def as_counts(data: Dataset) -> Dataset:
    """Return the same wells as generation counts, from which models take their bearings."""
    table: dict[str, Any] = counts_table(data)
    for name in ("flag", "total_se"):
        table.pop(name, None)
    counts = count_dataset(**table)
    return counts.take(~np.isnan(counts.observed))
