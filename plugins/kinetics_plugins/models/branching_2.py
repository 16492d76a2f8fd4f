"""The two-type branching process of Miao and colleagues (2012)."""

from collections.abc import Sequence

import attrs

from kinetics_core import Parameter, Process, probability
from kinetics_core.arrays import Array, Values
from kinetics_core.generations import Fate, founders

from .timers import TimedModel

FIRST_DIVIDE = probability(
    "p_first_divide", 0.6, "share of founders that will divide", about=Process.FIRST_DIVISION
)
DIVIDE = probability(
    "p_divide", 0.7, "share of divided cells that will divide again", about=Process.LATER_DIVISION
)


@attrs.frozen
class Branching2(TimedModel):
    """Each cell is fated at birth to divide or to die, and each fate has its own timing."""

    name = "branching-2"

    @property
    def parameters(self) -> Sequence[Parameter]:
        return (founders, FIRST_DIVIDE, DIVIDE, *self.timers())

    def founder_fates(self, values: Values) -> Sequence[Fate]:
        share = values["p_first_divide"]
        return [Fate(share, self.first_division), Fate(1 - share, die=self.first_death)]

    def fates(self, values: Values, generation: Array) -> Sequence[Fate]:
        share = self.dividing(values, generation)
        return [Fate(share, self.division), Fate(1 - share, die=self.death)]

    def dividing(self, values: Values, generation: Array) -> Array:
        """Return the share of each generation that will divide."""
        return values["p_divide"]
