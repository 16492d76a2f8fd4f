"""The activation model of Hyrien and colleagues (2010)."""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

import attrs

from kinetics_core import Parameter, probability
from kinetics_core.arrays import Array, Values
from kinetics_core.generations import Clock, Fate, founders

from .branching_3 import FIRST_DIE, LATER_FATES
from .disintegration import Disintegrating
from .timers import declare


@attrs.frozen
class Activation(Disintegrating):
    """Founders wait to be activated, and then divide, die or rest as their descendants do."""

    #: The probabilities behind an activated cell's fates.
    choices: ClassVar[tuple[Parameter, ...]] = LATER_FATES

    @cached_property
    def activation(self) -> Clock:
        return Clock.named("activation", self.lifetime)

    @property
    def parameters(self) -> Sequence[Parameter]:
        return (
            founders,
            probability("p_activate", 0.6, "share of founders that will be activated", "founder"),
            attrs.evolve(FIRST_DIE, description="share of founders that will die unactivated"),
            *self.choices,
            *declare(self.activation, self.first_death, self.division, self.death),
            *self.decay_parameters(),
        )

    def founder_fates(self, values: Values) -> Sequence[Fate]:
        return [
            Fate(values["p_first_die"], die=self.first_death),
            *(
                Fate(values["p_activate"] * fate.share, fate.divide, fate.die, self.activation)
                for fate in self.activated_fates(values)
            ),
        ]

    def fates(self, values: Values, generation: Array) -> Sequence[Fate]:
        return self.activated_fates(values)

    def activated_fates(self, values: Values) -> Sequence[Fate]:
        return [Fate(values["p_divide"], self.division), Fate(values["p_die"], die=self.death)]
