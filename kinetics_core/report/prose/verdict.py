"""The conclusion, and the reasons to doubt it, in plain words."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...inference.claims import NO_DIVISION, doubt, shown_fit, standings
from ...text.wording import counted, criterion_title, listed, number, summary
from ..document import Section, Table, Text

if TYPE_CHECKING:
    from ...results import Entry, Results

#: The doubts that belong beside the conclusion, as said of several conditions at once.
_GRAVE = {
    "lack-of-fit": "{best} lacks fit in {where}, so read its estimates as a description of the "
    "data, not as proof of a mechanism.",
    "not-converged": "{best} did not converge in {where}, so a better fit may exist.",
}
_KINDS = {
    NO_DIVISION: "little or no division",
    "lack-of-fit": "lack of fit",
    "not-converged": "a search that did not converge",
    "undetermined": "a parameter that the data leave open",
    "on-bound": "a parameter on its bound",
}
#: Differences in a likelihood-based criterion below which a rival is as good, and not ruled out.
_TIED, _PLAUSIBLE = 2.0, 10.0
_IN_FULL = 8


def verdict(results: Results) -> list[Text]:
    """Say which model wins and how clearly, and then any grave doubt."""
    groups = results.by_condition
    doubts = {n: doubt([shown_fit(own), *own], NO_DIVISION) for n, own in groups.items()}
    idle = {name: d for name, d in doubts.items() if d}
    if len(groups) == 1 and idle:
        texts = [Text(d.text, "finding") for d in idle.values()]
    else:
        choice = _one(results) if len(groups) == 1 else _several(results)
        texts = [Text(choice, "finding")]
        # Where no model times division, its absence takes nothing away.
        idle = {n: d for n, d in idle.items() if len(groups[n]) > 1 or d.withheld}
        if len(idle) > 2:
            text = (
                f"There is little or no division in {listed(idle)}, so no division times are given."
            )
            texts.append(Text(text, "warning"))
        else:
            texts += [
                Text(f"In {name}, {d.text[:1].lower()}{d.text[1:]}", "warning")
                for name, d in idle.items()
            ]
    for code, wording in _GRAVE.items():
        names = [name for name, rivals in groups.items() if doubt(rivals[:1], code)]
        # Misfits that were measured are worded with their size; results of format 1 hold none.
        if names and not (code == "lack-of-fit" and results.misfits):
            share = "all" if len(names) == len(groups) else f"{len(names)} of the"
            where = listed(names) if len(names) <= 3 else f"{share} {len(groups)} conditions"
            ranked = len(standings(results)) > 1 and all(groups[name][0].rank for name in names)
            best = "Even the best model" if ranked else "The model"
            texts.append(Text(wording.format(best=best, where=where), "warning"))
    criterion = results.study.criteria[0].name
    unscored = dict.fromkeys(e.model for e in results.fits if e.criteria[criterion] is None)
    if unscored and len(standings(results)) > 1:
        text = (
            f"{criterion_title(criterion)} could not score {listed(unscored)}"
            f"{' in every condition' * (len(groups) > 1)}, "
            + (
                "so the ranking is incomplete."
                if any(e.rank for e in results)
                else "so no model is ranked."
            )
        )
        texts.append(Text(text, "warning"))
    if results.failures:
        text = f"{counted(len(results.failures), 'fit')} failed; the reasons are under Warnings."
        texts.append(Text(text, "warning"))
    return texts


def _in_brief(entry: Entry) -> str:
    about = summary(entry.fit.model.unwrapped)
    return about and f"The model in brief: “{about}”"


def _one(results: Results) -> str:
    best, *rivals = results.fits
    criterion = results.study.criteria[0]
    name, title = criterion.name, criterion_title(criterion.name)
    about, subject = _in_brief(best), "the data" if best.condition == "all" else best.condition
    if not rivals:
        return f"The {best.model} model was fitted to {subject}. {about}"
    gaps = {e.model: e.differences[name] for e in rivals if name in e.differences}
    if not gaps:
        return f"{title} could not score enough of the models to rank them; see the warnings."
    second, gap = next(iter(gaps.items()))
    margin = f"Δ{title} {number(round(gap, 2) if criterion.has_weights else gap)}"
    if criterion.has_weights:  # The weights, unlike the scores, allow for misfit.
        odds = {
            e.model: best.weights[name] / max(e.weights[name], 1e-300)
            for e in rivals
            if e.model in gaps
        }
        gaps = {model: 2 * math.log(ratio) for model, ratio in odds.items()}
        if gaps[second] < min(_PLAUSIBLE, gap - 0.5):
            margin += f", but {number(gaps[second], 2)} once lack of fit is allowed for"
        gap = gaps[second]
    if not criterion.has_weights:
        strength = f", ahead of {second} ({margin})"
    elif gap < _TIED:
        tied = listed(model for model, gap in gaps.items() if gap < _TIED)
        strength = f", but these data cannot tell it from {tied} ({margin})"
    elif gap < _PLAUSIBLE:
        strength = f", though {second} is not ruled out ({margin})"
    else:
        strength = f", clearly ahead of {second} ({margin})"
    lead = f"Of {len(results.fits)} models, {best.model} describes {subject} best"
    return f"{lead}{strength}. {about}"


def _several(results: Results) -> str:
    groups, models = results.by_condition, standings(results)
    (model, total), count = next(iter(models.items())), len(groups)
    entry = next(e for e in results.fits if e.model == model)
    about = _in_brief(entry)
    if len(models) == 1:
        how = "jointly to" if entry.joint else "to each of"
        return f"The {model} model was fitted {how} {count} conditions. {about}"
    if total is None:
        return (
            f"No model could be scored in all {count} conditions; each has its own ranking below."
        )
    text = f"Of {len(models)} models, {model} describes the {count} conditions best as a whole"
    second, behind = list(models.items())[1]
    criterion = results.study.criteria[0]
    if behind is not None:
        tied = criterion.has_weights and behind < _TIED
        margin = f"Δ{criterion_title(criterion.name)} {number(behind)}"
        text += (
            f", {'but these data cannot tell it from' if tied else 'ahead of'} {second} ({margin})"
        )
    if not entry.joint:
        wins = sum(e.model == model and e.rank == 1 for e in results)
        text += f"; it comes first in {'each' if wins == count else wins} of them"
    return f"{text}. {about}"


def warnings_section(results: Results) -> Section:
    """List the doubts about the featured fits, then the others', failures and notes on the data."""
    groups = results.by_condition
    best = [shown_fit(rivals) for rivals in groups.values()]
    others = [e for rivals, top in zip(groups.values(), best) for e in rivals if e is not top]
    parts: list[Text | Table | Section] = []
    said = [(entry, d.text) for entry in best for d in entry.doubts]
    if best and not said:
        parts.append(Text("The fits shown above raised no warnings."))
    elif len(said) <= _IN_FULL:
        parts += [Text(f"{e.condition}, {e.model}: {text}", "warning") for e, text in said]
    else:
        kinds = Counter(code for entry in best for code in {d.code for d in entry.doubts})
        tally = (f"{_KINDS[code]} in {kinds[code]}" for code in _KINDS if code in kinds)
        if found := listed(tally):
            text = f"Of the {counted(len(best), 'fit')} shown above, there is {found}."
            parts.append(Text(text, "warning"))
        parts.append(_folded(best, "about the fits shown above"))
    if any(entry.doubts for entry in others):
        parts.append(_folded(others, "about the other models"))
    if failures := results.failures:
        columns = {
            f.title(): [getattr(x, f) for x in failures] for f in ("condition", "model", "reason")
        }
        parts.append(Section("Fits that failed", [Table(columns)], len(failures) > _IN_FULL))
    notes = [Text(note) for note in results.notes]
    parts.append(Section("Notes and exclusions", notes, len(notes) > _IN_FULL))
    return (
        Section("Warnings", parts) if best or failures else Section("Notes and exclusions", notes)
    )


def _folded(entries: Sequence[Entry], about: str) -> Section:
    warned = [entry for entry in entries if entry.doubts]
    columns = {
        "Condition": [entry.condition for entry in warned],
        "Model": [entry.model for entry in warned],
        "Warnings": [" ".join(entry.warnings) for entry in warned],
    }
    count = sum(len(entry.doubts) for entry in warned)
    return Section(f"{counted(count, 'warning')} {about}", [Table(columns)], True, about)
