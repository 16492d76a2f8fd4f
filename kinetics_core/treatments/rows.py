"""The tables that lay effects out by question: treatments, groups, combinations, interactions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import attrs

from .changes import Comparer, change_of
from .doses import trends
from .effects import Effect
from .planning.comparisons import Comparison

Rows = list[dict[str, Any]]


def treatment_rows(comparer: Comparer) -> Rows:
    """Compare each condition with its control."""
    return [
        e.row(
            {"condition": e.comparison.level, "control": e.comparison.control},
            dict(zip(("value", "control_value"), e.shown(e.outcome.means))),
        )
        | {"model": e.model}
        for e in comparer.tested(comparer.design.pairs, everything=True)
    ]


def group_rows(comparer: Comparer) -> tuple[Rows, Rows]:
    """Compare groups of donors; also list the values that they are compared by."""
    replicated = [c for c in comparer.design.comparisons if c.replicated]
    found, donors = comparer.tested(replicated, everything=True), {}
    for e in (effect.votes[0] if effect.votes else effect for effect in found):
        c = e.comparison
        for group, sample in reversed(list(zip((c.level, c.control), e.outcome.samples))):
            for donor, value in sample.items():
                donors[c.within, group, e.endpoint, donor] = (
                    {"group": group, "treatment": c.within, "donor": donor}
                    | e.endpoint.columns
                    | {"value": e.endpoint.natural(value), "model": e.model}
                )
    return list(map(_group_row, found)), list(donors.values())


def _group_row(effect: Effect) -> dict[str, Any]:
    c, (ours, theirs) = effect.comparison, effect.outcome.samples
    details = {
        **dict(zip(("value", "reference_value"), effect.shown(effect.outcome.means))),
        "donors": len(ours),
        "reference_donors": len(theirs),
        "paired_donors": len(ours.keys() & theirs.keys()),
    }
    about = {"group": c.level, "reference": c.control, "treatment": c.within}
    return effect.row(about, details) | {"model": effect.model}


def combination_rows(comparer: Comparer) -> tuple[Rows, list[str]]:
    """Test each combination against the sum of its drugs' single effects; also return notes.

    Effects are summed on the scale of `Endpoint.scaled`, so that ratios multiply.
    """
    layout, notes = comparer.design.dosing, []
    parts: dict[Comparison, dict[str, Mapping[str, float]]] = {}
    for name, condition in layout.conditions.items():
        if len(condition.drugs) < 2:
            continue
        singles = {drug: layout.singles(name, drug) for drug in condition.drugs}
        lacking = [layout.dose_text(d, condition.doses[d]) for d in singles if not singles[d]]
        if name not in layout.controls or lacking:
            why = f"{', '.join(lacking)} alone" if name in layout.controls else "it"
            notes.append(
                f"The combination {name!r} is not tested against its single drugs: that needs a "
                f"fitted condition and a control for {why}."
            )
            continue
        summed: dict[str, float] = defaultdict(float)
        for repeats in singles.values():
            for single in repeats:
                summed[single] += 1 / len(repeats)
                summed[layout.controls[single]] -= 1 / len(repeats)
        own = {name: 1.0, layout.controls[name]: -1.0}
        excess = {c: own.get(c, 0.0) - summed.get(c, 0.0) for c in own | summed}
        alone = "; ".join(single for repeats in singles.values() for single in repeats)
        parts[Comparison.of(excess, name, alone)] = {"observed": own, "expected": summed}
    rows = []
    for e in comparer.tested(list(parts), everything=True):
        c = e.comparison
        means: dict[str, Any] = dict(zip(c.weights, e.outcome.means))
        sizes = {
            key: None
            if e.p_value is None
            else e.endpoint.natural(sum(w * means[name] for name, w in weights.items()))
            for key, weights in parts[c].items()
        }
        rows.append(e.row({"condition": c.level, "singles": c.control}, sizes) | {"model": e.model})
    return rows, notes


def interaction_rows(comparer: Comparer) -> Rows:
    """Set a change at one level of a second factor against the same change at its control."""
    return [
        _row(effect)
        | {"across": other.factor, "across_level": other.level, "across_control": other.control}
        for effect in comparer.tested(comparer.design.interactions)
        if (other := effect.comparison.across)
    ]


def trend_rows(comparer: Comparer) -> Rows:
    """Test for a steady change with the logarithm of the dose, and give it for each doubling."""
    return list(map(_row, comparer.tested(trends(comparer.design))))


def _row(effect: Effect) -> dict[str, Any]:
    fields = attrs.asdict(change_of(effect), recurse=False)
    return {k: "; ".join(v) if isinstance(v, tuple) else v for k, v in fields.items()}
