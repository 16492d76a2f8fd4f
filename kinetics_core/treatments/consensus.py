"""The models under which conditions are compared, and the verdict that they give together."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import TYPE_CHECKING

import attrs

from ..inference.claims import NO_DIVISION
from ..inference.contrasts import LEVEL, Contrast
from ..inference.plausible import best_overall, misfit_ratio, squares_over
from ..text.wording import criterion_title, number
from .effects import Effect
from .endpoints import Outcome
from .planning.comparisons import Comparison

if TYPE_CHECKING:
    from ..results import Entry, Results

#: At most this many models are heard.
_LEADING = 5


class ModelPanel:
    """The models that each condition's data do not rule out.

    A model can be biased in level and right in ratio, and the best-fitting one is not the surest
    guide to a change. So where that one lacks fit, other models are heard too, unless their
    sum of squares exceeds its own by more than its misfit exceeds the replicates' scatter.
    """

    def __init__(self, results: Results) -> None:
        #: For each condition, how far each model that stands is behind the best.
        self._behind = {name: _standing(fits) for name, fits in results.by_condition.items()}

    def of(self, comparison: Comparison) -> list[str]:
        """Return the leading models among those that stand in most of a comparison's conditions."""
        gaps: dict[str, list[float]] = defaultdict(list)
        for name in comparison.weights:
            for model, gap in self._behind.get(name, {}).items():
                gaps[model].append(gap)
        standing = [model for model in gaps if len(gaps[model]) > len(comparison.weights) / 2]
        return sorted(standing, key=lambda model: fmean(gaps[model]))[:_LEADING]


def _standing(entries: Sequence[Entry]) -> dict[str, float]:
    best = entries[0]
    if len(entries) == 1 or not best.whole.n_free:
        return {best.model: 1.0}
    misfit = misfit_ratio(best)
    return {
        entry.model: behind
        for entry in entries
        for behind in [squares_over(entry, best)]
        if entry is best or entry.rival or (misfit > 1 and behind <= misfit)
    }


def middle(votes: Sequence[Effect]) -> Effect:
    """Return the test whose evidence is the median; the first vote is the common model's.

    Of two in the middle it is the more cautious, so a finding needs a majority. A model that leaves
    the quantity undetermined counts as finding nothing.
    """

    def evidence(effect: Effect) -> float:
        contrast = effect.outcome.contrast
        return contrast.value / contrast.inner.error if contrast else 0.0

    ordered = sorted(votes, key=evidence)
    chosen = min(
        ordered[(len(votes) - 1) // 2 : len(votes) // 2 + 1], key=lambda e: abs(evidence(e))
    )
    if chosen.p_value is None and votes[0].p_value is not None:
        chosen = min((e for e in votes if e.p_value is not None), key=lambda e: abs(evidence(e)))
    # One model's correlations serve a whole comparison.
    outcome = attrs.evolve(chosen.outcome, direction=votes[0].outcome.direction)
    return attrs.evolve(chosen, outcome=outcome, votes=votes)


def by_retention(effect: Effect, kept: Contrast, label: str) -> Effect:
    """Rest a verdict on the share that is left, if that is surer than the models' limits.

    Its size is the most cautious limit among the models that find the same change, if any do.
    """
    p_value = kept.p_value or 0.0
    if p_value >= min(LEVEL, 1.0 if effect.p_value is None else effect.p_value):
        return effect
    found = {
        e: e.outcome.contrast.value
        for e in effect.votes
        if e.outcome.contrast and e.p_value is not None and e.p_value < LEVEL
    }
    if any(value * kept.value < 0 for value in found.values()):
        return effect
    cautious = max(found, key=lambda e: e.p_value or 0.0, default=None)
    share, low, high = (number(math.exp(x), 2) for x in (kept.value, *kept.limits))
    note = (
        f"at the last harvest, the share of the {label} that is left is {share} times the "
        f"control's ({low} to {high})"
    )
    test = f"t test of the fall in {label} over the harvests"
    outcome = Outcome(kept, note, effect.outcome.means, test=test)
    sized = cautious.outcome if cautious else Outcome(None)
    return attrs.evolve(effect, outcome=outcome, p_value=p_value, sized=sized)


def common_model(results: Results) -> tuple[str, str]:
    """Choose the one model under which conditions are compared, and say why if there was a choice.

    It has the best summed criterion over the conditions that divide, among the models that could
    be fitted to most of them.
    """
    still = resting(results)
    still = still if len(still) < len(results.by_condition) else set()
    criterion = results.study.criteria[0].name
    model = best_overall(results, (entry for entry in results if entry.condition not in still))
    if len({entry.model for entry in results}) < 2:
        return model, ""
    over = " over the conditions that divide" if still else ""
    reason = f"the best summed {criterion_title(criterion)}{over}"
    return model, f"Conditions are compared under {model}, which has {reason}."


def resting(results: Results) -> set[str]:
    """Name the conditions whose cells hardly divide."""
    return {e.condition for e in results if any(d.code == NO_DIVISION for d in e.doubts)}
