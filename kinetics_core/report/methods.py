"""A methods paragraph that states what was actually done."""

from __future__ import annotations

from importlib.metadata import PackageNotFoundError, version
from typing import TYPE_CHECKING

import numpy as np

from ..component import Component
from .claims import leading
from .sections import Section, Text
from .wording import counted, criterion_title, listed, summary

if TYPE_CHECKING:
    from ..results import Results
    from ..study import Candidate


def methods_section(results: Results) -> Section:
    """Describe the data, models, fitting, ranking and intervals."""
    study, data, lead = results.study, results.study.data, leading(results)[0]
    models = listed((_model(candidate) for candidate in study.candidates), 100)
    several = len(study.candidates) > 1
    how = "" if len(data.conditions) == 1 else " to each condition separately"
    if lead.joint:
        how = f" to all conditions jointly, sharing {listed(study.share, 100) or 'no parameter'}"
    sentences = [
        f"Data ({_extent(results)}) were analysed with {_program()}.",
        f"The models {models} were fitted{how}."
        if several
        else f"The model {models} was fitted{how}.",
        f"Fitting used the {_described(lead.whole.estimator)}, with random seed {study.seed}.",
        f"Residuals were weighed by the {_described(study.noise, 'noise model')}.",
        *_settings(results),
    ]
    if several:
        criterion = study.criteria[0]
        title = criterion_title(criterion.name)
        weights = f", and weights were taken as proportional to exp(−Δ{title}/2)"
        sentences.append(f"Models were ranked by {title}{weights * criterion.has_weights}.")
    if study.intervals and lead.parameters:
        sentences.append(lead.whole.uncertainty.method)
    parts = [Text(" ".join([*sentences, *data.excluded]))]
    if data.origin.checksum:
        parts.append(Text(f"Input: {data.origin.name}, SHA-256 {data.origin.checksum}."))
    return Section("Methods", parts)


def _extent(results: Results) -> str:
    data = results.study.data
    text = f"{counted(len(data), 'value')} from {counted(len(np.unique(data.unit)), 'sample')}"
    if len(data.conditions) > 1:
        text += f" in {len(data.conditions)} conditions"
    if "time" in data.columns:
        text += f", at {counted(len(np.unique(data['time'])), 'time')}"
    return text


def _program() -> str:
    try:
        return f"cell-kinetics {version('cell-kinetics')}"
    except PackageNotFoundError:
        return "cell-kinetics"


def _model(candidate: Candidate) -> str:
    family = getattr(candidate.model, "lifetime", None)
    return (
        f"{candidate.label} ({family.name} lifetimes)"
        if isinstance(family, Component)
        else candidate.label
    )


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
