"""Quantities that were measured in wells, as a source of comparisons."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

import attrs
import numpy as np

from ...answers import Measurement, Quantity
from ...arrays import Array
from ...dataset import Dataset
from ...inference.contrasts import Contrast, StandardError
from ..endpoints import Endpoint, Outcome, Source, Value, key_of
from ..planning.comparisons import Comparison
from .replicates import across_units

#: This many harvests make a time course.
TIME_COURSE = 4


class Wells(Source):
    """The unit is the well, or the donor where the data name several within a condition."""

    def __init__(
        self, data: Dataset, measurements: Iterable[Measurement], quantities: Mapping[str, Quantity]
    ) -> None:
        donors = _donors(data)
        self._donors = set(donors.values())
        self._units: dict[str, dict[str, None]] = defaultdict(dict)
        self._samples: dict[Endpoint, dict[str, dict[str, float]]] = {}
        for m in measurements:
            quantity, known = quantities[m.quantity], np.isfinite(m.values)
            ratio = quantity.ratio and bool((m.values[known] > 0).all())
            values = np.log(m.values[known]) if ratio else m.values[known]
            found: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
            for name, well, value in zip(
                m.conditions[known].tolist(), m.wells[known].tolist(), values.tolist()
            ):
                unit = donors.get(well) or f"{name}\n{well}"
                found[name][unit].append(value)
                self._units[name][unit] = None
            self._samples[Endpoint(key_of(m), quantity.unit, True, ratio)] = {
                name: {unit: fmean(values) for unit, values in units.items()}
                for name, units in found.items()
            }

        self._courses: dict[tuple[Any, ...], dict[float, Endpoint]] = defaultdict(dict)
        for endpoint in self._samples:
            if (time := dict(endpoint.key[1]).get("time")) is not None:
                self._courses[_course(endpoint)][time] = endpoint
        self._scatters: dict[tuple[Any, ...], StandardError | None] = {}

    @property
    def endpoints(self) -> Sequence[Endpoint]:
        """Time 0 is left out where others follow, since nothing has acted yet."""
        timed = any(time for course in self._courses.values() for time in course)
        return [e for e in self._samples if not (timed and ("time", 0) in e.key[1])]

    def has(self, condition: str, endpoint: Endpoint) -> bool:
        return condition in self._samples[endpoint]

    def value(self, condition: str, endpoint: Endpoint) -> Value | None:
        sample = self._samples[endpoint].get(condition)
        return Value(fmean(sample.values())) if sample else None

    def within_experiment(self, comparison: Comparison, endpoint: Endpoint) -> Outcome:
        by_condition = self._samples[endpoint]
        groups = [[n for ns in members.values() for n in ns] for _, members in comparison.terms]
        samples = [
            {unit: value for name in names for unit, value in by_condition.get(name, {}).items()}
            for names in groups
        ]
        units = [[unit for name in names for unit in self._units[name]] for names in groups]
        noun = "donors" if self._donors.issuperset(units[0]) else "wells"
        outcome = across_units([weight for weight, _ in comparison.terms], samples, units, noun)
        if noun == "donors" or not (contrast := outcome.contrast) or contrast.p_value is None:
            return outcome
        if (key := (comparison, *_course(endpoint))) not in self._scatters:
            self._scatters[key] = self._between_harvests(comparison, endpoint)
        if (spread := self._scatters[key]) and spread.error > contrast.inner.error:
            contrast, test = Contrast(contrast.value, spread, spread), "t test on harvests"
            return attrs.evolve(outcome, contrast=contrast, test=test, pooled_freedom=None)
        return outcome

    def _changes(self, comparison: Comparison, course: tuple[Any, ...]) -> Array:
        """Return the times that all conditions have, over the comparison's value at each."""
        weights, points = comparison.weights, []
        for time, endpoint in sorted(self._courses.get(course, {}).items()):
            values = {name: v.value for name in weights if (v := self.value(name, endpoint))}
            if len(values) == len(weights):
                points.append((time, sum(weights[name] * v for name, v in values.items())))
        return np.reshape(points, (-1, 2)).T

    def retention(self, comparison: Comparison, quantity: str) -> Contrast | None:
        """Compare the share of a quantity that is left at the end, with the harvest as the unit.

        The log ratio is regressed on the square of time, since losses quicken as cells age.
        """
        times, changes = self._changes(comparison, (quantity, True, None))
        if len(times) < TIME_COURSE:
            return None
        ages = (times / times[-1]) ** 2
        ages, changes, spare = ages - ages.mean(), changes - changes.mean(), len(times) - 2
        slope = float(ages @ changes / (ages @ ages))
        error = float(np.sqrt(np.sum((changes - slope * ages) ** 2) / spare / (ages @ ages)))
        spread = StandardError(error, spare)
        return Contrast(slope, spread, spread) if error > 1e-9 else None

    def _between_harvests(self, comparison: Comparison, endpoint: Endpoint) -> StandardError | None:
        """Estimate how a change scatters over a time course, which takes in all noise in wells.

        Replicates cannot show what a harvest's wells share, but its distance from the line between
        its neighbours does (Gasser, Sroka and Jennen-Steinmetz, 1986).
        """
        times, changes = self._changes(comparison, _course(endpoint))
        if len(times) < TIME_COURSE:
            return None
        early = (times[2:] - times[1:-1]) / (times[2:] - times[:-2])
        misses = early * changes[:-2] + (1 - early) * changes[2:] - changes[1:-1]
        variance = np.mean(misses**2 / (1 + early**2 + (1 - early) ** 2))
        # Neighbouring misses overlap, so each after the first is worth about half a degree.
        return StandardError(float(np.sqrt(variance)), (len(misses) + 1) / 2)


def _course(endpoint: Endpoint) -> tuple[Any, ...]:
    return endpoint.name, endpoint.ratio, dict(endpoint.key[1]).get("concentration")


def _donors(data: Dataset) -> dict[int, str]:
    """Return each well's donor, in the conditions that have several."""
    if "donor" not in data.columns:
        return {}
    found: dict[int, str] = {}
    for rows in data.columns.condition_rows.values():
        donors = data["donor"][rows].tolist()
        if len(set(donors)) > 1:
            found.update(zip(data.unit[rows].tolist(), map(str, donors)))
    return found
