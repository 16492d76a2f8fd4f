"""One model's parameters and derived quantities in every condition, with their joint precision."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from ..arrays import Array
from ..findings import Estimate
from ..inference.claims import unsupported
from .copies import Copies
from .statistics import Contrast, StandardError, satterthwaite

if TYPE_CHECKING:
    from ..results import Entry, Results

#: A parameter's or derived quantity's name, and where it applies.
Key = tuple[str, tuple[tuple[str, Any], ...]]
_STEP = 1e-4


@attrs.frozen
class Quantity:
    """A parameter or derived quantity. It is compared by `ratio`, or else by difference."""

    key: Key
    unit: str
    derived: bool
    ratio: bool

    @property
    def columns(self) -> dict[str, Any]:
        """The columns that name it in a table; `label` says where it applies, too."""
        name, at = self.key
        where = ", ".join(f"{k} {v:g}" if isinstance(v, float) else f"{k} {v}" for k, v in at)
        return {
            "parameter": name,
            **{f"at_{column}": value for column, value in at},
            "label": f"{name} at {where}" if at else name,
            "kind": "derived" if self.derived else "parameter",
            "unit": self.unit,
        }

    def scaled(self, value: float) -> float:
        """Put a value on the scale where effects are differences."""
        return float(np.log(value)) if self.ratio else value

    def natural(self, scaled: float) -> float:
        """Undo `scaled`."""
        return float(np.exp(min(scaled, 700.0))) if self.ratio else float(scaled)


def _key(quantity: Any) -> Key:
    return quantity.name, tuple((k, np.asarray(v).item()) for k, v in quantity.at.items())


class _Reading:
    """One condition's estimates, and their slopes along the coordinates of its whole fit."""

    def __init__(self, entry: Entry, results: Results) -> None:
        fit, model = entry.whole, entry.whole.model
        self.fit = fit
        self.withheld = unsupported(entry, results)
        parameters, derived = entry.parameters, entry.derived
        if not results.study.intervals:  # Only intervals tell what is undetermined.
            parameters, derived, _ = fit.uncertainty.report(entry.condition)
        self.estimates = {_key(e): e for e in (*parameters.values(), *derived)}

        problem = fit.problem
        box, index = problem.coordinates, problem.index[fit.data.conditions.index(entry.condition)]
        moves = _STEP * np.eye(len(index))
        points = np.clip(fit.x[index] + np.vstack([moves, -moves]), box.lower, box.upper)
        widths = (points[: len(index)] - points[len(index) :]).diagonal()
        values = dict(zip(problem.names, box.decode(np.ascontiguousarray(points))[0].T))
        moved: dict[Key, Any] = {(name, ()): column for name, column in values.items()}
        #: Whether each quantity is derived, and whether it is positive by nature.
        self.kinds: dict[Key, tuple[bool, bool]] = {
            (p.name, ()): (False, p.lower >= 0 and not p.is_probability) for p in model.parameters
        }
        for quantity in model.derived(values, entry.fit.data):
            moved[_key(quantity)] = np.broadcast_to(quantity.value, len(points))
            self.kinds[_key(quantity)] = (True, quantity.positive)

        self.slopes: dict[Key, Array] = {}
        for key, column in moved.items():
            with np.errstate(invalid="ignore"):
                slopes = (column[: len(index)] - column[len(index) :]) / widths
            # What is fixed, or follows from shared parameters alone, cannot differ.
            if key in self.estimates and slopes[box.n_shared :].any():
                self.slopes[key] = np.zeros(problem.size)
                self.slopes[key][index] = slopes

    def gap(self, key: Key) -> str:
        if key not in self.slopes:
            return "not fitted"
        estimate = self.estimates[key]
        if estimate.name in self.withheld:
            return "not estimable"
        if estimate.value is None:
            return estimate.note.rstrip(".") or "undefined"
        return "" if estimate.determined and np.isfinite(self.slopes[key]).all() else "undetermined"


@attrs.frozen(eq=False, slots=False)
class Readings:
    """The fits of one model, by condition, whether they were made apart or jointly."""

    results: Results
    entries: Mapping[str, Entry]
    _stretched: dict[tuple[str, Key], Array] = attrs.field(factory=dict, init=False)

    @cached_property
    def _readings(self) -> dict[str, _Reading]:
        return {n: _Reading(e, self.results) for n, e in self.entries.items()}

    @cached_property
    def quantities(self) -> list[Quantity]:
        """What may differ between conditions. One that may be zero somewhere has no ratio."""
        holders: dict[Key, list[_Reading]] = defaultdict(list)
        for reading in self._readings.values():
            for key in reading.slopes:
                holders[key].append(reading)
        quantities = []
        for key, readings in holders.items():
            derived, positive = readings[0].kinds[key]
            lows = [r.estimates[key].low or 0.0 for r in readings if not r.gap(key)]
            ratio = positive and min(lows, default=1) > 0
            quantities.append(Quantity(key, readings[0].estimates[key].unit, derived, ratio))
        return sorted(quantities, key=lambda quantity: quantity.derived)

    def has(self, condition: str, quantity: Quantity) -> bool:
        return condition in self.entries and quantity.key in self._readings[condition].slopes

    def gap(self, condition: str, quantity: Quantity) -> str:
        """Say why a value cannot be compared; the text is empty if it can."""
        reading = self._readings.get(condition)
        return reading.gap(quantity.key) if reading else "not fitted"

    def estimate(self, condition: str, quantity: Quantity) -> Estimate:
        return self._readings[condition].estimates[quantity.key]

    def shown(self, condition: str, quantity: Quantity) -> float | None:
        """Return a value, unless it is not to be compared."""
        return None if self.gap(condition, quantity) else self.estimate(condition, quantity).value

    def note(self, condition: str, quantity: Quantity) -> str:
        return self.estimate(condition, quantity).note.rstrip(".")

    def total(self, weights: Mapping[str, float], quantity: Quantity) -> float:
        """Return a weighted sum of conditions' values, on the quantity's scale."""
        return sum(w * quantity.scaled(self._value(name, quantity)) for name, w in weights.items())

    def contrast(self, weights: Mapping[str, float], quantity: Quantity) -> Contrast:
        """Return `total` with its precision to either side.

        Each condition's variance is recovered from the end of its own interval that moves the sum
        that way (the MOVER of Zou and Donner, 2008); correlations come from the linearised fits.
        Standard errors alone would mislead wherever a profile is far from a parabola.
        """
        below, above = (
            self._spread(
                {n: w * self._sides(n, quantity)[int(w * way > 0)] for n, w in weights.items()}
            )
            for way in (-1, 1)
        )
        return Contrast(self.total(weights, quantity), below, above)

    def covariance(self, conditions: Sequence[str], quantity: Quantity) -> tuple[Array, Array]:
        """Return the covariance of conditions' scaled values, and their degrees of freedom."""
        slopes = [self._sides(name, quantity).mean(axis=0) for name in conditions]
        errors, freedoms = np.array([self._spread({c: s}) for c, s in zip(conditions, slopes)]).T
        covariance = np.diag(errors**2)
        for (i, a), (j, b) in combinations(enumerate(conditions), 2):
            fit = self._readings[a].fit
            joint = fit is self._readings[b].fit
            block = fit.uncertainty.covariance if joint else self._copies.covariance(a, b)
            if block is not None:
                covariance[i, j] = covariance[j, i] = slopes[i] @ block @ slopes[j]
        return covariance, freedoms

    def _spread(self, slopes: Mapping[str, Array]) -> StandardError:
        """Describe a sum of linear functions, each of the point of one condition's fit."""
        by_fit: dict[Any, Any] = defaultdict(float)
        for name, gradient in slopes.items():
            by_fit[self._readings[name].fit] += gradient
        parts = [
            StandardError(*fit.uncertainty.contrast(g)) for fit, g in by_fit.items() if g.any()
        ]
        variances = [part.error**2 for part in parts]
        shared = sum(
            slopes[a] @ block @ slopes[b]
            for a, b in combinations(slopes, 2)
            if (block := self._copies.covariance(a, b)) is not None
        )
        freedom = satterthwaite(variances, [part.degrees_of_freedom for part in parts])
        return StandardError(float(np.sqrt(max(sum(variances) + 2 * shared, 0.0))), freedom)

    def _sides(self, condition: str, quantity: Quantity) -> Array:
        """Return a value's slopes twice: stretched to give its lower limit, and its upper one."""
        if (key := (condition, quantity.key)) not in self._stretched:
            estimate: Any = self.estimate(condition, quantity)
            slopes = self._readings[condition].slopes[quantity.key]
            ends = np.array([quantity.scaled(end) for end in (estimate.low, estimate.high)])
            half_widths = np.abs(ends - quantity.scaled(estimate.value))
            linear = self._spread({condition: slopes}).half_width
            self._stretched[key] = np.outer(half_widths / (linear or np.inf), slopes)
        return self._stretched[key]

    @cached_property
    def _copies(self) -> Copies:
        fits = {name: entry.whole for name, entry in self.entries.items()}
        return Copies(self.results.study.data, fits)

    def _value(self, condition: str, quantity: Quantity) -> float:
        value = self.estimate(condition, quantity).value
        assert value is not None
        return value
