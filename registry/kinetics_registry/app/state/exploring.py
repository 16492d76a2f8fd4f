"""One model on one condition, at values that the user moves."""

import math
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from kinetics_core import Cancelled, Fit, KineticsError, Parameter, Setting, Study
from kinetics_core.fitting.tasks import errors_attributed_to, fit_candidate

#: A slider has so many steps, and reaches this factor either side of where it starts.
STEPS, _REACH = 200, 4.0


def fitted_alone(study: Study, label: str, condition: str) -> tuple[Fit, KineticsError | None]:
    """Fit just what is looked at, as the whole study would. Failing that, give a first guess."""
    candidate = next(candidate for candidate in study.candidates if candidate.label == label)
    group = next(group for group in study.groups() if condition in group.conditions)
    task = attrs.evolve(
        study, data=group, candidates=(candidate,), control=None, primary=None, bootstrap=None
    )
    try:
        return fit_candidate(task, candidate).part(condition), None
    except Cancelled:
        raise
    except KineticsError as error:
        problem = task.problem(candidate, group.select(condition))
        return Fit(problem, problem.guesses()[0], study.estimator), error


class Trial:
    """A fit, and the values, locks and bounds that are being tried in its place."""

    def __init__(self, fit: Fit, label: str) -> None:
        self.fit, self.label = fit, label
        self.parameters = {parameter.name: parameter for parameter in fit.model.parameters}
        self.values = dict(fit.values)
        self.settings = {n: fit.problem.settings.get(n, Setting()) for n in self.parameters}

    @property
    def is_changed(self) -> bool:
        before = {n: self.fit.problem.settings.get(n, Setting()) for n in self.parameters}
        return self.values != self.fit.values or self.settings != before

    def current(self) -> Fit:
        """Return the curves at these values. With nothing left free, none has a band to compute."""
        held = {
            name: setting if setting.expr else Setting(fixed=self.values[name])
            for name, setting in self.settings.items()
        }
        with errors_attributed_to(self.label):
            problem = attrs.evolve(self.fit.problem, settings=held)
            return Fit(problem, np.zeros(0), self.fit.estimator)

    def lock(self, name: str, locked: bool) -> None:
        fixed = self.values[name] if locked else None
        self.settings[name] = attrs.evolve(self.settings[name], fixed=fixed)

    def move(self, name: str, value: float) -> None:
        self.parameters[name].check(value)
        self.values[name] = value
        self.lock(name, self.settings[name].fixed is not None)

    def bound(self, name: str, end: str, value: float | None) -> None:
        ends: dict[str, Any] = {end: value}
        setting = attrs.evolve(self.settings[name], **ends)
        low, high = attrs.evolve(setting, fixed=None).limits(self.parameters[name])
        self.settings[name] = setting
        self.move(name, min(max(self.values[name], low), high))

    def limits(self, name: str) -> tuple[float, float]:
        return attrs.evolve(self.settings[name], fixed=None).limits(self.parameters[name])

    def asked(self, alone: bool) -> dict[str, Mapping[str, Any]]:
        """Return the settings that refit from here.

        They hold in every condition, so unless this one is `alone`, only moved values are starts.
        """
        tables = {}
        for name, setting in self.settings.items():
            free = setting.fixed is None and not setting.expr
            if free and (alone or self.values[name] != self.fit.values[name]):
                setting = attrs.evolve(setting, start=self.values[name])
            table = attrs.asdict(setting, filter=lambda _, value: value is not None)
            if table or name in self.fit.problem.settings:
                tables[name] = table
        return dict(tables)


@attrs.frozen
class Track:
    """The values along a slider."""

    low: float
    high: float
    log: bool

    @classmethod
    def about(cls, value: float, parameter: Parameter, limits: tuple[float, float]) -> "Track":
        lower, upper = min(limits[0], value), max(limits[1], value)
        if parameter.is_probability:
            return cls(lower, upper, False)
        if lower > 0:
            near = [value, parameter.value] if value in limits else [value]
            return cls(max(min(near) / _REACH, lower), min(max(near) * _REACH, upper), True)
        reach = (_REACH - 1) * (abs(value) if abs(value) > 1e-3 * abs(parameter.value) else 0)
        reach = reach or abs(parameter.value) or 1.0
        return cls(max(value - reach, lower), min(value + reach, upper), False)

    def value_at(self, step: float) -> float:
        share = step / STEPS
        if self.log:
            return self.low * (self.high / self.low) ** share
        return self.low + (self.high - self.low) * share

    def step_of(self, value: float) -> int:
        scale = math.log if self.log else float
        span = scale(self.high) - scale(self.low)
        return round(STEPS * (scale(value) - scale(self.low)) / span) if span else 0
