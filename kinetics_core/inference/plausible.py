"""Which of a condition's models its data cannot honestly rule out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import attrs

if TYPE_CHECKING:
    from ..results import Entry
    from ..study import Study

#: A model is a rival if its score is within this of the best, once misfit is allowed for.
CLOSE = 4.0
#: No more than this many models count.
MOST = 4


def misfit_ratio(entry: Entry) -> float:
    """Return how many times too large a fit's squared misses are; 1 unless it lacks fit."""
    return entry.whole.uncertainty.misfit_ratio if entry.whole.n_free else 1.0


def overcounting(best: Entry) -> float:
    """Return how many times a difference of scores overstates the evidence about prediction.

    A misfit is common to all that one harvest measures, which then counts as one observation.
    """
    if (ratio := misfit_ratio(best)) == 1:
        return 1.0
    data = best.whole.data
    return max(ratio, len(data) / len(set(data.assay.strata(data).tolist())))


def tolerance(best: Entry) -> float:
    """Return how many times as far as the best a plausible model may miss; 0 if scores decide."""
    readout = best.whole.readouts[0] if misfit_ratio(best) > 1 else None
    return readout.tolerance if readout else 0.0


def plausible(entries: Sequence[Entry], criterion: str, reach: float) -> list[Entry]:
    """Choose among one condition's ranked fits, best first. `reach` is the `tolerance`.

    A score measures the evidence only if one of the models is right. Where none is, a model that
    misses a little further than the best may well be nearer the truth about the cells.
    """
    best, *others = entries
    if not best.rank or criterion not in best.weights:
        return [best]
    ratio, chosen = misfit_ratio(best), [best]
    for entry in others:
        if criterion not in entry.differences:
            continue
        gap = entry.differences[criterion] / ratio
        near = entry.objective <= reach**2 * best.objective
        if gap <= CLOSE or (near and not any(alike(entry, other) for other in chosen)):
            chosen.append(entry)
    return chosen[:MOST]


def with_rivals(entries: Sequence[Entry], study: Study, profiled: bool = True) -> list[Entry]:
    """Mark the plausible fits among a condition's, and give them their answers' own limits."""
    if not entries or not entries[0].whole.n_free:
        return list(entries)
    marked = {}
    for entry in plausible(entries, study.criteria[0].name, tolerance(entries[0])):
        answers = entry.whole.uncertainty.answers(entry.condition, study.intervals, profiled)
        marked[entry] = attrs.evolve(entry, answers=answers, rival=entry is not entries[0])
    return [marked.get(entry, entry) for entry in entries]


def alike(one: Entry, other: Entry) -> bool:
    """A model and its special case tell one story, and so do two with the same bias."""
    ours, theirs = one.whole.readouts[0], other.whole.readouts[0]
    if ours and theirs and ours.biased and ours.biased == theirs.biased:
        return True
    first, second = one.fit.model, other.fit.model
    return first.name in second.nests or second.name in first.nests
