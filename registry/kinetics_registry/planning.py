"""Predictions for an experiment that has no data yet."""

from collections.abc import Mapping
from typing import Any

import attrs

from kinetics_core import Dataset, Model, Plan
from kinetics_core.arrays import Array
from kinetics_core.comparison import blamed

from .catalog import Catalog


def planned(
    catalog: Catalog, spec: Any, values: Mapping[str, float], lifetime: Any, plan: Plan
) -> tuple[Model, dict[str, float], Dataset]:
    """Return the model, a full set of checked values, and the planned experiment."""
    model = catalog.create("model", spec, **({"lifetime": lifetime} if lifetime else {}))
    model = model.including(values)
    assay = catalog.create("assay", catalog.intended("assay", model.assay, type(model)))
    return model, model.complete(values), assay.planned(plan, model.statuses)


def predicted_table(model: Model, values: Mapping[str, float], data: Dataset) -> dict[str, Array]:
    """Return the columns that `kinetics predict` prints."""
    with blamed(model.name):
        table = data.assay.table(attrs.evolve(data, observed=model.predict(values, data.design)))
    return {name: c for name, c in table.items() if name not in ("condition", "replicate")}
