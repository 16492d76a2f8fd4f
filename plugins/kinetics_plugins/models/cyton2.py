"""The Cyton2 model of Cheon and colleagues (2021)."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import attrs

from kinetics_core import Dataset, Lifetime, Parameter, Process, Statistic, component_field
from kinetics_core.arrays import Array, Design, Values
from kinetics_core.generations import Clock, ClockModel, founders
from kinetics_core.generations.race import wins
from kinetics_core.generations.summaries import read_course
from kinetics_core.model import Evaluator

from ..lifetimes.lognormal import Lognormal
from .family_timers import Cyton2Counts
from .timers import declare, timed

CYCLE = Parameter(
    "cycle",
    10,
    2,
    100,
    "h",
    "time between divisions",
    spread=0.2,
    about=Process.LATER_DIVISION,
    statistic=Statistic.MEAN,
)


@attrs.frozen
class Cyton2(ClockModel):
    """Each family draws once when to start dividing, when to stop and when to die."""

    lifetime: Lifetime = component_field("lifetime", Lognormal(), "The family of waiting times.")

    @cached_property
    def clocks(self) -> Sequence[Clock]:
        return [
            Clock.named("first_division", self.lifetime, Process.FIRST_DIVISION),
            Clock.named("destiny", self.lifetime, Process.DESTINY),
            Clock.named("death", self.lifetime, Process.DEATH),
        ]

    @cached_property
    def parameters(self) -> Sequence[Parameter]:
        return (founders, *declare(*self.clocks[:3]), CYCLE)

    def bind(self, design: Design) -> Evaluator:
        return Cyton2Counts(self.clocks, [p.name for p in self.parameters], design)

    def first_divisions(self, values: Values) -> tuple[Array, Array]:
        first_division, destiny, death = self.clocks[:3]
        share, hours = wins(first_division, destiny, values, death)
        return share * values.get("p_respond", 1.0), hours

    def cycle(self, values: Values, until: float) -> Array:
        return values["cycle"]

    def guesses(self, data: Dataset) -> Sequence[Mapping[str, float]]:
        course = read_course(data)
        first_division, destiny, death = self.clocks[:3]
        stop = course.first_division + (course.divisions - 0.5) * course.cycle
        return [
            {"cycle": course.cycle}
            | timed(first_division, 1.05 * course.first_division, 0.2)
            | timed(destiny, stop, 0.15)
            | timed(death, 1.15 * course.half_life, 0.5)
        ]
