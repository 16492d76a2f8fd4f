"""Predictions for an experiment that has no data yet."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from kinetics_core import Dataset, InputError, Model, Plan
from kinetics_core.arrays import Array
from kinetics_core.component import Spec
from kinetics_core.fitting.levels import given
from kinetics_core.options import Option, option

from .catalog import Catalog

MOST_ROWS = 5_000_000
_VALUES = Option(name="values", type=Mapping[str, float], default={})


@attrs.frozen
class Prediction:
    """An experiment to predict."""

    times: tuple[float, ...] = option(help="The harvest times.", metavar="0,24,48", minimum=0)
    last_generation: int = option(8, "The generation that pools all later ones.")
    concentrations: tuple[float, ...] = option(
        (), "The doses, for cytotoxicity.", metavar="0,10", minimum=0
    )
    lifetime: Spec | None = option(None, "The family of the waiting times.", kind="lifetime")


def _plan(asked: Prediction) -> Plan:
    known = attrs.filters.include(*attrs.fields_dict(Plan))
    plan = Plan(**attrs.asdict(asked, recurse=False, filter=known))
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
    catalog: Catalog, spec: Any, values: Mapping[str, float] | None, asked: Prediction
) -> tuple[Model, dict[str, float], Dataset]:
    """Return the model, a full set of checked values, and the planned experiment."""
    plan, lifetime = _plan(asked), asked.lifetime
    values = _VALUES.checked(values)
    model = catalog.create("model", spec, **({"lifetime": lifetime} if lifetime else {}))
    levels = {name: values.pop(name) for name in model.factors if name in values}
    for name in (name for name in model.factors if name not in levels):
        raise InputError(
            f"{model.name} depends on {name}; set it, as in --set {name}=1.", option="values"
        )
    model, plan = model.with_parameters(values), attrs.evolve(plan, outputs=model.outputs)
    assay = catalog.create("assay", catalog.intended("assay", model.assay, type(model)))
    model = given(model, levels) if levels else model
    return model, model.complete(values), assay.planned(plan, model.statuses)


def predicted_table(model: Model, values: Mapping[str, float], data: Dataset) -> dict[str, Array]:
    """Return the columns that `kinetics predict` prints."""
    from kinetics_core.fitting.tasks import errors_attributed_to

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
