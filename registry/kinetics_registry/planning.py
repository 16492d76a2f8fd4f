"""Predictions for an experiment that has no data yet."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from kinetics_core import Dataset, InputError, Model, Plan
from kinetics_core.arrays import Array
from kinetics_core.fitting.comparison import errors_attributed_to

from .catalog import Catalog

MOST_ROWS = 5_000_000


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
    model = model.with_parameters(values)
    assay = catalog.create("assay", catalog.intended("assay", model.assay, type(model)))
    return model, model.complete(values), assay.planned(plan, model.statuses)


def predicted_table(model: Model, values: Mapping[str, float], data: Dataset) -> dict[str, Array]:
    """Return the columns that `kinetics predict` prints."""
    with errors_attributed_to(model.name), np.errstate(all="ignore"):
        expected = np.asarray(model.predict(values, data.design), dtype=float)
        table = data.assay.table(attrs.evolve(data, observed=expected))
    if (lost := ~np.isfinite(expected)).any():
        row = int(lost.argmax())
        place = [f"{n} {data[n][row]:g}" for n in ("time", "concentration") if n in data.columns]
        raise InputError(
            f"{model.name} has no finite prediction at {', '.join(place)}. Use less extreme values."
        )
    return {name: c for name, c in table.items() if name not in ("condition", "replicate")}
