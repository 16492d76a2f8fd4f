"""A study written as a TOML file. It names plugins and data, and can run no code."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from kinetics_core import Candidate, InputError, Setting
from kinetics_core.errors import suggest

FORMAT = 1
MAX_BYTES = 2**20


class _Kind(NamedTuple):
    """What a value may be. `keys` describes a table, `each` every item of a list or a table."""

    words: str
    types: tuple[type, ...]
    keys: Mapping[str, Any] | None = None
    each: Any = None


def _table(**keys: _Kind) -> _Kind:
    return _Kind("a table", (dict,), keys)


def _named(each: _Kind) -> _Kind:
    return _Kind("a table", (dict,), each=each)


def _several(kind: _Kind) -> _Kind:
    return _Kind(f"{kind.words}, or a list of them", (*kind.types, list), each=kind)


_TEXT = _Kind("text in quotes", (str,))
_WHOLE = _Kind("a whole number", (int,))
_NUMBER = _Kind("a number", (int, float))
_SWITCH = _Kind("true or false", (bool,))
_COMPONENT = _Kind('a name in quotes, or a table with use = "NAME"', (str, dict))
_SETTING = _table(fixed=_NUMBER, lower=_NUMBER, upper=_NUMBER, start=_NUMBER, expr=_TEXT)
_STUDY = _table(
    format=_WHOLE,
    data=_table(
        path=_TEXT,
        assay=_TEXT,
        condition=_several(_TEXT),
        exclude=_several(_Kind('a rule such as "time=100"', (str, dict))),
        reader=_COMPONENT,
        layout=_TEXT,
        dye=_TEXT,
        log10=_SWITCH,
        first_generation=_WHOLE,
    ),
    models=_several(_COMPONENT),
    candidates=_named(_table(model=_COMPONENT, parameters=_named(_SETTING))),
    lifetime=_COMPONENT,
    noise=_COMPONENT,
    estimator=_COMPONENT,
    criteria=_several(_COMPONENT),
    fix=_named(_NUMBER),
    bounds=_named(_Kind("[lower, upper]", (list,), each=_NUMBER)),
    start=_named(_NUMBER),
    tie=_named(_TEXT),
    share=_several(_TEXT),
    seed=_WHOLE,
    intervals=_SWITCH,
    control=_TEXT,
    conditions=_TEXT,
    bootstrap=_Kind("a number or a table", (int, dict), {"replicates": _WHOLE, "method": _TEXT}),
    bootstrap_method=_TEXT,
    jobs=_WHOLE,
    out=_TEXT,
)


class StudyFile(NamedTuple):
    """The arguments of `Registry.compare` that a file gives, with its paths resolved."""

    data: Path
    models: list[Any] | None
    options: dict[str, Any]
    jobs: int
    out: Path | None


def read_study_file(path: str | os.PathLike[str]) -> StudyFile:
    """Parse a study file, or raise `InputError` with all of its problems."""
    path = Path(path)
    options = _parsed(path)
    version = options.pop("format", FORMAT)
    if type(version) is not int or version != FORMAT:
        raise InputError(
            f"{path.name} has format {version!r}, and this release reads format {FORMAT}. "
            "Correct it, or install a newer cell-kinetics."
        )
    problems = list(_problems(options, _STUDY, ""))
    data = options.pop("data", {})
    if isinstance(data, dict) and "path" not in data:
        problems.append('there are no data. Add path = "FILE" under [data].')
    if problems:
        raise InputError("\n".join(f"{path.name}: {problem}" for problem in problems))
    options |= data
    for key in {"path", "layout", "conditions", "out"} & options.keys():
        options[key] = path.parent / options[key]
    models = options.pop("models", None)
    models = [models] if isinstance(models, str | dict) else models
    for label, table in options.pop("candidates", {}).items():
        settings = {name: Setting(**s) for name, s in table.get("parameters", {}).items()}
        models = [*(models or ()), Candidate(label, table.get("model", label), settings)]
    data, jobs, out = options.pop("path"), options.pop("jobs", 1), options.pop("out", None)
    return StudyFile(data, models, options, jobs, out)


def _parsed(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"{path.name} is over 1 MB, too large for a study file. Name another.")
        document = tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check its name.") from error
    except UnicodeError as error:
        raise InputError(f"{path.name} is not UTF-8 text; save it as such.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path.name} is not valid TOML: {error}. Put text in quotes, and write / in paths."
        ) from error
    if not document:
        raise InputError(f'{path.name} is empty. It needs at least path = "FILE" under [data].')
    return document


def _problems(value: Any, kind: _Kind, place: str) -> Iterator[str]:
    if type(value) not in kind.types or (type(value) is int and abs(value) >= 2**63):
        yield f"{place} is {value!r:.60}, but must be {kind.words}."
    elif isinstance(value, list):
        for position, item in enumerate(value, 1):
            yield from _problems(item, kind.each, f"item {position} of {place}")
    elif isinstance(value, dict) and (kind.keys or (kind.each and list not in kind.types)):
        for key, item in value.items():
            inner, where = kind.each or (kind.keys or {}).get(key), f"{place}.{key}".lstrip(".")
            if inner:
                yield from _problems(item, inner, where)
            else:
                yield f"there is no key {where!r}. {_advice(key, kind.keys or {})}"


def _advice(key: str, known: Mapping[str, Any]) -> str:
    top = _STUDY.keys or {}
    if key == "scheduler":  # Its replies are unpickled, so naming one amounts to running code.
        return "Give a scheduler on the command line, with --scheduler."
    if key in top:
        return "Move it to the top of the file, above the first [table]."
    if key in top["data"].keys:
        return "Move it under [data]."
    return suggest(key, known)
