"""Declared options as the flags of a command line."""

import argparse
import os
from collections.abc import Mapping
from glob import glob
from pathlib import PurePath
from typing import Any, Literal, get_args, get_origin

from kinetics_core.command import assignments, names
from kinetics_core.component import Component
from kinetics_core.errors import InputError, concerning
from kinetics_core.options import (
    InputFile,
    Name,
    Option,
    is_list,
    is_path,
    is_table,
    item_type,
    members,
)

from .parsing import component, components, is_switch, literal, spellings


def placeholder(option: Option) -> str:
    """Return what stands for the flag's value in a line of usage."""
    if option.metavar or is_switch(option):
        return option.metavar or ""
    if option.choices:
        return "{" + ",".join(map(str, option.choices)) + "}"
    kinds = set(members(option.type))
    return "N" if kinds <= {int, float} else "FILE" if InputFile in kinds else option.name.upper()


def explanation(option: Option, as_flag: bool = True) -> str:
    """Return the help, with the unit, the limits and any default that says something."""
    if option.default is True and as_flag:
        return f"Do not {option.help[:1].lower()}{option.help[1:]}" if option.help else ""
    default = option.default.name if isinstance(option.default, Component) else option.default
    parts = [option.help, f"Unit: {option.unit}." * bool(option.unit)]
    limited = {option.minimum, option.maximum, option.above} != {None}
    if limited or (option.choices and not as_flag):
        parts.append(f"Give {option.wanted()}.")
    if isinstance(default, str | int | float | PurePath) and not (default is False and as_flag):
        shown = f"{default:g}" if isinstance(default, float) else str(default)
        parts.append(f"Default: {shown.lower() if isinstance(default, bool) else shown}.")
    return " ".join(filter(None, [*parts, "Required." * option.required * (not as_flag)]))


def add_flags(parser: Any, options: Mapping[str, Option]) -> None:
    """Add options to a parser, or to one of its groups. It collects their words, unparsed."""
    for name, option in options.items():
        first, *_ = flags = spellings(option)
        about: dict[str, Any] = {"help": explanation(option).replace("%", "%%")}
        if not first.startswith("-"):
            counts = ("+", "*") if _collection(option) else (1, "?")
            parser.add_argument(name, metavar=first, nargs=counts[not option.required], **about)
        elif is_switch(option):
            parser.add_argument(*flags, dest=name, action="store_true", default=None, **about)
        else:
            about |= {"metavar": placeholder(option), "nargs": "+" if option.many else 1}
            parser.add_argument(
                *flags, dest=name, action="extend", required=option.required, **about
            )


def given(arguments: argparse.Namespace, options: Mapping[str, Option]) -> dict[str, Any]:
    """Return the values of the options that were typed."""
    values = {}
    for name, option in options.items():
        if (words := vars(arguments)[name]) is not None and words != []:
            with concerning(option=name):
                values[name] = typed_value(option, [words] if isinstance(words, str) else words)
    return values


def _collection(option: Option) -> Any:
    """Return the option's type if it is a list or a table, whose flag may be repeated."""
    only, *others = members(option.type)
    return only if (is_list(only) or is_table(only)) and not others else None


def typed_value(option: Option, words: Any) -> Any:
    """Parse the words that followed each use of an option's flag."""
    if is_switch(option):
        return option.default is not True
    if (collection := _collection(option)) is None:
        return option.parse(words[-1]) if option.parse else _item(option, option.type, words[-1])
    inner = item_type(collection)
    if is_list(collection):
        if option.parse:
            return [item for word in words for item in option.parse(word)]
        split = _matches if inner == InputFile else components if option.kind else names
        return [_item(option, inner, item) for word in words for item in split(word)]
    table: dict[str, Any] = {}
    for word in words:
        for key, value in (option.parse(word) if option.parse else assignments([word])).items():
            value = value if option.parse else _item(option, inner, value)
            if table.setdefault(key, value) is not value and table[key] != value:
                raise InputError(f"{key} is given twice, as {table[key]} and {value}; drop one.")
    return table


def _matches(word: str) -> list[str]:
    """Expand `*` and `?`, which the shells of Windows leave to the program."""
    found = [] if os.path.lexists(word) else glob(word.replace("[", "[[]"))
    return sorted(found) or [word]


def _item(option: Option, annotation: Any, text: str) -> Any:
    if option.kind:
        return component(text)
    return text if all(map(_is_text, members(annotation))) else literal(text)


def _is_text(annotation: Any) -> bool:
    if get_origin(annotation) is Literal:
        return isinstance(get_args(annotation)[0], str)
    return annotation in (str, Name, InputFile) or is_path(annotation)
