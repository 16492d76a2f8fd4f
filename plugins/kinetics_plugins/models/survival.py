"""Death alone."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import attrs

from kinetics_core import Dataset, Parameter, Process
from kinetics_core.arrays import Values
from kinetics_core.generations import Clock, Fate, founders
from kinetics_core.generations.summaries import read_course

from .timers import TimedModel, declare, timed


@attrs.frozen
class Survival(TimedModel):
    """Cells die and never divide: for unstimulated controls."""

    @cached_property
    def death(self) -> Clock:
        return Clock.named("death", self.lifetime, Process.DEATH)

    @property
    def parameters(self) -> Sequence[Parameter]:
        return (founders, *declare(self.death))

    def founder_fates(self, values: Values) -> Sequence[Fate]:
        return [Fate(1.0, die=self.death)]

    def guesses(self, data: Dataset) -> Sequence[Mapping[str, float]]:
        course = read_course(data)
        return [timed(self.death, mean, 0.5) for mean in (course.half_life, course.first_division)]
