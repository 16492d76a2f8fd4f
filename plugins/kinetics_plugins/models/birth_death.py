"""Constant rates of division and death."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import attrs

from kinetics_core import Dataset, Derived, Parameter, Process, Statistic
from kinetics_core.arrays import Array, Values
from kinetics_core.generations import Clock, Fate, FateModel, founders
from kinetics_core.generations.summaries import read_course

from ..lifetimes.exponential import ConstantRate


@attrs.frozen
class BirthDeath(FateModel):
    """Division and death compete at constant rates, which differ for undivided cells."""

    #: The parameter, if any, by which division lags behind the decision to divide.
    lag: ClassVar[str | None] = None

    @property
    def parameters(self) -> Sequence[Parameter]:
        return (
            founders,
            Parameter(
                "first_division_rate",
                0.02,
                0,
                5,
                "1/h",
                "division rate of undivided cells",
                about=Process.FIRST_DIVISION,
            ),
            Parameter(
                "first_death_rate",
                0.01,
                0,
                5,
                "1/h",
                "death rate of undivided cells",
                about=Process.UNDIVIDED_DEATH,
            ),
            Parameter(
                "division_rate",
                0.06,
                0,
                5,
                "1/h",
                "division rate of divided cells",
                about=Process.LATER_DIVISION,
            ),
            Parameter(
                "death_rate",
                0.02,
                0,
                5,
                "1/h",
                "death rate of divided cells",
                about=Process.DIVIDED_DEATH,
            ),
        )

    def founder_fates(self, values: Values) -> Sequence[Fate]:
        return [self._race("first_")]

    def fates(self, values: Values, generation: Array) -> Sequence[Fate]:
        return [self._race("")]

    def _race(self, stage: str) -> Fate:
        divide = Clock(f"{stage}division", ConstantRate(), (f"{stage}division_rate",), self.lag)
        return Fate(1.0, divide, Clock(f"{stage}death", ConstantRate(), (f"{stage}death_rate",)))

    def guesses(self, data: Dataset) -> Sequence[Mapping[str, float]]:
        course = read_course(data)
        return [
            {
                "first_division_rate": 0.7 / course.first_division,
                "first_death_rate": 0.7 / course.half_life,
                "division_rate": speed / course.cycle,
                "death_rate": 1 / course.half_life,
                "delay": course.cycle,
            }
            for speed in (0.3, 0.7)
        ]

    def derived(self, values: Values, data: Dataset) -> Sequence[Derived]:
        """The mean age at division: the shorter of two exponential waits, plus any lag."""
        lag = values[self.lag] if self.lag else 0.0
        ages = []
        for stage, about in (("first_", Process.FIRST_DIVISION), ("", Process.LATER_DIVISION)):
            age = lag + 1 / (
                values[f"{stage}division_rate"] + values[f"{stage}death_rate"] + 1e-300
            )
            ages.append(
                Derived(f"{stage}division_age", age, "h", about=about, statistic=Statistic.MEAN)
            )
        return ages
