"""What is in each well, from the columns of a plate map or of a tidy table."""

import re
from collections import Counter
from typing import Any

import numpy as np

from kinetics_core.arrays import Array
from kinetics_core.tables import Table, hours_per, name_of
from kinetics_core.tables.numbers import is_number
from kinetics_core.tables.units import conversion

from .amounts import AMOUNT, parse_doses, parse_times
from .labels import ROLES, Label, ratio_of, read_labels, role_of

#: The columns that describe a well, in a map or in a tidy table.
DESCRIPTION = {
    "condition": [
        *("compound", "sample", "treatment", "drug", "strain", "name", "label", "content"),
        *("compound name", "sample name", "drug name", "effector"),
    ],
    "concentration": ["conc", "dose"],
    "effector_ratio": [
        "e:t",
        "e:t ratio",
        "effector:target",
        "effector:target ratio",
        "effector to target ratio",
        "effector number",
    ],
    "unit": ["units", "concentration unit"],
    "time": ["timepoint", "exposure", "exposure time", "day", "days", "hour", "hours"],
    "role": ["type", "well type", "control type"],
    "replicate": ["rep"],
    "group": [],
    "donor": [],
}
#: The roles of wells that hold a treatment without its target cells.
CELL_FREE = ("effector", "substance", "spiked")
#: What the concentration is called when it is one of effector cells.
RATIO = "Effector:target ratio"
#: Its units: effector cells for each target cell, or in a well.
EFFECTOR_UNITS = ("E:T", "effectors")
#: Ratios that are all this small are dilutions, of a serum or a supernatant.
DILUTION = 0.1


def describe(table: Table, default: str) -> tuple[dict[str, Array], dict[str, Any]]:
    """Return each row's condition, role, concentration and other columns, and their units.

    Without a role, a name such as `blank` or `Total LDH` gives it, unless that name is also tested
    at several concentrations. A series of effector:target ratios is the concentration.
    """
    labels = table.text("condition", default, missing=True).tolist()
    stated = "concentration" in table
    found = read_labels(labels, doses=not stated)
    parts = [found[label] for label in labels]
    cells = _dose_cells(table) if stated else [p.dose for p in parts]
    parts, cells, ratio = _with_ratios(table, parts, cells)
    words = {c: role_of(c) if isinstance(c, str) and c[0].isalpha() else None for c in set(cells)}
    given = [role or words[cell] for role, cell in zip(_given_roles(table), cells)]
    cells = [{"control": 0.0}.get(words[cell] or "") if words[cell] else cell for cell in cells]
    units: dict[str, Any] = {}
    if len(ratios := np.unique(ratio[ratio > 0])) > 1:
        # Mock or control cells at a series of ratios are effectors like any others.
        series = Counter(p for p, r in set(zip(parts, ratio.tolist())) if r > 0)
        parts = [
            Label(label) if p.role == "control" and series[p] > 1 and _is_mock(label) else p
            for p, label in zip(parts, labels)
        ]
        # A compound that is added too belongs to the name.
        parts = [
            p._replace(name=_with_dose(table, p.name, c)) if p.own else p
            for p, c in zip(parts, cells)
        ]
        dose, killing = ratio, ratios[-1] > DILUTION or "effector_ratio" in table
        counted = (
            "effector_ratio" in table
            and "number" in table.headers[table.index["effector_ratio"]].key
        )
        units["concentration_unit"] = EFFECTOR_UNITS[counted] if killing else ""
    else:
        parts = [
            p._replace(name=t) if p.ratio and p.role is None else p for p, t in zip(parts, labels)
        ]
        parts, dose, units["concentration_unit"] = _doses(table, parts, cells, given)
        dose[ratio == 0] = 0.0
    named = [bool(label or said == "sample") for label, said in zip(labels, given)]
    names = np.array([p.name or default * known for p, known in zip(parts, named)], dtype=str)
    roles = [
        said or p.role or ("sample" if n else "empty") for said, p, n in zip(given, parts, names)
    ]
    role = np.array(roles, dtype="U9")
    own = np.array([p.own or r == "sample" for p, r in zip(parts, roles)], dtype=bool)
    if (role == "effector").any() and len(set(dose[(role == "effector") & (dose > 0)])) > 1:
        units["concentration_unit"] = units["concentration_unit"] or EFFECTOR_UNITS[0]
    dose[~own & ~np.isin(role, CELL_FREE)] = np.nan
    role[(role == "sample") & (dose == 0)] = "control"
    _check_spellings(table, np.where(own, names, ""))
    columns = {"condition": names, "role": role, "concentration": dose, "own": own & (names != "")}
    columns["label"] = np.array(labels, dtype=str)
    if "time" in table:
        header = table.headers[table.index["time"]]
        unit = header.unit or {24.0: "d", 1.0: "h"}.get(hours_per(header.key) or 0, "")
        time, unread, units["time_unit"] = parse_times(table.cells("time"), table.sheet, unit)
        table.reject_each(unread, "time")
        table.reject(time < 0, "time", "times cannot be negative")
        empty = np.isnan(time) & ((role == "sample") | ((role == "control") & columns["own"]))
        empty[list(unread)] = False
        table.reject(empty, "time", "give a time for each well of a condition")
        columns["time"] = time
    for name in ("replicate", "group", "donor"):
        if name in table:
            columns[name] = table.text(name, missing=True)
    return columns, {name: unit for name, unit in units.items() if unit}


def _is_mock(label: str) -> bool:
    """Tell control effectors from target cells alone, which some maps repeat at each ratio."""
    return not re.search(r"target|spont|only|alone|\b(?:no|low|untreated)\b", label, re.IGNORECASE)


def _dose_cells(table: Table) -> list[Any]:
    cells = table.cells("concentration")
    if "unit" not in table:
        return cells
    written = table.text("unit", missing=True).tolist()
    known = {
        u: next((s for s in (u, u.lower()) if AMOUNT.fullmatch(f"1 {s}")), "") for u in set(written)
    }
    units = [known[u] if is_number(c) else "" for c, u in zip(cells, written)]
    wrong = [bool(u and not known[u]) and is_number(c) for c, u in zip(cells, written)]
    table.reject(np.array(wrong, dtype=bool), "unit", "write a unit such as µM, ng/mL or %")
    return [f"{name_of(c)} {u}" if u else c for c, u in zip(cells, units)]


def _with_dose(table: Table, name: str, cell: Any) -> str:
    unit = table.unit("concentration") if "concentration" in table else ""
    return f"{name} {name_of(cell)} {unit}".strip() if cell and name_of(cell) != "0" else name


def _with_ratios(
    table: Table, parts: list[Label], cells: list[Any]
) -> tuple[list[Label], list[Any], Array]:
    """Gather the ratios from their column, the labels and the concentrations."""
    ratio = np.array([p.ratio for p in parts], dtype=float)
    for source in (name for name in ("concentration", "effector_ratio") if name in table):
        own = cells if source == "concentration" else table.cells(source)
        pairs = {c: found for c in set(own) if isinstance(c, str) and (found := ratio_of(c))}
        if source == "effector_ratio":
            rest = [None if c in pairs or role_of(name_of(c)) else c for c in own]
            values, unread, _ = parse_doses(rest, table.sheet, "")
            table.reject_each(dict.fromkeys(unread, "write a ratio as 10:1 or 10"), source)
            table.reject(values < 0, source, "ratios cannot be negative")
            ratio = np.where(np.isnan(values), ratio, values)
        for row, cell in enumerate(own if pairs or source == "effector_ratio" else ()):
            ratio[row], words = pairs.get(cell, (ratio[row], name_of(cell)))
            if words and (role := role_of(words)):
                parts[row] = parts[row]._replace(role=role)
            if cell in pairs and source == "concentration":
                cells[row] = None
    return parts, cells, ratio


def _given_roles(table: Table) -> list[str | None]:
    if "role" not in table:
        return [None] * len(table.rows)
    given = table.text("role", missing=True).tolist()
    known = {word: role_of(word) for word in set(given)}
    # A column headed `type` may be about something else, such as the cells.
    if table.headers[table.index["role"]].key == "role" or any(known.values()):
        wrong = np.array([bool(word) and not known[word] for word in given])
        table.reject(wrong, "role", f"write one of {', '.join(ROLES)}")
    return [known[word] for word in given]


def _doses(
    table: Table, parts: list[Label], cells: list[Any], given: list[str | None]
) -> tuple[list[Label], Array, str]:
    """Read the treatments' concentrations. The strength of a solvent or a detergent is not one."""
    source = "concentration" if "concentration" in table else "condition"
    amounts: dict[str, dict[Any, str]] = {}
    for p, cell in dict.fromkeys(zip(parts, cells)):
        if cell is not None and name_of(cell).partition(" ")[0].strip("0.,"):
            amount = AMOUNT.fullmatch(name_of(cell))
            amounts.setdefault(p.name, {})[cell] = amount[2] if amount else ""
    tested = sorted((n for n in amounts if not role_of(n)), key=lambda n: len(amounts[n]) < 2)
    unit = table.unit(source) if source == "concentration" else ""
    unit = unit or next((u for name in tested for u in amounts[name].values() if u), "")

    def settled(p: Label, cell: Any, role: str | None) -> tuple[Label, Any]:
        units = amounts.get(p.name, {}).values()
        alike = not unit or all(conversion(own, unit) for own in units)
        if not p.own and p.role not in CELL_FREE and role not in ("sample", *CELL_FREE):
            # Triton at one strength is a lysis control, and DMSO a solvent; a series is a test.
            series = len(units) > 1 and alike and role is None
            return (Label(p.name), cell) if series else (p, None)
        if len(units) == 1 and not alike and source == "condition":
            return p._replace(name=f"{p.name} {cell}".strip()), None
        return p, cell

    keys = list(zip(parts, cells, given))
    found = {key: settled(*key) for key in set(keys)}
    dose, unread, unit = parse_doses([found[key][1] for key in keys], table.sheet, unit)
    if source in table:
        table.reject_each(unread, source)
        table.reject(dose < 0, source, "concentrations cannot be negative. Undo any logarithm")
    return [found[key][0] for key in keys], dose, unit


def _check_spellings(table: Table, names: Array) -> None:
    """Refuse to guess whether `APAP` and `apap` are one condition."""
    seen: dict[str, str] = {}
    for name in dict.fromkeys(names.tolist()):
        if (other := seen.setdefault("".join(name.casefold().split()), name)) != name:
            table.problems.add(
                table.place(
                    int(np.argmax(names == name)), "condition" if "condition" in table else None
                ),
                f"{name!r} and {other!r} differ only in case or spaces. Write them the same way, "
                "or give them different names.",
            )
