"""A map of what is in each well of the plate that the files were recorded from."""

from collections.abc import Iterator
from typing import Any

from kinetics_core import InputError
from kinetics_core.tables import Sheet, find_table, name_of
from kinetics_core.tables.grids import find_grids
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
    """A grid's title is in its corner, or above it."""
    for block in find_grids(sheet, smallest=(1, 2)):
        title = next((text for text in block.titles[:1] if len(text) > 1), sheet.name)
        yield title or "condition", dict(zip(block.places, map(name_of, block.cells)))
