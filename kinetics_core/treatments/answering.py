"""The answers table: each of the assay's quantities in each condition."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ..answers import Answer, Measurement, Quantity
from .statistics import critical_t

if TYPE_CHECKING:
    from ..results import Entry, Results


def answers(results: Results) -> list[Answer]:
    """Return what the fits say, and then what was measured in wells."""
    data = results.study.data
    quantities = {quantity.name: quantity for quantity in data.assay.quantities(data)}
    fitted = (_fitted(fits[0], quantities) for fits in results.by_condition.values())
    measured = (_measured(m, quantities[m.quantity]) for m in data.assay.measurements(data))
    groups = (*fitted, *measured, data.assay.further_answers(results))
    found = {(a.condition, a.quantity, a.time, a.concentration): a for g in groups for a in g}
    return list(found.values())


def _fitted(entry: Entry, quantities: dict[str, Quantity]) -> Iterator[Answer]:
    for e in entry.answers or entry.derived:
        if e.name in quantities:
            at = e.at.get("time"), e.at.get("concentration")
            yield Answer(
                entry.condition, e.name, *at, e.value, e.low, e.high, e.unit, [entry.model], e.note
            )


def _measured(measurement: Measurement, quantity: Quantity) -> Iterator[Answer]:
    """Average each condition's wells, with Student's interval."""
    at, known = (measurement.time, measurement.concentration), np.isfinite(measurement.values)
    for condition in dict.fromkeys(measurement.conditions[known].tolist()):
        values = measurement.values[known & (measurement.conditions == condition)]
        mean, low, high = float(values.mean()), None, None
        if (size := len(values)) > 1:
            half_width = critical_t(size - 1) * float(values.std(ddof=1)) / size**0.5
            low, high = mean - half_width, mean + half_width
        yield Answer(condition, quantity.name, *at, mean, low, high, quantity.unit)
