"""The cyton model of Hawkins and colleagues (2007)."""

from collections.abc import Mapping, Sequence

import attrs

from kinetics_core import Dataset, Parameter, Process, probability
from kinetics_core.arrays import Array, Values
from kinetics_core.generations import Fate, founders

from .timers import TimedModel


@attrs.frozen
class Cyton(TimedModel):
    """Division and death clocks race in each cell, and start again at each birth."""

    @property
    def parameters(self) -> Sequence[Parameter]:
        return (
            founders,
            probability(
                "p_first_progress",
                0.8,
                "share of founders whose division clock runs",
                about=Process.FIRST_DIVISION,
            ),
            probability(
                "p_progress",
                0.7,
                "share of divided cells whose division clock runs",
                about=Process.LATER_DIVISION,
            ),
            *self.timers(),
        )

    def founder_fates(self, values: Values) -> Sequence[Fate]:
        share, death = values["p_first_progress"], self.first_death
        return [Fate(share, self.first_division, death), Fate(1 - share, die=death)]

    def fates(self, values: Values, generation: Array) -> Sequence[Fate]:
        share = values["p_progress"]
        return [Fate(share, self.division, self.death), Fate(1 - share, die=self.death)]

    def guesses(self, data: Dataset) -> Sequence[Mapping[str, float]]:
        # Death takes its toll of the founders that would divide, so more of them must try.
        return [
            {**g, "p_first_progress": g["p_first_progress"] ** 0.5} for g in super().guesses(data)
        ]
