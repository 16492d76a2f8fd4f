"""What to fit to what: the full description of a comparison."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import attrs

from .component import Component, plain
from .criterion import Criterion
from .dataset import Dataset
from .errors import InputError, suggest
from .estimator import Estimator
from .fitting.levels import joined_by
from .inference.bootstrap import Bootstrap
from .model import Model, model_for
from .noise import Noise
from .options import Name, option
from .parameter import Setting
from .problem import Problem
from .saving.storage import Provider, class_key
from .saving.study_toml import study_toml
from .tables.design.controls import control_levels
from .text.wording import listed


@attrs.frozen
class Candidate:
    """A model under the label that results give it, with its parameters' settings."""

    label: str
    model: Model
    settings: Mapping[str, Setting] = attrs.field(factory=dict)
    #: True if nobody named it, so that the assay may spare it a condition which it does not suit.
    by_default: bool = False


@attrs.frozen(eq=False)
class Study:
    """Candidates to fit to each condition of a dataset, and how to judge them.

    The first of `criteria` ranks. `conditions` describes each condition, as
    `treatments.read_conditions` does. With a `bootstrap`, intervals come from resampling. `notes`
    are passed on to the results, and `providers` gives the registry names and versions under which
    they record components. A field made by `option` is also a flag, keyword and study-file key.
    """

    data: Dataset
    candidates: tuple[Candidate, ...]
    #: None for surrogates, which are trained and have no likelihood.
    noise: Noise | None
    estimator: Estimator
    criteria: tuple[Criterion, ...]
    seed: int = option(0, "The same seed gives the same numbers.", minimum=0, metavar="N")
    share: tuple[str, ...] = option(
        (), "Fit the conditions jointly, with one value of each of these parameters.", metavar="A,B"
    )
    intervals: bool = option(True, "Give each estimate its 95% interval.")
    control: Name | None = option(
        None,
        "The level or condition to compare the others with, within each combination of the other "
        "factors. FACTOR=LEVEL says which factor's; commas join several.",
        metavar="LEVEL",
    )
    conditions: tuple[Mapping[str, Any], ...] = ()
    bootstrap: Bootstrap | None = None
    notes: tuple[str, ...] = ()
    providers: Mapping[str, Provider] = attrs.field(factory=dict, repr=False)
    primary: str | None = option(
        None, "An endpoint named in advance, which is tested on its own.", metavar="QUANTITY"
    )
    shortcuts: bool = option(
        True, "Save work on trailing models, and with many conditions give linear limits."
    )
    #: The files and options as they were asked for, laid out as in a study file. It is never
    #: stored, and a copy made by `attrs.evolve` has none, since it would no longer be true.
    request: Mapping[str, Any] | None = attrs.field(default=None, init=False, repr=False)

    def __attrs_post_init__(self) -> None:
        if not self.criteria:
            raise InputError(
                "There is no criterion to rank by; name one, such as aicc.", option="criteria"
            )
        names = [criterion.name for criterion in self.criteria]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(
                f"The criterion {twice[0]!r} is named twice; name it once.", option="criteria"
            )
        if self.noise and self.noise.assay not in (None, *self.data.assay.kinds):
            raise InputError(
                f"Noise {self.noise.name!r} is for {self.noise.assay} data, and these are "
                f"{self.data.assay.name} data; leave the noise at its default.",
                option="noise",
            )
        if self.control is not None:
            control_levels(self.data, self.control)
        if self.primary is not None:
            self._check_primary(self.primary)

    def _check_primary(self, name: str) -> None:
        known = [quantity.name for quantity in self.data.assay.quantities(self.data)]
        for candidate in self.candidates if name not in known else ():
            model = model_for(candidate.model, self.data)
            values = {parameter.name: parameter.value for parameter in model.parameters}
            known += [*values, *(derived.name for derived in model.derived(values, self.data))]
        if name not in known:
            hint = suggest(name, dict.fromkeys(known))
            raise InputError(f"These data give no quantity {name!r}. {hint}", option="primary")

    def groups(self) -> list[Dataset]:
        """Split the data into what is fitted at once: as a rule, single conditions.

        Those that differ only in factors that a model asks for stay together, for every model.
        """
        if self.share:
            return [self.data]
        factors: list[str] = []
        for candidate in self.candidates:
            with suppress(Exception):  # Its fits will each fail, and say why.
                factors += model_for(candidate.model, self.data).factors
        return [self.data.select(names) for names in joined_by(self.data, factors)]

    def problem(self, candidate: Candidate, data: Dataset) -> Problem:
        """Set one candidate against some of the data."""
        if self.noise is None:
            raise InputError(
                "Surrogates are trained, not fitted; leave the estimator at its default.",
                option="estimator",
            )
        if len(data.conditions) > 1:
            data = data.assay.without_copies(data)
        model = model_for(candidate.model, data)
        names = {p.name for p in model.parameters}
        shared = [name for name in self.share if name in names]
        if model.factors and len(data.conditions) > 1:
            if len(joined_by(data, model.factors)) > 1:
                raise InputError(
                    f"Model {candidate.label!r} describes the levels of {listed(model.factors)}, "
                    "but the conditions to be fitted together differ in more. Use compare, with "
                    "no shared parameters and only with models of the same factors or of none."
                )
            shared = [p.name for p in model.parameters]
        return Problem(model, data, self.noise, candidate.settings, shared)

    def answering(self, request: Mapping[str, Any]) -> Study:
        """Return this study with the request that it was made from."""
        study = attrs.evolve(self)
        object.__setattr__(study, "request", request)
        return study

    def asked(self) -> Mapping[str, Any]:
        """Return the request, or say why there is none."""
        if self.request is None:
            raise InputError(
                "This study has no record of its files: it was loaded from results, or built from "
                "objects. Make it with kinetics.study(FILE, ...)."
            )
        return self.request

    def to_toml(self, folder: str | os.PathLike[str] = ".") -> str:
        """Return a study file that repeats this study, once it is saved in `folder`."""
        return study_toml(self.asked(), self.providers, folder)

    def resolved(self) -> dict[str, Any]:
        """Return the study as plain data, with every default filled in and components by name."""
        candidates = {
            c.label: {"model": self._named(c.model), "parameters": c.settings}
            for c in self.candidates
        }
        left_out = attrs.filters.exclude("data", "notes", "providers", "request")
        fields = attrs.asdict(self, recurse=False, filter=left_out)
        return plain(
            fields
            | {"candidates": candidates, "criteria": list(map(self._named, self.criteria))}
            | {
                "noise": self.noise and self._named(self.noise),
                "estimator": self._named(self.estimator),
            }
        )

    def _named(self, component: Component) -> dict[str, Any]:
        provider = self.providers.get(class_key(type(component)))
        options = component.options()
        for field in attrs.fields(type(component)):
            inner = getattr(component, field.name, None)
            if field.alias in options and isinstance(inner, Component):
                options[field.alias] = self._named(inner)
        return {"use": provider.name if provider else component.name, **options}
