"""Every raw reading in a plate reader's export, with the unusable ones named."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from kinetics_core import InputError
from kinetics_core.arrays import Array, label_rows
from kinetics_core.tables import (
    Sheet,
    Table,
    find_table,
    hours_per,
    name_of,
    parse_hours,
    parse_numbers,
)
from kinetics_core.tables.grids import Block, well_name
from kinetics_core.tables.numbers import is_number

from .grids import bare_grids, find_blocks
from .sweeps import sweeps

#: The columns that place a row of a list on a plate.
PLACE = {
    "well": ["wells", "well id", "well position", "well positions", "position", "well name"],
    "row": ["well row"],
    "column": ["well col", "well column", "col"],
    "plate": ["plate id", "plate name", "plate number", "barcode"],
    "experiment": ["run"],
}
_OTHERS = {
    "wavelength": ["channel"],
    "time": ["elapsed", "timepoint"],
    "temperature": [],
    "replicate": ["rep"],
}
_OTHERS |= {"concentration": ["conc", "dose"], "donor": [], "group": [], "generation": []}
_OTHERS |= {"sample": ["content", "name", "label", "condition", "sample id"], "flag": []}

# What an instrument's software works out from the readings.
_COMPUTED = re.compile(
    r"^blank\W|corrected|average|\bmean\b|\bcv\b|std ?dev|ratio\b|delta|difference|\[conc|max v|"
    r"r-squared|lagtime|^well id$|conc/dil|\b[2-9]\d\d ?(?:nm)? ?[-−–] ?[a-z]{0,2}[2-9]\d\d\b",
    re.IGNORECASE,
)
_WAVELENGTH = re.compile(
    r"(?<![\d.,])([2-9]\d\d)\s*nm\b|(?:^|:)([2-9]\d\d)$|"
    r"\b(?:a|abs|od|absorbance|wavelength|raw data)[\W_]{0,3}([2-9]\d\d)\b",
    re.IGNORECASE,
)
_PLATE_LINE = re.compile(
    r"plate(?: number| name| id)?\s*:\s*(.+)|plate number (.+)|(plate ?\d.*)", re.I
)
_ABSORBANCE = re.compile(r"-?\d[.,]\d{3}")
REFERENCE = re.compile(r"\bref(?:erence)?\b|background", re.IGNORECASE)
#: Readers report these in place of any higher absorbance or count.
_CEILINGS = (3.5, 4.0, 65535.0, 260000.0)


class Readings(NamedTuple):
    """One row per well, channel and moment. `value` is NaN where `flag` says why.

    `clock` times the moments of a kinetic read, and `time` those of a live-cell course, in hours.
    """

    plate: Array
    well: Array
    channel: Array
    clock: Array
    time: Array
    value: Array
    flag: Array

    def take(self, rows: Array) -> "Readings":
        return Readings(*(column[rows] for column in self))


def wavelength(text: str) -> int | None:
    """Return the wavelength in a label such as `Raw Data (490)`, `A680` or `LDH:490`."""
    match = _WAVELENGTH.search(text)
    return int(next(filter(None, match.groups()))) if match else None


def well_list(sheets: Sequence[Sheet], columns: dict[str, list[str]]) -> Table | None:
    """Find a table with one row per well."""
    return find_table(
        sheets, PLACE | columns, lambda t: "well" in t or ("row" in t and "column" in t)
    )


def listed_wells(table: Table) -> Iterator[tuple[int, str, str]]:
    """Yield the sheet's row, the plate and the well. A plate's name holds until the next one."""
    plate = dict.fromkeys((name for name in ("experiment", "plate") if name in table), "")
    where = [table.index[name] for name in (["well"] if "well" in table else ["row", "column"])]
    for row in range(table.header_row + 1, len(table.sheet.rows)):
        cells = table.sheet.rows[row]
        if well := well_name("".join(name_of(cells[column]) for column in where)):
            plate = {
                name: name_of(cells[table.index[name]]) or last for name, last in plate.items()
            }
            yield row, " ".join(plate.values()).strip(), well


def holds_numbers(cells: Sequence[Any]) -> bool:
    filled = [cell for cell in cells if cell is not None]
    return 2 * sum(map(is_number, filled)) > len(filled)


def plate_blocks(
    sheets: Sequence[Sheet], mapped: Sequence[str] = ()
) -> list[tuple[str, str, Block]]:
    """Return each block of raw readings with its plate and channel."""
    if swept := sweeps(sheets):
        return [("", "", block) for block in swept]
    several = len(sheets) > 1
    found = [item for s in sheets for item in _named(s, find_blocks(s), several)]
    found = found or [item for s in sheets for item in _listed(s, several)]
    found = found or [item for s in sheets for item in _named(s, _pairs(s), several)]
    found = found or [item for s in sheets for item in _named(s, bare_grids(s, mapped), several)]
    return [item for item in found if not _COMPUTED.search(item[1])] or found


def _pairs(sheet: Sheet) -> list[Block]:
    """Read rows that hold a well and its reading, under a header of any words or none."""
    places: dict[str, tuple[int, int]] = {}
    for row, cells in enumerate(sheet.rows):
        if sheet.filled(row) == 2:
            first, second = (column for column, cell in enumerate(cells) if cell is not None)
            if (well := well_name(cells[first])) and places.setdefault(well, (row, second))[
                0
            ] != row:
                return []
    return [Block(sheet, min(places.values())[0], places)] if len(places) > 3 else []


def _named(sheet: Sheet, blocks: list[Block], several: bool) -> Iterator[tuple[str, str, Block]]:
    blocks = [b for b in blocks if holds_numbers(b.cells)]
    blocks = [b for b in blocks if "layout" not in map(str.casefold, b.titles)]
    grids = len({(b.row, min(b.places.values())[1]) for b in blocks})
    own = sheet.name if several and not wavelength(sheet.name) else ""
    plate, row, seen = own, 0, Counter[tuple[str, str, str]]()
    for block in blocks:
        for cells in sheet.rows[row : block.row + 1]:
            line = " ".join(name_of(cell) for cell in cells[:2]).strip()
            if named := _PLATE_LINE.fullmatch(
                line.removesuffix(" 1") if cells is sheet.rows[block.row] else line
            ):
                name = _WAVELENGTH.sub("", next(filter(None, named.groups()))).strip(" ,;:-()")
                plate = f"{own} {name}".strip()
        row = block.row + 1
        titles = [*block.titles, *([sheet.name] if several else [])]
        telling = (t for t in titles if wavelength(t) or (grids > 1 and _is_read(t)))
        channel, here = block.label or next(telling, ""), plate
        if not channel and grids > 1 and plate == own:  # Titles then tell plates apart.
            here = " ".join(
                [own, *[t for t in block.titles if len(t) > 3 or t[0].isdigit()][:1]]
            ).strip()
        seen[key := (here, channel, block.clock)] += 1
        yield here, channel if seen[key] == 1 else f"{channel} grid {seen[key]}".strip(), block


def _is_read(title: str) -> bool:
    return (
        bool(REFERENCE.search(title) or _COMPUTED.search(title)) or "measurement" in title.lower()
    )


def _listed(sheet: Sheet, several: bool) -> Iterator[tuple[str, str, Block]]:
    table = well_list([sheet], _OTHERS)
    if table is None or "generation" in table:
        return
    wells = list(listed_wells(table))
    hours = _hours(table)
    for column, header in enumerate(table.headers):
        if column in table.index.values() or not header.text:
            continue
        if not holds_numbers([sheet.rows[row][column] for row, *_ in wells]):
            continue
        parts: dict[tuple[str, str, float], dict[str, tuple[int, int]]] = {}
        for row, plate, well in wells:
            extra = [
                name_of(sheet.rows[row][table.index[n]])
                for n in ("time", "wavelength")
                if n in table
            ]
            channel = extra.pop() if "wavelength" in table else " ".join(header.text.split())
            time = [f"{t} {table.unit('time')}" for t in extra if not hours]
            plate = " ".join([sheet.name * several, plate, *time]).strip()
            if well in (places := parts.setdefault((plate, channel, hours.get(row, math.nan)), {})):
                raise InputError.at(
                    sheet.place(row),
                    f"well {well} is listed twice. Add a plate column to tell the plates apart.",
                )
            places[well] = row, column
        for (plate, channel, when), places in parts.items():
            yield plate, channel, Block(sheet, table.header_row, places, hours=when)


def _hours(table: Table) -> dict[int, float]:
    """Return each row's time, if the list follows wells for hours or days."""
    if "time" not in table or (hours_per(table.unit("time")) or 1) < 1:
        return {}
    hours, unread = parse_hours(
        table.cells("time"), table.sheet, hours_per(table.unit("time")) or 1
    )
    timed = not unread and not np.isnan(hours).any() and len(np.unique(hours)) > 2
    return dict(zip(table.rows, hours.tolist())) if timed else {}


def read_export(blocks: Sequence[tuple[str, str, Block]], saturation: float | None) -> Readings:
    """Convert the cells. Empty ones are not wells; text and saturated ones are flagged."""
    rows = []
    for plate, channel, block in blocks:
        cells = block.cells
        numbers = [cell for cell in cells if is_number(cell)]
        # If every reading is like 2.100, they are absorbances, and not thousands.
        decimal = all(isinstance(cell, str) and _ABSORBANCE.fullmatch(cell) for cell in numbers)
        padded = [f"{cell}0" if decimal and is_number(cell) else cell for cell in cells]
        values, unread = parse_numbers(padded, block.sheet)
        for i, (well, cell) in enumerate(zip(block.places, cells)):
            if i in unread and is_number(cell):
                place = block.sheet.place(*block.places[well])
                raise InputError.at(place, f"well {well} is {cell}; {unread[i]}.")
            if cell is not None:
                flag = f"reads {name_of(cell)[:30]}" if np.isnan(values[i]) else ""
                rows.append((plate, well, channel, block.clock, block.hours, values[i], flag))
    columns = Readings(*map(np.array, zip(*rows)))
    flags, value = columns.flag.astype(object), columns.value
    first, read = label_rows(columns.plate, columns.channel)
    for rows_of_read in (np.flatnonzero(read == i) for i in range(len(first))):
        followed = not np.isnan(columns.time[rows_of_read[0]])  # Full confluence is a true reading.
        ceiling = saturation or (np.inf if followed else _ceiling(value[rows_of_read]))
        high = rows_of_read[value[rows_of_read] >= ceiling]
        flags[high], value[high] = f"saturated at {ceiling:g}", np.nan
    return _images_averaged(columns._replace(flag=flags.astype(str)))


def _images_averaged(readings: Readings) -> Readings:
    """Take the mean of the images of a well at one time: they are not replicates."""
    if np.isnan(readings.time).any():
        return readings
    first, read = label_rows(readings.time, readings.plate, readings.channel, readings.well)
    if len(first) == len(read):
        return readings
    known = ~np.isnan(readings.value)
    with np.errstate(invalid="ignore"):
        mean = np.bincount(read, np.nan_to_num(readings.value)) / np.bincount(read, known)
    flag = np.where(np.isnan(mean), readings.flag[first], "")
    return readings.take(first)._replace(value=mean, flag=flag).take(np.argsort(first))


def _ceiling(values: Array) -> float:
    """Recognise a reader's limit: a top value that is round, or that scattered wells repeat."""
    values = values[~np.isnan(values)]
    top, rest = values.max(initial=0), values[values < values.max(initial=0)]
    if top < 2.5 or len(np.unique(rest)) < 0.5 * len(rest) + 1:
        return np.inf
    ties, whole = len(values) - len(rest), not (rest % 1).any()
    round_number = top % 0.5 == 0 and not whole and (rest * 100 % 1 > 1e-6).mean() > 0.5
    return top if top in _CEILINGS or ties >= 3 or (ties == 2 and round_number) else np.inf
