"""Concentrations and times as people write them, with their units."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from kinetics_core.arrays import Array
from kinetics_core.tables import Sheet, hours_per, name_of, parse_hours, parse_numbers
from kinetics_core.tables.units import conversion

NUMBER = r"\d[\d.,]*(?:[eE][+-]?\d+)?|\.\d+"
_UNIT = r"[fpnuµμm]?M|[pnuµμm]m|[fpnuµμm]?(?:g|mol|I?U)/[uµμm]?[lL]|%|ppm"
#: A number and its unit, anywhere in a label.
AMOUNT = re.compile(rf"(?<![^\W_])(?<!\.)({NUMBER})\s*({_UNIT})(?![^\W_])")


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
