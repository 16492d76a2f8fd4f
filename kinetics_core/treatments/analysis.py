"""Every comparison that a study's results allow, as tidy tables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs

from ..errors import FitError, InputError
from ..inference.claims import NO_DIVISION
from ..output import as_columns
from ..wording import criterion_title, listed
from .answering import answers
from .doses import dose_responses, dose_rows
from .effects import combination_effects, protected, treatment_effects
from .groups import cohorts, donor_rows, group_effects
from .layout import Layout
from .nesting import nested_rows, overall_rows, sharing_rows, special_case_rows
from .readings import Readings

if TYPE_CHECKING:
    from ..results import Entry, Results

Rows = list[dict[str, Any]]


def analysed(results: Results, jobs: int = 1) -> Results:
    """Add every table that takes further fits, so that nothing which follows has to fit."""
    results = attrs.evolve(results, answers=answers(results))
    return attrs.evolve(results, treatments=tables(results), analyses=analyses(results, jobs))


def analyses(results: Results, jobs: int = 1) -> dict[str, Mapping[str, Any]]:
    """Test the models' special cases, and run the assay's own analyses."""
    rows = special_case_rows(results, jobs)
    nested = {"nested_models": as_columns(rows)} if rows else {}
    return {**nested, **results.study.data.assay.analyses(results)}


def tables(results: Results) -> dict[str, Mapping[str, Any]]:
    """Compare conditions, and models that nest. `Results.treatments` keeps these tables."""
    study = results.study
    rows: dict[str, Rows] = {}
    notes: list[str] = []
    if study.compares_conditions:
        model, reason = common_model(results)
        entries = {entry.condition: entry for entry in results if entry.model == model}
        if study.control is not None or study.conditions:
            rows, notes = _compared(results, entries)
            rows = {name: [row | {"model": model} for row in table] for name, table in rows.items()}
        if study.share:
            try:
                rows["sharing"] = sharing_rows(next(iter(entries.values())), study.seed)
            except (FitError, InputError) as error:
                notes.append(f"The sharing is not tested, as a separate fit failed. {error}")
        if reason and any(rows.values()):
            rows["treatment_notes"] = [{"note": reason, "warning": False}]
    rows["nested"] = nested_rows(results)
    rows.setdefault("treatment_notes", []).extend({"note": n, "warning": True} for n in notes)
    return {name: as_columns(table) for name, table in rows.items() if table}


def common_model(results: Results) -> tuple[str, str]:
    """Choose the one model under which conditions are compared, and say why if there was a choice.

    It has the best summed criterion over the conditions that divide, among the models that could
    be fitted to most of them.
    """
    resting = _resting(results)
    resting = resting if len(resting) < len(results.by_condition) else set()
    criterion = results.study.criteria[0].name
    scores: dict[str, list[float]] = {entry.model: [] for entry in results}
    for entry in results:
        if entry.condition not in resting and (score := entry.criteria[criterion]) is not None:
            scores[entry.model].append(score)
    model = min(scores, key=lambda name: (-len(scores[name]), sum(scores[name])))
    if len(scores) == 1:
        return model, ""
    over = " over the conditions that divide" if resting else ""
    reason = f"the best summed {criterion_title(criterion)}{over}"
    return model, f"Conditions are compared under {model}, which has {reason}."


def _resting(results: Results) -> set[str]:
    return {e.condition for e in results if any(d.code == NO_DIVISION for d in e.doubts)}


def _compared(results: Results, entries: Mapping[str, Entry]) -> tuple[dict[str, Rows], list[str]]:
    study = results.study
    readings = Readings(results, entries)
    layout = Layout(study.conditions, study.control, list(results.by_condition))
    resting = _resting(results)
    combined, notes = combination_effects(readings, layout)
    responses, found = dose_responses(readings, layout), cohorts(layout)
    effects = treatment_effects(readings, layout)
    overall = overall_rows(study, entries, layout.controls)
    if study.estimator.inference().assumes_noise:
        effects = protected(effects, {row["condition"]: row["p_adjusted"] for row in overall})
        notes.append(
            f"{study.estimator.name} assumes the size of the noise, so its intervals may be far "
            "too narrow. A change counts only where the overall F test finds a difference too."
        )
    rows = {
        "treatments": [effect.row() for effect in effects],
        "overall": [
            row | {"note": "little or no division" * (row["condition"] in resting)}
            for row in overall
        ],
        "doses": dose_rows(readings, responses),
        "half_effects": [response.row() for response in responses],
        "combinations": [effect.row() for effect in combined],
        "groups": [effect.row() for effect in group_effects(readings, found)],
        "donors": donor_rows(readings, found),
    }
    if found and not any(condition.donor for condition in layout.conditions.values()):
        notes.append("The conditions table names no donors, so each condition counts as one.")
    elif not found and any(condition.group for condition in layout.conditions.values()):
        notes.append("The fitted conditions are all in one group, so no groups are compared.")
    if rows["treatments"]:
        notes += _cautions(list(entries.values()))
    return rows, layout.notes() + notes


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
