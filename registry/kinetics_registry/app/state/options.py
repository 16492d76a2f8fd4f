"""A study as the keywords of `compare`, to and from the text of a study file."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from kinetics_core.options import Option, options_of
from kinetics_core.saving.files import File
from kinetics_core.saving.study_toml import study_toml

from ...catalog import Catalog
from ...options import Running, fitting_options, reading_options
from ...study_file import read_request

#: `data` lists paths, and `candidates` holds the models that have settings of their own.
Options: TypeAlias = Mapping[str, Any]


def declared(catalog: Catalog) -> dict[str, Option]:
    """Return every option that a form may set."""
    return reading_options(catalog) | fitting_options()


def changed(options: Options, changes: Options) -> dict[str, Any]:
    """Apply changes. None, or an empty list or table, unsets an option."""
    merged = {**options, **changes}
    kept = {k: v for k, v in merged.items() if v is not None and v not in ([], (), {})}
    return kept | {"data": list(merged.get("data") or ())}


def as_request(catalog: Catalog, options: Options) -> dict[str, Any]:
    """Lay the options out as a study file does."""
    reading, rest = reading_options(catalog), dict(options)
    paths = rest.pop("data")
    data = {key: rest.pop(key) for key in options if key in reading}
    return {**rest, "data": {"path": paths[0] if len(paths) == 1 else paths, **data}}


def to_text(catalog: Catalog, options: Options, folder: Path) -> str:
    return study_toml(as_request(catalog, options), {}, folder)


def from_file(catalog: Catalog, file: File) -> dict[str, Any]:
    """Read a study file's options, but not where it would run or write."""
    request = read_request(catalog, file)
    options = {key: value for key, value in request.items() if key not in options_of(Running)}
    options |= options.pop("data")
    paths = options.pop("path")
    options["data"] = list(paths) if isinstance(paths, tuple) else [paths]

    def model(spec: Any) -> Any:
        if isinstance(spec, Mapping):
            return {**spec, "use": model(spec.get("use"))}
        return Path(spec) if isinstance(spec, str) and catalog.model_file(spec) else spec

    if "models" in options:
        options["models"] = list(map(model, options["models"]))
    for label, table in options.get("candidates", {}).items():
        table["model"] = model(table.get("model", label))
    return dict(with_paths(options, lambda path: Path(os.path.abspath(path))))


def with_paths(value: Any, moved: Callable[[Path], Any]) -> Any:
    """Replace every path within a value. Tuples become lists."""
    match value:
        case Path():
            return moved(value)
        case Mapping():
            return {key: with_paths(item, moved) for key, item in value.items()}
        case list() | tuple():
            return [with_paths(item, moved) for item in value]
    return value


def paths_in(value: Any) -> list[Path]:
    found: list[Path] = []
    with_paths(value, found.append)
    return list(dict.fromkeys(found))
