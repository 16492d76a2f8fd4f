"""Which of a condition's models its data cannot honestly rule out."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING

import attrs
import numpy as np

from ..runtime.parallel import map_quietly

if TYPE_CHECKING:
    from ..findings import Estimate
    from ..fit import Fit
    from ..results import Entry, Results
    from ..study import Study

#: A model is a rival if its score is within this of the best, once misfit is allowed for.
CLOSE = 4.0
#: No more than this many models count.
MOST = 4


def misfit_ratio(entry: Entry) -> float:
    """Return how many times too large a fit's squared misses are; 1 unless it lacks fit."""
    return entry.whole.uncertainty.misfit_ratio if entry.whole.n_free else 1.0


def squares_over(entry: Entry, best: Entry) -> float:
    """Return how many times as large one fit's squared misses are as another's.

    Objectives would not do: a noise model may learn other weights from each fit.
    """
    behind = best.whole.log_likelihood - entry.whole.log_likelihood
    return math.exp(min(2 * behind / len(best.whole.data), 700.0))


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
    leanings = best.whole.leanings if misfit_ratio(best) > 1 else None
    return leanings.tolerance if leanings else 0.0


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
        near = reach > 0 and squares_over(entry, best) <= reach**2
        if gap <= CLOSE or (near and not any(alike(entry, other) for other in chosen)):
            chosen.append(entry)
    return chosen[:MOST]


@np.errstate(all="ignore")
def with_rivals(
    groups: Collection[Sequence[Entry]], study: Study, profiled: bool, jobs: int = 1
) -> list[Entry]:
    """Mark the plausible fits among each condition's, and give their answers their own limits."""
    fitted, criterion = [g for g in groups if g and g[0].whole.n_free], study.criteria[0].name
    rival = {e: e is not g[0] for g in fitted for e in plausible(g, criterion, tolerance(g[0]))}
    slow = profiled and study.intervals and any(entry.answers for entry in rival)
    tasks = [(entry.whole, entry.condition, study.intervals, profiled) for entry in rival]
    answers = dict(zip(rival, map_quietly(_answers, tasks, jobs if slow else 1)))
    return [
        attrs.evolve(e, answers=answers[e], rival=rival[e]) if e in rival else e
        for group in groups
        for e in group
    ]


@np.errstate(all="ignore")
def _answers(task: tuple[Fit, str, bool, bool]) -> list[Estimate]:
    return task[0].uncertainty.answers(*task[1:])


def best_overall(results: Results, entries: Iterable[Entry]) -> str:
    """Name the model with the best summed score, among those that have the most scores."""
    criterion, scores = results.study.criteria[0].name, dict[str, list[float]]()
    for entry in entries:
        score = entry.criteria[criterion]
        scores.setdefault(entry.model, []).extend([] if score is None else [score])
    return min(scores, key=lambda name: (-len(scores[name]), sum(scores[name])), default="")


def alike(one: Entry, other: Entry) -> bool:
    """A model and its special case tell one story, and so do two with the same bias."""
    ours, theirs = one.whole.leanings, other.whole.leanings
    if ours and theirs and ours.biased and ours.biased == theirs.biased:
        return True
    first, second = one.fit.model, other.fit.model
    return first.name in second.nests or second.name in first.nests
