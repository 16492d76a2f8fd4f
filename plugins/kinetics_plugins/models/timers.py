"""The clocks that most generation models have, with their typical values."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import attrs

from kinetics_core import Dataset, Lifetime, Parameter, Process, component_field
from kinetics_core.generations import Clock, FateModel
from kinetics_core.generations.summaries import read_course

from ..lifetimes.gamma import Gamma

# Typical mean and SD, what is timed, and the ranges of the mean and the SD. Most SDs stop at an
# hour, because a model that misfits would otherwise put an absurdly sharp wave on a harvest.
_TYPICAL: dict[str, tuple[Any, ...]] = {
    "activation": (30, 8, "to activation", (1, 500), (1, 500)),
    "first_division": (40, 9, "to the first division", (1, 500), (1, 500)),
    "first_death": (60, 40, "to death of an undivided cell", (0.1, 2000), (1, 5000)),
    "division": (10, 2.5, "between divisions", (1, 200), (0.1, 200)),
    "death": (60, 40, "to death", (0.1, 2000), (1, 5000)),
    "destiny": (70, 10, "at which a family stops dividing", (1, 1000), (0.1, 2000)),
    "burst": (30, 10, "from a family's first division until it stops", (1, 1000), (1, 2000)),
    "disintegration": (45, 45, "for a dead cell to disintegrate"),
}


def declare(*clocks: Clock) -> tuple[Parameter, ...]:
    """Declare the parameters of clocks that have the usual names."""
    return tuple(p for clock in clocks for p in clock.parameters(*_TYPICAL[clock.name]))


def timed(clock: Clock, mean: float, variation: float) -> dict[str, float]:
    """Guess a clock's parameters from its whole mean and its coefficient of variation."""
    shift = 0.3 * mean * max(1 - variation, 0.1) if clock.shift else 0.0
    guess = {"mean": mean - shift, "sd": variation * mean, "shift": shift}
    return {f"{clock.name}_{suffix}": value for suffix, value in guess.items()}


@attrs.frozen
class TimedModel(FateModel):
    """A model with division and death clocks of one family, which differ for the founders."""

    lifetime: Lifetime = component_field("lifetime", Gamma(), "The family of waiting times.")

    @cached_property
    def first_division(self) -> Clock:
        return Clock.named("first_division", self.lifetime, Process.FIRST_DIVISION)

    @cached_property
    def first_death(self) -> Clock:
        return Clock.named("first_death", self.lifetime, Process.UNDIVIDED_DEATH)

    @cached_property
    def division(self) -> Clock:
        return Clock.named("division", self.lifetime, Process.LATER_DIVISION)

    @cached_property
    def death(self) -> Clock:
        return Clock.named("death", self.lifetime, Process.DIVIDED_DEATH)

    def timers(self) -> tuple[Parameter, ...]:
        return declare(self.first_division, self.first_death, self.division, self.death)

    def other_starts(self, values: Mapping[str, float]) -> Sequence[Mapping[str, float]]:
        """Live counts barely tell a broad wait to divide from a broad wait to die afterwards."""
        first, death = self.first_division.names, self.death.names
        if "p_first_divide" not in values or any(
            values.get(f"{clock}_sd", math.inf) < 0.6 * values.get(f"{clock}_mean", 0)
            for clock in ("first_division", "death")
        ):
            return ()
        swapped = {a: values[b] for a, b in zip(first + death, death + first)}
        share = values["p_first_divide"] * values[death[0]] / values[first[0]]
        return [swapped | {"p_first_divide": min(share, 0.99)}]

    def guesses(self, data: Dataset) -> Sequence[Mapping[str, float]]:
        """Counts say least about death, so try it both early and late."""
        course = read_course(data)
        first, late = course.first_division, course.half_life
        waiting = Clock.named("activation", self.lifetime)
        going_on = min(0.95, 1 - 1 / (1 + course.divisions))
        common = {
            **dict.fromkeys(
                ("p_first_divide", "p_first_progress", "p_activate"), course.share_divided
            ),
            **dict.fromkeys(("p_divide", "p_progress", "p_cycle"), going_on),
            "p_first_die": 0.8 * (1 - course.share_divided),
            "p_die": 0.7 * (1 - going_on),
            "destiny_mean": course.divisions - 0.5,
            **timed(self.first_division, first, 0.2),
            **timed(waiting, max(first - course.cycle, first / 3), 0.25),
            **timed(self.division, course.cycle, 0.2),
        }
        remaining = max(late - first, 2 * course.cycle)
        # Where divisions stop, a model with no such stop needs slow cycles and swift death.
        stalled = timed(self.division, 2.5 * course.cycle, 0.8) | timed(
            self.death, 1.8 * course.cycle, 0.1
        )
        return [
            common | timed(self.first_death, *founder) | later
            for founder in ((1.2 * first, 0.7), (0.5 * first, 0.6), (late, 0.3))
            for later in (
                timed(self.death, remaining, 0.5),
                timed(self.death, 1.5 * course.cycle, 0.6),
                stalled,
            )
        ]
