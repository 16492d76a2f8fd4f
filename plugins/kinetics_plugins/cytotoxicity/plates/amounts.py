"""Concentrations and times as people write them, with their units."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from kinetics_core.arrays import Array
from kinetics_core.tables import Sheet, hours_per, name_of, parse_hours, parse_numbers

NUMBER = r"\d[\d.,]*(?:[eE][+-]?\d+)?|\.\d+"
_UNIT = r"[fpnuµμm]?M|[pnuµμm]m|[fpnuµμm]?(?:g|mol|I?U)/[uµμm]?[lL]|%|ppm"
#: A number and its unit, anywhere in a label.
AMOUNT = re.compile(rf"(?<![^\W_])(?<!\.)({NUMBER})\s*({_UNIT})(?![^\W_])")
_PREFIXES = {
    "f": 1e-15,
    "p": 1e-12,
    "n": 1e-9,
    "u": 1e-6,
    "µ": 1e-6,
    "μ": 1e-6,
    "m": 1e-3,
    "d": 0.1,
}
_PER_LITRE = re.compile(r"([fpnuµμm]?)(g|mol|i?u)/([uµμmd]?)l")


def parse_doses(cells: Sequence[Any], sheet: Sheet, unit: str) -> tuple[Array, dict[int, str], str]:
    """Read concentrations, which may carry units, in the heading's unit or else the first one."""
    split = {}
    for cell in dict.fromkeys(cells):
        amount = AMOUNT.fullmatch(cell) if isinstance(cell, str) else None
        split[cell] = (amount[1], amount[2]) if amount else (cell, "")
        unit = unit or split[cell][1]
    values, unread = parse_numbers([split[cell][0] for cell in cells], sheet)
    factors = {own: conversion(own, unit) for _, own in split.values()}
    for i, cell in enumerate(cells if len(factors.keys() - {"", unit}) else ()):
        if factor := factors[split[cell][1]]:
            values[i] = float(f"{values[i] * factor:.14g}")
        else:
            unread[i] = f"that cannot be converted to {unit}. Use one kind of unit in a file"
    return values, unread, unit


def conversion(unit: str, wanted: str) -> float | None:
    """Return how many of `wanted` make one `unit`, if both measure the same thing."""
    if not unit or unit == wanted:
        return 1.0
    (kind, size), (other_kind, other_size) = _measure(unit), _measure(wanted)
    return size / other_size if kind == other_kind else None


def _measure(unit: str) -> tuple[str, float]:
    """Return what a unit counts per litre, and how much. Any other unit is a kind of its own."""
    text = unit.lower().replace(" ", "")
    if not (match := _PER_LITRE.fullmatch(re.sub(r"m$", "mol/l", text))):
        return text, 1.0
    amount, volume = (_PREFIXES.get(match[i], 1.0) for i in (1, 3))
    return match[2].removeprefix("i"), amount / volume


def parse_times(cells: Sequence[Any], sheet: Sheet, unit: str) -> tuple[Array, dict[int, str], str]:
    """Read times in the heading's unit. Cells such as `24 h` are converted to it, or to hours."""
    values, unread = parse_numbers(cells, sheet)
    if not unread:
        return values, unread, unit
    size = hours_per(unit)
    if size is None:
        units = {hours_per(name_of(cells[i])) for i in unread}
        size, unit = (24.0, "d") if units == {24.0} else (1.0, "h")
    values, unread = parse_hours(cells, sheet, size)
    return np.round(values / size, 12), unread, unit
