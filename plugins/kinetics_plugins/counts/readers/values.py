"""The cells that every layout of counts has: generations, times and counts."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from kinetics_core.arrays import Array
from kinetics_core.generations.grid import MAX_GENERATION
from kinetics_core.tables import Problems, Sheet, name_of, parse_hours, parse_numbers
from kinetics_core.tables.limits import MAX_NAME
from kinetics_core.tables.problems import some
from kinetics_core.tables.sheet import shown

#: A row and a column of a sheet.
Spot = tuple[int, int]

MAX_VALUE = 1e15
TOO_MANY_GENERATIONS = f"generations run from 0 to {MAX_GENERATION} at most"

_WORD = r"(?:generations?|gen|g|divisions?|div|peak)"
_GENERATION = re.compile(
    rf"(?P<before>{_WORD})?[\s._#-]*?(?P<from>>=|≥|>)?\s*(?P<number>\d{{1,6}})(?:[.,]0+)?\s*"
    rf"(?P<plus>\+|(?:or|and) (?:more|up|above|over|later)|plus|(?:-|–|to) ?{_WORD}? ?\d\d?)?"
    rf"\s*(?P<after>{_WORD})?"
)


class Generation(NamedTuple):
    number: int
    #: Whether it is written as holding all later generations, like `5+`.
    pooled: bool
    #: Whether it is more than a bare number.
    labelled: bool


def generation_of(cell: Any) -> Generation | None:
    """Understand `3`, `Gen 3`, `G3`, `Div 3`, `undivided`, `5+`, `5-7`, `≥5` and `>4`."""
    text = " ".join(name_of(cell).casefold().split())
    if text in ("undivided", "parent", "parental", "non-divided", "undivided cells"):
        return Generation(0, False, True)
    if not text[:1].strip("-._") or not (match := _GENERATION.fullmatch(text)):
        return None
    pooled = bool(match["from"] or match["plus"])
    number = int(match["number"]) + (match["from"] == ">")
    return Generation(number, pooled, pooled or bool(match["before"] or match["after"]))


def out_of_range(values: Array, what: str) -> dict[int, str]:
    """Say why values are impossible, by index."""
    return {
        **dict.fromkeys(np.flatnonzero(values < 0).tolist(), f"{what}s cannot be negative"),
        **dict.fromkeys(np.flatnonzero(values > MAX_VALUE).tolist(), "that is far too large"),
    }


def values_at(
    sheet: Sheet,
    spots: Sequence[Spot],
    what: str,
    problems: Problems,
    missing: bool = True,
    hours: float | None = None,
) -> Array:
    """Read cells that hold one kind of quantity: times in units of `hours`, if that is given."""
    cells = [sheet.cell(*spot) for spot in spots]
    values, wrong = parse_hours(cells, sheet, hours) if hours else parse_numbers(cells, sheet)
    empty = [i for i in np.flatnonzero(np.isnan(values)).tolist() if i not in wrong]
    if not missing:
        wrong |= dict.fromkeys(empty, "give a number")
    elif words := [spots[i] for i in empty if cells[i] is not None]:
        listed = some(words, lambda spot: f"{sheet.spot(*spot)} ({shown(sheet.cell(*spot))})")
        problems.note(sheet.title, f"read as missing: {listed}.")
    wrong |= out_of_range(values, what)
    problems.add_each(
        sorted(wrong),
        lambda i: (sheet.place(*spots[i]), f"{what} is {shown(cells[i])}; {wrong[i]}."),
    )
    return np.where(np.abs(values) > MAX_VALUE, np.nan, values)


def name_at(sheet: Sheet, spot: Spot, problems: Problems) -> str:
    name = name_of(sheet.cell(*spot))
    if len(name) > MAX_NAME:
        problems.add(sheet.place(*spot), f"shorten {shown(name)} to {MAX_NAME} characters.")
    return name[:MAX_NAME]


def note_skipped(sheet: Sheet, spots: Sequence[Spot], problems: Problems) -> None:
    if spots:
        listed = some(sorted(spots), lambda at: f"{sheet.spot(*at)} ({shown(sheet.cell(*at))})")
        problems.note(sheet.title, f"not part of the counts, and skipped: {listed}.")


def by_generation(condition: Any, time: Any, replicate: Any, width: int) -> dict[str, Array]:
    """Repeat each well's labels for generations 0 to `width` - 1."""
    labels = {"condition": condition, "time": time, "replicate": replicate}
    columns = {name: np.repeat(column, width) for name, column in labels.items()}
    return {**columns, "generation": np.tile(np.arange(width), len(time))}
