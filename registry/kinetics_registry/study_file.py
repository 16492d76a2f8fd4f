"""A study written as a TOML file. It names plugins and data, and can run no code."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_type_hints

import attrs

from kinetics_core import InputError, Setting, Study
from kinetics_core.component import Spec
from kinetics_core.errors import concerning, suggest
from kinetics_core.options import Option, options_of
from kinetics_core.saving.files import File, Readable
from kinetics_core.saving.study_toml import FORMAT

from .catalog import Catalog
from .composition import compose
from .options import DATA, Running, fitting_options, reading_options
from .requests import arguments

MAX_BYTES = 2**20

_BACKSLASHES = (
    'Within "double quotes" a backslash starts an escape, such as \\n for a new line; '
    "write / in paths, or put a Windows path in 'single quotes'."
)
_TABLE = Option(type=Mapping[str, Any])
_CANDIDATE = {"model": Option(type=Spec, kind="model"), "parameters": _TABLE}
_SETTING = {name: Option(type=kind) for name, kind in get_type_hints(Setting).items()}


def top_keys() -> dict[str, Option]:
    """Return what may stand at the top of a study file."""
    models = Option(type=tuple[Spec, ...], kind="model")
    # A scheduler's replies are unpickled, so naming one would amount to running code.
    running = {key: o for key, o in options_of(Running).items() if key != "scheduler"}
    return {"data": _TABLE, "models": models, "candidates": _TABLE} | fitting_options() | running


def read_request(catalog: Catalog, file: File) -> dict[str, Any]:
    """Return what a study file asks for, checked, without reading its data."""
    with concerning(file=file.name):
        return _Checker(catalog, file).request(_parsed(file))


def read_study(catalog: Catalog, given: Readable) -> tuple[Study, Running]:
    """Return the study that a file describes and how to run it, or raise all of its problems."""
    file = File.of(given, "study.toml", MAX_BYTES)
    request = read_request(catalog, file)
    running = Running(request.pop("jobs", None), out=request.pop("out", None))
    try:
        return compose(catalog, *arguments(request), file), running
    except InputError as error:
        for problem in {error, *error.problems}:
            problem.file = problem.file or file.name
        error.args = (f"{file.name}: {error}",)
        raise


class _Checker:
    """Checks a study file's tables against the declared options, and collects the problems."""

    def __init__(self, catalog: Catalog, file: File) -> None:
        self.catalog, self.file = catalog, file
        self.top, self.data = top_keys(), {"path": DATA} | reading_options(catalog)
        self.problems: list[InputError] = []

    def request(self, document: dict[str, Any]) -> dict[str, Any]:
        version = document.pop("format", FORMAT)
        if type(version) is not int or version != FORMAT:
            raise InputError(
                f"{self.file.name} has format {version!r}, and this release reads format {FORMAT}. "
                "Correct it, or install a newer cell-kinetics."
            )
        request = self.table(document, self.top, "")
        data = request.get("data", {})
        request["data"] = self.table(data, self.data, "data.")
        for label, table in request.get("candidates", {}).items():
            place = f"candidates.{label}."
            if isinstance(table, dict) and self.catalog.model_file(label):
                table = {"model": label} | table
            table = request["candidates"][label] = self.table(table, _CANDIDATE, place)
            for name, setting in table.get("parameters", {}).items():
                self.table(setting, _SETTING, f"{place}parameters.{name}.")
        if "path" not in data:
            self.refuse('there are no data. Add path = "FILE" under [data].', "data.path")
        if self.problems:
            raise InputError.of(self.problems)
        return request

    def table(self, table: Any, options: Mapping[str, Option], place: str) -> dict[str, Any]:
        if not isinstance(table, dict):
            self.refuse(f"{place[:-1]} is {table!r:.60}; give a table.", place[:-1])
            return {}
        values = {}
        for key, value in table.items():
            if key not in options:
                self.refuse(
                    f"there is no key {place + key!r}. {self.advice(key, options)}", place + key
                )
                continue
            try:
                declared = attrs.evolve(options[key], name=place + key)
                values[key] = declared.checked(self.located(value, declared))
            except InputError as error:
                self.refuse(str(error), error.option or place + key)
        return values

    def located(self, value: Any, option: Option) -> Any:
        """Make the paths in a value relative to the study file."""
        if isinstance(value, list):
            return [self.located(item, option) for item in value]
        if isinstance(value, dict) and option.kind in ("reader", "assay"):
            own = options_of(self.catalog.class_of(str(option.kind), value))
            return {k: self.located(v, own[k]) if k in own else v for k, v in value.items()}
        if option.kind == "model" and isinstance(value, dict) and "use" in value:
            return value | {"use": self.located(value["use"], option)}
        if option.kind == "model" and self.catalog.model_file(value):
            return str(self.path(value, option.name))
        is_path = option.names_files and isinstance(value, str)
        return self.path(value, option.name) if is_path else value

    def path(self, text: str, key: str) -> Path:
        """Take a path as it was written on any system."""
        if min(text, default=" ") < " ":
            raise InputError(f"{key} holds {text!r}, which is no path. {_BACKSLASHES}")
        literal = self.file.folder / text
        return literal if os.path.exists(literal) else self.file.folder / text.replace("\\", "/")

    def advice(self, key: str, known: Mapping[str, Option]) -> str:
        if key == "scheduler":
            return "Give a scheduler on the command line, with --scheduler."
        if key in self.top:
            return "Move it to the top of the file, above the first [table]."
        return "Move it under [data]." if key in self.data else suggest(key, known)

    def refuse(self, problem: str, key: str) -> None:
        self.problems.append(InputError(f"{self.file.name}: {problem}", option=key))


def _parsed(file: File) -> dict[str, Any]:
    content = file.read(MAX_BYTES)
    try:
        document = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeError as error:
        raise InputError(f"{file.name} is not UTF-8 text; save it as such.") from error
    except (ValueError, RecursionError) as error:
        advice = _BACKSLASHES if b"\\" in content else ""
        text = f"{file.name} is not valid TOML: {error}. Put text in quotes. {advice}"
        raise InputError(text.strip()) from error
    if not document:
        raise InputError(f'{file.name} is empty. It needs at least path = "FILE" under [data].')
    return document
