"""What a user asked for, as data laid out like a study file: `Study.request`."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from kinetics_core import Assay, Candidate, Component, Dataset, Reader, Setting, Study
from kinetics_core.inference.bootstrap import Bootstrap
from kinetics_core.options import Option, checked, options_of
from kinetics_core.saving.files import File

from .catalog import Catalog
from .model_files import ModelFile
from .options import DATA, Fitting, reading_options


def checked_request(
    catalog: Catalog, source: Any, given: Mapping[str, Any], others: Mapping[str, Option]
) -> dict[str, Any]:
    """Check keywords, and put those of reading under `data`. None means that one is not given."""
    reading = reading_options(catalog)
    known = {**reading, **others}
    values = checked(
        {k: v for k, v in given.items() if v is not None or k not in known}, known, "There is"
    )
    if isinstance(source, list | tuple) and len(source) == 1:
        [source] = source
    data = {"path": source if isinstance(source, Dataset) else DATA.checked(source)}
    data |= {key: values.pop(key) for key in reading if key in values}
    if isinstance(reader := data.get("reader"), Mapping):  # It may hold files too.
        declared = options_of(catalog.class_of("reader", reader))
        data["reader"] = {
            k: declared[k].checked(v) if k in declared else v for k, v in reader.items()
        }
    return {"data": data, **values}


def recorded(
    catalog: Catalog, request: Mapping[str, Any], specs: Sequence[Any], study: Study
) -> dict[str, Any]:
    """Complete a request with its models, in a form that holds from any working folder."""
    record, candidates = dict(request), {}
    if "bounds" in request:
        fitting = Fitting(bounds=request["bounds"])
        record["bounds"] = {name: fitting.ends(name) for name in fitting.bounds}
    if isinstance(request.get("bootstrap"), Bootstrap):
        record["bootstrap"] = attrs.asdict(request["bootstrap"])
    for spec, made in zip(specs, study.candidates):
        asked = spec if isinstance(spec, Candidate) else Candidate(made.label, spec)
        model: Any = asked.model
        if "lifetime" in request and isinstance(model, Component):
            model = made.model  # Written as a table, its own family would outrank the common one.
        settings = {
            name: attrs.asdict(setting, filter=lambda _, value: value is not None)
            for name, setting in asked.settings.items()
        }
        candidates[made.label] = {"model": model} | ({"parameters": settings} if settings else {})
    if all(table == {"model": label} for label, table in candidates.items()):
        record |= {"models": list(candidates)} if candidates else {}
    else:
        record["candidates"] = candidates
    return dict(_anchored(catalog, record))


def arguments(request: Mapping[str, Any]) -> tuple[Any, list[Any] | None, dict[str, Any]]:
    """Return the data, the models and the keywords that would make a request again."""
    options = dict(request)
    options |= options.pop("data")
    models = options.pop("models", None)
    for label, table in options.pop("candidates", {}).items():
        settings = {name: Setting(**s) for name, s in table.get("parameters", {}).items()}
        models = [*(models or ()), Candidate(label, table.get("model", label), settings)]
    return options.pop("path"), models, options


def _anchored(catalog: Catalog, value: Any) -> Any:
    match value:
        case File(path=Path() as path):
            return dataclasses.replace(value, path=path.absolute())
        case Path():
            return value.absolute()
        case ModelFile():
            return catalog.load("model", value)
        case Reader() | Assay():
            return attrs.evolve(value, **_anchored(catalog, value.changed_options()))
        case Mapping():
            return {key: _anchored(catalog, item) for key, item in value.items()}
        case list() | tuple():
            return [_anchored(catalog, item) for item in value]
    return value
