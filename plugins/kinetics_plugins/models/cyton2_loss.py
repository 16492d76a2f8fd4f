"""Cyton2 with the early loss that many cultures show."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar

import attrs

from kinetics_core import Dataset, Parameter, Process, probability
from kinetics_core.generations import Clock, founders
from kinetics_core.generations.summaries import read_course

from .cyton2 import CYCLE, Cyton2
from .timers import declare, timed

RESPOND = probability("p_respond", 0.75, "share of founders that respond", about=Process.ACTIVATION)


@attrs.frozen
class Cyton2Loss(Cyton2):
    """Cyton2 for the founders that respond; the others stay undivided until they die."""

    nests: ClassVar = {"cyton2": ("p_respond",)}

    @cached_property
    def clocks(self) -> Sequence[Clock]:
        *dividing, death = Cyton2(self.lifetime).clocks
        loss = Clock.named("first_death", self.lifetime, Process.UNDIVIDED_DEATH)
        return [*dividing, attrs.evolve(death, about=Process.RESPONDER_DEATH), loss]

    @cached_property
    def parameters(self) -> Sequence[Parameter]:
        return (founders, *declare(*self.clocks[:3]), CYCLE, RESPOND, *declare(self.clocks[3]))

    def guesses(self, data: Dataset) -> Sequence[Mapping[str, float]]:
        (guess,), course = super().guesses(data), read_course(data)
        losses = ((course.share_divided, 0.5), (0.9, 1.2), (0.9, 2.5))
        return [
            {**guess, "p_respond": share} | timed(self.clocks[3], late * course.first_division, 0.6)
            for share, late in losses
        ]
