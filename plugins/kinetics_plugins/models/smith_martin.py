"""Smith and Martin's two-phase cell cycle."""

from collections.abc import Sequence
from typing import ClassVar

import attrs

from kinetics_core import Parameter, Process

from .birth_death import BirthDeath


@attrs.frozen
class SmithMartin(BirthDeath):
    """Division comes a fixed delay after an exponential wait; death acts throughout."""

    lag = "delay"
    nests: ClassVar = {"birth-death": ("delay",)}

    @property
    def parameters(self) -> Sequence[Parameter]:
        delay = Parameter(
            "delay",
            8,
            0,
            100,
            "h",
            "fixed part of the cell cycle",
            spread=0.5,
            about=Process.LATER_DIVISION,
        )
        return (*super().parameters, delay)
