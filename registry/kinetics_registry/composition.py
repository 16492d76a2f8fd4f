"""From names and defaults to a study made of objects."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import count
from typing import Any

import attrs

from kinetics_core import Candidate, Dataset, InputError, KineticsError, Model, Setting, Study
from kinetics_core.errors import concerning, suggest
from kinetics_core.fitting.levels import at_levels
from kinetics_core.fitting.tasks import errors_attributed_to
from kinetics_core.lifetime import lifetime_of
from kinetics_core.model import describes, model_for
from kinetics_core.options import options_of
from kinetics_core.parameter import check_names
from kinetics_core.saving.files import File, is_file
from kinetics_core.tables.design.controls import control_conditions
from kinetics_core.tables.exclusion import conditions_named
from kinetics_core.text.wording import listed

from . import reading
from .catalog import Catalog
from .options import Fitting, fitting_options
from .requests import checked_request, recorded


def compose(
    catalog: Catalog,
    source: Any,
    models: Any,
    given: Mapping[str, Any],
    file: File | None = None,
    read: Callable[..., tuple[Dataset, tuple[Mapping[str, Any], ...]]] = reading.read_whole,
) -> Study:
    """Build a study. `models` lists models or candidates, or maps labels to models.

    `file` is the study file that asked for it, if any. `read` may be one that remembers.
    """
    request = checked_request(catalog, source, given, fitting_options())
    choices = dict(request["data"])
    options = Fitting(**{key: request[key] for key in options_of(Fitting) if key in request})
    direct = {
        key: request[key]
        for key in fitting_options().keys() - options_of(Fitting)
        if key in request
    }
    labels, specs = _listed(catalog, models)
    wanted = choices | _modelled(catalog, specs)
    data, conditions = read(catalog, choices["path"], wanted, options.conditions)
    whole, control = reading.with_inputs(data, [file, *request.values()]), direct.get("control")
    with concerning(option="condition"):
        named = conditions_named(whole, *choices.get("condition", ()))
    controls = [] if control is None else control_conditions(whole, control)
    if named and set(controls).isdisjoint(named):
        choices["condition"] = [*controls, *named]
    asked = reading.selected(whole, choices)
    data = asked.assay.prepared(asked)
    if not len(data):
        raise InputError(" ".join([f"{data.origin.name} has no values to fit.", *data.excluded]))
    notes = [f"{c} has no values to fit." for c in asked.conditions if c not in data.conditions]
    if controls and set(controls).isdisjoint(data.conditions):
        raise InputError(
            f"The control, {control!r}, has no values left to fit; name another.", option="control"
        )
    if data.conditions == (control,):
        notes.append(f"The control, {control}, is the only condition, so nothing is compared.")
    if models is None:
        candidates = _suitable(catalog, data, notes)
    else:
        candidates = [_candidate(catalog, data, *named) for named in zip(labels, specs)]
    if not candidates and not (models is None and data.assay.measurements(data)):
        raise InputError(" ".join(["There is no model to fit to these data.", *notes]))
    candidates = _labelled(candidates)
    settled = {c.label for c, spec in zip(candidates, specs) if _names_lifetime(spec)}
    if specs:
        data = data.assay.for_models(data, [candidate.model for candidate in candidates])
    data = _predictable(data, candidates)
    defaults = data.assay.defaults(data)

    def default(kind: str, spec: Any) -> Any:
        return catalog.intended(kind, spec, type(data.assay))

    criteria = options.criteria or [default("criterion", c) for c in defaults["criteria"]]
    estimator = options.estimator or default("estimator", defaults["estimator"])
    estimator = catalog.create("estimator", estimator)
    settings = options.settings(estimator.settings())
    noise = options.noise or default("noise", defaults["noise"])
    if defaults["noise"] is None and (options.noise or options.bootstrap):
        key = "noise" if options.noise else "bootstrap"
        raise InputError(f"{data.assay.name} data have no noise model; drop {key}.", option=key)
    if "share" in direct:
        direct["share"] = tuple(dict.fromkeys(direct["share"]))
    share = direct.get("share", ())
    configured = _configured(catalog, data, candidates, settings, options, share, settled)
    study = Study(
        data.assay.for_candidates(data, configured),
        configured,
        noise and catalog.create("noise", noise),
        estimator,
        tuple(catalog.create("criterion", spec) for spec in criteria),
        conditions=conditions,
        bootstrap=options.resampling(defaults.get("bootstrap"), direct.get("intervals", True)),
        notes=(*notes, *catalog.problems),
        providers=catalog.providers(),
        **direct,
    )
    return study.answering(recorded(catalog, request, specs, study))


def _listed(catalog: Catalog, models: Any) -> tuple[list[str | None], list[Any]]:
    """Return any labels that were given, and the models. One that is a file is read here, once."""
    labels: list[str | None]
    if isinstance(models, Mapping) and "use" not in models:
        labels, specs = [str(label) for label in models], list(models.values())
    else:
        several = isinstance(models, Iterable) and not (
            isinstance(models, Mapping) or is_file(models)
        )
        specs = list(models) if several else [] if models is None else [models]
        labels = [None] * len(specs)

    def taken(spec: Any) -> Any:
        if isinstance(spec, Candidate):
            return attrs.evolve(spec, model=taken(spec.model))
        return catalog.model_file(spec) or spec

    return labels, list(map(taken, specs))


def _modelled(catalog: Catalog, specs: Sequence[Any]) -> dict[str, str]:
    """Name the assay that all of some models describe. Faults in them are reported later."""
    with suppress(KineticsError):
        named = (spec.model if isinstance(spec, Candidate) else spec for spec in specs)
        assays = {getattr(catalog.class_of("model", spec), "assay", None) for spec in named}
        if len(assays) == 1 and (assay := assays.pop()) in catalog.names("assay"):
            return {"modelled": assay}
    return {}


def _candidate(catalog: Catalog, data: Dataset, label: str | None, spec: Any) -> Candidate:
    given = spec if isinstance(spec, Candidate) else Candidate("", spec)
    model = catalog.create(data.assay.candidate_kind, given.model)
    name = given.model.get("use") if isinstance(given.model, Mapping) else given.model
    if isinstance(name, File):
        name = name.name
    elif not isinstance(name, str):
        name = catalog.plugin_of(data.assay.candidate_kind, type(model)).name
    label = label or given.label or name
    if not describes(model, data):
        raise InputError(
            f"Model {label!r} describes {model.assay} data, but {data.origin.name} holds "
            f"{data.assay.name} data. Leave the models unnamed to compare those that suit it.",
            option="models",
        )
    return Candidate(label, model, given.settings)


def _names_lifetime(spec: Any) -> bool:
    model = spec.model if isinstance(spec, Candidate) else spec
    return isinstance(model, Mapping) and "lifetime" in model


def _suitable(catalog: Catalog, data: Dataset, notes: list[str]) -> list[Candidate]:
    candidates, kind = [], data.assay.candidate_kind
    left_out: dict[str, list[str]] = {}
    for name, cls in catalog.load_all(kind).items():
        try:
            if not describes(cls, data):
                continue
            if cls.suffixes:
                notes.append(f"To fit a model from a file, name it: --model FILE{cls.suffixes[0]}.")
                continue
            model = catalog.create(kind, cls)
            if not model.concerns(data) and model.unsuited(data):
                continue
            adapted = at_levels(model_for(model, data), data)
            if not (reason := adapted.unsuited(data) or data.assay.unsupported(data, adapted)):
                _ = [p.name for p in adapted.parameters]
        except InputError as error:
            reason = str(error).rstrip(".")
        except Exception as error:  # An outside model may raise anything.
            catalog.record(str(catalog.plugin_of(kind, cls).blame("is not compared", error)))
            continue
        if not reason and (others := _statuses(data) - set(cls.statuses)):
            status = min(others)
            reason = f"it does not predict {status} cells (exclude status={status} to rank it too)"
        if reason:
            left_out.setdefault(reason, []).append(name)
        else:
            candidates.append(Candidate(name, model, by_default=True))
    for reason, names in left_out.items():
        if not candidates and len(left_out) == 1:
            notes.append(f"No model is fitted: {reason}. Name one to fit it all the same.")
        else:
            verb = "is" if len(names) == 1 else "are"
            notes.append(f"{listed(names, 100)} {verb} not compared: {reason}.")
    return candidates


def _statuses(data: Dataset) -> set[str]:
    return set(data["status"].tolist()) if "status" in data.columns else set()


def _predictable(data: Dataset, candidates: Sequence[Candidate]) -> Dataset:
    """Keep the rows that every candidate predicts, since ranked fits must share their data."""
    for status in sorted(_statuses(data)):
        if unable := [c.label for c in candidates if status not in c.model.statuses]:
            reason = f"The {status} counts are left out: {', '.join(unable)} cannot predict them."
            data = data.without(data["status"] == status, reason)
    return data


def _labelled(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Number repeated labels, as when one model is given twice with different options."""
    unique: dict[str, Candidate] = {}
    for candidate in candidates:
        labels = (candidate.label if n == 1 else f"{candidate.label} #{n}" for n in count(1))
        label = next(label for label in labels if label not in unique)
        unique[label] = attrs.evolve(candidate, label=label)
    return list(unique.values())


def _configured(
    catalog: Catalog,
    data: Dataset,
    candidates: Sequence[Candidate],
    settings: Mapping[str, Setting],
    options: Fitting,
    share: Sequence[str],
    settled: set[str],
) -> tuple[Candidate, ...]:
    """Apply the common options. The candidates in `settled` keep their own lifetime family."""
    lifetime = options.lifetime and catalog.create("lifetime", options.lifetime)
    asked, configured = [*options.estimate, *settings, *share], []
    if not candidates and (asked or lifetime):
        raise InputError(
            "These data support no model by default, so there are no parameters to set; name one.",
            option="models",
        )
    known: set[str] = set()
    for candidate in candidates:
        model: Model = candidate.model
        follows = candidate.label not in settled and "lifetime" in options_of(type(model))
        if lifetime and follows:
            model = catalog.create(data.assay.candidate_kind, model, lifetime=lifetime)
        with errors_attributed_to(candidate.label):
            model = model.with_parameters([*asked, *candidate.settings])
            parameters = {p.name: p for p in model_for(model, data).parameters}
        check_names(candidate.settings, parameters, f"Model {candidate.label!r}")
        own = {name: s for name, s in settings.items() if name in parameters}
        own |= candidate.settings
        if model.optional_parameters and not parameters:
            offered = model.optional_parameters
            hint = suggest(asked[0], offered) if asked else f"It has {listed(offered, 20)}."
            raise InputError(
                f"Nothing of {candidate.label} is to be fitted; name it with --estimate. {hint}",
                option="estimate",
            )
        for name in (n for n in parameters if options.estimate and n not in options.estimate):
            if (setting := own.get(name, Setting())).fixed is None and setting.expr is None:
                start = parameters[name].value if setting.start is None else setting.start
                own[name] = Setting(fixed=start)
        for name, setting in own.items():
            with concerning(option=options.option_for(name)):
                setting.limits(parameters[name])
        known.update(parameters, model.optional_parameters)
        configured.append(attrs.evolve(candidate, model=model, settings=own))
    owner = f"Model {candidates[0].label!r}" if len(candidates) == 1 else "This set of models"
    for name in asked:
        with concerning(option=options.option_for(name) or "share"):
            check_names([name], sorted(known), owner)
    if lifetime and not any(lifetime_of(c.model) for c in candidates):
        raise InputError(
            f"{owner} has no lifetimes to choose a family for; drop that option.", option="lifetime"
        )
    return tuple(configured)
