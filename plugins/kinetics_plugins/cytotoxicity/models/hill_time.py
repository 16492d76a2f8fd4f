"""The usual empirical curve."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Self

import attrs
import numpy as np

from kinetics_core import Dataset, Parameter
from kinetics_core.arrays import Array, Design, Values

from ..wells import wells_of
from .curves import DoseResponse


@attrs.frozen
class HillTime(DoseResponse):
    """A Hill curve whose EC50 changes smoothly with the time of exposure.

    Survival is 1/(1 + (c/EC50)^h) with EC50 = delta·t^(−gamma) + c0, the model of Duda et al.
    (td2pLL). With two times c0 is held at 0. With one time it is a plain Hill curve, with the
    parameters ec50 and h.
    """

    @property
    def parameters(self) -> Sequence[Parameter]:
        dose, unit = self.scales.dose, self.scales.dose_unit
        slope = Parameter("h", 2, 0.1, 20, "", "Hill slope", spread=0.3)
        if self.scales.times == 1:
            return [Parameter("ec50", dose, 1e-9 * dose, 1e4 * dose, unit, "half effect"), slope]
        most = 1e4 * dose if self.scales.times > 2 else 0
        return [
            Parameter("delta", dose, 1e-40 * dose, 1e40 * dose, unit, "EC50 less c0 at time 1"),
            Parameter("gamma", 1, -10, 10, "", "how fast the EC50 falls with time", spread=0.3),
            Parameter("c0", min(dose / 2, most), 0, most, unit, "EC50 after long exposure"),
            slope,
        ]

    def with_parameters(self, names: Iterable[str]) -> Self:
        if "ec50" not in names:
            return self
        return attrs.evolve(self, scales=attrs.evolve(self.scales, times=1))

    def ec50(self, values: Values, time: Array) -> Array:
        """Return the midpoint of the fall, which is infinite before any exposure."""
        if self.scales.times == 1:
            return np.where(time > 0, values["ec50"], np.inf)
        power = np.where(time > 0, time, 1.0) ** -values["gamma"]
        return np.where(time > 0, values["delta"] * power + values["c0"], np.inf)

    def predict(self, values: Values, design: Design) -> Array:
        relative = design["concentration"] / self.ec50(values, design["time"])
        with np.errstate(over="ignore"):
            return 1 / (1 + relative ** values["h"])

    def lethal(self, values: Values, time: Array, surviving: Array) -> Array:
        dose = self.ec50(values, time) * (1 / surviving - 1) ** (1 / values["h"])
        return self.where_known(dose, time)

    def where_known(self, dose: Array, time: Array) -> Array:
        """A curve fitted at one time says nothing of any other."""
        return np.where(time == self.scales.time, dose, np.nan) if self.scales.times == 1 else dose

    @staticmethod
    def rescaled(values: Mapping[str, float], factor: Array) -> dict[str, Array | float]:
        """Return values whose EC50 is multiplied by a factor, at every time."""
        return {n: v * factor if n in ("ec50", "delta", "c0") else v for n, v in values.items()}

    def guesses(self, data: Dataset) -> Sequence[Mapping[str, float]]:
        wells = wells_of(data)
        first, last = (wells.half_dose(time) for time in wells.times[[0, -1]])
        slopes, sizes = np.array([0.7, 1.5, 3, 6]), np.geomspace(0.3, 3, 7)[:, None]
        if self.scales.times == 1:
            return [self.closest(data, {"ec50": last * sizes, "h": h}) for h in slopes]
        guesses, floor = [], min(first, last) * (self.scales.times > 2)
        for gamma, share in ((0.5, 0.05), (1, 0.5), (3, 0.9), (-0.3, 0.05), (-2, 0.9)):
            time, half = (wells.times[0], first) if gamma > 0 else (wells.times[-1], last)
            delta = (half - share * floor) * time**gamma
            trials = {"delta": delta * sizes, "gamma": gamma, "c0": share * floor, "h": slopes}
            guesses.append(self.closest(data, trials))
        return guesses
