"""Plate maps: what is in each well, as grids or as one row per well."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from kinetics_core import InputError
from kinetics_core.arrays import Array
from kinetics_core.errors import Place
from kinetics_core.tables import (
    Header,
    Problems,
    Sheet,
    Table,
    find_table,
    hours_per,
    name_key,
    name_of,
    split_header,
)

from .exports import holds_numbers, listed_wells, well_list
from .grids import Block, find_blocks
from .labels import parse_doses, parse_times, role_of, split_label

#: The columns that describe a well, in a map or in a tidy table.
DESCRIPTION = {
    "condition": ["compound", "sample", "treatment", "drug", "strain", "name", "label", "content"],
    "concentration": ["conc", "dose"],
    "unit": ["units", "concentration unit"],
    "time": ["timepoint", "exposure", "exposure time", "day", "days", "hour", "hours"],
    "role": ["type", "well type", "control type"],
    "replicate": ["rep"],
    "group": [],
    "donor": [],
}
_FIELDS = {name_key(word): name for name, more in DESCRIPTION.items() for word in (name, *more)}


def describe(table: Table, default: str) -> tuple[dict[str, Array], dict[str, str]]:
    """Return each row's condition, role, concentration and other columns, and their units.

    Without a role, a name such as `blank` or `Total LDH` gives it, unless that name is also tested
    at some concentration.
    """
    labels = table.text("condition", default, missing=True).tolist()
    stated = "concentration" in table
    split = {n: split_label(n) for n in set(labels)}
    if stated:
        cells = table.cells("concentration")
        if "unit" in table:
            written = map(name_of, table.cells("unit"))
            cells = [
                f"{name_of(c)} {u}" if u and c is not None else c for c, u in zip(cells, written)
            ]
        split = {
            n: (n, None, None) if parts[1] or not parts[2] else parts for n, parts in split.items()
        }
    else:
        cells = [split[label][1] for label in labels]
    heading = table.unit("concentration") if stated else ""
    dose, unread, dose_unit = parse_doses(cells, table.sheet, heading)
    source = "concentration" if stated else "condition"
    if source in table:
        table.reject_each(unread, source)
        table.reject(dose < 0, source, "concentrations cannot be negative. Undo any logarithm")
    names = np.array([split[label][0] or (default if label else "") for label in labels])

    # Triton at one strength is a lysis control, and DMSO a solvent; a series of either is a test.
    dosed = {n for n in set(names.tolist()) if len(set(dose[(names == n) & (dose > 0)])) > 1}
    implied = {n: None if n in dosed else role_of(n) for n in set(names.tolist())}
    words = {c: role_of(c) if isinstance(c, str) else None for c in set(cells)}
    roles = [
        split[t][2] or words[c] or implied[n] for t, c, n in zip(labels, cells, names.tolist())
    ]
    if "role" in table:
        given = table.text("role", missing=True).tolist()
        known = {word: role_of(word) for word in set(given)}
        # A column headed `type` may be about something else, such as the cells.
        if table.headers[table.index["role"]].key == "role" or any(known.values()):
            wrong = np.array([bool(word) and not known[word] for word in given])
            table.reject(wrong, "role", "write sample, control, lysis, blank or empty")
            roles = [known[word] or role for word, role in zip(given, roles)]
    role = np.array([r or ("sample" if n else "empty") for r, n in zip(roles, names)], dtype="U7")
    own = np.array([not implied[n] or implied[n] == "sample" for n in names.tolist()], dtype=bool)
    dose[~own & (role != "sample")] = np.nan
    role[(role == "sample") & (dose == 0)] = "control"
    _check_spellings(table, np.where(own, names, ""))
    columns = {"condition": names, "role": role, "concentration": dose, "own": own & (names != "")}

    units = {"concentration_unit": dose_unit}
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


def map_table(sheets: Sequence[Sheet]) -> tuple[Table, Array, Array] | None:
    """Return a map as a table with a row for each well, with those rows' plates and wells."""
    listed = well_list(sheets, DESCRIPTION)
    if listed and {"condition", "concentration", "role"} & listed.index.keys():
        places = {row: place for row, *place in listed_wells(listed)}
        source = "well" if "well" in listed else "row"
        wrong = np.array([row not in places for row in listed.rows], dtype=bool)
        listed.reject(wrong, source, "name a well from A1 to P24")
        listed.problems.raise_if_any()
        plates, names = map(np.array, zip(*(places[row] for row in listed.rows)))
        return listed, plates, names
    blocks = [block for sheet in sheets for block in find_blocks(sheet)]
    if not blocks:
        return None
    fields: dict[str, tuple[Header, Block]] = {}
    for block in blocks:
        header = _field(block)
        if (name := _FIELDS[header.key]) in fields:
            raise InputError.at(
                block.sheet.place(block.row),
                f"this is a second grid of {name}. Title each grid condition, concentration, time, "
                "role or donor; for plates that differ, list the map with one row per well and a "
                "plate column.",
            )
        fields[name] = header, block
    wells = list(dict.fromkeys(well for block in blocks for well in block.places))
    columns = [dict(zip(block.places, block.cells)) for _, block in fields.values()]
    wells = [w for w in wells if any(column.get(w) is not None for column in columns)]
    rows: list[list[Any]] = [["well", "plate", *(header.text for header, _ in fields.values())]]
    rows += [[well, "-", *(column.get(well) for column in columns)] for well in wells]
    sheet = _ByWell("", rows, blocks[0].sheet.title, grids=[block for _, block in fields.values()])
    table = find_table([sheet], DESCRIPTION, lambda _: True)
    assert table is not None
    return table, np.full(len(wells), ""), np.array(wells)


@attrs.frozen(eq=False, slots=False, repr=False)
class _ByWell(Sheet):
    """A map's grids as a list, whose places are wells."""

    #: The grid behind each column after `well` and `plate`.
    grids: Sequence[Block] = ()

    def spot(self, row: int, column: int | None = None) -> str:
        return f"well {self.rows[row][0]}"

    def place(self, row: int, column: int | None = None, heading: str = "") -> Place:
        grid = self.grids[max((column or 0) - 2, 0)]
        cell = grid.sheet.place(*grid.places.get(self.rows[row][0], (grid.row,)))
        return Place(super().place(row, column), **cell.where)


def _field(block: Block) -> Header:
    """Say what a grid holds: what its title says, or else names, or concentrations if numbers."""
    for title in (block.label, *block.titles[:2], block.sheet.name):
        if (header := split_header(title, _FIELDS)).key in _FIELDS:
            return header
    return split_header("concentration" if holds_numbers(block.cells) else "condition")


def read_layout(sheets: Sequence[Sheet], name: str) -> tuple[dict[str, Array], dict[str, Any]]:
    """Return the description of each well of a map, with its `plate` and `well`, and the units."""
    found = map_table(sheets)
    if found is None:
        raise InputError(
            f"{name} is not a plate map. Give a grid with rows A, B, … and columns 1, 2, …, "
            "or a table with the columns well and condition.",
            file=name,
        )
    table, plates, wells = found
    columns, units = describe(table, "all")
    problems: Problems = table.problems
    seen: set[tuple[str, str]] = set()
    for i, place in enumerate(zip(plates.tolist(), wells.tolist())):
        if place in seen:
            problems.add(table.place(i), f"well {place[1]} is listed twice. Add a plate column.")
        seen.add(place)
    problems.raise_if_any()
    return columns | {"plate": plates, "well": wells}, units
