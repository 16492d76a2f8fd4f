"""Expected counts when each family divides at a pace of its own."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kinetics_core import Accuracy
from kinetics_core.arrays import Array, Design, WithJacobian
from kinetics_core.generations.clock import Clock
from kinetics_core.runtime.jit import compiled

from .family_timers import DEATH, DESTINY, FIRST, FamilyCounts, rung

#: The classes of pace lie at these normal scores, and hold these shares of the families.
SCORES = np.linspace(-2.25, 2.25, 7)
SHARES = np.exp(-(SCORES**2) / 2) / np.exp(-(SCORES**2) / 2).sum()

_NAMES = (
    "division_mean",
    "division_spread",
    "division_slowing",
    "start_coupling",
    "p_divide",
    "p_divide_ratio",
    "death_stretch",
    "p_survive",
)
_MEAN, _SPREAD, _SLOWING, _COUPLING, _DIVIDE, _RATIO, _STRETCH, _SURVIVE = range(len(_NAMES))
# For each accuracy, the cells per founder below which their daughters are left out.
_NEGLIGIBLE = (3e-3, 1e-7, 1e-13)
_DEEPEST = 500
_STEPS = np.arange(_DEEPEST + 3.0)
_DOUBLED = 2 ** _STEPS[:, None]
# What changes once a generation has, over g generations, acted this many times.
_PAIRS = _STEPS * (_STEPS - 1) / 2


def paces(spread: Array) -> Array:
    """Return each class's cycle over the mean, shaped (batch, class).

    Only half of a cycle varies: with no shortest cycle, the fastest few would outgrow all others.
    """
    varying = np.exp(spread[:, None] * SCORES)
    return 0.5 + 0.5 * varying / (varying @ SHARES)[:, None]


class _Schedule(NamedTuple):
    """When the classes divide, shaped (batch, step, class). Step g gives generation g + 1."""

    #: Each class's cycle over the mean, with no axis of steps.
    pace: Array
    #: The time since the family's first division.
    lag: Array
    #: Whether the burst is over by then, as `rung` gives it.
    ended: tuple[WithJacobian, Array]
    #: The share of all lines of descent that take this step, sooner or later.
    reach: Array
    #: With time as a second axis: the latest `first_division` that has the step taken by then.
    latest: Array


class PacedCounts(FamilyCounts):
    """Classes of families that differ in cycle time, and stop some time after they start."""

    def __init__(self, clocks: Sequence[Clock], names: Sequence[str], design: Design) -> None:
        super().__init__(clocks, names, design)
        self.columns = np.array([names.index(name) for name in _NAMES])

    def add_responder(self, counts: Array, values: Array, accuracy: Accuracy) -> None:
        slopes, own = counts.shape[1] > 1, values.take(self.columns, axis=1)
        pace, _, ended, _, latest = self._schedule(values, accuracy, slopes)
        started = rung(self.clocks[FIRST], values, latest.reshape(len(values), -1), slopes)
        ages = self.grid.times / own[:, _STRETCH, None, None] ** _STEPS[: latest.shape[2], None]
        dead = rung(self.clocks[DEATH], values, ages.reshape(len(values), -1), slopes)
        columns = (self.columns + 1, self.shapes + 1, self.shifts + 1)
        rows = counts.shape[1]
        lines = np.empty((2, 1 + latest.shape[2], counts.shape[3], rows)), np.zeros((3, rows))
        _assemble(counts, own, pace, latest, ages, *started, *ended, *dead, *columns, *lines)

    def cycle(self, values: Array) -> Array:
        """Return the mean cycle of the cells that have divided again by the design's last time."""
        _, lag, _, reach, latest = self._schedule(values, Accuracy.FIT, False)
        depth, latest = latest.shape[2], latest[:, -1]
        started = rung(self.clocks[FIRST], values, latest.reshape(len(values), -1), False)[0]
        mothers = reach[:, :depth] * started.reshape(latest.shape) * _DOUBLED[:depth]
        hours = mothers[:, 1:] * np.diff(lag[:, :depth], axis=1)
        with np.errstate(invalid="ignore"):
            return hours.sum(axis=(1, 2)) / mothers[:, 1:].sum(axis=(1, 2))

    def _schedule(self, values: Array, accuracy: Accuracy, slopes: bool) -> _Schedule:
        mean, spread, slowing, coupling, divide, ratio = values.T[self.columns[:_STRETCH], :, None]
        times, pace, negligible = self.grid.times, paces(spread[:, 0]), _NEGLIGIBLE[accuracy]
        cycle = mean * pace
        count = 3 + int(np.fmin(times[-1] / cycle.min(), _DEEPEST))
        steps, pairs = _STEPS[:count], _PAIRS[:count]
        lag = (steps + slowing * pairs)[..., None] * cycle[:, None]
        ended = rung(self.clocks[DESTINY], values, lag.reshape(len(values), -1), slopes)
        reach = (1 - ended[0][:, 0].reshape(lag.shape)) * SHARES
        chances = np.ones((len(values), count))
        chances[:, 1:] = divide * np.exp(np.log(ratio + 1e-300) * steps[:-1])
        reach *= chances.cumprod(axis=1)[..., None]
        matters = lag[:, :-1] < times[-1]
        matters[:, 1:] &= reach[:, :-2] > negligible / _DOUBLED[: count - 2]
        depth = 1 + int(np.flatnonzero(matters.any(axis=0).any(axis=1)).max(initial=0))
        scale = matters[:, :depth] / (1 + coupling * (pace - 1))[:, None]
        latest = (times[:, None, None] - lag[:, None, :depth]) * scale[:, None]
        return _Schedule(pace, lag, ended, reach, latest)


@compiled
def _assemble(
    counts: Array,
    own: Array,
    pace: Array,
    latest: Array,
    ages: Array,
    started: Array,
    starting: Array,
    ended: Array,
    ending: Array,
    dead: Array,
    dying: Array,
    at: Array,
    shapes: Array,
    shifts: Array,
    lines: Array,
    reach: Array,
) -> None:
    """Sum over the classes. Each vector holds a number, then its slopes at the rows `at`."""
    _, rows, kept, harvests = counts.shape
    _, _, depth, classes = latest.shape
    size = shapes.shape[1] if rows > 1 else 0
    # The lines of descent that have taken a step by each time, and those that will take the next.
    born, going, start = lines[0], lines[1], reach[2]
    for b in range(len(counts)):
        mean, slowing, coupling = own[b, _MEAN], own[b, _SLOWING], own[b, _COUPLING]
        divide, ratio = own[b, _DIVIDE], own[b, _RATIO]
        for g in range(depth + 1):
            for t in range(harvests):
                for row in range(rows):
                    born[g, t, row] = going[g, t, row] = 0.0
        centre = 0.0
        for k in range(classes):
            centre += SHARES[k] * SCORES[k] * (2 * pace[b, k] - 1)
        for k in range(classes):
            slower, by_spread = pace[b, k], (pace[b, k] - 0.5) * (SCORES[k] - centre)
            scale = 1 + coupling * (slower - 1)
            # Step g is taken with `chance` unless the burst is over; `further` is the next factor.
            chance, by_divide, by_ratio, further, further_by_ratio = SHARES[k], 0.0, 0.0, 1.0, 0.0
            for g in range(depth + 1):
                j, now = g * classes + k, g % 2
                cycles, on = g + slowing * _PAIRS[g], 1 - ended[b, 0, j]
                reach[now, 0] = chance * on
                if rows > 1:
                    by_lag = -chance * ending[b, j]
                    reach[now, at[_MEAN]] = by_lag * cycles * slower
                    reach[now, at[_SPREAD]] = by_lag * cycles * mean * by_spread
                    reach[now, at[_SLOWING]] = by_lag * _PAIRS[g] * mean * slower
                    reach[now, at[_DIVIDE]], reach[now, at[_RATIO]] = by_divide * on, by_ratio * on
                    for i in range(size):
                        reach[now, shapes[DESTINY, i]] = -chance * ended[b, 1 + i, j]
                    if shifts[DESTINY]:
                        reach[now, shifts[DESTINY]] = -by_lag
                by_divide = (by_divide * divide + chance) * further
                by_ratio = (by_ratio * further + chance * further_by_ratio) * divide
                chance *= divide * further
                further, further_by_ratio = further * ratio, further_by_ratio * ratio + further
                if not g:
                    continue
                step, before = g - 1, 1 - now
                cycles = step + slowing * _PAIRS[step]
                if latest[b, -1, step, k] <= 0:
                    break
                for t in range(harvests):
                    j = (t * depth + step) * classes + k
                    start[0] = started[b, 0, j]
                    if start[0] == 0:
                        continue
                    if rows > 1:
                        by_lag, late = -starting[b, j] / scale, latest[b, t, step, k]
                        start[at[_MEAN]] = by_lag * cycles * slower
                        start[at[_SPREAD]] = by_lag * (cycles * mean + late * coupling) * by_spread
                        start[at[_SLOWING]] = by_lag * _PAIRS[step] * mean * slower
                        start[at[_COUPLING]] = by_lag * late * (slower - 1)
                        for i in range(size):
                            start[shapes[FIRST, i]] = started[b, 1 + i, j]
                        if shifts[FIRST]:
                            start[shifts[FIRST]] = -starting[b, j]
                    taken, these, those = start[0], reach[before, 0], reach[now, 0]
                    start[0] = 0.0  # So that the product rule counts the product itself once.
                    for row in range(rows):
                        born[step, t, row] += reach[before, row] * taken + these * start[row]
                        going[step, t, row] += reach[now, row] * taken + those * start[row]
        out, mortal = counts[b], 1 - own[b, _SURVIVE]
        for t in range(harvests):
            for row in range(rows):
                out[row, 0, t] = (row == 0) - born[0, t, row]
            cells = 1.0
            for g in range(depth):
                j, here, cells = g * harvests + t, min(g + 1, kept - 1), 2 * cells
                gone, stopped = mortal * dead[b, 0, j], cells * (born[g, t, 0] - going[g, t, 0])
                for row in range(rows):
                    out[row, here, t] += cells * (
                        born[g, t, row] * (1 - gone) + going[g, t, row] * gone - born[g + 1, t, row]
                    )
                if rows > 1:
                    by_age = stopped * mortal * dying[b, j]
                    out[at[_SURVIVE], here, t] += stopped * dead[b, 0, j]
                    out[at[_STRETCH], here, t] += by_age * ages[b, g, t] * g / own[b, _STRETCH]
                    for i in range(size):
                        out[shapes[DEATH, i], here, t] -= stopped * mortal * dead[b, 1 + i, j]
                    if shifts[DEATH]:
                        out[shifts[DEATH], here, t] += by_age
            for g in range(kept):
                out[0, g, t] = max(out[0, g, t], 0.0)
