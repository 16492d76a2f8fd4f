"""Samples compared on a plate, with no concentrations."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from kinetics_core import Assay, Dataset, InputError, Plan, Presentation
from kinetics_core.answers import Quantity
from kinetics_core.arrays import Array, label_rows
from kinetics_core.tables import occurrence
from kinetics_core.tables.problems import some

from ..effectors.lysis import PERCENT

if TYPE_CHECKING:
    from kinetics_core import Estimate, Fit, Results


@attrs.frozen
class CytotoxicityScreen(Assay):
    """Released LDH of several samples at one time, as percent cytotoxicity.

    Each sample is a condition, which holds its own wells and a copy of the controls that serve it.
    """

    def table(self, data: Dataset) -> Mapping[str, Array]:
        if "well" not in data.columns:
            return {name: data[name] for name in ("condition", "role", "replicate")} | {
                "value": data.observed
            }
        from .percentages import well_table

        return well_table(data)

    def defaults(self, data: Dataset) -> Mapping[str, Any]:
        return {**super().defaults(data), "noise": "sd" if "sd" in data.columns else "constant"}

    def planned(self, plan: Plan, statuses: Sequence[str] = ("live",)) -> Dataset:
        role = np.repeat(["sample", "control", "lysis"], plan.replicates)
        columns = {"condition": np.full(len(role), "simulated"), "role": role}
        columns["replicate"] = occurrence(role).astype(str)
        return Dataset(self, columns, np.full(len(role), np.nan), np.arange(len(role)), ("role",))

    def prepared(self, data: Dataset) -> Dataset:
        names, data = data.conditions, data.take(~np.isnan(data.observed))
        roles = {name: set(data["role"][data.rows_of(name)]) for name in data.conditions}
        lost = [name for name in names if not {"sample", "control"} <= roles.get(name, set())]
        if not lost:
            return data
        reason = f"No usable well, or no usable untreated control, is left for {some(lost)}."
        if len(lost) == len(names):
            raise InputError(" ".join([f"{data.origin.name}: {reason}", *data.excluded]))
        return data.without(np.isin(data["condition"], lost), reason)

    def quantities(self, data: Dataset) -> Sequence[Quantity]:
        lysed = (data["role"] == "lysis").any()
        return [attrs.evolve(PERCENT, label="cytotoxicity")] if lysed else []

    def untreated(self, data: Dataset) -> str | None:
        own = (data["role"] == "sample") & np.isin(data.unit, data.unit[data["role"] == "control"])
        names = set(data["condition"][own].tolist())
        return names.pop() if len(names) == 1 else None

    def strata(self, data: Dataset) -> Array:
        return label_rows(data["condition"], data["role"])[1]

    def folds(self, data: Dataset, rng: np.random.Generator) -> Array:
        return occurrence(data["condition"], data["role"]) - 1

    def qualify(self, estimate: Estimate, fit: Fit) -> Estimate:
        if estimate.name == "percent_cytotoxicity" and "maximum" not in fit.values:
            return attrs.evolve(estimate, note="no valid lysis control")
        return estimate

    def analyses(self, results: Results) -> Mapping[str, Mapping[str, Any]]:
        from .percentages import sample_table

        best = [entries[0] for entries in results.by_condition.values()]
        samples = sample_table([(e.whole, e.condition, e.derived) for e in best])
        return {"samples": samples} if samples else {}

    def presentation(self) -> Presentation:
        from .presentation import ScreenPresentation

        return ScreenPresentation()
