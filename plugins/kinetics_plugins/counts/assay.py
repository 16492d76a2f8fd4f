"""Cells by generation, from a dye that halves at each division."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from kinetics_core import (
    Assay,
    Dataset,
    Doubt,
    Fit,
    InputError,
    Model,
    Plan,
    Presentation,
    Scatter,
    option,
)
from kinetics_core.arrays import Array, label_rows
from kinetics_core.generations import starting_with
from kinetics_core.generations.film import FILMED, Film
from kinetics_core.generations.grid import MAX_GENERATION
from kinetics_core.generations.summaries import read_course

from . import sampling
from .checks import copied_wells, division_doubts, placeholders
from .indices import index_measurements, index_quantities, relative_rows
from .noises.culture import one_culture
from .noises.proportions import proportion_doubts
from .outliers import without_outliers

if TYPE_CHECKING:
    from kinetics_core import Measurement, Quantity

DESIGN = ("time", "generation", "pooled", "status")
#: With no replicates, misses beyond those of sampling so few events are put down to the model.
_FEWEST_EVENTS = 1000


def count_dataset(
    condition: Any,
    time: Any,
    replicate: Any,
    generation: Any,
    count: Any,
    dead: Any = None,
    sd: Any = None,
    notes: Sequence[str] = (),
    relative: Any = None,
) -> Dataset:
    """Build a dataset from checked columns of a tidy table, with NaN for an empty count.

    Each condition's highest generation, whether or not its counts are empty, pools all later ones.
    `relative` marks wells whose totals are unknown, so that only their proportions mean anything.
    """
    columns = {
        "condition": np.asarray(condition, dtype=str),
        "time": np.asarray(time, dtype=float),
        "replicate": np.asarray(replicate).astype(str),
        "generation": np.asarray(generation).astype(np.int64),
    }
    if relative is not None and np.any(relative):
        columns["relative"] = np.asarray(relative, dtype=bool)
    first, group = label_rows(columns["condition"])
    last = np.zeros(len(first), dtype=np.int64)
    np.maximum.at(last, group, columns["generation"])
    columns["pooled"] = columns["generation"] == last[group]
    unit = label_rows(group, columns["time"], columns["replicate"])[1]
    statuses = ["live"] if dead is None else ["live", "dead"]
    columns = {name: np.tile(column, len(statuses)) for name, column in columns.items()}
    columns["status"] = np.repeat(statuses, len(unit))
    if sd is not None:  # The table's SDs belong to its live counts.
        columns["sd"] = np.full(len(columns["status"]), np.nan)
        columns["sd"][: len(unit)] = sd
    observed = np.asarray(count if dead is None else np.concatenate([count, dead]), dtype=float)
    unit = np.tile(unit, len(statuses))
    return Dataset(GenerationCounts(), columns, observed, unit, DESIGN, notes=tuple(notes))


@attrs.frozen
class GenerationCounts(Assay):
    """Live, and perhaps dead, cells in each generation at each harvest (CFSE, CTV)."""

    many_conditions = 24

    keep_outliers: bool = option(False, "Fit even the wells that are plainly outliers.")

    def table(self, data: Dataset) -> Mapping[str, Array]:
        first, cell = label_rows(data.unit, data["generation"])
        order = np.argsort(first)
        names = ("condition", "time", "replicate", "generation")
        table = {name: data[name][first[order]] for name in names}
        live = data["status"] == "live"
        sources = {"count": (live, data.observed), "dead": (~live, data.observed)}
        if "sd" in data.columns:
            sources["sd"] = (live, data["sd"])
        for name, (rows, values) in sources.items():
            if name == "count" or rows.any():
                column = np.full(len(first), np.nan)
                column[cell[rows]] = values[rows]
                table[name] = column[order]
        if "relative" in data.columns:
            table["relative"] = data["relative"][first[order]].astype(int)
        return table

    def defaults(self, data: Dataset) -> Mapping[str, Any]:
        stated = "sd" in data.columns and bool((data["sd"] > 0).all())
        relative = "relative" in data.columns and bool(data["relative"].any())
        noise = "proportions" if relative else "sd" if stated else "sqrt"
        return {**super().defaults(data), "noise": noise}

    def planned(self, plan: Plan, statuses: Sequence[str] = ("live",)) -> Dataset:
        if not 0 <= plan.last_generation <= MAX_GENERATION:
            raise InputError(
                f"The last generation is {plan.last_generation}; give 0 to {MAX_GENERATION}.",
                option="last_generation",
            )
        times = list(dict.fromkeys(plan.times))
        axes = (times, np.arange(1, plan.replicates + 1), np.arange(plan.last_generation + 1))
        time, replicate, generation = (a.ravel() for a in np.meshgrid(*axes, indexing="ij"))
        empty = np.full(len(time), np.nan)
        dead = empty if "dead" in statuses else None
        return count_dataset(
            np.full(len(time), "simulated"), time, replicate, generation, empty, dead
        )

    def prepared(self, data: Dataset) -> Dataset:
        data = placeholders(super().prepared(data))
        return data if self.keep_outliers else without_outliers(data)

    def without_copies(self, data: Dataset) -> Dataset:
        return copied_wells(data)

    def guess(self, data: Dataset, model: Model) -> Mapping[str, float]:
        return starting_with(model, read_course(data).founders)

    def scatter(self, data: Dataset, expected: Array) -> Sequence[Scatter]:
        """Pipetting and beads scale a well or a harvest. Events are sampled, by number or volume.

        Relatives move together, so a late generation varies as its few founders do.
        """
        well = data.unit - data.unit.min()
        total = np.bincount(well, expected)[well]
        return [
            Scatter("well", expected, whole_unit=True),
            Scatter("harvest", expected, whole_unit=True, groups=data["time"], most=0.25),
            Scatter("events", np.sqrt(expected * total), most=_FEWEST_EVENTS**-0.5),
            Scatter("volume", np.sqrt(expected)),
            Scatter("families", np.sqrt(expected * 2.0 ** data["generation"]), most=1),
            Scatter("gating", expected),
            Scatter("background", total + 1e-3 * total.mean()),
        ]

    def misses(self, expected: Array) -> Array:
        return np.sqrt(np.maximum(expected, 0))

    def covariance(self, fit: Fit) -> Array | None:
        return one_culture(fit)

    def folds(self, data: Dataset, rng: np.random.Generator) -> Array:
        # Time 0 tests no kinetics, and anchors the founders.
        return np.where(data["time"] > 0, super().folds(data, rng), -1)

    def quantities(self, data: Dataset) -> Sequence[Quantity]:
        indices = index_quantities(data)
        return [*indices, *FILMED] if sampling.is_sparse(data) else [*FILMED, *indices]

    def readout(self, model: Model, data: Dataset, values: Array) -> Film:
        counted = len(np.unique(data["time"][~relative_rows(data)])) > 1
        counted |= not relative_rows(data).any() or bool((data["status"] == "dead").any())
        return Film(model, data, values, counted)

    def measurements(self, data: Dataset) -> Sequence[Measurement]:
        return index_measurements(data)

    def unsupported(self, data: Dataset, model: Model) -> str | None:
        return sampling.unsupported(data, model)

    def caveats(self, data: Dataset) -> Sequence[str]:
        return sampling.caveats(data)

    def doubts(self, fit: Fit) -> Sequence[Doubt]:
        return [*division_doubts(fit), *proportion_doubts(fit), *sampling.sampling_doubts(fit)]

    def presentation(self) -> Presentation:
        from .presentation import CountsPresentation

        return CountsPresentation()
