"""One model's parameters and derived quantities in every condition, with their joint precision."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any, NamedTuple

import attrs
import numpy as np

from ...answers import Quantity
from ...arrays import Array, sums_by_label
from ...errors import FitError
from ...findings import Estimate
from ...inference.claims import doubt, unsupported
from ...inference.contrasts import StandardError, satterthwaite
from ..effects import FAILURES
from ..endpoints import Endpoint, Key, Outcome
from ..planning.comparisons import Comparison
from .copies import Copies
from .donors import donor_fits, donor_names
from .intervals import Intervals, above_zero, has_ratio, limit_gap, open_end
from .replicates import across_units

if TYPE_CHECKING:
    from ...fit import Fit
    from ...results import Entry, Results

_STEP = 1e-4
#: Misfit that conditions share biases them alike, and cancels in a change. No more than this part
#: of the variance is taken off for it: with all of it gone, a change in one timer blames another.
_CANCELLED = 0.5


def _key(quantity: Any) -> Key:
    return quantity.name, tuple((k, np.asarray(v).item()) for k, v in quantity.at.items())


@attrs.frozen(eq=False, slots=False)
class _Reading:
    """One condition's estimates.

    `kinds` has those that may differ between conditions, and says whether each is derived, and
    whether it is positive by nature.
    """

    fit: Fit
    estimates: Mapping[Key, Estimate]
    differentiate: Callable[[], Mapping[Key, Array]]
    kinds: Mapping[Key, tuple[bool, bool]]
    withheld: set[str]
    lacks_fit: bool = False

    @cached_property
    def slopes(self) -> Mapping[Key, Array]:
        """Along the whole fit's point. Tests between donors need none."""
        return self.differentiate()

    @cached_property
    def errors(self) -> Mapping[Key, StandardError]:
        """The precision of each quantity if the model were linear."""
        slopes = np.reshape(list(self.slopes.values()), (len(self.slopes), self.fit.n_free))
        error, freedom = self.fit.uncertainty.contrasts(slopes)
        return dict(zip(self.slopes, map(StandardError, error.tolist(), freedom.tolist())))

    @cached_property
    def root(self) -> Array:
        """A square root of the covariance of the fit's point."""
        sizes, axes = np.linalg.eigh(self.fit.uncertainty.covariance)
        return axes * np.sqrt(np.maximum(sizes, 0))

    @cached_property
    def misses(self) -> dict[tuple[Any, ...], Array]:
        """How far the misfit at each design point moves the fit; empty if it lacks none."""
        if not self.lacks_fit or len(self.fit.data.conditions) > 1:
            return {}
        design, point = self.fit.data.points
        moves = sums_by_label(point, (self.fit.uncertainty.influence * self.fit.residuals).T)
        return dict(zip(zip(*(column.tolist() for column in design.values())), moves))

    def gap(self, key: Key) -> str:
        """Say why a value cannot be compared, even as a limit."""
        if key not in self.kinds:
            return "not fitted"
        estimate = self.estimates[key]
        if estimate.name in self.withheld:
            return "not estimable"
        return limit_gap(estimate)


class _Term(NamedTuple):
    """A linear function of a fit's point: `factor` times `slopes`, which have this precision."""

    slopes: Array
    factor: float
    precision: StandardError

    def times(self, weight: float) -> _Term:
        return _Term(self.slopes, self.factor * weight, self.precision)

    @property
    def gradient(self) -> Array:
        return self.factor * self.slopes


def _own(entry: Entry, results: Results) -> _Reading:
    """Read a model's parameters and derived figures."""
    fit, model = entry.whole, entry.whole.model
    parameters, derived = entry.parameters, entry.derived
    if not results.study.intervals:  # Only intervals tell what is undetermined.
        parameters, derived, _ = fit.uncertainty.report(entry.condition)
    estimates = {_key(e): e for e in (*parameters.values(), *derived)}

    problem = fit.problem
    box, index = problem.coordinates, problem.index[fit.position(entry.condition)]
    moves = _STEP * np.eye(len(index))
    points = np.concatenate([moves, -moves]) + fit.x[index]
    points = np.minimum(np.maximum(points, box.lower), box.upper)
    widths = (points[: len(index)] - points[len(index) :]).diagonal()
    values = dict(zip(problem.names, box.decode(np.ascontiguousarray(points))[0].T))
    moved: dict[Key, Any] = {(name, ()): column for name, column in values.items()}
    kinds: dict[Key, tuple[bool, bool]] = {
        (p.name, ()): (False, p.lower >= 0 and not p.is_probability) for p in problem.parameters
    }
    for quantity in model.derived(values, entry.fit.data):
        moved[key := _key(quantity)] = np.full(len(points), quantity.value)
        kinds[key] = (True, quantity.positive)

    keys = list(filter(estimates.__contains__, moved))
    both = np.reshape([moved[key] for key in keys], (len(keys), 2, len(index)))
    own, whole = (both[:, 0] - both[:, 1]) / widths, np.zeros((len(keys), problem.size))
    whole[:, index] = own
    # What is fixed, or follows from shared parameters alone, cannot differ.
    varies, finite = own[:, box.n_shared :].any(axis=1), np.isfinite(own).all(axis=1)
    slopes: dict[Key, Array] = {}
    for key, row, free, defined in zip(keys, whole, varies.tolist(), finite.tolist()):
        if free or (kinds[key][0] and open_end(estimates[key])):
            slopes[key] = row
        if estimates[key].determined and not defined:
            estimates[key] = attrs.evolve(estimates[key], low=None, high=None)
    kinds = {key: kinds[key] for key in slopes}
    return _Reading(fit, estimates, lambda: slopes, kinds, unsupported(entry, results))


def _answered(entry: Entry, results: Results, quantities: Mapping[str, Quantity]) -> _Reading:
    """Read the quantities that the assay works out from any model."""
    fit, answers = entry.whole, entry.answers
    if answers and not results.study.intervals:
        answers = fit.uncertainty.answers(entry.condition, profiled=False)
    estimates = {
        _key(e): above_zero(e) if quantities[e.name].ratio else e
        for e in answers
        if e.name in quantities
    }

    def slopes() -> dict[Key, Array]:
        known = fit.uncertainty.answer_slopes(entry.condition)
        return {key: known.get(key[0], np.zeros(fit.n_free)) for key in estimates}

    kinds = {key: (True, quantities[key[0]].ratio) for key in estimates}
    return _Reading(fit, estimates, slopes, kinds, set(), bool(doubt([entry], "lack-of-fit")))


@attrs.frozen(eq=False, slots=False)
class Readings(Intervals):
    """The fits of one model, by condition, whether they were made apart or jointly.

    With `quantities`, it reads each `Entry.answers`, and otherwise the model's own figures.
    """

    results: Results
    model: str
    entries: Mapping[str, Entry]
    quantities: Mapping[str, Quantity] | None = None
    _stretched: dict[tuple[str, Key], list[_Term]] = attrs.field(factory=dict, init=False)

    @cached_property
    def _readings(self) -> dict[str, _Reading]:
        readings = {}
        for name, entry in self.entries.items():
            with suppress(*FAILURES):
                readings[name] = (
                    _own(entry, self.results)
                    if self.quantities is None
                    else _answered(entry, self.results, self.quantities)
                )
        return readings

    @property
    def keys(self) -> set[Key]:
        """All that the model estimates, whether or not it may differ between conditions."""
        return {key for reading in self._readings.values() for key in reading.estimates}

    @cached_property
    def endpoints(self) -> list[Endpoint]:
        """What may differ between conditions. A parameter that may be zero has no ratio."""
        holders: dict[Key, list[_Reading]] = defaultdict(list)
        for reading in self._readings.values():
            for key in reading.kinds:
                holders[key].append(reading)
        endpoints, asked = [], self.quantities is not None
        for key, readings in holders.items():
            derived, positive = readings[0].kinds[key]
            known = [r.estimates[key] for r in readings if not r.gap(key)]
            unit = readings[0].estimates[key].unit
            endpoints.append(Endpoint(key, unit, derived, positive and (asked or has_ratio(known))))
        return sorted(endpoints, key=lambda endpoint: endpoint.derived)

    def has(self, condition: str, endpoint: Endpoint) -> bool:
        return condition in self._readings and endpoint.key in self._readings[condition].kinds

    def gap(self, condition: str, endpoint: Endpoint) -> str:
        """Say why a value cannot be compared; the text is empty if it can."""
        reading = self._readings.get(condition)
        return reading.gap(endpoint.key) if reading else "not fitted"

    def estimate(self, condition: str, endpoint: Endpoint) -> Estimate:
        return self._readings[condition].estimates[endpoint.key]

    def within_experiment(self, comparison: Comparison, endpoint: Endpoint) -> Outcome:
        """Where each condition pools several donors, they are the unit."""
        weights = comparison.weights
        samples = [self._by_donor(name, endpoint) for name in weights]
        if len(weights) != len(comparison.terms) or min(map(len, samples)) < 2:
            return super().within_experiment(comparison, endpoint)
        units = [donor_names(self.entries[name].fit.data) for name in weights]
        return across_units(list(weights.values()), samples, units, "donors")

    def _by_donor(self, condition: str, endpoint: Endpoint) -> dict[str, float]:
        """Return each donor's scaled value, provided that they and their pool all have one."""
        if "donor" not in self.results.study.data.columns or self.gap(condition, endpoint):
            return {}
        estimate, donors = (
            self.estimate(condition, endpoint),
            donor_fits(self.entries[condition].fit),
        )
        values = donors.values(estimate) if donors and estimate.determined else {}
        least = 0.0 if endpoint.ratio else -math.inf
        usable = all(least < value < math.inf for value in values.values())
        return {donor: endpoint.scaled(value) for donor, value in values.items() if usable}

    def spreads(self, weights: Mapping[str, float], endpoint: Endpoint) -> list[StandardError]:
        """Correlations between conditions come from the linearised fits."""
        return [
            self._spread(
                {n: self._sides(n, endpoint)[int(w * way > 0)].times(w) for n, w in weights.items()}
            )
            for way in (-1, 1)
        ]

    def direction(self, weights: Mapping[str, float], endpoint: Endpoint) -> Array:
        parts: dict[Any, Any] = defaultdict(float)
        for name, weight in weights.items():
            reading = self._readings[name]
            parts[reading.fit] += (
                self._sides(name, endpoint)[2].times(weight).gradient @ reading.root
            )
        return np.concatenate(list(parts.values()))

    def covariance(self, conditions: Sequence[str], endpoint: Endpoint) -> tuple[Array, Array]:
        """Return the covariance of conditions' scaled values, and their degrees of freedom."""
        terms = [self._sides(name, endpoint)[2] for name in conditions]
        slopes = [term.gradient for term in terms]
        errors, freedoms = np.array([self._spread({c: t}) for c, t in zip(conditions, terms)]).T
        covariance = np.diag(errors**2)
        for (i, a), (j, b) in combinations(enumerate(conditions), 2):
            fit = self._readings[a].fit
            joint = fit is self._readings[b].fit
            block = fit.uncertainty.covariance if joint else self._copies.covariance(a, b)
            if block is not None:
                covariance[i, j] = covariance[j, i] = slopes[i] @ block @ slopes[j]
        return covariance, freedoms

    def _spread(self, terms: Mapping[str, _Term]) -> StandardError:
        """Describe a sum of linear functions, each of the point of one condition's fit."""
        by_fit: dict[Any, list[_Term]] = defaultdict(list)
        for name, term in terms.items():
            by_fit[self._readings[name].fit].append(term)
        parts = []
        for fit, (term, *others) in by_fit.items():
            if not others:
                error, freedom = term.precision
                parts += [StandardError(abs(term.factor) * error, freedom)] * bool(
                    error * term.factor
                )
            elif (gradient := sum((other.gradient for other in others), term.gradient)).any():
                parts.append(StandardError(*fit.uncertainty.contrast(gradient)))
        variances = [part.error**2 for part in parts]
        shared = sum(
            terms[a].gradient @ block @ terms[b].gradient
            for a, b in combinations(terms, 2)
            if (block := self._copies.covariance(a, b)) is not None
        )
        freedom = satterthwaite(variances, [part.degrees_of_freedom for part in parts])
        total = sum(variances)
        if len(parts) == len(terms) > 1:
            errors = dict(zip(terms, (part.error for part in parts)))
            cancelled = sum(
                2 * errors[a] * errors[b] * self._likeness(a, terms[a], b, terms[b])
                for a, b in combinations(terms, 2)
            )
            total = min(max(total + cancelled, (1 - _CANCELLED) * total), total)
        return StandardError(math.sqrt(max(total + 2 * shared, 0.0)), freedom)

    def _likeness(self, first: str, one: _Term, second: str, other: _Term) -> float:
        """Return the correlation of two fits' misfits, as they bear on a function of each."""
        ours, theirs = self._readings[first].misses, self._readings[second].misses
        if not (common := [point for point in ours if point in theirs]):
            return 0.0
        along, and_along = one.gradient, other.gradient
        a, b = np.array([ours[p] for p in common]), np.array([theirs[p] for p in common])
        sizes = [
            np.linalg.norm(np.array(list(misses.values())) @ slopes)
            for misses, slopes in ((ours, along), (theirs, and_along))
        ]
        return float((a @ along) @ (b @ and_along) / max(sizes[0] * sizes[1], 1e-300))

    def _sides(self, condition: str, endpoint: Endpoint) -> list[_Term]:
        """Return a value's slopes, stretched to its lower limit, its upper one, and their mean."""
        if (key := (condition, endpoint.key)) not in self._stretched:
            reading, (down, up) = self._readings[condition], self.half_widths(condition, endpoint)
            slopes, precision = reading.slopes[endpoint.key], reading.errors[endpoint.key]
            if not (linear := precision.half_width if precision.error else 0.0) and (down or up):
                raise FitError(f"{endpoint.name} has no slope in {condition}.")
            stretches = (width / (linear or math.inf) for width in (down, up, (down + up) / 2))
            self._stretched[key] = [_Term(slopes, stretch, precision) for stretch in stretches]
        return self._stretched[key]

    @cached_property
    def _copies(self) -> Copies:
        fits = {name: entry.whole for name, entry in self.entries.items()}
        return Copies(self.results.study.data, fits)
