"""The answers table: each of the assay's quantities in each condition."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import attrs
import numpy as np
from scipy.special import stdtrit

from ..answers import Answer, Measurement, Quantity, comparable
from ..arrays import label_rows
from ..findings import Estimate, Flag
from ..inference.claims import doubt
from ..inference.misfit import Disagreement, misfit_of
from ..inference.plausible import CLOSE, MOST, tolerance
from ..text.wording import number

if TYPE_CHECKING:
    from ..results import Entry, Results

Place = tuple[str, float | None, float | None]


class _Reading(NamedTuple):
    """One model's estimate of one quantity."""

    entry: Entry
    estimate: Estimate


def answered(results: Results, further: bool = True) -> Results:
    """Add `answers`, `misfits` and `disagreements`. Only `further` answers may take fits."""
    data = results.study.data
    quantities = {quantity.name: quantity for quantity in data.assay.quantities(data)}
    fitted, misfits, disagreements = [], [], []
    for condition in results.by_condition:
        entries, widening = results.plausible(condition), dict[str, float]()
        for place, readings in _readings(entries, quantities).items():
            answer = _combined(condition, place, readings)
            if found := _disagreement(condition, place, readings):
                disagreements.append(found)
                answer = attrs.evolve(answer, note=answer.note or _in_words(found, answer.unit))
            fitted.append(answer)
            if fold := _widening(answer, readings[0]):
                widening[answer.quantity] = max(fold, widening.get(answer.quantity, 0))
        if doubt(entries[:1], "lack-of-fit"):
            misfits.append(misfit_of(entries[0], widening))
    measured = (_measured(m, quantities[m.quantity]) for m in data.assay.measurements(data))
    groups: tuple[Iterable[Answer], ...] = (fitted, *measured)
    groups += (data.assay.further_answers(results),) if further else ()
    placed = ((comparable(a, quantities), a) for group in groups for a in group)
    answers = {(at.condition, at.quantity, at.time, at.concentration): a for at, a in placed}
    return attrs.evolve(
        results, answers=list(answers.values()), misfits=misfits, disagreements=disagreements
    )


def method(results: Results) -> list[str]:
    """Say how the answers draw on several models, in sentences for a paper."""
    if not any(len(answer.models) > 1 for answer in results.answers):
        return []
    sentences = [
        f"Each answer's interval spans those of up to {MOST} models whose scores were within "
        f"{CLOSE:g} of the best. Where the best model lacked fit, differences of score were first "
        "divided by its lack-of-fit ratio; for the weights, by the number of values in a set of "
        "replicate wells if that was larger."
    ]
    bests = [entries[0] for entries in results.by_condition.values()]
    if misfitting := next(filter(tolerance, bests), None):
        sentences.append(
            f"Models that missed the data at most {tolerance(misfitting):g} times as far as the "
            "best were then taken in too, and their estimates averaged with weights inverse to "
            "those distances."
        )
        leanings = misfitting.whole.leanings
        sentences += [leanings.bias] if leanings and leanings.bias else []
    return sentences


def _readings(
    entries: Sequence[Entry], quantities: Mapping[str, Quantity]
) -> dict[Place, list[_Reading]]:
    found: dict[Place, list[_Reading]] = {}
    for entry in entries:
        derived = {d.name for d in entry.derived}
        free = [p for p in entry.parameters.values() if not p.fixed and p.name not in derived]
        has_readout = entry.whole.n_free and entry.whole.leanings
        for e in entry.answers if has_readout else [*free, *entry.derived]:
            if e.name in quantities:
                place = e.name, e.at.get("time"), e.at.get("concentration")
                found.setdefault(place, []).append(_Reading(entry, e))
    order = list(quantities)
    return dict(sorted(found.items(), key=lambda item: order.index(item[0][0])))


def _is_biased(reading: _Reading) -> bool:
    leanings = reading.entry.whole.leanings
    return bool(leanings and reading.estimate.name in leanings.biased)


def _combined(condition: str, place: Place, readings: Sequence[_Reading]) -> Answer:
    """Span the models' intervals. One that is known to be biased adds only its estimate."""
    best, first = readings[0]
    if Flag.WITHHELD in first.flags:
        return Answer(condition, *place, unit=first.unit, models=[best.model], note=first.note)
    readings = [r for r in readings if Flag.WITHHELD not in r.estimate.flags]
    value, trusted = first.value, readings
    if len(readings) > 1 and tolerance(best):
        trusted = [r for r in readings if not _is_biased(r)] or readings
        if valued := [r for r in trusted if r.estimate.value is not None and value is not None]:
            valued = [r for r in valued if r.estimate.determined] or valued[:1]
            weights = [max(r.entry.objective, 1e-300) ** -0.5 for r in valued]
            value = float(np.average([r.estimate.value or 0.0 for r in valued], weights=weights))
    values = [r.estimate.value for r in readings if r.estimate.value is not None]
    lows = [r.estimate.low for r in trusted if r.estimate.low is not None]
    highs = [r.estimate.high for r in trusted if r.estimate.high is not None]
    low = min(lows + values) if len(lows) == len(trusted) else None
    high = max(highs + values) if len(highs) == len(trusted) else None
    note = first.note
    if low is high is None and (first.low is not None or first.high is not None):
        note = "undetermined, in view of the models that fit about as well"
    models = [r.entry.model for r in readings]
    return Answer(condition, *place, value, low, high, first.unit, models, note)


def _disagreement(
    condition: str, place: Place, readings: Sequence[_Reading]
) -> Disagreement | None:
    apart = [
        (b.low - a.high, one.model, a.value, other.model, b.value)
        for one, a in readings
        for other, b in readings
        if a.high is not None and b.low is not None and a.high < b.low and a.value and b.value
    ]
    if not apart:
        return None
    _, lowest_model, lowest, highest_model, highest = max(apart)
    return Disagreement(condition, *place, lowest_model, lowest, highest_model, highest)


def _in_words(found: Disagreement, unit: str) -> str:
    lowest, highest = (f"{number(v)} {unit}".strip() for v in (found.lowest, found.highest))
    return (
        f"the models disagree: {lowest} under {found.lowest_model}, "
        f"{highest} under {found.highest_model}"
    )


def _widening(answer: Answer, best: _Reading) -> float | None:
    """Compare an answer's width with what the best model would claim if it fitted."""
    entry, own = best
    if answer.low is None or answer.high is None or own.low is None or own.high is None:
        return None
    if not doubt([entry], "lack-of-fit") or own.high <= own.low:
        return None
    inflation = entry.whole.uncertainty.inflation(entry.condition)
    return float((answer.high - answer.low) / (own.high - own.low) * inflation**0.5)


def _measured(measurement: Measurement, quantity: Quantity) -> Iterator[Answer]:
    """Average each condition's wells, with Student's interval; for a ratio, on the log scale."""
    at, known = (measurement.time, measurement.concentration), np.isfinite(measurement.values)
    names, values = measurement.conditions[known], measurement.values[known]
    first, group = label_rows(names)
    size = np.bincount(group)
    mean = np.bincount(group, values) / size
    spare = np.maximum(size - 1, 1)
    error = np.sqrt(np.bincount(group, (values - mean[group]) ** 2) / spare / size)
    reach = stdtrit(spare, 0.975) * error * np.array([[-1], [1]])
    logged = quantity.ratio & (np.bincount(group, values <= 0) == 0)
    ends = np.where(logged, mean * np.exp(reach / np.where(logged, mean, np.inf)), mean + reach)
    limits = np.clip(ends, *quantity.limits).T.tolist()
    for i in np.argsort(first):
        low, high = limits[i] if size[i] > 1 else (None, None)
        name = str(names[first[i]])
        yield Answer(name, quantity.name, *at, float(mean[i]), low, high, quantity.unit)
