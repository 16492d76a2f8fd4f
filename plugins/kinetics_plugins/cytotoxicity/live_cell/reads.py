"""A whole course, and the single times of it to which curves are fitted."""

from collections.abc import Iterator
from contextlib import suppress

import attrs
import numpy as np

from kinetics_core import Dataset, FitError, Flag, InputError, Results
from kinetics_core.answers import Answer
from kinetics_core.arrays import Array
from kinetics_core.fitting.comparison import fit_candidate
from kinetics_core.runtime.memo import remembered

from ..assay import Cytotoxicity
from ..verdicts import is_flat
from ..wells import wells_of
from .growth import growth_of, set_means

#: A course of more reads than this has curves at a few round times, and at its end.
_EVERY_READ, _ROUND_TIMES = 12, 6
_STEPS = (0.25, 0.5, 1, 2, 4, 6, 12, 24, 48, 96)
#: Dividing by the baselines may make replicates' variance this many times larger.
_HARMLESS = 2.0


def holding(data: Dataset, course: Dataset) -> Dataset:
    """Keep a whole course with the rows that are fitted."""
    reads = {"columns": dict(course.columns), "observed": course.observed, "unit": course.unit}
    return attrs.evolve(data, meta={**data.meta, "reads": reads})


@remembered
def course_of(data: Dataset) -> Dataset:
    """Return all the reads of a dataset's conditions."""
    if not (reads := data.meta.get("reads")):
        return data
    columns = {name: np.asarray(column) for name, column in reads["columns"].items()}
    observed, unit = np.asarray(reads["observed"], dtype=float), np.asarray(reads["unit"])
    meta = {key: value for key, value in data.meta.items() if key != "reads"}
    course = attrs.evolve(data, columns=columns, observed=observed, unit=unit, meta=meta)
    return course.select(data.conditions)


def reported_times(course: Dataset) -> Array:
    times = np.unique(course["time"][~growth_of(course).first])
    if len(times) <= _EVERY_READ:
        return times
    step = next((s for s in _STEPS if times[-1] / s <= _ROUND_TIMES + 1), times[-1] / _ROUND_TIMES)
    wanted = np.arange(step, times[-1] - step / 4, step)
    return np.union1d(times[np.abs(times - wanted[:, None]).argmin(axis=1)], times[-1:])


def last_reads(course: Dataset) -> Array:
    """Mark each condition's last read."""
    last = np.zeros(len(course), dtype=bool)
    for rows in map(course.rows_of, course.conditions):
        last[rows] = course["time"][rows] == course["time"][rows].max()
    return last


def comparable(course: Dataset, rows: Array) -> Dataset:
    """Return some reads, each over its baseline unless that only adds scatter.

    It does once wells have filled up, and so have forgotten how they began.
    """
    growth, part = growth_of(course), course.take(rows)
    if not growth.scaled:
        return part
    sets, everything = wells_of(part).replicates, np.ones(len(part), dtype=bool)

    def scatter(values: Array) -> float:
        level = set_means(values, wells_of(part).group, everything)
        return float(np.nansum(np.square((values - set_means(values, sets, everything)) / level)))

    scaled = growth.fold[rows]
    harmful = scatter(scaled) > _HARMLESS * scatter(part.observed) > 1e-12
    return part if harmful else part.observing(scaled)


def earlier_answers(results: Results, course: Dataset, names: set[str]) -> Iterator[Answer]:
    """Fit a curve to each earlier time alone, so that no well counts twice in any."""
    last = last_reads(course)
    for time in reported_times(course).tolist():
        if (rows := (course["time"] == time) & ~last).any():
            yield from _fitted(results, comparable(course, rows), {name: name for name in names})


def gr_answers(results: Results, course: Dataset) -> Iterator[Answer]:
    """Fit a curve to the GR values of each time. It crosses half of the controls' at GR50."""
    values = growth_of(course).values
    columns = {n: c for n, c in course.columns.items() if n not in ("maximum", "lysis_wells")}
    rates = attrs.evolve(course, columns=columns, observed=values)
    for time in reported_times(course).tolist():
        if (rows := (course["time"] == time) & ~np.isnan(values)).any():
            yield from _fitted(results, rates.take(rows), {"lc50": "gr50"})


def _fitted(results: Results, data: Dataset, names: dict[str, str]) -> Iterator[Answer]:
    """Fit each condition's best model to other rows, and give some of its figures other names."""
    study = results.study
    assay = Cytotoxicity(
        **{f.alias: getattr(data.assay, f.name) for f in attrs.fields(Cytotoxicity)}
    )
    for name in data.conditions:
        with suppress(InputError, FitError):  # No controls are left alive, or too few doses.
            if not (fits := results.by_condition.get(name)):
                continue
            own = assay.prepared(attrs.evolve(data.select(name), assay=assay))
            candidate = next(c for c in study.candidates if c.label == fits[0].model)
            alone = attrs.evolve(
                study, data=own, control=None, primary=None, share=(), bootstrap=None
            )
            fit = fit_candidate(alone, candidate)
            for e in fit.findings(name, study.intervals)[1]:
                if e.name in names:
                    # What is plainly not reached lies above the highest dose.
                    beyond = Flag.ABOVE_RANGE in e.flags and e.low is None and is_flat(fit)
                    low = float(own["concentration"].max()) if beyond else e.low
                    figures = float(own["time"][0]), None, e.value, low, e.high, e.unit
                    yield Answer(name, names[e.name], *figures, (candidate.label,), e.note)
