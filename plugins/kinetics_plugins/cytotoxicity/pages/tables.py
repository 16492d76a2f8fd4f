"""The tidy tables of a cytotoxicity comparison."""

from collections.abc import Iterable, Mapping
from typing import Any

from kinetics_core import Entry, Estimate, Results
from kinetics_core.output import as_columns, as_rows
from kinetics_core.treatments.sources.donors import donor_fits

from ..effects import effects_of
from ..models.dose_chain import WAITING_TIMES
from ..wells import wells_of

Row = dict[str, Any]
#: A model this far behind the best one is ruled out.
_PLAUSIBLE = 10


def is_plausible(entry: Entry) -> bool:
    return min(entry.differences.values(), default=0) <= _PLAUSIBLE


def best_chain(fits: Iterable[Entry]) -> Entry | None:
    """Return the best fit whose waiting times have a meaning, if there is one."""
    return next(
        (e for e in fits if any(d.name in WAITING_TIMES and d.value for d in e.derived)), None
    )


def _key(entry: Entry) -> Row:
    return {"condition": entry.condition, "model": entry.model}


def _limits(estimate: Estimate, prefix: str = "") -> Row:
    ends = {f"{prefix}low": estimate.low, f"{prefix}high": estimate.high}
    return {prefix.rstrip("_") or "value": estimate.value, **ends}


def lethal_rows(entry: Entry) -> list[Row]:
    """Give LC10, LC50, LC90 and any other lethal concentration at each time."""
    lethal = [name for name, effect in effects_of(entry.fit.data).items() if effect.lethal]
    return [
        _key(entry)
        | {"name": d.name, "time": d.at.get("time", 1.0)}
        | _limits(d)
        | {"unit": d.unit, "note": d.note}
        for d in entry.derived
        if d.name in lethal
    ]


def waiting_rows(entry: Entry) -> list[Row]:
    """Give both readings of the mean waiting times: the data cannot say which step is first."""
    found = {(d.name, d.at.get("concentration", 0.0)): d for d in entry.derived}
    doses = [dose for name, dose in found if name == "lifetime"]
    return [
        _key(entry)
        | {"reading": reading, "concentration": dose}
        | _limits(found[first, dose], "healthy_")
        | _limits(found[second, dose], "stressed_")
        | _limits(found["lifetime", dose], "lifetime_")
        | {"unit": found["lifetime", dose].unit}
        for reading, (first, second) in enumerate((WAITING_TIMES[:2], WAITING_TIMES[1::-1]), 1)
        for dose in doses
    ]


def is_resolved(row: Row) -> bool:
    """Say whether a row of waiting times has any with a value and both limits."""
    ends = ("", "_low", "_high")
    return any(all(row[n + end] is not None for end in ends) for n in ("healthy", "stressed"))


def donor_rows(entry: Entry, intervals: bool) -> list[Row]:
    """Give each donor's LC50 at each time, and the p-value of the test that donors are alike."""
    if not (donors := donor_fits(entry.fit)):
        return []
    return [
        _key(entry)
        | {"donor": name, "time": d.at.get("time", 1.0)}
        | _limits(d, "lc50_")
        | {"unit": d.unit, "p_donors_alike": donors.test.p_f, "note": d.note}
        | {"flags": " ".join(d.flags)}
        for name in donors.fit.data.conditions
        for d in donors.fit.uncertainty.report(name, intervals)[1]
        if d.name == "lc50"
    ]


def misfit_row(entry: Entry) -> Row:
    """Give the test of lack of fit, which needs replicates."""
    test = entry.whole.uncertainty.lack_of_fit(entry.condition)
    return _key(entry) | {"ratio": test and test.ratio, "p_value": test and test.p_value}


def _curves(entry: Entry) -> list[Row]:
    design, mean, count = wells_of(entry.fit.data).means
    columns = {**design, "wells": count, "observed": mean, "fitted": entry.fit.predict(design)}
    return [_key(entry) | row for row in as_rows({n: c.tolist() for n, c in columns.items()})]


def analyses(results: Results) -> dict[str, Mapping[str, Any]]:
    """Fit each condition's best model to each of its donors."""
    best = [fits[0] for fits in results.by_condition.values()]
    rows = [row for entry in best for row in donor_rows(entry, results.study.intervals)]
    return {"donors": as_columns(rows)} if rows else {}


def tables(results: Results) -> dict[str, Mapping[str, Any]]:
    """Return the tables that a saved comparison adds to the general ones."""
    groups = results.by_condition.values()
    chains = [chain for fits in groups if (chain := best_chain(fits))]
    rows = {
        "lethal_concentrations": [row for fits in groups for row in lethal_rows(fits[0])],
        "waiting_times": [row for chain in chains for row in waiting_rows(chain)],
        "lack_of_fit": [misfit_row(entry) for entry in results.fits],
        "curves": [row for entry in results.fits for row in _curves(entry)],
    }
    return {name: as_columns(found) for name, found in rows.items() if found}


def highlights(results: Results) -> dict[str, Mapping[str, Any]]:
    """Return what the best model's own estimates leave unsaid."""
    groups = results.by_condition.values()
    chains = [chain for fits in groups if (chain := best_chain(fits))]
    omitted = ("reading", "lifetime", "lifetime_low", "lifetime_high")
    waits = [
        {name: value for name, value in row.items() if name not in omitted}
        for chain in chains
        for row in waiting_rows(chain)
        if chain.rank != 1 and is_plausible(chain) and row["reading"] == 1 and is_resolved(row)
    ]
    shown = {
        "Mean time healthy and stressed (the data fit equally well with the two swapped)": (
            as_columns(waits)
        ),
        "LC50 by donor": results.analyses.get("donors"),
    }
    if len(results.fits) == 1:
        shown["Special cases of the model, tested against it"] = results.analyses.get(
            "nested_models"
        )
    return {title: table for title, table in shown.items() if table}
