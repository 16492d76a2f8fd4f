"""What a film of a fitted model would show: five quantities, defined alike for every model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import attrs
import numpy as np

from ..answers import Quantity
from ..arrays import Array, WithJacobian
from ..findings import Derived, Doubt, Estimate, Flag
from ..inference.claims import NO_DIVISION
from ..inference.readout import Readout
from ..model import Accuracy, Model
from .clock import ClockModel
from .cohorts import Cohorts, timings_from_counts
from .fates import FateModel
from .meanings import divides
from .summaries import still_over_half

if TYPE_CHECKING:
    from ..dataset import Dataset

FILMED = (
    Quantity(
        "first_division",
        "time to first division",
        "The mean time of the first division, among founders that divide.",
        "h",
        verbs=("shortens", "lengthens"),
    ),
    Quantity(
        "cycle",
        "cycle time",
        "The mean time between later divisions, among cells that divide again.",
        "h",
        verbs=("shortens", "lengthens"),
    ),
    Quantity("responding", "responding share", "The share of founders that divide."),
    Quantity(
        "divisions",
        "mean division number",
        "The mean number of divisions of the surviving founders, at the last harvest.",
        at_last_harvest=True,
    ),
    Quantity(
        "survival",
        "survival",
        "The time at which the cohort number has fallen to half.",
        "h",
        verbs=("shortens", "lengthens"),
        halving_of=("cohort", "total"),
    ),
)
_FIRST, _CYCLE, _RESPONDING, _DIVISIONS, _SURVIVAL = range(5)
#: The film runs on to this multiple of the last harvest, to see the cohort halve.
_RUN_ON = 1.5
#: Multiples of the fitted halving time at which the cohort is counted, as values move.
_AROUND = np.exp([-1.4, -0.6, -0.25, -0.09, -0.02, 0.02, 0.09, 0.25, 0.6, 1.4])


class Film(Readout):
    """The quantities of `FILMED` for one condition. `counted` is false if totals are unknown."""

    ranges = ((0, np.inf), (0, np.inf), (0, 1), (0, np.inf), (0, np.inf))
    tolerance = 2.5
    bias = (
        "Models whose cells draw their cycle times independently shorten the cycle of families "
        "that inherit it, so they only extended its interval to their own estimates."
    )

    def __init__(self, model: Model, data: Dataset, values: Array, counted: bool = True) -> None:
        self.model, self.last, self.counted = model.unwrapped, float(data["time"].max()), counted
        names = [p.name for p in model.parameters]
        self.names = [p.name for p in self.model.parameters]
        self.own = np.array([names.index(name) for name in self.names], dtype=int)
        self.end, row = _RUN_ON * self.last, values[None, self.own]
        self.biased = [FILMED[_CYCLE].name] * isinstance(self.model, FateModel)
        self.data, found = data, np.full(len(FILMED), np.nan)
        if self.last > 0:
            with np.errstate(all="ignore"):
                scan = Cohorts(self.model, np.linspace(0, self.end, 49))
                near = np.nan_to_num(_halving(scan, row, None)[0, 0], nan=self.end)
                times = np.minimum(min(max(near, 1e-3), self.end) * _AROUND, self.end)
                self.course = Cohorts(self.model, np.unique([0, *times, self.end]))
                self.harvest = Cohorts(self.model, np.array([self.last]))
                found[_SURVIVAL] = _halving(self.course, row, None)[0, 0]
                if divides(self.model):
                    found[:_SURVIVAL] = self(np.tile(values, (4, 1)), np.arange(4), None)[:, 0]
        self.derived = [
            Derived(q.name, value, q.unit, positive=bool(q.unit)) for q, value in zip(FILMED, found)
        ]

    def __call__(self, values: Array, which: Array, varied: Array | None) -> WithJacobian:
        found = np.zeros((len(values), 1 + values.shape[1]))
        columns = np.append(0, 1 + self.own)[: 1 if varied is None else None]
        values, varied = values[:, self.own], None if varied is None else varied[self.own]
        if (rows := which == _SURVIVAL).any():
            found[np.ix_(rows, columns)] = _halving(self.course, values[rows], varied)
        if (rows := which == _DIVISIONS).any():
            found[np.ix_(rows, columns)] = _division_number(self.harvest, values[rows], varied)
        for rows in ((which == _FIRST) | (which == _RESPONDING), which == _CYCLE):
            if rows.any():
                found[np.ix_(rows, columns)] = self._timed(values[rows], which[rows], varied)
        return found

    def _timed(self, values: Array, which: Array, varied: Array | None) -> WithJacobian:
        """Return quantities of the founders, or else cycle times, with slopes by differences."""
        (columns,) = np.nonzero(() if varied is None else varied)
        # Backwards, so that shares which sum to 1 stay possible.
        steps = np.where(values > 1e-6, -1e-6 * values, 1e-7)[:, columns]
        moved = np.repeat(values[:, None], 1 + len(columns), axis=1)
        moved[:, 1 + np.arange(len(columns)), columns] += steps
        each = self._timings(moved.reshape(-1, len(self.names)), which.repeat(1 + len(columns)))
        each = each.reshape(len(values), -1)
        found = np.zeros((len(values), 1 if varied is None else 1 + len(self.names)))
        found[:, 0], found[:, 1 + columns] = each[:, 0], (each[:, 1:] - each[:, :1]) / steps
        return found

    def _timings(self, values: Array, which: Array) -> Array:
        if isinstance(self.model, ClockModel):
            named = dict(zip(self.names, values.T))
            if which[0] == _CYCLE:
                if (cycle := self.model.cycle(named, self.last)) is not None:
                    return cycle
            elif (founders := self.model.first_divisions(named)) is not None:
                return np.where(which == _RESPONDING, *founders)
        found = timings_from_counts(self.model, values, self.last, which[0] == _CYCLE)
        return found[which, np.arange(len(which))]

    def withheld(self, doubts: Sequence[Doubt]) -> Sequence[str]:
        resting = any(doubt.code == NO_DIVISION for doubt in doubts)
        hidden = [_FIRST, _CYCLE, _RESPONDING] * resting
        return [FILMED[i].name for i in hidden + [_RESPONDING, _SURVIVAL] * (not self.counted)]

    def stated(self, estimate: Estimate, doubts: Sequence[Doubt]) -> Estimate:
        """What happens after the last harvest is the model's guess, so it sets no limit."""
        if estimate.name != FILMED[_SURVIVAL].name or estimate.value is None:
            return estimate
        low, high = estimate.low or still_over_half(self.data), estimate.high
        if estimate.value <= self.last:
            high = high if high and high < self.end else None
            if estimate.low or not low or low >= estimate.value:
                return attrs.evolve(estimate, high=high)
            return attrs.evolve(estimate, low=low, high=high, note="", flags=())
        return attrs.evolve(
            estimate,
            value=estimate.value if high and high < self.end else None,
            low=low and min(low, self.last),
            high=None,
            note=f"the cohort has not halved by the last harvest, at {self.last:g} h",
            flags=[Flag.ABOVE_RANGE],
        )


def _division_number(harvest: Cohorts, values: Array, varied: Array | None) -> WithJacobian:
    founders = harvest(values, varied, Accuracy.FIT)[:, :, 0]
    cohort, found = founders.sum(axis=2), founders @ np.arange(founders.shape[2], dtype=float)
    found = found / cohort[:, :1]
    found[:, 1:] -= found[:, :1] * cohort[:, 1:] / cohort[:, :1]
    return found


def _halving(course: Cohorts, values: Array, varied: Array | None) -> WithJacobian:
    """Return when the cohort halves. If it does not, the share left stretches the film's end."""
    cohort, times = course(values, varied, Accuracy.FIT).sum(axis=3), course.times
    left = cohort / cohort[:, :1, :1]
    left[:, 1:] -= left[:, :1] * cohort[:, 1:, :1] / cohort[:, :1, :1]
    rows, after = np.arange(len(values)), (left[:, 0] <= 0.5).argmax(axis=1)
    early, late = left[rows, :, after - 1], left[rows, :, after]
    fall, span = early[:, :1] - late[:, :1], (times[after] - times[after - 1])[:, None]
    part = (early[:, :1] - 0.5) / fall
    found = span * ((1 - part) * early + part * late) / fall
    found[:, 0] = times[after - 1] + (part * span)[:, 0]
    return np.where(after[:, None] > 0, found, 2 * times[-1] * left[..., -1])
