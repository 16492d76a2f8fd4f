"""Any named outputs, each measured at its own times."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from kinetics_core import Assay, Dataset, Derived, InputError, Measurement, Plan, Quantity, Scatter
from kinetics_core.arrays import Array, WithJacobian, label_rows
from kinetics_core.inference.readout import Readout

if TYPE_CHECKING:
    from kinetics_core import Candidate, Model

#: A course with more times than this is a trace, whose single readings are not answers.
_MOST_TIMES = 30


def course_dataset(
    condition: Array, time: Array, output: Array, replicate: Array, value: Array, **more: Any
) -> Dataset:
    """Build a dataset in which one sample holds all the outputs of a time and a replicate."""
    columns = {"condition": condition, "time": time, "output": output, "replicate": replicate}
    sample = label_rows(condition, time, replicate)[1]
    return Dataset(TimeCourse(), columns, value, sample, ("time", "output"), **more)


def outputs_of(data: Dataset) -> dict[str, Array]:
    """Return each output's rows as a mask, in order of appearance."""
    return {name: data["output"] == name for name in dict.fromkeys(data["output"].tolist())}


@attrs.frozen
class TimeCourse(Assay):
    """Any named outputs over time, each with its own times and its own noise.

    `meta` holds each output's unit under `units`. If the file states a unit of time, times are
    hours, and `hours` says how long the file's own unit is.
    """

    def table(self, data: Dataset) -> Mapping[str, Array]:
        time = {"time": data["time"]}
        if hours := data.meta.get("hours"):  # An SBML model with no unit goes by the file's.
            time = {f"time ({data.meta['stated_unit']})": np.round(data["time"] / hours, 10)}
        others = {name: data[name] for name in ("output", "replicate")}
        return {"condition": data["condition"], **time, **others, "value": data.observed}

    def defaults(self, data: Dataset) -> Mapping[str, Any]:
        return {**super().defaults(data), "noise": "per-output"}

    def planned(self, plan: Plan, statuses: Sequence[str] = ("live",)) -> Dataset:
        if not plan.outputs:
            raise InputError("The model names no outputs; list them in its `outputs`.")
        grid = np.meshgrid(plan.outputs, plan.times, np.arange(plan.replicates) + 1, indexing="ij")
        output, time, replicate = (column.ravel() for column in grid)
        size = len(time)
        return course_dataset(np.full(size, "all"), time, output, replicate, np.full(size, np.nan))

    def for_candidates(self, data: Dataset, candidates: Sequence[Candidate]) -> Dataset:
        """Record the parameters that are estimated, which are this assay's answers."""
        outputs, rates = outputs_of(data), {}
        for candidate in candidates:
            for p in candidate.model.parameters:
                setting = candidate.settings.get(p.name)
                if p.lower < p.upper and not (setting and setting.fixed is not None):
                    name = f"initial {p.name}" if p.name in outputs else p.name
                    rates[p.name] = (name, p.description, p.unit, p.lower >= 0)
        return attrs.evolve(data, meta={**data.meta, "estimated": rates})

    def quantities(self, data: Dataset) -> Sequence[Quantity]:
        units = data.meta.get("units", {})
        estimated = [
            Quantity(name, f"parameter {name}", about or "a parameter of the model", unit, positive)
            for name, about, unit, positive in data.meta.get("estimated", {}).values()
        ]
        measured = [
            Quantity(
                name, f"level of {name}", "the mean of the readings", units.get(name, ""), positive
            )
            for name, rows in outputs_of(data).items()
            for positive in [bool((data.observed[rows] > 0).all())]
        ]
        return [*estimated, *measured]

    def readout(self, model: Model, data: Dataset, values: Array) -> Readout | None:
        estimated = data.meta.get("estimated", {})
        return _Parameters(model, estimated, values) if estimated else None

    def measurements(self, data: Dataset) -> Sequence[Measurement]:
        found = []
        for name, own in outputs_of(data).items():
            times = np.unique(data["time"][own]).tolist()
            for time in times if len(times) <= _MOST_TIMES else ():
                rows = own & (data["time"] == time)
                readings = data["condition"][rows], data.unit[rows], data.observed[rows]
                if rows.sum() > 1:
                    found.append(Measurement(name, *readings, time))
        return found

    def scatter(self, data: Dataset, expected: Array) -> Sequence[Scatter]:
        outputs, size = outputs_of(data), np.abs(expected)
        sources = [
            Scatter(f"{kind} in {name}", rows * scale)
            for name, rows in outputs.items()
            for kind, scale in (("constant", 1.0), ("proportional", size))
        ]
        if np.bincount(data.unit).max() > 1:  # As when more of a sample is loaded.
            sources.append(Scatter("sample", expected, whole_unit=True))
        return sources

    def axis(self, data: Dataset, name: str) -> tuple[str, str]:
        return name, "h" if data.meta.get("hours") else ""


class _Parameters(Readout):
    """A model's own parameters, as the quantities that are stated and compared."""

    def __init__(self, model: Model, estimated: Mapping[str, Any], values: Array) -> None:
        own = {i: p for i, p in enumerate(model.parameters) if p.name in estimated}
        self.columns = np.array(list(own), dtype=np.intp)
        self.ranges = [(p.lower, p.upper) for p in own.values()]
        self.derived = [
            Derived(estimated[p.name][0], values[i], p.unit, {}, p.lower > 0, abs(p.value) or 1.0)
            for i, p in own.items()
        ]

    def __call__(self, values: Array, which: Array, varied: Array | None) -> WithJacobian:
        slopes = np.eye(values.shape[1])[self.columns[which]]
        return np.column_stack([values[np.arange(len(which)), self.columns[which]], slopes])
