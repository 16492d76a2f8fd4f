"""A fall that levels off."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from kinetics_core import Dataset, Parameter
from kinetics_core.arrays import Array, Design, Values

from ..wells import wells_of
from .hill_time import HillTime


@attrs.frozen
class HillFloor(HillTime):
    """A Hill curve that levels off at a floor: the four-parameter logistic.

    The signal is floor + (1 − floor)/(1 + (c/EC50)^h), with the EC50 of hill-time. The floor stands
    for resistant cells or a blank that is a little off. The EC50 is halfway down to it, and the
    LC50 where the signal is half of the control's.
    """

    @property
    def parameters(self) -> Sequence[Parameter]:
        floor = Parameter("floor", 0.05, -0.2, 0.95, "", "share of the signal that no dose removes")
        return [*super().parameters, floor]

    def predict(self, values: Values, design: Design) -> Array:
        return 1 - (1 - values["floor"]) * (1 - super().predict(values, design))

    def lethal(self, values: Values, time: Array, surviving: Array) -> Array:
        above = np.maximum(surviving - values["floor"], 0) / (1 - values["floor"])
        return super().lethal(values, time, above)

    def concentrations(self, values: Values, time: Array, lethal: Array, left: Array) -> Array:
        return self.lethal({**values, "floor": values["floor"] * lethal}, time, left)

    def unsuited(self, data: Dataset) -> str | None:
        few = 0 < len(wells_of(data).doses) < 4
        return super().unsuited(data) or ("a floor needs four concentrations" if few else None)

    def guesses(self, data: Dataset) -> Sequence[Mapping[str, float]]:
        floors = np.linspace(0, np.clip(wells_of(data).means[1].min(), 0.01, 0.9), 3)
        shrink = np.geomspace(1, 0.01, 5)[:, None]
        return [
            self.closest(data, {**self.rescaled(fall, shrink), "floor": floors})
            for fall in HillTime(scales=self.scales).guesses(data)
        ]
