"""Quantities that were measured in wells, as a source of comparisons."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

import numpy as np

from ..answers import Measurement, Quantity
from ..dataset import Dataset
from .design import Comparison
from .endpoints import Endpoint, Outcome, Source, Value, key_of
from .units import across_units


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

    @property
    def endpoints(self) -> Sequence[Endpoint]:
        return list(self._samples)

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
        return across_units([weight for weight, _ in comparison.terms], samples, units, noun)


def _donors(data: Dataset) -> dict[int, str]:
    """Return each well's donor, in the conditions that have several."""
    if "donor" not in data.columns:
        return {}
    found = {}
    for rows in data.columns.condition_rows.values():
        donors = data["donor"][rows].tolist()
        if len(set(donors)) > 1:
            found.update(zip(data.unit[rows].tolist(), map(str, donors)))
    return found
