"""Comparing estimates by their own 95% intervals, which may be lopsided or open."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

import attrs

from ...answers import Answer, Quantity
from ...arrays import Array
from ...findings import Estimate
from ...inference.contrasts import Contrast, StandardError, critical_t
from ..endpoints import Endpoint, Key, Outcome, Source, Value, key_of
from ..planning.comparisons import Comparison

#: The degrees of freedom of an interval that is taken as it stands.
_MANY = 1e4
#: A ratio's interval that reaches zero has no end on that side; this share stands in for one.
_NEAR_ZERO = 1e-3


def open_end(estimate: Estimate) -> int:
    """Return 1 if an estimate has only a lower limit, −1 if only an upper one, and else 0."""
    return (estimate.high is None) - (estimate.low is None)


def limit_gap(estimate: Estimate) -> str:
    """Say why an estimate cannot be compared, even as a limit; the text is empty if it can."""
    if open_end(estimate):
        return ""
    if estimate.value is None:
        return estimate.note.rstrip(".") or "undefined"
    return "" if estimate.determined else "undetermined"


def has_ratio(estimates: Iterable[Estimate]) -> bool:
    """True unless one of them may be zero."""
    return all((e.high or 0.0 if e.low is None else e.low) > 0 for e in estimates)


def above_zero(estimate: Estimate) -> Estimate:
    """Open the lower end of an estimate that a limit or value of zero would leave with no ratio."""
    if estimate.low is None or estimate.low > 0 or (estimate.value and estimate.high):
        return estimate
    return attrs.evolve(estimate, low=None, high=estimate.high or None)


class Intervals(Source):
    """A source that has an estimate, with limits, for each condition."""

    @abstractmethod
    def estimate(self, condition: str, endpoint: Endpoint) -> Estimate:
        """Return the estimate of a condition that has no `gap`."""

    @abstractmethod
    def gap(self, condition: str, endpoint: Endpoint) -> str:
        """Say why a value cannot be compared; the text is empty if it can."""

    @abstractmethod
    def spreads(self, weights: Mapping[str, float], endpoint: Endpoint) -> list[StandardError]:
        """Return the precision of a weighted sum of determined values: below it, and above."""

    def direction(self, weights: Mapping[str, float], endpoint: Endpoint) -> Array | None:
        """Return that sum's `Outcome.direction`, if it is known."""
        return None

    def half_widths(self, condition: str, endpoint: Endpoint) -> list[float]:
        """Return how far a determined value's interval reaches, down and up."""
        e: Any = self.estimate(condition, endpoint)
        low = _NEAR_ZERO * e.value if endpoint.ratio and e.low <= 0 else e.low
        return [abs(endpoint.scaled(end) - endpoint.scaled(e.value)) for end in (low, e.high)]

    def value(self, condition: str, endpoint: Endpoint) -> Value | None:
        if self.gap(condition, endpoint):
            return None
        e: Any = self.estimate(condition, endpoint)
        if not (way := open_end(e)):
            return Value(endpoint.scaled(e.value))
        best = endpoint.scaled(e.value) if e.value else way * math.inf
        return Value(endpoint.scaled(e.low if way > 0 else e.high), way, best)

    def within_experiment(self, comparison: Comparison, endpoint: Endpoint) -> Outcome:
        """Test a weighted sum of conditions by the precision of their fits.

        Each condition's variance is recovered from the end of its own interval that moves the sum
        that way (the MOVER of Zou and Donner, 2008).
        Standard errors alone would mislead wherever a profile is far from a parabola.

        A value with an open end enters as its one limit, which is cautious: the intervals must
        then be disjoint.
        """
        weights = comparison.weights
        values = {name: v for name in weights if (v := self.value(name, endpoint))}
        means = [
            fmean(values[name].value for name in names) if values.keys() >= set(names) else None
            for _, members in comparison.terms
            for names in members.values()
        ]
        gaps = [f"{self.gap(name, endpoint)} in {name}" for name in weights if name not in values]
        limits = {name: v.open for name, v in values.items() if v.open}
        only = [
            f"only {'a lower' if way > 0 else 'an upper'} limit in {n}" for n, way in limits.items()
        ]
        ways = {way * math.copysign(1, weights[name]) for name, way in limits.items()}
        if gaps or len(ways) > 1:
            return Outcome(None, "; ".join(gaps or only), means)
        sure = {name: weight for name, weight in weights.items() if name not in limits}
        if sure:
            below, above = self.spreads(sure, endpoint)
        else:  # Two limits that face apart, each already at 95%.
            below = above = StandardError(1e-9, _MANY)
        if not all(0 < side.half_width < math.inf for side in (below, above)):
            return Outcome(None, "its standard error cannot be estimated", means)
        if endpoint.ratio:
            zeros = (name for name in sure if not self.estimate(name, endpoint).low)
            ways |= {-math.copysign(1, weights[name]) for name in zeros}
        total = sum(weight * values[name].value for name, weight in weights.items())
        notes = ((name, self.estimate(name, endpoint).note.rstrip(".")) for name in sure)
        return Outcome(
            Contrast(total, below, above).opened(ways),
            "; ".join([*only, *(f"{name}: {note}" for name, note in notes if note)]),
            means,
            direction=None if limits else self.direction(weights, endpoint),
            test="t test on the fits' intervals",
        )


class Stated(Intervals):
    """Answers that come with nothing but their intervals, which are taken to be independent."""

    def __init__(self, answers: Iterable[Answer], quantities: Mapping[str, Quantity]) -> None:
        self._estimates: dict[Key, dict[str, Estimate]] = defaultdict(dict)
        for a in answers:
            estimate = Estimate(a.quantity, a.value, a.low, a.high, a.unit, note=a.note)
            self._estimates[key_of(a)][a.condition] = estimate
        self._quantities = quantities

    @property
    def endpoints(self) -> Sequence[Endpoint]:
        return [
            Endpoint(key, quantity.unit, True, quantity.ratio and has_ratio(known))
            for key, estimates in self._estimates.items()
            for quantity in [self._quantities[key[0]]]
            for known in [[e for e in estimates.values() if not limit_gap(e)]]
        ]

    def has(self, condition: str, endpoint: Endpoint) -> bool:
        return condition in self._estimates[endpoint.key]

    def estimate(self, condition: str, endpoint: Endpoint) -> Estimate:
        return self._estimates[endpoint.key][condition]

    def gap(self, condition: str, endpoint: Endpoint) -> str:
        found = self._estimates[endpoint.key].get(condition)
        return limit_gap(found) if found else "not fitted"

    def spreads(self, weights: Mapping[str, float], endpoint: Endpoint) -> list[StandardError]:
        reaches = (
            math.hypot(
                *(w * self.half_widths(n, endpoint)[w * way > 0] for n, w in weights.items())
            )
            for way in (-1, 1)
        )
        return [StandardError(reach / critical_t(_MANY), _MANY) for reach in reaches]
