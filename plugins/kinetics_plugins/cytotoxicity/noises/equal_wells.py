"""The default for an endpoint assay."""

import attrs
import numpy as np

from kinetics_core import Dataset, Scatter
from kinetics_core.arrays import Array

from ..wells import wells_of
from .levels import GroupLevels


@attrs.frozen
class EqualWells(GroupLevels):
    """Raw readings with a fitted level per control group, and the same weight for a group's wells.

    No weights are learnt, so dead wells, which agree closely, cannot decide the slope. Intervals
    still allow for scatter that grows with the signal.
    """

    def variances(self, data: Dataset) -> tuple[Array, Array]:
        wells = wells_of(data)
        variance = wells.reference[wells.group] ** 2
        lysed = variance / data["lysis_wells"] if "maximum" in data.columns else 0 * variance
        return variance, lysed

    def n_parameters(self, data: Dataset) -> int:
        return len(wells_of(data).first) + 1

    def scatter(self, data: Dataset, expected: Array) -> list[Scatter]:
        wells, signal = wells_of(data), expected
        if "maximum" in data.columns:
            signal = data["maximum"] / wells.reference[wells.group] - expected
        return [Scatter("constant", np.ones(len(data))), Scatter("proportional", np.abs(signal))]
