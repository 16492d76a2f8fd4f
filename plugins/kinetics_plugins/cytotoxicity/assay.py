"""Survival against time and concentration, from LDH or any other signal of living cells."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from kinetics_core import Assay, Dataset, InputError, Plan, Presentation, Scatter, option
from kinetics_core.answers import Quantity
from kinetics_core.arrays import Array, label_rows
from kinetics_core.model import model_for

from .effects import answered
from .outliers import without_outliers
from .wells import DESIGN, wells_of, with_controls

if TYPE_CHECKING:
    from kinetics_core import Candidate, Doubt, Estimate, Fit, Results

#: The columns that a table may have after `value`.
OPTIONAL = ("total", "group", "donor", "well", "maximum", "lysis_wells")
_MOST_PLANNED = 5_000_000


@attrs.frozen
class Cytotoxicity(Assay):
    """The signal of living cells in wells, by time and concentration (LDH, viability dyes)."""

    together = 16

    effect: tuple[float, ...] = option(
        (),
        "Further percentages at which to give ECx and LCx, such as 20,80.",
        above=0,
        maximum=99.99,
    )
    keep_outliers: bool = option(False, "Fit even the wells that are plainly outliers.")

    def table(self, data: Dataset) -> Mapping[str, Array]:
        table = {name: data[name] for name in ("condition", *DESIGN, "replicate")}
        table |= {"value": data.observed} | {n: data[n] for n in OPTIONAL if n in data.columns}
        return {
            f"{name} ({unit})" if (unit := data.meta.get(f"{name}_unit")) else name: column
            for name, column in table.items()
        }

    def defaults(self, data: Dataset) -> Mapping[str, Any]:
        wells = wells_of(data)
        noise = "binomial" if wells.counted else "equal-wells" if wells.endpoint else "levels"
        return {**super().defaults(data), "noise": noise}

    def quantities(self, data: Dataset) -> Sequence[Quantity]:
        wells, unit = wells_of(data), data.meta.get("concentration_unit", "")
        effects = answered(data.meta.get("effects", ())) if wells.exposed else []
        return [e.quantity(unit) for e in effects if not (e.lethal and wells.rising.all())]

    def planned(self, plan: Plan, statuses: Sequence[str] = ("live",)) -> Dataset:
        times, doses = (list(dict.fromkeys(x)) for x in (plan.times, plan.concentrations or [0.0]))
        if (size := len(times) * len(doses) * plan.replicates) > _MOST_PLANNED:
            raise InputError(f"That is {size:,} wells; plan at most {_MOST_PLANNED:,}.")
        grids = np.meshgrid(times, doses, np.arange(1, plan.replicates + 1), indexing="ij")
        time, dose, replicate = (grid.ravel() for grid in grids)
        columns = {"condition": np.full(size, "simulated"), "time": time, "concentration": dose}
        columns["replicate"] = replicate.astype(str)
        return Dataset(self, columns, np.full(size, np.nan), np.arange(size), DESIGN)

    def prepared(self, data: Dataset) -> Dataset:
        if np.isnan(data.observed).all():
            raise InputError(f"{data.origin.name} has no readings. Fill in the value column.")
        data = with_controls(super().prepared(data))
        if not len(data):
            raise InputError(f"{data.origin.name}: {data.excluded[-1]}")
        if percents := list(self.effect):
            data = attrs.evolve(data, meta={**data.meta, "effects": percents})
        return data if self.keep_outliers or wells_of(data).counted else without_outliers(data)

    def suited(self, data: Dataset, candidates: Sequence[Candidate]) -> Sequence[Candidate]:
        """Judge each condition as if it were alone, since one time says nothing of kinetics."""

        def suits(candidate: Candidate) -> bool:
            with suppress(Exception):  # Its fit will then fail, and say why.
                return not model_for(candidate.model, data).unsuited(data)
            return True

        return list(filter(suits, candidates)) or candidates

    def on_model_scale(self, data: Dataset) -> Array:
        return wells_of(data).ratio

    def scatter(self, data: Dataset, expected: Array) -> Sequence[Scatter]:
        return [Scatter("constant", np.ones(len(data))), Scatter("proportional", expected)]

    def strata(self, data: Dataset) -> Array:
        return wells_of(data).replicates

    def repeats(self, data: Dataset) -> Array:
        return self.strata(data) if tuple(data.design_columns) == DESIGN else super().repeats(data)

    def folds(self, data: Dataset, rng: np.random.Generator) -> Array:
        # Leaving out one of two times would ask for an extrapolation that no model can make.
        wells = wells_of(data)
        by_time = len(wells.times) > 2 or not len(wells.doses)
        folds = label_rows(data["time" if by_time else "concentration"])[1]
        return np.where(wells.control, -1, folds)

    def doubts(self, fit: Fit) -> Sequence[Doubt]:
        from .verdicts import doubts

        return doubts(fit)

    def qualify(self, estimate: Estimate, fit: Fit) -> Estimate:
        from .verdicts import qualified

        return qualified(estimate, fit)

    def analyses(self, results: Results) -> Mapping[str, Mapping[str, Any]]:
        from .pages.tables import analyses

        return analyses(results)

    def presentation(self) -> Presentation:
        from .pages.presentation import CytotoxicityPresentation

        return CytotoxicityPresentation()
