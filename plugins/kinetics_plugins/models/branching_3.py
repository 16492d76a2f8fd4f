"""The three-type branching process of Miao and colleagues (2012)."""

from collections.abc import Sequence
from typing import ClassVar

import attrs

from kinetics_core import Parameter, Process, probability
from kinetics_core.arrays import Array, Values
from kinetics_core.generations import Fate, founders

from .branching_2 import DIVIDE, FIRST_DIVIDE
from .timers import TimedModel

FIRST_DIE = probability(
    "p_first_die", 0.3, "share of founders that will die", "founder", about=Process.UNDIVIDED_DEATH
)
LATER_FATES = (
    attrs.evolve(DIVIDE, group="later"),
    probability(
        "p_die", 0.2, "share of divided cells that will die", "later", about=Process.DIVIDED_DEATH
    ),
)


@attrs.frozen
class Branching3(TimedModel):
    """Each cell is fated at birth to divide, to die or to rest for good."""

    name = "branching-3"
    nests: ClassVar = {"branching-2": ("p_first_die", "p_die")}

    @property
    def parameters(self) -> Sequence[Parameter]:
        first = attrs.evolve(FIRST_DIVIDE, group="founder")
        return (founders, first, FIRST_DIE, *LATER_FATES, *self.timers())

    def founder_fates(self, values: Values) -> Sequence[Fate]:
        return [
            Fate(values["p_first_divide"], self.first_division),
            Fate(values["p_first_die"], die=self.first_death),
        ]

    def fates(self, values: Values, generation: Array) -> Sequence[Fate]:
        return [Fate(values["p_divide"], self.division), Fate(values["p_die"], die=self.death)]
