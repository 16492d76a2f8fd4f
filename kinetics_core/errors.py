"""Everything that the framework raises on purpose."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any, Self

_FIELDS = ("file", "sheet", "row", "column", "cell", "option")


class _Located:
    """Where a fault lies. Whatever is unknown, or does not apply, is None."""

    #: The names of the file and of its worksheet.
    file: str | None = None
    sheet: str | None = None
    #: The line or row as the message counts it: from 1 in a file, as `iloc` does in a DataFrame.
    row: int | None = None
    #: The column's heading, or its letter where it has none.
    column: str | None = None
    #: The row and column in the sheet's whole grid, counted from 0.
    cell: tuple[int, int] | None = None
    #: The option, as Python spells it; within a table of a study file, a path such as `data.dye`.
    option: str | None = None

    @property
    def where(self) -> dict[str, Any]:
        """The fields that are known, by name."""
        return {name: value for name in _FIELDS if (value := getattr(self, name)) is not None}

    def _locate(self, where: dict[str, Any]) -> None:
        for name, value in where.items():
            if name not in _FIELDS:
                raise TypeError(f"{name!r} is none of {', '.join(_FIELDS)}")
            setattr(self, name, value)


class Place(_Located, str):
    """Words for a place, such as `counts.csv, line 14`, with the same facts as fields."""

    def __new__(cls, words: str, **where: Any) -> Self:
        place = super().__new__(cls, words)
        place._locate(where)
        return place


class KineticsError(_Located, Exception):
    """Base class of this package's errors. The message is fit to show to a user.

    Keywords set the fields `file`, `sheet`, `row`, `column`, `cell` and `option`.
    """

    _several: tuple["KineticsError", ...] = ()

    def __init__(self, *message: object, **where: Any) -> None:
        super().__init__(*message)
        self._locate(where)

    @property
    def problems(self) -> tuple["KineticsError", ...]:
        """Each thing that is wrong, with its own message and fields. Often just this error."""
        return self._several or (self,)

    @classmethod
    def at(cls, place: str, message: str, **where: Any) -> Self:
        """Return the error "PLACE: MESSAGE", with the fields of a `Place`."""
        return cls(
            f"{place}: {message}", **(place.where if isinstance(place, Place) else {}) | where
        )

    @classmethod
    def of(cls, errors: Iterable["KineticsError"], more: int = 0) -> Self:
        """Join errors, one to a line, under the fields of the first. `more` went unlisted."""
        errors = list(errors)
        lines = [*map(str, errors), *[f"… and {more:,} more."] * bool(more)]
        joined = cls("\n".join(lines), **errors[0].where)
        joined._several = tuple(problem for error in errors for problem in error.problems)
        return joined


@contextmanager
def concerning(**where: Any) -> Iterator[None]:
    """Give the errors that are raised within this block those of these fields that they lack."""
    try:
        yield
    except KineticsError as error:
        for problem in (error, *error.problems):
            # A row with no file is a DataFrame's.
            own = {} if problem.row is None else {"file": problem.file}
            problem._locate(where | problem.where | own)
        raise


class InputError(KineticsError):
    """A file, name or option is wrong. The message gives the place, the value and the way out."""


class PluginError(KineticsError):
    """A plugin cannot be loaded, or needs an extra that is not installed."""


class FitError(KineticsError):
    """A model could not be fitted to data that are themselves valid."""


class Cancelled(KineticsError):
    """The caller asked for the work to stop."""


def suggest(name: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest known name, or else lists them."""
    from difflib import get_close_matches

    folded = {choice.casefold(): choice for choice in known}
    if near := get_close_matches(name.casefold(), folded, n=1):
        return f"Did you mean {folded[near[0]]!r}?"
    choices = list(folded.values())
    if not choices:
        return "There are none to choose from."
    return f"Choose from: {', '.join(choices[:30])}{', …' if len(choices) > 30 else ''}."


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra provides it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise PluginError(
            f"This needs the {extra!r} extra ({error}). "
            f'In the cell-kinetics folder, run: pip install ".[{extra}]"'
        ) from error
