"""Plate maps, as grids or as one row per well."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from kinetics_core import ColumnRole, InputError
from kinetics_core.arrays import Array
from kinetics_core.errors import Place
from kinetics_core.tables import (
    Header,
    Sheet,
    Table,
    find_table,
    name_key,
    name_of,
    read_design,
    split_header,
)
from kinetics_core.tables.grids import Block
from kinetics_core.tables.source import Source

from .exports import holds_numbers, listed_wells, well_list
from .grids import bare_map, find_blocks
from .instrument_maps import instrument_map
from .labels import read_labels, role_of
from .layouts import DESCRIPTION, describe

#: Finds the size of the export, if it has one.
Shape = Callable[[], tuple[int, int] | None]
_FIELDS = {name_key(word): name for name, more in DESCRIPTION.items() for word in (name, *more)}
_CONTENTS = {"condition", "concentration", "effector_ratio", "role"}


@attrs.frozen(eq=False)
class PlateMap:
    """The description of each well, with its `plate` and `well`, and its level of each factor."""

    columns: Mapping[str, Array]
    units: Mapping[str, Any]
    levels: Mapping[str, Array]
    roles: tuple[ColumnRole, ...]
    notes: tuple[str, ...]


def read_map(source: Source, shape: Shape = lambda: None) -> PlateMap:
    """Read a map of any form. A grid without labels has a plate's size, or the export's."""
    listed = instrument_map(source)
    found = _map_table([listed] if listed else source.sheets, shape)
    if found is None:
        raise InputError(
            f"{source.origin.name} is not a plate map. Give a grid with rows A, B, … and columns "
            "1, 2, …, or a table with the columns well and condition.",
            file=source.origin.name,
        )
    table, plates, wells = found
    columns, units = describe(table, "all")
    seen: set[tuple[Any, ...]] = set()
    for i, place in enumerate(zip(plates.tolist(), wells.tolist())):
        if place in seen:
            table.problems.add(
                table.place(i), f"well {place[1]} is listed twice. Add a plate column."
            )
        seen.add(place)
    table.problems.raise_if_any()
    levels, roles = _factors(table, columns)
    table.problems.raise_if_any()
    columns |= {"plate": plates, "well": wells}
    return PlateMap(columns, units, levels, roles, tuple(table.problems.notes))


def _factors(
    table: Table, columns: Mapping[str, Array]
) -> tuple[dict[str, Array], tuple[ColumnRole, ...]]:
    """Judge the columns that are not standard ones."""
    used = {at: name for name, at in table.index.items() if name not in ("condition", "replicate")}
    if "role" in table and not any(map(role_of, set(table.text("role", missing=True).tolist()))):
        del used[table.index["role"]]  # The `type` of something else.
    named = table.index.get("condition")
    points = [
        np.nan_to_num(columns[n], nan=-1.0) for n in ("concentration", "time") if n in columns
    ]
    labels = None if named is None else {named: columns["condition"]}
    design = read_design(table, points, used, labels=labels, among=columns["role"] == "sample")
    heading = None if named is None else table.headers[named].text
    return {h: level for h, level in design.levels.items() if h != heading}, design.roles


def _map_table(sheets: Sequence[Sheet], shape: Shape) -> tuple[Table, Array, Array] | None:
    """Return a map as a table with a row for each well, with those rows' plates and wells."""
    listed = well_list(sheets, DESCRIPTION)
    if listed and _CONTENTS & listed.index.keys():
        places = {row: place for row, *place in listed_wells(listed)}
        source = "well" if "well" in listed else "row"
        wrong = np.array([row not in places for row in listed.rows], dtype=bool)
        listed.reject(wrong, source, "name a well from A1 to P24")
        listed.problems.raise_if_any()
        plates, names = map(np.array, zip(*(places[row] for row in listed.rows)))
        return listed, plates, names
    blocks = [block for sheet in sheets for block in find_blocks(sheet)]
    blocks = blocks or ([] if listed else bare_map(sheets[0], shape()))
    if not blocks:
        return None
    headings = _headings(blocks)
    wells = list(dict.fromkeys(well for block in blocks for well in block.places))
    columns = [dict(zip(block.places, block.cells)) for block in blocks]
    wells = [w for w in wells if any(column.get(w) is not None for column in columns)]
    rows: list[list[Any]] = [["well", "plate", *headings]]
    rows += [[well, "-", *(column.get(well) for column in columns)] for well in wells]
    sheet = _ByWell("", rows, blocks[0].sheet.title, grids=blocks, told=blocks[0].sheet.told)
    table = find_table([sheet], DESCRIPTION | {"well": [], "plate": []}, lambda _: True)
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


def _headings(blocks: Sequence[Block]) -> list[str]:
    """Say what each grid holds: what its title says, or else names, concentrations or a factor."""
    headings: dict[int, str] = {}
    taken: set[str] = set()
    for i, block in enumerate(blocks):
        titles = (
            split_header(t, _FIELDS) for t in (block.label, *block.titles[:2], block.sheet.name)
        )
        header: Header | None = next((h for h in titles if h.key in _FIELDS), None)
        if header and header.key not in map(name_key, headings.values()):
            headings[i] = header.text
            taken.add(_FIELDS[header.key])
    # Of several untitled grids of names, the one that names controls holds the conditions.
    for i in sorted(
        set(range(len(blocks))) - headings.keys(), key=lambda i: not _has_roles(blocks[i])
    ):
        block = blocks[i]
        field = "concentration" if holds_numbers(block.cells) else "condition"
        title = next(filter(None, (block.label, *block.titles[:1], block.sheet.name)), "")
        if field not in taken and not (field == "concentration" and _has_doses(blocks)):
            unit = split_header(title).unit if field == "concentration" else ""
            headings[i] = f"{field} ({unit})" if unit else field
            taken.add(field)
        elif (
            title
            and not name_key(title).startswith("plate")
            and name_key(title) not in map(name_key, headings.values())
        ):
            headings[i] = title
        else:
            raise InputError.at(
                block.sheet.place(block.row),
                f"this is a second grid of {field}. Title each grid with what it holds, such as "
                "concentration, time, role or cell line; for plates that differ, list the map "
                "with one row per well and a plate column.",
            )
    return [headings[i] for i in range(len(blocks))]


def _has_roles(block: Block) -> bool:
    return any(p.role or p.dose for p in read_labels(map(name_of, block.cells)).values())


def _has_doses(blocks: Sequence[Block]) -> bool:
    cells = (name_of(c) for block in blocks if not holds_numbers(block.cells) for c in block.cells)
    return any(p.own and (p.dose or p.ratio) for p in read_labels(cells).values())
