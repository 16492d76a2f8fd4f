"""Flags and values as they are typed on a command line."""

import json
import os
import re
from contextlib import suppress
from typing import Any

from kinetics_core.command import assignments, number
from kinetics_core.errors import InputError
from kinetics_core.options import Option, members

from .model_files import ModelFile


def spellings(option: Option) -> list[str]:
    """Return an option's flags, or its placeholder if it is a positional argument."""
    negative = "no-" * (option.default is True)
    return (option.flag or f"--{negative}{option.name.replace('_', '-')}").split()


def is_switch(option: Option) -> bool:
    return members(option.type) == (bool,)


def literal(text: str) -> Any:
    """Parse a number or JSON. Anything else stays text."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    for parse in (json.loads, int, float):
        with suppress(ValueError):
            return parse(text)
    return text


def component(text: str) -> str | dict[str, Any]:
    """Parse `name` or `name:key=value,key=value`."""
    if "=" not in text:
        return text
    head, _, tail = text.partition("=")
    name, _, key = head.rpartition(":")
    if not name:
        raise InputError(f"{text!r} has options but no name; write NAME:key=value.")
    return {"use": name} | {k: literal(v) for k, v in assignments([f"{key}={tail}"]).items()}


def model(text: str) -> str | ModelFile | dict[str, Any]:
    """Parse a component whose name may also be `my.py` or `my.py:Class`."""
    spec = text if ModelFile.parse(text) and os.path.exists(text) else component(text)
    if isinstance(spec, str):
        return ModelFile.parse(spec) or spec
    return spec | {"use": ModelFile.parse(spec["use"]) or spec["use"]}


def components(text: str) -> list[str]:
    """Split a list such as `cyton,cyton2:lifetime=normal`, keeping options with their names."""
    if os.path.isfile(text):
        return [text]
    items = re.split(r",(?!\s*[\w.-]+\s*=|[^\[{]*[\]}])", text)
    return [item.strip() for item in items if item.strip()]


def models(text: str) -> list[Any]:
    return [model(item) for item in components(text)]


def formulas(text: str) -> dict[str, str]:
    name, equals, formula = text.partition("=")
    if not equals:
        raise InputError(f"{text!r} has no formula; write it as NAME=FORMULA.")
    return {name.strip(): formula.strip()}


def ranges(text: str) -> dict[str, tuple[float | None, float | None]]:
    found = {}
    for name, span in assignments([text]).items():
        low, colon, high = span.partition(":")
        if not colon:
            raise InputError(f"The bounds of {name} are {span!r}; write them as LOW:HIGH.")
        found[name] = number(low) if low else None, number(high) if high else None
    return found
