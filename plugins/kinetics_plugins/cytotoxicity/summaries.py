"""The tidy tables of a cytotoxicity comparison."""

from collections.abc import Iterable, Mapping
from typing import Any

from kinetics_core import Entry, Estimate, Results
from kinetics_core.output import as_columns, as_rows

from .donors import donors_of
from .hypotheses import nested_rows
from .models.curves import LETHAL
from .models.dose_chain import WAITING_TIMES
from .verdicts import is_flat
from .wells import wells_of

Row = dict[str, Any]


def best_chain(rivals: Iterable[Entry]) -> Entry | None:
    """Return the best fit whose waiting times have a meaning, if there is one."""
    return next(
        (e for e in rivals if any(d.name in WAITING_TIMES and d.value for d in e.derived)), None
    )


def _key(entry: Entry) -> Row:
    return {"condition": entry.condition, "model": entry.model}


def _limits(estimate: Estimate, prefix: str = "") -> Row:
    ends = {f"{prefix}low": estimate.low, f"{prefix}high": estimate.high}
    return {prefix.rstrip("_") or "value": estimate.value, **ends}


def lethal_rows(entry: Entry) -> list[Row]:
    """Give LC10, LC50 and LC90 at each time."""
    return [
        _key(entry) | {"name": d.name, **d.at} | _limits(d) | {"unit": d.unit, "note": d.note}
        for d in entry.derived
        if d.name in LETHAL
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


def donor_rows(entry: Entry, intervals: bool) -> list[Row]:
    """Give each donor's LC50 at each time, and the p-value of the test that donors are alike."""
    if not (donors := donors_of(entry.fit)):
        return []
    return [
        _key(entry)
        | {"donor": name, **d.at}
        | _limits(d, "lc50_")
        | {"unit": d.unit, "p_donors_alike": donors.test.p_f, "note": d.note}
        for name in donors.fit.data.conditions
        for d in donors.fit.uncertainty.report(name, intervals)[1]
        if d.name == "lc50"
    ]


def misfit_row(entry: Entry) -> Row:
    """Give the test of lack of fit, which needs replicates."""
    test = entry.whole.uncertainty.lack_of_fit(entry.condition)
    return _key(entry) | {"ratio": test and test.ratio, "p_value": test and test.p_value}


def _nested(rivals: Iterable[Entry]) -> list[Row]:
    """Test the special cases of the best chain, if it was fitted to this condition alone."""
    for entry in rivals:
        if not entry.joint and not is_flat(entry.fit) and (rows := nested_rows(entry.fit)):
            return [_key(entry) | row for row in rows]
    return []


def _curves(entry: Entry) -> list[Row]:
    design, mean, count = wells_of(entry.fit.data).means
    columns = {**design, "wells": count, "observed": mean, "fitted": entry.fit.predict(design)}
    return [_key(entry) | row for row in as_rows({n: c.tolist() for n, c in columns.items()})]


def tables(results: Results) -> dict[str, Mapping[str, Any]]:
    """Return the tables that a saved comparison adds to the general ones."""
    groups, intervals = results.by_condition.values(), results.study.intervals
    chains = [chain for rivals in groups if (chain := best_chain(rivals))]
    rows = {
        "lethal_concentrations": [row for rivals in groups for row in lethal_rows(rivals[0])],
        "waiting_times": [row for chain in chains for row in waiting_rows(chain)],
        "nested_models": [row for rivals in groups for row in _nested(rivals)],
        "donors": [row for rivals in groups for row in donor_rows(rivals[0], intervals)],
        "lack_of_fit": [misfit_row(entry) for entry in results.fits],
        "curves": [row for entry in results.fits for row in _curves(entry)],
    }
    return {name: as_columns(found) for name, found in rows.items() if found}


def highlights(results: Results) -> dict[str, Mapping[str, Any]]:
    """Return what the best model's own estimates leave unsaid."""
    groups = results.by_condition.values()
    chains = [chain for rivals in groups if (chain := best_chain(rivals))]
    waits = [
        {name: value for name, value in row.items() if not name.startswith(("reading", "life"))}
        for chain in chains
        for row in waiting_rows(chain)
        if chain.rank > 1 and row["reading"] == 1 and (row["healthy"] or row["stressed"])
    ]
    intervals = results.study.intervals
    rows = {
        "Mean time healthy and stressed (the data fit equally well with the two swapped)": waits,
        "LC50 by donor": [row for rivals in groups for row in donor_rows(rivals[0], intervals)],
    }
    if len(results.fits) == 1:
        rows["Special cases of the model, tested against it"] = _nested(results.fits)
    return {title: as_columns(found) for title, found in rows.items() if found}
