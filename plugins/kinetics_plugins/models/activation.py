"""The activation model of Hyrien and colleagues (2010)."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar

import attrs

from kinetics_core import Parameter, Process, probability
from kinetics_core.arrays import Array, Values
from kinetics_core.generations import Clock, Fate, founders

from .branching_3 import FIRST_DIE, LATER_FATES
from .disintegration import Disintegrating
from .timers import declare, timed


@attrs.frozen
class Activation(Disintegrating):
    """Founders wait to be activated, and then divide, die or rest as their descendants do."""

    #: The probabilities behind an activated cell's fates.
    choices: ClassVar[tuple[Parameter, ...]] = LATER_FATES

    @cached_property
    def activation(self) -> Clock:
        return Clock.named("activation", self.lifetime, Process.ACTIVATION)

    @property
    def parameters(self) -> Sequence[Parameter]:
        return (
            founders,
            probability(
                "p_activate",
                0.6,
                "share of founders that will be activated",
                "founder",
                about=Process.ACTIVATION,
            ),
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

    def other_starts(self, values: Mapping[str, float]) -> Sequence[Mapping[str, float]]:
        """Once every founder is activated, `first_death` has no slope to follow: so try some.

        A nearly instant activation can also be a very skewed one, and a broad death a sharp one.
        """
        if (
            values["p_activate"] < 0.99
            and values["activation_mean"] > 0.3 * values["division_mean"]
        ):
            return ()
        first = values["activation_mean"] + values["division_mean"]
        activated = values["founders"] * values["p_activate"]
        loss = {"founders": activated / 0.75, "p_activate": 0.75, "p_first_die": 0.25}
        loss |= timed(self.first_death, min(first, 40.0), 0.12)
        skewed = timed(self.activation, 1.0, 300.0)
        sharp = timed(self.death, 0.4 * values["division_mean"], 0.1)
        changes = [loss, loss | skewed, *([loss | skewed | sharp] if "p_die" in values else [])]
        return [{name: c[name] for name in c if name in values} for c in changes]

    def activated_fates(self, values: Values) -> Sequence[Fate]:
        return [Fate(values["p_divide"], self.division), Fate(values["p_die"], die=self.death)]
