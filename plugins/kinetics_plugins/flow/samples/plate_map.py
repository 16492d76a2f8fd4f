"""A map of what is in each well of the plate that the files were recorded from."""

from collections.abc import Iterator
from typing import Any

from kinetics_core import InputError
from kinetics_core.tables import Sheet, find_table, name_of
from kinetics_core.tables.source import Source

from .words import well_named


def read_map(given: Any) -> dict[str, dict[str, str]]:
    """Return each well's cell by heading: from a row for each well, or a grid for each heading."""
    source = Source(given)
    grids = [grid for sheet in source.sheets for grid in _grids(sheet)]
    if len(grids) == 1 and not grids[0][0].casefold().endswith("ratio"):
        return {"condition": grids[0][1]}
    if len(dict(grids)) < len(grids):
        raise InputError.at(
            source.place, "give each grid its own title, such as condition, donor or ratio."
        )
    if grids:
        return dict(grids)
    table = find_table(source.sheets, {"well": ["well id", "wells", "position"]}, ["well"])
    if table is None:
        raise InputError(
            f"{source.origin.name} is not a plate map. Give grids with rows A, B, … and columns 1, "
            "2, …, or a table with a column headed well.",
            option="layout",
        )
    wells = [well_named(name_of(cell)) for cell in table.cells("well")]
    wrong = {
        i: "give each well once, as A1" for i, w in enumerate(wells) if not w or w in wells[:i]
    }
    table.reject_each(wrong, "well")
    table.problems.raise_if_any()
    return {
        header.text: dict(zip(wells, map(name_of, table.cells(at))))
        for at, header in enumerate(table.headers)
        if header.text and at != table.index["well"]
    }


def _grids(sheet: Sheet) -> Iterator[tuple[str, dict[str, str]]]:
    """Find rows of letters under a row of numbers. The title is in the corner, or above it."""
    rows = [
        [name_of(cell) for cell in row] for row in sheet.rows if any(c is not None for c in row)
    ]
    for top, header in enumerate(rows[:-1]):
        for left, letter in enumerate(rows[top + 1][:-1]):
            numbers: list[int] = []
            for cell in header[left + 1 :]:
                if not cell.isdecimal() or (numbers and int(cell) != numbers[-1] + 1):
                    break
                numbers.append(int(cell))
            if len(numbers) < 2 or not well_named(f"{letter}1") or well_named(f"{header[left]}1"):
                continue
            cells: dict[str, str] = {}
            for row in rows[top + 1 :]:
                if len(row[left]) != 1 or not row[left].isalpha():
                    break
                cells |= {f"{row[left].upper()}{n}": c for n, c in zip(numbers, row[left + 1 :])}
            above = rows[top - 1][left : left + 2] if top else []
            title = header[left] or next((cell for cell in above[:1] + above[1:] if cell), "")
            yield title if len(title) > 1 else sheet.name or "condition", cells
