"""Every comparison that a study's results allow, as tidy tables."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from ..output import as_columns
from ..text.wording import listed
from .answering import answered
from .changes import Comparer, change_of
from .consensus import resting
from .doses import dose_responses, dose_rows
from .effects import FAILURES
from .nesting import nested_rows, sharing_rows, special_case_rows
from .rows import Rows, combination_rows, group_rows, interaction_rows, treatment_rows, trend_rows

if TYPE_CHECKING:
    from ..results import Entry, Results

#: In a screen of more conditions, parameters are compared when those tables are first read.
_MANY = 100


class _Deferred(Mapping[str, Mapping[str, Any]]):
    """Tables that are made when they are first read."""

    def __init__(self, make: Callable[[], dict[str, Mapping[str, Any]]]) -> None:
        self._make = make

    @cached_property
    def _tables(self) -> dict[str, Mapping[str, Any]]:
        with np.errstate(all="ignore"):
            tables = self._make()
        self._make = tables.copy  # What was needed to make them can then be freed.
        return tables

    def __getitem__(self, name: str) -> Mapping[str, Any]:
        return self._tables[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self._tables,)


def analysed(results: Results, jobs: int = 1) -> Results:
    """Add every table that takes further fits, so that saved results need none."""
    results = answered(results)
    with np.errstate(all="ignore"):
        comparer = Comparer(results)
        changes = list(map(change_of, comparer.tested(comparer.design.comparisons)))
        deferred = _Deferred(partial(_tables, comparer))
        screen = results.study.data.assay.together > 1 and len(results.by_condition) > _MANY
        treatments = deferred if screen else dict(deferred)
        results = attrs.evolve(results, changes=changes, treatments=treatments)
    return attrs.evolve(results, analyses=analyses(results, jobs))


def analyses(results: Results, jobs: int = 1) -> dict[str, Mapping[str, Any]]:
    """Test the models' special cases, and run the assay's own analyses."""
    rows = special_case_rows(results, jobs)
    nested = {"nested_models": as_columns(rows)} if rows else {}
    return {**nested, **results.study.data.assay.analyses(results)}


def tables(results: Results) -> dict[str, Mapping[str, Any]]:
    """Compare conditions, and models that nest. `Results.treatments` keeps these tables."""
    with np.errstate(all="ignore"):
        return _tables(Comparer(results))


def _tables(comparer: Comparer) -> dict[str, Mapping[str, Any]]:
    study, design, entries = comparer.study, comparer.design, comparer.readings.entries
    rows: dict[str, Rows] = {}
    notes: list[str] = []
    factorial = len(design.factors) > 1 or design.donor or any(design.dose_series())
    if study.control is not None or study.conditions or factorial:
        rows, notes = _compared(comparer)
    if study.share and entries:
        try:
            rows["sharing"] = sharing_rows(next(iter(entries.values())), study.seed)
        except FAILURES as error:
            notes.append(f"The sharing is not tested, as a separate fit failed. {error}")
    if comparer.reason and any(rows.values()):
        rows["treatment_notes"] = [{"note": comparer.reason, "warning": False}]
    rows["nested"] = nested_rows(comparer.results)
    rows.setdefault("treatment_notes", []).extend({"note": n, "warning": True} for n in notes)
    return {name: as_columns(table) for name, table in rows.items() if table}


def _compared(comparer: Comparer) -> tuple[dict[str, Rows], list[str]]:
    study, design, readings = comparer.study, comparer.design, comparer.readings
    still, model = resting(comparer.results), {"model": comparer.model}
    combined, notes = combination_rows(comparer)
    responses, (groups, donors) = dose_responses(comparer.fitted, design), group_rows(comparer)
    treatments = treatment_rows(comparer)
    if comparer.assumes_noise:
        notes.append(
            f"{study.estimator.name} assumes the size of the noise, so its intervals may be far "
            "too narrow. A change counts only where the overall F test finds a difference too."
        )
    rows = {
        "treatments": treatments,
        "overall": [
            row | {"note": "little or no division" * (row["condition"] in still)} | model
            for row in comparer.overall.values()
        ],
        "doses": [row | model for row in dose_rows(responses)],
        "half_effects": [response.row() | model for response in responses],
        "combinations": combined,
        "groups": groups,
        "donors": donors,
        "interactions": interaction_rows(comparer),
        "trends": trend_rows(comparer),
    }
    if treatments:
        notes += _cautions(list(readings.entries.values()))
    return rows, design.notes() + notes


def _cautions(entries: Sequence[Entry]) -> list[str]:
    """Say what about the fits weakens every comparison of them."""
    troubles = {
        "lack-of-fit": "lacks fit in {}, so a change may be put down to the wrong parameter.",
        "not-converged": "did not converge in {}.",
    }
    return [
        f"{entries[0].model} {text.format(listed(names, 3))}"
        for code, text in troubles.items()
        if (names := [e.condition for e in entries if any(d.code == code for d in e.doubts)])
    ]
