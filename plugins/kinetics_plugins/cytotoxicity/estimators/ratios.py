"""Values over their control mean, and their distribution in Renner et al. (2013)."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy.special import erf

from kinetics_core import Dataset
from kinetics_core.arrays import Array, Design, Values

from ..wells import wells_of


class Ratio(NamedTuple):
    """A well's count of living cells over the mean of r controls' counts, both taken as normal."""

    mean: Array
    variance: Array
    control_mean: Array
    control_variance: Array

    @classmethod
    def of(cls, model: Any, values: Values, design: Design, cells: float, controls: Any) -> Ratio:
        alive, control = model.log_alive(values, design)
        treated, untreated = cells * np.exp(alive), cells * np.exp(control)
        return cls(
            treated,
            -treated * np.expm1(alive),
            untreated,
            -untreated * np.expm1(control) / controls,
        )

    @property
    def first_order_mean(self) -> Array:
        return self.mean / self.control_mean

    @property
    def second_order_mean(self) -> Array:
        return self.first_order_mean * (1 + self.control_variance / self.control_mean**2)

    @property
    def normal_variance(self) -> Array:
        """The variance of the normal approximation, which needs many living control cells."""
        spread = self.variance + self.first_order_mean**2 * self.control_variance
        return spread / self.control_mean**2

    def density(self, z: Any) -> Array:
        """Return Hinkley's exact density, against which the approximation can be judged."""
        m1, v1, m2, v2 = self
        u, v, w = np.sqrt(z**2 / v1 + 1 / v2), m1 * z / v1 + m2 / v2, m1**2 / v1 + m2**2 / v2
        main = v * np.exp((v**2 / u**2 - w) / 2) * erf(v / (u * np.sqrt(2))) / np.sqrt(2 * np.pi)
        return (main / u + np.exp(-w / 2) / np.pi) / (np.sqrt(v1 * v2) * u**2)


class Ratios(NamedTuple):
    """One condition's values over their control mean, with replicates merged."""

    design: Design
    wells: Array
    mean: Array
    #: The sum of squares about `mean`, and the number of controls that were averaged.
    squares: Array
    controls: Array
    #: Each well's set of replicates.
    sets: Array

    @classmethod
    def of(cls, data: Dataset) -> Ratios:
        wells = wells_of(data)
        first = np.unique(sets := wells.replicates, return_index=True)[1]
        count = np.bincount(sets)
        mean = np.bincount(sets, wells.ratio) / count
        squares = np.bincount(sets, (wells.ratio - mean[sets]) ** 2)
        design = {name: column[first] for name, column in data.design.items()}
        return cls(design, count, mean, squares, wells.controls[wells.group[first]], sets)
