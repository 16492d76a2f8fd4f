"""Predictions for an experiment that has no data yet."""

import logging
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from kinetics_core import Dataset, InputError, Model, Plan
from kinetics_core.arrays import Array
from kinetics_core.comparison import blamed

from .catalog import Catalog

MOST_ROWS = 5_000_000
#: The most cells per founder that a prediction may reach: 50 doublings.
MOST_GROWTH = 1e15
#: Beyond this growth, rounding in a harvest's total shows in counts below `_RESOLUTION` of it.
_VAST, _RESOLUTION = 1e6, 1e-6

_log = logging.getLogger(__name__)


def checked_plan(times: Any, fields: Mapping[str, Any]) -> Plan:
    """Build a plan from whatever a caller gave."""
    for given in (times, fields.get("concentrations")):
        if isinstance(given, str):  # It would be taken digit by digit.
            raise InputError(f"{given!r} is text; give a list of numbers, such as [0, 24, 48].")
    for key in ("replicates", "last_generation"):
        if not isinstance(fields.get(key, 1), int | np.integer):
            raise InputError(f"{key} is {fields[key]!r}; give a whole number.")
    try:
        plan = Plan(times, **fields)
    except (TypeError, ValueError) as error:
        raise InputError(f"Times and concentrations must be lists of numbers: {error}") from error
    rows = (
        len(plan.times) * plan.replicates * (len(plan.concentrations) or plan.last_generation + 1)
    )
    if rows > MOST_ROWS:
        raise InputError(
            f"This plan has {rows:,} rows, and the limit is {MOST_ROWS:,}; use fewer replicates, "
            "times or generations."
        )
    return plan


def planned(
    catalog: Catalog, spec: Any, values: Mapping[str, float], lifetime: Any, plan: Plan
) -> tuple[Model, dict[str, float], Dataset]:
    """Return the model, a full set of checked values, and the planned experiment."""
    try:
        values = {str(name): float(value) for name, value in values.items()}
    except (AttributeError, TypeError, ValueError):
        raise InputError(f"Give the parameters as numbers by name, not {values!r}.") from None
    model = catalog.create("model", spec, **({"lifetime": lifetime} if lifetime else {}))
    model = model.including(values)
    assay = catalog.create("assay", catalog.intended("assay", model.assay, type(model)))
    return model, model.complete(values), assay.planned(plan, model.statuses)


def predicted_table(model: Model, values: Mapping[str, float], data: Dataset) -> dict[str, Array]:
    """Return the columns that `kinetics predict` prints."""
    with blamed(model.name), np.errstate(all="ignore"):
        expected = np.asarray(model.predict(values, data.design), dtype=float)
        if "generation" in data.columns and "founders" in values:
            expected = _resolved(expected, data, values["founders"])
        table = data.assay.table(attrs.evolve(data, observed=expected))
    if (lost := ~np.isfinite(expected)).any():
        row = int(lost.argmax())
        place = [f"{n} {data[n][row]:g}" for n in ("time", "concentration") if n in data.columns]
        raise InputError(
            f"{model.name} has no finite prediction at {', '.join(place)}. Use less extreme values."
        )
    return {name: c for name, c in table.items() if name not in ("condition", "replicate")}


def _resolved(counts: Array, data: Dataset, founders: float) -> Array:
    """Refuse an exploding population, and clear the counts that a vast one drowns in rounding."""
    well = data.unit - data.unit.min()
    total = np.bincount(well, counts)[well]
    if (beyond := ~(total / founders <= MOST_GROWTH)).any():
        raise InputError(
            f"These parameters give too many cells to compute by {data['time'][beyond].min():g} h; "
            f"the limit is {MOST_GROWTH:.0e} per founder. Use earlier times or slower growth."
        )
    if (drowned := (total > _VAST * founders) & (counts < _RESOLUTION * total)).any():
        first = data["time"][drowned].min()
        _log.info("From %g h, counts below a millionth of the total are given as 0.", first)
    return np.where(drowned, 0.0, counts)
