"""From names and defaults to a study made of objects."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from kinetics_core import Candidate, Dataset, InputError, Model, Setting, Study
from kinetics_core.errors import suggest
from kinetics_core.inference.bootstrap import Bootstrap
from kinetics_core.parameter import check_names

from .catalog import Catalog
from .reading import with_input


def _listed(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list | tuple) else () if value is None else (value,)


def _name(value: Any) -> str | None:
    return None if value is None else str(value).strip()


def _bootstrap_fields(spec: Any) -> dict[str, Any]:
    if isinstance(spec, Bootstrap):
        return attrs.asdict(spec)
    return {} if spec is None else dict(spec) if isinstance(spec, Mapping) else {"replicates": spec}


@attrs.frozen
class Options:
    """The options of `fit` and `compare`. A component is a name, a table with `use`, or an object.

    `lifetime`, `fix`, `bounds`, `start` and `share` apply to every model that has them.
    """

    lifetime: Any = None
    noise: Any = None
    estimator: Any = None
    criteria: tuple[Any, ...] = attrs.field(default=(), converter=_listed)
    fix: Mapping[str, float] | None = None
    bounds: Mapping[str, tuple[float | None, float | None]] | None = None
    start: Mapping[str, float] | None = None
    share: tuple[str, ...] = attrs.field(default=(), converter=_listed)
    seed: int | None = None
    intervals: bool = True
    control: str | None = attrs.field(default=None, converter=_name)
    conditions: Any = None
    bootstrap: Any = None
    bootstrap_method: str | None = None

    def resampling(self, default: Any) -> Bootstrap | None:
        """Return the bootstrap asked for, or else the assay's own; 0 replicates means none."""
        fields = _bootstrap_fields(default if self.intervals else None)
        fields |= _bootstrap_fields(self.bootstrap)
        if self.bootstrap_method is not None:
            fields["method"] = self.bootstrap_method
        known = attrs.fields_dict(Bootstrap)
        for key in fields.keys() - known:
            raise InputError(f"The bootstrap has no option {key!r}. {suggest(key, known)}")
        count = fields.get("replicates")
        if not fields or count == 0:
            return None
        if not self.intervals:
            raise InputError("A bootstrap gives intervals, which are turned off; drop one option.")
        if not isinstance(count, int):
            raise InputError("The bootstrap needs a whole number of replicates, such as 1000.")
        try:
            return Bootstrap(**fields)
        except (TypeError, ValueError) as error:
            raise InputError(f"The bootstrap has a wrong option: {error.args[0]}.") from error

    def settings(self) -> dict[str, Setting]:
        fix, bounds, start = self.fix or {}, self.bounds or {}, self.start or {}
        settings = {}
        for name in (*fix, *bounds, *start):
            try:
                lower, upper = bounds.get(name, (None, None))
                settings[name] = Setting(fix.get(name), lower, upper, start.get(name))
            except (TypeError, ValueError) as error:
                raise InputError(
                    f"{name} needs a number to fix or start at, or a (lower, upper) pair: {error}"
                ) from error
        return settings


def compose(catalog: Catalog, data: Dataset, models: Any, given: Mapping[str, Any]) -> Study:
    """Build a study. `models` lists models or candidates, or maps labels to models."""
    known = attrs.fields_dict(Options)
    for key in given.keys() - known:
        raise InputError(f"There is no option {key!r}. {suggest(key, known)}")
    options = Options(**given)
    data, conditions = _described(data, options.conditions)
    data = data.assay.prepared(data)
    notes: list[str] = []
    if models is None:
        candidates = _suitable(catalog, data, notes)
    else:
        pairs = (
            models.items() if isinstance(models, Mapping) else ((None, m) for m in _listed(models))
        )
        candidates = [_candidate(catalog, data, label, spec) for label, spec in pairs]
    if not candidates:
        raise InputError(" ".join(["There is no model to fit to these data.", *notes]))
    data = _predictable(data, candidates)
    defaults = data.assay.defaults(data)
    return Study(
        data,
        _configured(catalog, data, _labelled(candidates), options),
        catalog.create("noise", options.noise or defaults["noise"]),
        catalog.create("estimator", options.estimator or defaults["estimator"]),
        tuple(catalog.create("criterion", c) for c in options.criteria or defaults["criteria"]),
        seed=0 if options.seed is None else options.seed,
        share=options.share,
        intervals=options.intervals,
        control=options.control,
        conditions=conditions,
        bootstrap=options.resampling(defaults.get("bootstrap")),
        notes=(*notes, *catalog.problems),
    )


def _described(data: Dataset, table: Any) -> tuple[Dataset, tuple[Mapping[str, Any], ...]]:
    """Read a conditions table, and count it among the inputs that no output may overwrite."""
    if table is None:
        return data, ()
    from kinetics_core.treatments import read_conditions

    conditions = tuple(read_conditions(table, data))
    return with_input(data, table), conditions


def _candidate(catalog: Catalog, data: Dataset, label: str | None, spec: Any) -> Candidate:
    given = spec if isinstance(spec, Candidate) else Candidate("", spec)
    model = catalog.create(data.assay.candidate_kind, given.model)
    name = given.model.get("use") if isinstance(given.model, Mapping) else given.model
    label = label or given.label or (name if isinstance(name, str) else model.name)
    if not data.assay.accepts(type(model)):
        raise InputError(
            f"Model {label!r} describes {model.assay} data, but {data.origin.name} holds "
            f"{data.assay.name} data. Leave the models unnamed to compare those that suit it."
        )
    return Candidate(label, model, given.settings)


def _suitable(catalog: Catalog, data: Dataset, notes: list[str]) -> list[Candidate]:
    candidates, kind = [], data.assay.candidate_kind
    for name, cls in catalog.load_all(kind).items():
        if not data.assay.accepts(cls):
            continue
        try:
            model = catalog.create(kind, cls)
            reason = model.unsuited(data)
        except Exception as error:  # An outside model may raise anything.
            reason = str(error)
        if not reason and (others := _statuses(data) - set(cls.statuses)):
            status = min(others)
            reason = f"it does not predict {status} cells (exclude status={status} to rank it too)"
        if reason:
            notes.append(f"{name} is not compared: {reason}.")
        else:
            candidates.append(Candidate(name, model))
    return candidates


def _statuses(data: Dataset) -> set[str]:
    return set(np.unique(data["status"]).tolist()) if "status" in data.columns else set()


def _predictable(data: Dataset, candidates: Sequence[Candidate]) -> Dataset:
    """Keep the rows that every candidate predicts, since ranked fits must share their data."""
    for status in sorted(_statuses(data)):
        if unable := [c.label for c in candidates if status not in c.model.statuses]:
            reason = f"The {status} counts are left out: {', '.join(unable)} cannot predict them."
            data = data.without(data["status"] == status, reason)
    return data


def _labelled(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Number repeated labels, as when one model is given twice with different options."""
    seen: list[str] = []
    unique = []
    for candidate in candidates:
        seen.append(candidate.label)
        count = seen.count(candidate.label)
        label = candidate.label if count == 1 else f"{candidate.label} #{count}"
        unique.append(attrs.evolve(candidate, label=label))
    return unique


def _configured(
    catalog: Catalog, data: Dataset, candidates: Sequence[Candidate], options: Options
) -> tuple[Candidate, ...]:
    settings = options.settings()
    lifetime = options.lifetime and catalog.create("lifetime", options.lifetime)
    asked, known, configured = [*settings, *options.share], {}, []
    for candidate in candidates:
        model: Model = candidate.model
        if lifetime and "lifetime" in attrs.fields_dict(type(model)):
            model = attrs.evolve(model, lifetime=lifetime)
        model = model.including([*asked, *candidate.settings])
        parameters = {p.name: p for p in data.assay.adapt(model, data).parameters}
        check_names(candidate.settings, parameters, f"Model {candidate.label!r}")
        own = {name: s for name, s in settings.items() if name in parameters} | {
            **candidate.settings
        }
        for name, setting in own.items():
            setting.limits(parameters[name])
        known |= parameters
        configured.append(Candidate(candidate.label, model, own))
    owner = f"Model {candidates[0].label!r}" if len(candidates) == 1 else "This set of models"
    check_names(asked, known, owner)
    if lifetime and not any(hasattr(c.model, "lifetime") for c in candidates):
        raise InputError(f"{owner} has no lifetimes to choose a family for; drop that option.")
    return tuple(configured)
