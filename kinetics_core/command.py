"""The Command interface, and what a command may ask of the program that runs it."""

from __future__ import annotations

import argparse
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import attrs

from .component import Component
from .errors import InputError
from .output import csv_text

if TYPE_CHECKING:
    from pathlib import Path

    from .dataset import Dataset
    from .fit import Fit
    from .options import Option
    from .results import Results


class Host(Protocol):
    """Use of other plugins by name. The methods are those of `kinetics_registry.Registry`."""

    def names(self, kind: str) -> list[str]: ...
    def create(self, kind: str, spec: Any, **options: Any) -> Any: ...
    def read(self, source: Any, **options: Any) -> Dataset: ...
    def fit(self, data: Any, model: Any, **options: Any) -> Fit: ...
    def compare(self, data: Any, models: Any = None, **options: Any) -> Results: ...
    def save(self, results: Results, folder: str | Path) -> Path: ...
    def run_command(self, arguments: list[str]) -> None: ...


@attrs.frozen
class Command(Component, ABC):
    """A subcommand of `kinetics`. Its docstring is its help, and its fields are its flags."""

    #: True if it may run compiled code, so that a first run announces the compilation.
    compiles: ClassVar[bool] = True
    #: A kind of plugin, themselves commands, that its first argument chooses among.
    subcommands: ClassVar[str | None] = None
    #: The subcommand to run when none is named.
    default_subcommand: ClassVar[str | None] = None

    #: Commands of its own, by name, that its first argument chooses among.
    steps: ClassVar[Mapping[str, type[Command]]] = {}

    @classmethod
    def shared_options(cls, host: Host) -> Mapping[str, Mapping[str, Option]]:
        """Return further flags that other classes declare, in groups by title.

        Those that the user gives reach `run` as the dictionary `arguments.options`.
        """
        return {}

    def configure(self, parser: argparse.ArgumentParser) -> None:
        """Add any arguments by hand. Schemas and forms know nothing of these."""

    @abstractmethod
    def run(self, arguments: argparse.Namespace, host: Host) -> None:
        """Do the work. Raise `InputError` for a user's mistake."""


class CommandGroup(Command):
    """A command that only chooses among its `steps` or `subcommands`."""

    def run(self, arguments: argparse.Namespace, host: Host) -> None:
        raise NotImplementedError("The chosen command runs in its place.")


def print_table(columns: Mapping[str, Any]) -> None:
    """Write a table to standard output as CSV."""
    sys.stdout.write(csv_text(columns))


def print_notes(notes: Iterable[str]) -> None:
    """Write notes and warnings to standard error."""
    for note in notes:
        print(f"note: {note}", file=sys.stderr)


def number(text: str) -> float:
    """Parse one number from the command line."""
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{text!r} is not a number; write it like 24.5 or 1e4.") from None


def numbers(text: str) -> list[float]:
    """Parse a list such as `0,24,48`."""
    return [number(item) for item in names(text)]


def names(text: str) -> list[str]:
    """Parse a list such as `cyton,cyton2`."""
    return [item.strip() for item in text.split(",") if item.strip()]


def one_item(text: str) -> list[str]:
    """Parse a list's item that may itself hold commas."""
    return [text]


def assignments(items: Iterable[str]) -> dict[str, str]:
    """Parse items such as `cycle=9`; one item may hold several, joined by commas."""
    pairs: dict[str, str] = {}
    for item in (part for text in items for part in re.split(r",(?=\s*[\w.-]+\s*=)", text)):
        name, equals, value = item.partition("=")
        if not equals:
            raise InputError(f"{item!r} has no value; write it as NAME=VALUE.")
        name, value = name.strip(), value.strip()
        if pairs.setdefault(name, value) != value:
            raise InputError(f"{name} is given twice, as {pairs[name]} and {value}; drop one.")
    return pairs
