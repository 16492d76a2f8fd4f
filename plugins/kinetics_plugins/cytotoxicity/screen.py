"""Percent cytotoxicity by sample: its tables and its part of the report."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import stdtr

from kinetics_core import Dataset, Estimate, Fit, InputError, Problem, Results
from kinetics_core.arrays import Array
from kinetics_core.output import as_columns
from kinetics_core.report import Section, Table, Text
from kinetics_core.report.wording import counted, listed, shortened
from kinetics_core.treatments.statistics import holm

_PER_PANEL = 48


def sample_table(fits: Sequence[tuple[Fit, str, Sequence[Estimate]]]) -> dict[str, list[Any]]:
    """Give each sample's percentage, and test it against the untreated wells.

    Takes each sample's fit, name and derived figures. `p_adjusted` is Holm's, over all of them.
    """
    rows = []
    for fit, name, derived in fits:
        found = {d.name: d for d in derived}
        percent, excess = found["percent_cytotoxicity"], found["excess"]
        role, well = (c[fit.data.rows_of(name)] for c in (fit.data["role"], fit.data.unit))
        if np.isin(well[role == "sample"], well[role == "control"]).all():
            continue  # The untreated wells themselves.
        rows.append(
            {"condition": name, "wells": int((role == "sample").sum())}
            | {"percent_cytotoxicity": percent.value, "low": percent.low, "high": percent.high}
            | {"excess": excess.value, "p_value": _p_value(fit, name), "note": percent.note}
        )
    if not rows:
        return {}
    table = as_columns(rows)
    return table | {"p_adjusted": holm(table["p_value"]).tolist(), "note": table.pop("note")}


def _p_value(fit: Fit, name: str) -> float:
    """Student's test that the sample's wells release as much as the untreated ones."""
    problem = fit.problem
    index = problem.index[fit.position(name)]
    values, chain = problem.coordinates.decode(fit.x[None, index])
    weights = np.array([{"sample": 1, "spontaneous": -1}.get(n, 0) for n in problem.names])
    gradient = np.zeros(problem.size)
    gradient[index] = chain[0, 1:, 1:] @ weights
    error, freedom = fit.uncertainty.contrast(gradient)
    return float(2 * stdtr(freedom, -abs(values[0] @ weights) / max(error, 1e-300)))


def well_table(data: Dataset) -> dict[str, Array]:
    """List each well once, beside its sample's percentage as a default comparison finds it."""
    from ..estimators.least_squares import LeastSquares
    from ..models.ldh_endpoint import LdhEndpoint
    from ..noises.sd import Sd

    usable, fits = data.take(~np.isnan(data.observed)), []
    for name in usable.conditions:
        part = usable.select(name)
        if {"sample", "control"} <= set(part["role"].tolist()):
            try:
                problem = Problem(LdhEndpoint().adapted(part), part, Sd())
            except InputError:  # With no replicates there is only each well's own percentage.
                continue
            fit = LeastSquares().refit(problem, problem.guesses()[0], np.random.default_rng(0))
            fits.append((fit, name, fit.uncertainty.report()[1]))
    first = np.unique(data.unit, return_index=True)[1]
    names = {"condition": "label", "plate": "group", "well": "well", "role": "role"}
    names |= {"value": "reading", "well_percent": "percent"}
    table = {heading: data[name][first] for heading, name in names.items()}
    if not table["plate"].astype(bool).any():
        del table["plate"]
    samples = sample_table(fits)
    place = {name: i for i, name in enumerate(samples.get("condition", []))}
    row = [
        place.get(n, -1) if r == "sample" else -1 for n, r in zip(table["condition"], table["role"])
    ]
    for name in ("percent_cytotoxicity", "low", "high", "p_value", "p_adjusted"):
        table[name] = np.array([*samples.get(name, []), None], dtype=float)[row]
    return table | {"flag": data["flag"][first]}


def sections(results: Results) -> list[Section]:
    """Return the samples' percentages and tests, and the plates."""
    from kinetics_core.report import chart

    from .report import chance, plate_section, with_limits

    if not (table := results.tables.get("samples")):
        return []
    differ = [i for i, p in enumerate(table["p_adjusted"]) if p < 0.05]
    toxic = sorted((i for i in differ if table["excess"][i] > 0), key=lambda i: -table["excess"][i])
    names = listed([table["condition"][i] for i in toxic])
    finding = (
        f"{len(toxic)} of {counted(len(table['condition']), 'sample')} released more LDH than "
        f"untreated wells (Holm-adjusted p < 0.05){f': {names}' if toxic else ''}."
    )
    parts: list[Any] = [Text(finding, "finding")]
    if all(percent is None for percent in table["percent_cytotoxicity"]):
        parts.append(
            Text("With no valid lysis control there is no percent cytotoxicity.", "finding")
        )
    else:
        caption = (
            "Percent cytotoxicity with 95% intervals, which include the controls' uncertainty."
        )
        height = 0.4 + 0.15 * min(len(table["condition"]), _PER_PANEL)
        parts.append(chart("samples", caption, lambda: _panels(table), columns=2, height=height))
    columns = {"Sample": table["condition"], "Wells": table["wells"]}
    columns["Cytotoxicity (%)"] = list(
        map(with_limits, table["percent_cytotoxicity"], table["low"], table["high"])
    )
    columns |= {
        "Reading above untreated": table["excess"],
        "p": list(map(chance, table["p_value"])),
    }
    columns["p (Holm)"] = list(map(chance, table["p_adjusted"]))
    parts.append(Table(columns, "Samples that differ from the untreated wells are marked.", differ))
    plates = plate_section(results)
    return [Section("Percent cytotoxicity", parts), *([plates] if plates else [])]


def _panels(table: dict[str, Any] | Any) -> list[Any]:
    from kinetics_core.report import Panel, Scale

    value, low, high = (np.array(table[n], float) for n in ("percent_cytotoxicity", "low", "high"))
    order = [i for i in np.argsort(-value).tolist() if not np.isnan(value[i])]
    panels = []
    for start in range(0, len(order), _PER_PANEL):
        part = order[start : start + _PER_PANEL]
        ticks = {-float(y): shortened(table["condition"][i], 24) for y, i in enumerate(part)}
        rows = Scale(low=0.3 - len(part), high=0.7, ticks=ticks)
        panel = Panel("", Scale("Cytotoxicity (%)"), rows, x_rules=[0, 100])
        for y, i in zip(ticks, part):
            panel.line([low[i], high[i]], y, width=1)
        panel.points(value[part], list(ticks))
        panels.append(panel)
    return panels
