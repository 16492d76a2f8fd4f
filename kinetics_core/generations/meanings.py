"""What each of a generation model's quantities is about: as declared, or else by what it does."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Array
from ..errors import Cancelled
from ..findings import Derived
from ..fitting.levels import at_levels, given
from ..model import Accuracy, Model
from ..parameter import Parameter, Process, Statistic
from .clock import ClockModel, clocks_of

if TYPE_CHECKING:
    from ..dataset import Dataset

_HOURS = np.append(0, np.geomspace(0.25, 150, 24))
_GENERATIONS = np.arange(21)
#: A change in less than this share of the founders may be a solver's error.
_NEGLIGIBLE = 1e-4


def divides(model: Model) -> bool:
    """Say whether a model's cells can divide at all."""
    inner = model.unwrapped
    return inner.divides if isinstance(inner, ClockModel) else _Trials(inner).divides


def processes(model: Model, data: Dataset) -> dict[str, Process]:
    """Say what each parameter and derived quantity of a model of generation counts is about."""
    timed = {name: clock.about for clock in clocks_of(model) for name in clock.names}
    trials, own = (
        _Trials(at_levels(model.unwrapped, data)),
        {p.name for p in model.unwrapped.parameters},
    )
    found = {
        p.name: p.about
        or timed.get(p.name)
        or (trials.process(p.name) if p.name in own else Process.OTHER)
        for p in model.parameters
    }
    typical = {p.name: _typical(p) for p in model.parameters}
    derived = model.derived(typical, data)
    sources: dict[str, list[Process]] = {d.name: [] for d in derived if not d.about}
    for parameter in model.parameters if sources else ():
        moved = model.derived(typical | {parameter.name: _nudged(parameter)}, data)
        for before, after in zip(derived, moved):
            if not before.about and not np.allclose(before.value, after.value, 1e-9, 0, True):
                sources[before.name].append(found[parameter.name])
    # A quantity is no better known than the most demanding of the parameters behind it.
    return found | {
        d.name: d.about
        or max(sources[d.name], key=lambda p: (p.needs_division, p.is_death), default=Process.OTHER)
        for d in derived
    }


def starting_with(model: Model, cells: float) -> dict[str, float]:
    """Return values of the parameters that set the culture's size, for so many cells at time 0."""
    declared = [p for p in model.parameters if p.about is Process.CULTURE_SIZE]
    if [p.unit for p in declared] == ["cells"]:
        return {declared[0].name: cells}
    trials = _Trials(model.unwrapped)
    start = float(trials.typical[0, 0])
    scaled = {
        name: _typical(p) * cells / start
        for name, p in trials.parameters.items()
        if not p.is_probability
        and abs(trials.effect(name, {})[0, 0]) > trials.negligible
        and start > 0
    }
    return scaled if np.isclose(trials.cohorts(scaled)[0, 0], cells) else {}


def mean_times(model: Model, data: Dataset) -> dict[Process, str]:
    """Name the quantity that is each process's mean waiting time, where the model declares one."""
    typical = {p.name: _typical(p) for p in model.parameters}
    quantities: list[Parameter | Derived] = [*model.parameters, *model.derived(typical, data)]
    means = [q.name for q in quantities if q.statistic is Statistic.MEAN]
    about = processes(model, data) if means else {}
    return {about[name]: name for name in reversed(means)}


def _typical(parameter: Parameter) -> float:
    """At zero, a rate or a share would hide what other parameters do."""
    return parameter.value or 0.02 * (parameter.upper if parameter.upper < np.inf else 1.0)


def _nudged(parameter: Parameter) -> float:
    value = _typical(parameter)
    down, up = max(value - 0.3 * abs(value), parameter.lower), value + 0.3 * abs(value)
    return down if down < value else min(up, parameter.upper)


def _extremes(parameter: Parameter) -> tuple[float, float]:
    """Return the ends of what a parameter can mean, which may lie beyond the search's bounds."""
    far = 100 * abs(_typical(parameter))
    low = far / 1e5 if parameter.lower > 0 else max(parameter.lower, -far)
    return low, 1.0 if parameter.is_probability else far


class _Trials:
    """Predictions for a standard culture, as the founders behind each (time, generation)."""

    def __init__(self, model: Model) -> None:
        self.parameters = {p.name: p for p in model.parameters}
        # Where no data say otherwise, any factor is at 1.
        self.model = given(model, dict.fromkeys(model.factors, 1.0)) if model.factors else model

    def cohorts(self, changes: Mapping[str, float], accuracy: Accuracy = Accuracy.FIT) -> Array:
        time, generation = (a.ravel() for a in np.meshgrid(_HOURS, _GENERATIONS, indexing="ij"))
        design = {"time": time, "generation": generation, "pooled": np.zeros(len(time), bool)}
        row = [changes.get(name, _typical(p)) for name, p in self.parameters.items()]
        try:
            with np.errstate(all="ignore"):
                evaluate = self.model.bind(design | {"status": np.full(len(time), "live")})
                counts = evaluate(np.array([row]), None, accuracy)[0, 0]
        except Cancelled:
            raise
        except Exception:  # An outside model may refuse values beyond its bounds in any way.
            counts = np.full(len(time), np.nan)
        return (counts / 2.0**generation).reshape(len(_HOURS), -1)

    @cached_property
    def typical(self) -> Array:
        return self.cohorts({})

    @cached_property
    def negligible(self) -> float:
        return _NEGLIGIBLE * float(self.typical.max())

    @property
    def divides(self) -> bool:
        # A model of totals alone may ignore the generation, and give each the same count.
        totals_only = np.allclose(2 * self.typical[:, 1], self.typical[:, 0])
        return not (totals_only or self.typical[:, 1:].max() <= self.negligible)

    def effect(self, name: str, others: Mapping[str, float]) -> Array:
        before = self.cohorts(others) if others else self.typical
        return self.cohorts({**others, name: _nudged(self.parameters[name])}) - before

    @cached_property
    def switches(self) -> dict[str, float]:
        """The values that each stop the founders from dividing, and yet leave them alive."""
        divided = self.typical[:, 1:].sum(axis=1)
        undivided, found = self.typical[:, 0] @ divided, {}
        for name, parameter in self.parameters.items():
            if not np.abs(self.effect(name, {})[:, 0]).max() > self.negligible:
                continue
            for value in _extremes(parameter):
                cohorts = self.cohorts({name: value}, Accuracy.SEARCH)
                left = cohorts[:, 0] @ divided / undivided
                if left > 0.1 and cohorts[:, 1:].sum() < 0.05 * min(left, 1) * divided.sum():
                    found[name] = value
        return found

    def process(self, name: str) -> Process:
        effect = self.effect(name, {})
        size, on_undivided = np.abs(effect), np.abs(effect[:, 0]).max()
        if size.max() <= self.negligible:
            return Process.OTHER
        if np.abs(effect[0].sum()) > self.negligible:
            return Process.CULTURE_SIZE
        if on_undivided <= self.negligible:
            # Division moves founders from one generation to the next; death removes them.
            removes = np.abs(effect.sum(axis=1)).sum() > 0.9 * size.sum()
            return Process.DIVIDED_DEATH if removes else Process.LATER_DIVISION
        if not self.divides:
            return Process.DEATH
        if name in self.switches:
            return Process.FIRST_DIVISION
        # What changes the founders' number however their division is stopped is their death.
        # A switch that stops death too, as an endless lag does, shows nothing of that.
        remaining = [
            np.abs(self.effect(name, {switch: value})[:, 0]).max()
            for switch, value in self.switches.items()
            if np.ptp(self.cohorts({switch: value})[:, 0]) > self.negligible
        ]
        dies = min(remaining, default=0) > 0.25 * on_undivided
        return Process.DEATH if dies else Process.FIRST_DIVISION
