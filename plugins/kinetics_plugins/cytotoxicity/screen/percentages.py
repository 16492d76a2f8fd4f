"""Percent cytotoxicity by sample, with each one's test against the untreated wells."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kinetics_core import Dataset, Estimate, Fit, InputError, Problem
from kinetics_core.arrays import Array
from kinetics_core.inference.contrasts import Contrast, StandardError, holm
from kinetics_core.output import as_columns


def sample_table(fits: Sequence[tuple[Fit, str, Sequence[Estimate]]]) -> dict[str, list[Any]]:
    """Give each sample's percentage, and test it against the untreated wells.

    Takes each sample's fit, name and derived quantities. `p_adjusted` is Holm's, over all of them.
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


def _p_value(fit: Fit, name: str) -> float | None:
    """Student's test that the sample's wells release as much as the untreated ones."""
    problem = fit.problem
    index = problem.index[fit.position(name)]
    values, chain = problem.coordinates.decode(fit.x[None, index])
    weights = np.array([{"sample": 1, "spontaneous": -1}.get(n, 0) for n in problem.names])
    gradient = np.zeros(problem.size)
    gradient[index] = chain[0, 1:, 1:] @ weights
    error, freedom = fit.uncertainty.contrast(gradient)
    spread = StandardError(max(error, 1e-300), freedom)
    return Contrast(values[0] @ weights, spread, spread).p_value


def well_table(data: Dataset) -> dict[str, Array]:
    """List each well once, beside its sample's percentage as a default comparison finds it."""
    from ...estimators.least_squares import LeastSquares
    from ...noises.sd import Sd
    from ..models.ldh_endpoint import LdhEndpoint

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
