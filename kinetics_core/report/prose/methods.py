"""A methods paragraph that states what was actually done."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...component import Component
from ...inference.claims import overall_best_fits
from ...lifetime import lifetime_of
from ...text.wording import capitalised, counted, criterion_title, listed, summary
from ...treatments import answering
from ...treatments import methods as comparing
from ..digest import Digest
from ..document import Section, Text

if TYPE_CHECKING:
    from ...results import Results
    from ...study import Candidate


def methods_section(digest: Digest) -> Section:
    """Describe the data, the measurements, the models and every test."""
    results, data = digest.results, digest.data
    program = f"cell-kinetics {results.versions.get('cell-kinetics', '')}".strip()
    sentences = [
        f"Data ({_extent(results)}) were analysed with {program}.",
        *_measured(digest),
        *(_fitting(results) if results.fits else ()),
        *answering.method(results),
        *comparing.sentences(results),
        *data.excluded,
    ]
    return Section("Methods", [Text(" ".join(sentences)), *provenance(results)])


def _measured(digest: Digest) -> list[str]:
    labels = [digest.quantity(name).label for name in digest.endpoints if name in digest.measured]
    text = (
        f"{capitalised(listed(labels, 100))} {'were' if len(labels) > 1 else 'was'} worked out in "
        "each well with no model; means over wells have Student's 95% intervals."
    )
    return [text] * bool(labels)


def _fitting(results: Results) -> list[str]:
    study, data, lead = results.study, results.study.data, overall_best_fits(results)[0]
    models = listed((candidate.label for candidate in study.candidates), 100)
    several = len(study.candidates) > 1
    how = "" if len(data.conditions) == 1 else " to each condition separately"
    if lead.joint:
        how = f" to all conditions jointly, sharing {listed(study.share, 100) or 'no parameter'}"
    sentences = [
        f"The models {models} were fitted{how}."
        if several
        else f"The model {models} was fitted{how}.",
        *_lifetimes(study.candidates),
        f"Fitting used the {_described(lead.whole.estimator)}, with random seed {study.seed}.",
    ]
    if study.noise and lead.parameters:
        sentences.append(
            f"Residuals were weighted by the {_described(study.noise, 'noise model')}."
        )
    sentences += _settings(results)
    if several:
        criterion = study.criteria[0]
        title = criterion_title(criterion.name)
        weights = f", and weights were taken as proportional to exp(−Δ{title}/2)"
        sentences.append(f"Models were ranked by {title}{weights * criterion.has_weights}.")
    if study.intervals and lead.parameters:
        sentences.append(lead.whole.uncertainty.method)
    return sentences


def provenance(results: Results) -> list[Text]:
    """Name the input and the software."""
    data, parts = results.study.data, []
    if data.origin.checksum:
        parts.append(Text(f"Input: {data.origin.name}, SHA-256 {data.origin.checksum}."))
    versions = ", ".join(f"{name} {version}" for name, version in results.versions.items())
    return [*parts, Text(f"Software: {versions}.")] if versions else parts


def _extent(results: Results) -> str:
    data = results.study.data
    text = f"{counted(len(data), 'value')} from {counted(len(np.unique(data.unit)), 'sample')}"
    if len(data.conditions) > 1:
        text += f" in {len(data.conditions)} conditions"
    if "time" in data.columns:
        text += f", at {counted(len(np.unique(data['time'])), 'time')}"
    return text


def _lifetimes(candidates: Sequence[Candidate]) -> list[str]:
    """Name each family of waiting times once, with its models unless it serves them all."""
    users: dict[str, list[str]] = {}
    for candidate in candidates:
        if family := lifetime_of(candidate.model):
            users.setdefault(family.name, []).append(candidate.label)
    families = [
        name + f" in {listed(labels, 100)}" * (len(labels) < len(candidates))
        for name, labels in users.items()
    ]
    return [f"Waiting times were {'; '.join(families)}."] if families else []


def _described(component: Component, kind: str = "estimator") -> str:
    about = summary(component).rstrip(".")
    if about[1:2].islower() and not about.partition(" ")[0].count("–"):
        about = about[0].lower() + about[1:]
    options = [
        f"{k} = {v}" for k, v in component.options().items() if isinstance(v, int | float | str)
    ]
    details = "; ".join(filter(None, [about, ", ".join(options)]))
    return f"{component.name} {kind}" + (f" ({details})" if details else "")


def _settings(results: Results) -> list[str]:
    """State each fixed or bounded parameter once, naming the models unless it holds for all."""
    rules: dict[str, list[str]] = {}
    candidates = results.study.candidates
    for candidate in candidates:
        for name, s in candidate.settings.items():
            limits = {"fixed at": s.fixed, "at least": s.lower, "at most": s.upper}
            if said := listed(f"{word} {v:.8g}" for word, v in limits.items() if v is not None):
                rules.setdefault(f"The parameter {name} was {said}", []).append(candidate.label)
    return [
        rule + ("." if len(labels) == len(candidates) else f" in {listed(labels, 100)}.")
        for rule, labels in rules.items()
    ]
