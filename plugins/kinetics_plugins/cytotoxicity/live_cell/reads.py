"""A whole course, and the single times of it to which curves are fitted."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import attrs
import numpy as np

from kinetics_core import (
    Candidate,
    Dataset,
    Entry,
    Flag,
    InputError,
    Noise,
    Results,
    Scatter,
    Setting,
    Study,
)
from kinetics_core.answers import Answer
from kinetics_core.arrays import Array
from kinetics_core.fitting.tasks import fit_groups
from kinetics_core.runtime.memo import remembered

from ...noises.constant import Constant
from ..assay import Cytotoxicity
from ..models.logistic import Logistic
from ..noises.equal_wells import EqualWells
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
    """Fit the best model to each earlier time alone, so that no well counts twice in any fit."""
    study, last = results.study, last_reads(course)
    best = {name: fits[0].model for name, fits in results.by_condition.items() if fits}
    times = ((course["time"] == time) & ~last for time in reported_times(course))
    curves = [own for rows in times if rows.any() for own in _curves(comparable(course, rows))]
    found: dict[Dataset, list[Answer]] = {}
    for candidate in study.candidates:
        led = [own for own in curves if best.get(own.conditions[0]) == candidate.label]
        found |= zip(led, _answers(study, led, candidate, study.noise))
    yield from (a for own in curves for a in found.get(own, ()) if a.quantity in names)


@attrs.frozen
class _Rates(EqualWells):
    """GR values, of which GR + 1 is a power of the reading, and so scatters in proportion."""

    def scatter(self, data: Dataset, expected: Array) -> list[Scatter]:
        return super().scatter(data, expected + 1)


def gr_answers(study: Study, course: Dataset) -> Iterator[Answer]:
    """Fit the GR values of each time with a logistic curve that starts at 1, and crosses 0.5.

    The published method takes the controls' mean as exact, and gives the estimate. Its interval is
    stretched to hold that of a fit which does not.
    """
    values = growth_of(course).values
    columns = {n: c for n, c in course.columns.items() if n not in ("maximum", "lysis_wells")}
    rates = attrs.evolve(course, columns=columns, observed=values)
    curve = Candidate(Logistic.name, Logistic(), {"top": Setting(fixed=1.0)})
    times = ((course["time"] == time) & ~np.isnan(values) for time in reported_times(course))
    curves = [own for rows in times if rows.any() for own in _curves(rates.take(rows))]
    for fits in zip(*(_answers(study, curves, curve, n) for n in (Constant(), _Rates()))):
        if found := [answer for fit in fits for answer in fit if answer.quantity == "lc50"]:
            lows, highs = [a.low for a in found], [a.high for a in found]
            low = None if None in lows else min(filter(None, lows), default=None)
            high = None if None in highs else max(filter(None, highs), default=None)
            yield attrs.evolve(found[0], quantity="gr50", low=low, high=high)


def _curves(data: Dataset) -> Iterator[Dataset]:
    """Yield each condition's wells as an endpoint assay, unless its controls are dead."""
    options = {f.alias: getattr(data.assay, f.name) for f in attrs.fields(Cytotoxicity)}
    for name in data.conditions:
        own = attrs.evolve(data.select(name), assay=Cytotoxicity(**options))
        with suppress(InputError):
            yield own.assay.prepared(own)


def _answers(
    study: Study, curves: Sequence[Dataset], candidate: Candidate, noise: Noise | None
) -> list[list[Answer]]:
    """Return each curve's answers; none if too few of its doses are left."""
    if not curves:
        return []
    settled = (candidate,), noise, study.estimator, study.criteria, study.seed
    outcomes = fit_groups(Study(curves[0], *settled, intervals=study.intervals), candidate, curves)
    return [list(_given(*entries)) if isinstance(entries, list) else [] for entries in outcomes]


def _given(entry: Entry) -> Iterator[Answer]:
    fit, data = entry.whole, entry.whole.data
    for e in entry.derived:
        # What is plainly not reached lies above the highest dose.
        beyond = Flag.ABOVE_RANGE in e.flags and e.low is None and is_flat(fit)
        low = float(data["concentration"].max()) if beyond else e.low
        figures = float(data["time"][0]), None, e.value, low, e.high, e.unit
        yield Answer(data.conditions[0], e.name, *figures, (entry.model,), e.note)
