"""The default for an endpoint assay."""

import attrs
import numpy as np

from kinetics_core import Dataset, Scatter
from kinetics_core.arrays import Array
from kinetics_core.runtime.memo import remembered

from ..scatter import variance_line
from ..wells import wells_of
from .levels import GroupLevels


@remembered
def _lysis_scatter(data: Dataset) -> float:
    """Return a lysis well's variance over an average well's. Reading highest, it scatters most."""
    wells = wells_of(data)
    sets = wells.replicates
    lysed = data["maximum"] / wells.reference[wells.group]
    signal = lysed - (np.bincount(sets, wells.ratio) / np.bincount(sets))[sets]
    slope, least = variance_line(sets, wells.ratio, signal) or (0.0, 1.0)
    return float((slope * np.mean(lysed**2) + least) / (slope * np.mean(signal**2) + least))


@attrs.frozen
class EqualWells(GroupLevels):
    """Raw readings with a fitted level per control group, and the same weight for a group's wells.

    No weights are learnt, so dead wells, which agree closely, cannot decide the slope. Intervals
    still allow for scatter that grows with the signal.
    """

    def variances(self, data: Dataset) -> tuple[Array, Array]:
        wells = wells_of(data)
        variance = wells.reference[wells.group] ** 2
        if "maximum" not in data.columns:
            return variance, np.zeros(len(data))
        return variance, variance * _lysis_scatter(data) / data["lysis_wells"]

    def n_parameters(self, data: Dataset) -> int:
        return len(wells_of(data).first) + 1

    def scatter(self, data: Dataset, expected: Array) -> list[Scatter]:
        wells, signal = wells_of(data), expected
        if "maximum" in data.columns:
            signal = data["maximum"] / wells.reference[wells.group] - expected
        scales = {"constant": np.ones(len(data)), "proportional": np.abs(signal)}
        return [Scatter(name, scale, complete=True) for name, scale in scales.items()]
