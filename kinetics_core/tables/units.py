"""Times in any unit as hours, and doses in one unit."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..arrays import Array
from .numbers import is_number, parse_numbers
from .sheet import Sheet

_HOURS = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1 / 3600),
    **dict.fromkeys(["min", "mins", "minute", "minutes"], 1 / 60),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 1.0),
    **dict.fromkeys(["d", "day", "days"], 24.0),
    **dict.fromkeys(["wk", "week", "weeks"], 168.0),
}
_UNIT_AFTER = re.compile(r"(?P<number>[-+\d.,]+)\s*(?P<unit>[a-z]+)\.?")
_UNIT_BEFORE = re.compile(r"(?P<unit>[a-z]+)\s*(?P<number>[\d.,]+)")
_CLOCK = re.compile(r"(\d{1,6}):([0-5]\d)(?::([0-5]\d))?")
_PER_LITRE = re.compile(r"([fpnuμm]?)(g|mol|i?u)/?([uμmd]?)l")
_OTHER_DOSES = re.compile(r"([fpnuμm]?)(g/kg|gy)")
_PREFIXES = {"f": 1e-15, "p": 1e-12, "n": 1e-9, "u": 1e-6, "μ": 1e-6, "m": 1e-3, "d": 0.1, "": 1.0}


def conversion(unit: str, wanted: str) -> float | None:
    """Return how many of `wanted` make one `unit` of dose, if both measure the same thing."""
    if not unit or unit == wanted:
        return 1.0
    (kind, size), (other_kind, other_size) = _measure(unit), _measure(wanted)
    return size / other_size if kind == other_kind else None


def dose_in(dose: float, unit: str, wanted: str) -> float:
    """Convert a dose to the wanted unit, which it has if it states none. NaN if it cannot be."""
    return float(f"{dose * (conversion(unit, wanted) or np.nan):.12g}")


def _measure(unit: str) -> tuple[str, float]:
    """Split `ng/mL` into `g/l` and 1e-6. An unknown unit is a kind of its own."""
    text = unit.casefold().replace(" ", "")
    if found := _PER_LITRE.fullmatch(re.sub(r"m$", "mol/l", text)):
        return f"{found[2].removeprefix('i')}/l", _PREFIXES[found[1]] / _PREFIXES[found[3]]
    found = _OTHER_DOSES.fullmatch(text)
    return (found[2], _PREFIXES[found[1]]) if found else (text, 1.0)


def hours_per(unit: str) -> float | None:
    """Return the hours in a unit such as `d` or `days after stimulation`; None if it is none."""
    words = re.findall(r"[^\W\d_]+", unit.casefold())
    found = {_HOURS[word] for word in words if word in _HOURS}
    return found.pop() if len(found) == 1 else None


def is_time(cell: Any) -> bool:
    """Say whether a cell is a number, with or without a unit of time."""
    return is_number(_split(cell, 1.0)[0])


def parse_hours(
    cells: Sequence[Any], sheet: Sheet, hours: float = 1.0
) -> tuple[Array, dict[int, str]]:
    """As `parse_numbers`, for times: `24 h`, `Day 3`, `24:15`, or bare numbers of `hours` each."""
    distinct = list(dict.fromkeys(cells))
    numbers, factors = zip(*(_split(cell, hours) for cell in distinct)) if distinct else ((), ())
    values, unread = parse_numbers(numbers, sheet)
    # Rounding makes 1.1 d the same harvest as 26.4 h.
    scaled = [v if f == 1 else float(f"{v * f:.14g}") for v, f in zip(values.tolist(), factors)]
    index = {cell: i for i, cell in enumerate(distinct)}
    which = [index[cell] for cell in cells]
    unread = {row: unread[i] for row, i in enumerate(which) if i in unread} if unread else {}
    return np.array(scaled, dtype=float)[which], unread


def _split(cell: Any, hours: float) -> tuple[Any, float]:
    if isinstance(cell, str):
        text = cell.casefold()
        if clock := _CLOCK.fullmatch(text):
            return int(clock[1]) + int(clock[2]) / 60 + int(clock[3] or 0) / 3600, 1.0
        match = _UNIT_AFTER.fullmatch(text) or _UNIT_BEFORE.fullmatch(text)
        if match and match["unit"] in _HOURS:
            return match["number"], _HOURS[match["unit"]]
    return cell, hours
