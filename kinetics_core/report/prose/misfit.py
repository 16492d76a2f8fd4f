"""How far the models miss the data, and where they disagree with each other."""

from __future__ import annotations

from collections.abc import Iterable
from statistics import median
from typing import TYPE_CHECKING

from ...text.wording import DASH, capitalised, listed, number, p_cell, with_unit
from ..digest import Digest, QuantityAt, grouped_by
from ..document import Section, Table, Text

if TYPE_CHECKING:
    from ...inference.misfit import Disagreement, Misfit

#: A fit that misplaces more than this share of what was observed gets a warning.
_LARGE = 0.15
_ROWS = 500


def misfit_texts(digest: Digest) -> list[Text]:
    """Say how large the best fits' misses are, where the worst lies, and what they change."""
    misfits, total = digest.results.misfits, len(digest.results.by_condition)
    if not misfits:
        return []
    worst = max(misfits, key=lambda misfit: misfit.share)
    best = "best " * (len(digest.results.study.candidates) > 1)
    subject, verb = (
        (f"The {best}fits", "miss") if len(misfits) > 1 else (f"The {best}fit", "misses")
    )
    if len(misfits) < total:
        names = listed(misfit.condition for misfit in misfits)
        subject += (
            f" in {names if len(misfits) < 3 else f'{len(misfits):,} of {total:,} conditions'}"
        )
    text = f"{subject} {verb} the data by {_span(100 * m.share for m in misfits)}%"
    if ratios := [misfit.ratio for misfit in misfits if misfit.ratio]:
        text += f", which is {_span(ratios)} times what replicates' scatter explains"
    place = [f"in {worst.condition}" * (len(misfits) > 1), _place(digest, worst)]
    text += (
        f". The worst miss is {' '.join(filter(None, place)) or 'a mean'}, with "
        f"{number(worst.observed)} observed and {number(_fitted(worst))} fitted.{_effect(digest)}"
    )
    return [Text(text, "warning" if worst.share > _LARGE else "plain")]


def _fitted(misfit: Misfit) -> float:
    """Show as 0 what is only rounding error beside the observation."""
    return misfit.expected * (abs(misfit.expected) > 1e-4 * abs(misfit.observed))


def _span(values: Iterable[float]) -> str:
    known = list(values)
    return " to ".join(dict.fromkeys(number(end(known), 2) for end in (min, max)))


def _place(digest: Digest, misfit: Misfit) -> str:
    return digest.data.assay.presentation().place(digest.data, misfit.at)


def _effect(digest: Digest) -> str:
    pairs = (pair for misfit in digest.results.misfits for pair in misfit.widening.items())
    groups = grouped_by(pairs, lambda pair: pair[0])
    folds = {name: median(fold for _, fold in own) for name, own in groups.items()}
    if not folds or max(folds.values()) < 1.1:
        return " Read the estimates as a description, not as proof of a mechanism."
    most = digest.quantity(max(folds, key=folds.__getitem__)).label
    span = _span(max(fold, 1) for fold in folds.values())
    which = f", most for {most}" * (max(folds.values()) > 1.1 * min(folds.values()))
    return f" To allow for it, intervals are made {span} times as wide{which}."


def disagreement_texts(digest: Digest) -> list[Text]:
    """Name the quantities on which models that fit about as well give different answers."""
    found, total = digest.results.disagreements, len(digest.results.by_condition)
    groups = grouped_by(sorted(found, key=lambda d: digest.rank(d.quantity)), lambda d: d.quantity)
    if not groups:
        return []
    widest = max(found, key=lambda d: abs(d.highest / d.lowest))
    labels = [
        digest.quantity(name).label
        + f" ({len({d.condition for d in own}):,} of {total:,} conditions)" * (total > 1)
        for name, own in groups.items()
    ]
    subject = digest.name(_endpoint(widest)) if len(found) > 1 or widest.time else "it"
    example = f"in {widest.condition}, " * (total > 1) + f"{subject} is {_both(digest, widest)}"
    text = f"The models disagree on {listed(labels, 4)}: {example}. The answers take both in."
    return [Text(text)]


def _endpoint(found: Disagreement) -> QuantityAt:
    return QuantityAt(found.quantity, found.time, found.concentration)


def _both(digest: Digest, found: Disagreement) -> str:
    unit = digest.unit(found.quantity)
    lowest, highest = (with_unit(number(v), unit) for v in (found.lowest, found.highest))
    return f"{lowest} under {found.lowest_model} and {highest} under {found.highest_model}"


def misfit_sections(digest: Digest) -> list[Section]:
    """Tabulate each condition's misfit, largest first, and each disagreement."""
    misfits = sorted(digest.results.misfits, key=lambda misfit: -misfit.share)[:_ROWS]
    misses = {
        "Condition": [m.condition for m in misfits],
        "Model": [m.model for m in misfits],
        "Miss": [f"{number(100 * m.share, 2)}%" for m in misfits],
        "Times the scatter": [m.ratio and number(m.ratio, 2) for m in misfits],
        "p": [p_cell(m.p_value) for m in misfits],
        "Worst": [_place(digest, m) or DASH for m in misfits],
        "Observed": [m.observed for m in misfits],
        "Fitted": list(map(_fitted, misfits)),
    }
    caption = (
        "The miss is the sum of the gaps between fitted and mean observed values, as a share of "
        "the sum of those means."
    )
    found = digest.results.disagreements[:_ROWS]
    apart = {
        "Condition": [d.condition for d in found],
        "Quantity": [capitalised(digest.name(_endpoint(d))) for d in found],
        "Estimates": [_both(digest, d) for d in found],
    }
    why = "Both models fit about as well, and their own 95% intervals do not meet."
    return [
        Section("Where the models disagree", [Table(apart, why)] * bool(found), folded=True),
        Section("Where the fits miss", [Table(misses, caption)] * bool(misfits), folded=True),
    ]
