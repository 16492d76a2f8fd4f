"""Families that inherit their cycle time."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial

import attrs
import numpy as np

from kinetics_core import (
    Dataset,
    Derived,
    Lifetime,
    Parameter,
    Process,
    Statistic,
    component_field,
    probability,
)
from kinetics_core.arrays import Array, Design, Values
from kinetics_core.generations import Clock, ClockModel, founders
from kinetics_core.generations.race import wins
from kinetics_core.generations.summaries import read_course

from ..lifetimes.lognormal import Lognormal
from .cyton2_loss import RESPOND
from .family_paces import PacedCounts
from .timers import declare, timed

_cycling = partial(Parameter, about=Process.LATER_DIVISION)
_stopping = partial(probability, about=Process.DESTINY)
# Counts barely tell slow families from stopped ones, so the last three keep near what films show.
_PACE = (
    _cycling("division_mean", 10, 2, 100, "h", "cycle in generation 1, over families", spread=0.2),
    _cycling("division_spread", 0.5, 0.3, 1.5, "", "how much families' cycles differ", spread=0.4),
    _cycling("division_slowing", 0.05, 0, 0.2, "", "share of the cycle added each generation"),
    _cycling(
        "start_coupling", 0.2, 0, 0.5, "", "how far slow families also start late", spread=0.15
    ),
)
_STOPPING = (
    _stopping("p_divide", 0.9, "chance to divide in generation 1, during the burst"),
    _stopping("p_divide_ratio", 0.95, "factor on that chance each generation"),
)
_DYING = (
    Parameter(
        "death_stretch",
        1.05,
        0.5,
        2,
        description="factor on the time to death each generation",
        spread=0.05,
        about=Process.RESPONDER_DEATH,
    ),
    probability(
        "p_survive", 0.1, "share of families that never die", about=Process.RESPONDER_DEATH
    ),
)


@attrs.frozen
class Family(ClockModel):
    """Each family keeps a cycle time of its own through a burst of division, and later dies."""

    lifetime: Lifetime = component_field("lifetime", Lognormal(), "The family of waiting times.")

    @cached_property
    def clocks(self) -> Sequence[Clock]:
        return [
            Clock.named("first_division", self.lifetime, Process.FIRST_DIVISION),
            Clock.named("burst", self.lifetime, Process.DESTINY),
            Clock.named("death", self.lifetime, Process.RESPONDER_DEATH),
            Clock.named("first_death", self.lifetime, Process.UNDIVIDED_DEATH),
        ]

    @cached_property
    def parameters(self) -> Sequence[Parameter]:
        first_division, burst, death, first_death = self.clocks
        # Neither mean is that of its process: cells also stop by chance, and die later or never.
        stop, die = ([attrs.evolve(p, statistic=None) for p in declare(c)] for c in (burst, death))
        undivided = declare(first_division, first_death)
        return (founders, RESPOND, *undivided, *_PACE, *stop, *_STOPPING, *die, *_DYING)

    def bind(self, design: Design) -> PacedCounts:
        return PacedCounts(self.clocks, [p.name for p in self.parameters], design)

    def guesses(self, data: Dataset) -> Sequence[Mapping[str, float]]:
        course = read_course(data)
        first_division, burst, death, first_death = self.clocks
        guess = (
            {"division_mean": course.cycle}
            | timed(first_division, course.first_division, 0.15)
            | timed(burst, max(course.divisions - 0.5, 1) * course.cycle, 0.4)
            | timed(death, 1.15 * course.half_life, 0.4)
        )
        losses = ((course.share_divided, 0.5), (course.share_divided, 1.2), (0.8, 2.5))
        return [
            {**guess, "p_respond": share} | timed(first_death, late * course.first_division, 0.6)
            for share, late in losses
        ]

    def first_divisions(self, values: Values) -> tuple[Array, Array]:
        return values["p_respond"], wins(self.clocks[0], None, values)[1]

    @cached_property
    def _films(self) -> dict[float, PacedCounts]:
        return {}

    def cycle(self, values: Values, until: float) -> Array:
        """Return the mean time between later divisions that a film would show by `until`.

        Every division counts once, so fast families weigh most. Values may be 1-D arrays.
        """
        columns = np.array(np.broadcast_arrays(*(values[p.name] for p in self.parameters)), float)
        if not (film := self._films.get(until)):
            design = {"time": np.array([until]), "generation": np.zeros(1)}
            film = self._films[until] = self.bind(design)
        return film.cycle(columns.reshape(len(columns), -1).T.copy()).reshape(columns.shape[1:])

    def derived(self, values: Values, data: Dataset) -> Sequence[Derived]:
        hours = self.cycle(values, data["time"].max())
        cycle = Derived("cycle", hours, "h", about=Process.LATER_DIVISION, statistic=Statistic.MEAN)
        return [cycle, *super().derived(values, data)]

    def derived_each(self, values: Values, data: Dataset, which: Array) -> Array:
        cheap = [quantity.value for quantity in super().derived(values, data)]
        found = np.array(np.broadcast_arrays(which, *cheap), float)[which, np.arange(len(which))]
        if (asked := which == 0).any():
            these = {name: np.broadcast_to(v, which.shape)[asked] for name, v in values.items()}
            found[asked] = self.cycle(these, data["time"].max())
        return found
