"""The usual curve of an endpoint assay."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple, Self

import attrs
import numpy as np
from scipy.special import expit, log_expit

from kinetics_core import Accuracy, Dataset, Parameter
from kinetics_core.arrays import Array, Design, Values, WithJacobian
from kinetics_core.model import Evaluator
from kinetics_core.runtime.batches import Stackable

from ..effects import Effect, effects_of
from ..wells import wells_of
from .curves import DoseResponse

#: Controls that lose this share call for Abbott's correction.
_CORRECTED = 0.05
#: With more times than this, a curve for each is no summary.
_MOST_TIMES = 4
#: A plateau further than this from the controls is not theirs.
_SHIFT = 0.1
Shape = Literal["falling", "rising", "counted", "corrected"]
_SLOPES = np.array([0.8, 1.5, 3.0, 7.0])
_MIDDLES = 32
_TOP = Parameter("top", 1, 1, 1, "", "signal at low doses")
_FREE_TOP = attrs.evolve(_TOP, lower=0.3, upper=10)


class _Sketch(NamedTuple):
    """For each of a few slopes, the curve nearest to the means; the best comes first."""

    ec50: Array
    h: Array
    start: Array
    end: Array

    @classmethod
    def of(cls, dose: Array, mean: Array, count: Array, lowest: float) -> Self:
        """Try midpoints at and between the doses, each with the plateaus that suit it best."""
        middles, u = _trials(tuple(dose.tolist()))
        weight = count / count.sum()
        level, weighted = u @ weight, mean * weight
        average = weighted.sum()
        spread = np.maximum((u * u) @ weight - level**2, 1e-12)
        height = (u @ weighted - level * average) / spread
        end = average - height * level
        start = end + height
        gain = (height**2 * spread * (np.minimum(end, start) >= lowest - 0.1)).reshape(-1, _MIDDLES)
        middle = gain.argmax(axis=1)
        best = middle + _MIDDLES * np.arange(len(gain))
        slope = (-gain.take(best)).argsort()
        return cls(middles[middle[slope]], _SLOPES[slope], start[best[slope]], end[best[slope]])


@lru_cache(64)
def _trials(doses: tuple[float, ...]) -> tuple[Array, Array]:
    """Return some midpoints, and a curve over the doses for each slope and midpoint."""
    tested = [dose for dose in doses if dose] or [1.0]
    least, most = min(tested) / 2, max(tested) * 2
    middles = least * (most / least) ** (np.arange(_MIDDLES) / (_MIDDLES - 1))
    own, others = ((x / least) ** _SLOPES[:, None] for x in (np.array(doses), middles))
    return middles, (others[..., None] / (others[..., None] + own[:, None])).reshape(-1, len(doses))


def _shifted(dose: Array, mean: Array, count: Array, lowest: float) -> bool:
    """Say whether the treated wells of one time level off away from their controls."""
    if dose[0] > 0 or len(dose) < 6:
        return False
    ec50, h, start, end = (best[0] for best in _Sketch.of(dose[1:], mean[1:], count[1:], lowest))
    u = 1 / (1 + (dose[1:3] / ec50) ** h)
    above = end + (start - end) * u[0] > 1 + _SHIFT
    return bool(end < start and (above or (0.7 < start < 1 - _SHIFT and u[1] > 0.95)))


def _by_time(data: Dataset, times: Sequence[float]) -> Iterator[tuple[Array, Array, Array]]:
    """Yield each time's doses, mean ratios and numbers of wells; all of them if it has none."""
    wells = wells_of(data)
    design, mean, count = wells.means
    return (wells.curve_at(time) or (design["concentration"], mean, count) for time in times)


class _Curves(Stackable):
    """A logistic model's signal and its slopes at one design."""

    own = ("columns", "share")

    def __init__(self, model: "Logistic", design: Design) -> None:
        time, dose, count = design["time"], design["concentration"], len(model.tested)
        self.kind = self.shape, self.count = model.shape, count
        exposed = dose * time > 0
        #: Whether each row was exposed, its log concentration, and the highest log concentration.
        self.columns = np.empty((3, 1, len(time)))
        self.columns[0], self.columns[2] = exposed, math.log(model.highest)
        self.columns[1] = np.log(np.where(exposed, dose, 1.0))
        # Between tested times, the curves on either side are mixed.
        self.share = np.ones((1, 1))
        if count > 1:
            self.share = np.array([np.interp(time, model.tested, own) for own in np.eye(count)])

    def __call__(self, values: Array, varied: Array | None, accuracy: Accuracy) -> WithJacobian:
        count = self.count
        ec50, h, third, *top = values.reshape(len(values), -1, count, 1).transpose(1, 0, 2, 3)
        exposed, log_dose, highest = (self.columns[..., i, :, :] for i in range(3))
        distance = np.log(ec50) - log_dose
        # The signal runs from `start` to `end` as `way` runs from 0 to 1.
        way = exposed / (1 + np.exp(np.minimum(h * distance, 700)))
        u = 1 - way
        along = -u * way
        across = along * distance
        end: Array | float
        if self.shape == "falling":
            start, end, levers = 1 + (top[0] - 1) * exposed, third, [way, u * exposed]
        elif self.shape == "rising":
            furthest = np.log(ec50) - highest
            way = exposed * np.exp(log_expit(-h * distance) - log_expit(-h * furthest))
            last = expit(h * furthest)
            along, across = way * (last - u), way * (last * furthest - u * distance)
            start, end, levers = third, 1.0, [1 - way]
        else:
            natural = 1.0 if self.shape == "corrected" else 1 - exposed
            start, end, levers = 1 - third * natural, 0.0, [-u * natural]
        fall = end - start
        found = [start + fall * way]
        if varied is not None:
            found += [fall * along * (h / ec50), fall * across, *levers]
        if count > 1:
            found = [part * self.share for part in found]
            found[0] = found[0].sum(axis=1, keepdims=True)
        return np.concatenate(found, axis=1)


@attrs.frozen
class Logistic(DoseResponse):
    """The four-parameter logistic dose–response curve, which may fall or rise.

    With u = 1/(1 + (c/ec50)^h), the signal over the controls' is floor + (top − floor)·u. top is
    held at 1 unless low doses level off over 10% away from the controls, so the LC50 is always at
    half of the controls' signal. A signal that more than doubles rises as 1 − u, from baseline to
    1 at the highest dose. Of counted animals or cells (1 − natural)·u survive; treated ones are
    spared the natural deaths if under 5% of the controls died. Each of several times has a curve of
    its own, whose parameters are numbered.
    """

    rises = True
    together = 500

    shape: Shape = attrs.field(default="falling", repr=False, kw_only=True)
    #: The tested times, the fewest concentrations (0 included) at any, the third parameter's lower
    #: bound, the highest dose, and whether there are controls.
    tested: tuple[float, ...] = attrs.field(default=(1.0,), converter=tuple, repr=False)
    points: int = attrs.field(default=8, repr=False)
    lowest: float = attrs.field(default=-0.2, repr=False)
    highest: float = attrs.field(default=10.0, repr=False)
    controlled: bool = attrs.field(default=True, repr=False)
    #: The times at which top is fitted.
    shifted: tuple[float, ...] = attrs.field(default=(), converter=tuple, repr=False)

    def adapted(self, data: Dataset) -> Self:
        wells, scales = wells_of(data), self._scales(data)
        shape: Shape = "rising" if wells.rises else "falling"
        if wells.counted and shape == "falling":
            total = data["total"] * wells.control
            lost = total @ (1 - data.observed) >= _CORRECTED * total.sum() > 0
            shape = "corrected" if lost else "counted"
        times, lowest = wells.times.tolist(), min(*wells.means[1].tolist(), 0.0) - 0.2
        curves = zip(times, _by_time(data, times)) if shape == "falling" else ()
        return attrs.evolve(
            self,
            scales=scales,
            shape=shape,
            tested=times,
            points=min(len(doses) for doses, _, _ in _by_time(data, times)),
            lowest=0.0 if wells.counted else lowest,
            shifted=[time for time, curve in curves if _shifted(*curve, lowest)],
            highest=float(wells.doses[-1]),
            controlled=bool(wells.control.any()),
        )

    def design_fault(self, data: Dataset) -> str | None:
        return None if wells_of(data).exposed else super().design_fault(data)

    def unsuited(self, data: Dataset) -> str | None:
        wells = wells_of(data)
        unfit = len(wells.times) > _MOST_TIMES or self.points < 5
        if unfit and wells.exposed and not (1 in wells.times_read or wells.logistic_only):
            return "a curve for each time needs few times, and four concentrations at each"
        return self.design_fault(data)

    @property
    def _of_counts(self) -> bool:
        return self.shape in ("counted", "corrected")

    def _third(self) -> Parameter:
        if self._of_counts:
            most = 0.99 * self.controlled
            return Parameter("natural", min(0.03, most), 0, most, "", "share that die untreated")
        if self.shape == "rising":
            return Parameter(
                "baseline", 0.2, self.lowest, 0.9, "", "untreated signal over the top dose's"
            )
        about = "share of the signal that no dose removes"
        if self.points < 5:
            return Parameter("floor", 0, 0, 0, "", about)
        return Parameter("floor", 0.2, self.lowest, 3, "", about)

    @cached_property
    def parameters(self) -> Sequence[Parameter]:
        dose, unit = self.scales.dose, self.scales.dose_unit
        curve = [
            Parameter("ec50", dose, 1e-9 * dose, 1e4 * dose, unit, "halfway between the plateaus"),
            Parameter("h", 1.5, 0.1, self.scales.steepest, "", "Hill slope", spread=0.3),
            self._third(),
        ]
        kinds = [[parameter] * len(self.tested) for parameter in curve]
        if self.shape == "falling":
            kinds.append([_FREE_TOP if time in self.shifted else _TOP for time in self.tested])
        if len(self.tested) == 1:
            return [parameter for (parameter,) in kinds]
        return [
            attrs.evolve(p, name=f"{p.name}_{i}", description=f"{p.description}, at time {time:g}")
            for kind in kinds
            for i, (p, time) in enumerate(zip(kind, self.tested), 1)
        ]

    def predict(self, values: Values, design: Design) -> Array:
        rows = np.stack(np.broadcast_arrays(*(values[name] for name in self._names)), axis=-1)
        predicted = self.bind(design)(rows.reshape(-1, rows.shape[-1]), None, Accuracy.EXACT)[:, 0]
        return predicted if rows.ndim > 1 else predicted[0]

    @cached_property
    def _names(self) -> list[str]:
        return [parameter.name for parameter in self.parameters]

    def bind(self, design: Design) -> Evaluator:
        return _Curves(self, design)

    def derives_like(self, data: Dataset) -> Hashable:
        return self.shape, self.tested, self.times, tuple(effects_of(data))

    def names_at(self, time: float) -> list[str]:
        """Name the parameters of a tested time's curve."""
        return self._names[self.tested.index(time) :: len(self.tested)]

    def effects(self, data: Dataset) -> list[Effect]:
        return [e for e in super().effects(data) if not (e.lethal and self.shape == "rising")]

    def at_times(self, values: Values, time: Array) -> list[Array]:
        """Return each kind of parameter at some times; ec50 is NaN at any that was not tested."""
        found = [values[name] for name in self.names_at(self.tested[0])]
        found[0] = np.where(time == self.tested[0], found[0], np.nan)
        for own in self.tested[1:]:
            found = [np.where(time == own, values[n], f) for n, f in zip(self.names_at(own), found)]
        return found

    def concentrations(self, values: Values, time: Array, lethal: Array, left: Array) -> Array:
        ec50, h, third, *rest = self.at_times(values, time)
        top, floor = (np.where(lethal, rest[0], 1.0), third * lethal) if rest else (1.0, 0.0)
        dose = ec50 * (np.maximum(top - left, 0) / (left - floor)) ** (1 / h)
        return np.where(floor >= left, np.inf * ec50, dose)

    def lethal(self, values: Values, time: Array, surviving: Array) -> Array:
        return self.concentrations(values, time, np.array(True), surviving)

    def guesses(self, data: Dataset) -> Sequence[Mapping[str, float]]:
        found = []
        for time, curve in zip(self.tested, _by_time(data, self.tested)):
            first = time in self.shifted
            dose, mean, count = (column[first:] for column in curve)
            ec50, h, start, end = _Sketch.of(dose, mean, count, self.lowest)
            if self._of_counts:
                ends = [np.full(len(h), 0.03)]
            elif self.shape == "rising":
                ends = [start / np.maximum(end, 0.1)]
            else:
                ends = [end, start] if first else [end / np.maximum(start, 0.1), np.ones(len(h))]
            found.append([ec50, h, *ends])
        rows = np.transpose(found, (2, 1, 0)).reshape(len(_SLOPES), -1)
        return [dict(zip(self._names, row)) for row in rows.tolist()]
