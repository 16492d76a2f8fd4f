"""What people write in a plate map: wells, roles, times and concentrations."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from kinetics_core.arrays import Array
from kinetics_core.tables import Sheet, hours_per, name_key, name_of, parse_hours, parse_numbers

ROWS = "ABCDEFGHIJKLMNOP"
_WELL = re.compile(r"([a-p])[ :_-]?0*([1-9]|1\d|2[0-4])", re.IGNORECASE)

_LYSIS = r"(?:full|total|cell|max(?:imum)?)?(?:lysis|lysed)|max(?:imum|imal)?|triton(?:x100)?"
_ROLES = {
    "blank": r"blank|blk|background|medi(?:um|a)(?:only|blank|background)|nocells?|cellfree",
    "lysis": rf"{_LYSIS}|total(?=ldh|release)|(?:high|pos(?:itive)?)(?=control|ctrl)",
    "control": r"control|ctrl|untreated|vehicle|solvent|dmso|mock|spont(?:aneous)?|"
    r"(?:non|un|not)(?:infected|treated)|(?:low|neg(?:ative)?)(?=control|ctrl)",
    "empty": r"empty|unused",
    "sample": r"sample|treated|test|treatment|compound|unknown",
}
_PATTERNS = {
    role: re.compile(rf"(?:{words})(?:ldh)?(?:release|activity|buffer)?(?:controls?|ctrl)?\d?")
    for role, words in _ROLES.items()
}
_LYSED_TREATMENT = re.compile(r"(.+?)[\s,;_+(/-]+(?:lysis|lysed|max|maximum|triton)\)?", re.I)

_UNIT = r"[fpnuµμm]?M|[pnuµμm]m|[fpnuµμm]?(?:g|mol|I?U)/[uµμm]?[lL]|%|ppm"
_AMOUNT = re.compile(rf"(?:(.*?)[\s,;:_@]+)??(\d[\d.,]*(?:[eE][+-]?\d+)?|\.\d+)\s*({_UNIT})")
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


def well_name(cell: Any) -> str | None:
    """Return `A1` for `a01`, or None if the cell names no well of a 384-well plate."""
    match = _WELL.fullmatch(cell) if isinstance(cell, str) else None
    return match[1].upper() + match[2] if match else None


def role_of(label: str) -> str | None:
    """Return blank, lysis, control, empty or sample, if that is what a label says."""
    key = name_key(label)
    return next((role for role, words in _PATTERNS.items() if words.fullmatch(key)), None)


def split_label(label: str) -> tuple[str, str | None, str | None]:
    """Split `APAP 10 µM lysis` into the name, the concentration and the role that it states.

    A number without a unit is part of the name, as in `TOX 4`.
    """
    role = None
    if not role_of(label) and (lysed := _LYSED_TREATMENT.fullmatch(label)):
        label, role = lysed[1], "lysis"
    if amount := _AMOUNT.fullmatch(label):
        return amount[1] or "", f"{amount[2]} {amount[3]}", role
    return label, None, role


def parse_doses(cells: Sequence[Any], sheet: Sheet, unit: str) -> tuple[Array, dict[int, str], str]:
    """Read concentrations, which may carry units, in the heading's unit or else the first one."""
    split = {}
    for cell in dict.fromkeys(cells):
        amount = _AMOUNT.fullmatch(cell) if isinstance(cell, str) else None
        if amount and not amount[1]:
            split[cell], unit = (amount[2], amount[3]), unit or amount[3]
        else:
            role = role_of(cell) if isinstance(cell, str) else None
            split[cell] = ({"control": 0.0}.get(role) if role else cell), ""
    values, unread = parse_numbers([split[cell][0] for cell in cells], sheet)
    factors = {own: _conversion(own, unit) for _, own in split.values()}
    for i, cell in enumerate(cells if len(factors.keys() - {"", unit}) else ()):
        if factor := factors[split[cell][1]]:
            values[i] = float(f"{values[i] * factor:.14g}")
        else:
            unread[i] = f"that cannot be converted to {unit}. Use one kind of unit in a file"
    return values, unread, unit


def _conversion(unit: str, wanted: str) -> float | None:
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
