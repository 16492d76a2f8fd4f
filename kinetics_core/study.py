"""What to fit to what: the full description of a comparison."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import attrs

from .component import Component, plain
from .criterion import Criterion
from .dataset import Dataset
from .errors import InputError
from .estimator import Estimator
from .inference.bootstrap import Bootstrap
from .model import Model, model_for
from .noise import Noise
from .parameter import Setting
from .problem import Problem
from .saving.storage import Provider, class_key


@attrs.frozen
class Candidate:
    """A model under the label that results give it, with its parameters' settings."""

    label: str
    model: Model
    settings: Mapping[str, Setting] = attrs.field(factory=dict)


@attrs.frozen(eq=False)
class Study:
    """Candidates to fit to each condition of a dataset, and how to judge them.

    The first of `criteria` ranks. If `share` names parameters, the conditions are fitted jointly,
    with one value for each of those. `control` names the condition that the others are compared
    with, and `conditions` describes each one, as `treatments.read_conditions` does. With a
    `bootstrap`, intervals come from resampling. `notes` are passed on to the results, and
    `providers` gives the registry names and versions under which they record components.
    """

    data: Dataset
    candidates: tuple[Candidate, ...]
    noise: Noise
    estimator: Estimator
    criteria: tuple[Criterion, ...]
    seed: int = 0
    share: tuple[str, ...] = ()
    intervals: bool = True
    control: str | None = None
    conditions: tuple[Mapping[str, Any], ...] = ()
    bootstrap: Bootstrap | None = None
    notes: tuple[str, ...] = ()
    providers: Mapping[str, Provider] = attrs.field(factory=dict, repr=False)

    def __attrs_post_init__(self) -> None:
        if type(self.seed) is not int or self.seed < 0:
            raise InputError(f"The seed is {self.seed!r}; give a whole number, 0 or more.")
        if not self.criteria:
            raise InputError("There is no criterion to rank by; name one, such as aicc.")
        names = [criterion.name for criterion in self.criteria]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"The criterion {twice[0]!r} is named twice; name it once.")
        if self.noise.assay not in (None, self.data.assay.name):
            raise InputError(
                f"Noise {self.noise.name!r} is for {self.noise.assay} data, and these are "
                f"{self.data.assay.name} data; leave the noise at its default."
            )
        if self.control is not None:
            self.data.rows_of(self.control)

    @property
    def compares_conditions(self) -> bool:
        """True if there is a control, a conditions table or a shared parameter."""
        return bool(self.control is not None or self.conditions or self.share)

    def problem(self, candidate: Candidate, data: Dataset) -> Problem:
        """Set one candidate against some of the data."""
        if len(data.conditions) > 1:
            data = data.assay.without_copies(data)
        model = model_for(candidate.model, data)
        names = {p.name for p in model.parameters}
        shared = [name for name in self.share if name in names]
        return Problem(model, data, self.noise, candidate.settings, shared)

    def resolved(self) -> dict[str, Any]:
        """Return the study as plain data, with every default filled in and components by name."""
        candidates = {
            c.label: {"model": self._named(c.model), "parameters": c.settings}
            for c in self.candidates
        }
        left_out = attrs.filters.exclude("data", "notes", "providers")
        fields = attrs.asdict(self, recurse=False, filter=left_out)
        return plain(
            fields
            | {"candidates": candidates, "criteria": list(map(self._named, self.criteria))}
            | {"noise": self._named(self.noise), "estimator": self._named(self.estimator)}
        )

    def _named(self, component: Component) -> dict[str, Any]:
        provider = self.providers.get(class_key(type(component)))
        options = component.options()
        for field in attrs.fields(type(component)):
            inner = getattr(component, field.name, None)
            if field.alias in options and isinstance(inner, Component):
                options[field.alias] = self._named(inner)
        return {"use": provider.name if provider else component.name, **options}
