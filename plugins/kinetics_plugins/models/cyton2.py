"""The Cyton2 model of Cheon and colleagues (2021)."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import attrs

from kinetics_core import Dataset, Lifetime, Parameter, component_field
from kinetics_core.arrays import Design
from kinetics_core.generations import Clock, ClockModel, founders
from kinetics_core.generations.summaries import read_course
from kinetics_core.model import Evaluator

from ..lifetimes.lognormal import Lognormal
from .family_timers import FamilyCounts
from .timers import declare, timed


@attrs.frozen
class Cyton2(ClockModel):
    """Each family draws once when to start dividing, when to stop and when to die."""

    lifetime: Lifetime = component_field("lifetime", Lognormal())

    @cached_property
    def clocks(self) -> Sequence[Clock]:
        return [Clock.named(name, self.lifetime) for name in ("first_division", "destiny", "death")]

    @cached_property
    def parameters(self) -> Sequence[Parameter]:
        cycle = Parameter("cycle", 10, 2, 100, "h", "time between divisions", spread=0.2)
        return (founders, *declare(*self.clocks[:3]), cycle)

    def bind(self, design: Design) -> Evaluator:
        return FamilyCounts(self.clocks, [p.name for p in self.parameters], design)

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
