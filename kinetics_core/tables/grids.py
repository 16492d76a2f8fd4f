"""Finding a plate's wells in a sheet, as a grid or as a column for each well."""

import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from .numbers import is_number
from .sheet import Sheet, name_of

ROWS = "ABCDEFGHIJKLMNOP"
WELL = r"([A-Pa-p])[ :_-]?0*([1-9]|1\d|2[0-4])"
_WELL = re.compile(WELL)
CLOCK = re.compile(r"(?:\d+\.)?\d+:\d\d(?::\d\d)?")


def well_name(cell: Any) -> str | None:
    """Return `A1` for `a01`, or None if the cell names no well of a 384-well plate."""
    match = _WELL.fullmatch(cell) if isinstance(cell, str) else None
    return match[1].upper() + match[2] if match else None


def position(well: str) -> tuple[int, int]:
    """Return a well's row and column, counted from 0."""
    return ROWS.index(well[0]), int(well[1:]) - 1


class Block(NamedTuple):
    """One cell for each of some wells: one wavelength, at one moment, of one plate.

    `hours` is the time of a live-cell read. `titles` is the text just above it, nearest first.
    `label` is what the file calls this read.
    """

    sheet: Sheet
    row: int
    places: dict[str, tuple[int, int]]
    titles: tuple[str, ...] = ()
    label: str = ""
    clock: str = ""
    hours: float = math.nan

    @property
    def cells(self) -> list[Any]:
        return [self.sheet.cell(*place) for place in self.places.values()]


def find_grids(
    sheet: Sheet, within: range | None = None, smallest: tuple[int, int] = (2, 3)
) -> list[Block]:
    """Return every grid of at least so many rows and columns, and every row under well names."""
    blocks: list[Block] = []
    within = range(len(sheet.rows)) if within is None else within
    end = within.start
    for row in within:
        if row < end or sheet.filled(row) < smallest[1]:
            continue
        runs = column_runs(sheet, row, smallest[1])
        found = [block for run in runs for block in _lettered(sheet, row, run, smallest[0])]
        if found := found or list(well_columns(sheet, row)):
            titles = titles_above(sheet, row, end)
            blocks += [block._replace(titles=(*block.titles, *titles)) for block in found]
            end = 1 + max(r for block in found for r, _ in block.places.values())
    return blocks


def titles_above(sheet: Sheet, row: int, end: int) -> list[str]:
    above = [r for r in range(row - 1, max(end, row - 6) - 1, -1) if sheet.filled(r)][:3]
    return [" ".join(name_of(c) for c in sheet.rows[r] if c is not None) for r in above]


def column_runs(sheet: Sheet, row: int, least: int = 3) -> list[dict[int, int]]:
    """Find column numbers that count upwards, as maps from the sheet's columns to the plate's."""
    runs: list[dict[int, int]] = []
    for column, cell in enumerate(sheet.rows[row]):
        text = "" if cell is None else name_of(cell).removesuffix(".0")
        if "E+0" in text[-5:].upper() and is_number(text) and "," not in text:
            text = f"{float(text):g}"
        if len(text) <= 2 and text.isdecimal() and 1 <= int(text) <= 24:
            if not runs or runs[-1].get(column - 1) != int(text) - 1:
                runs.append({})
            runs[-1][column] = int(text)
    return [run for run in runs if len(run) >= least]


def _lettered(sheet: Sheet, header: int, run: dict[int, int], least: int) -> Iterator[Block]:
    """Read rows A, B, …. Each may have further lines, named to their right, for further reads."""
    left, right = min(run) - 1, max(run) + 1
    lines: list[tuple[str, list[int]]] = []
    for row in range(header + 1, len(sheet.rows) if left >= 0 else 0):
        letter = name_of(sheet.rows[row][left]).upper()
        if len(letter) == 1 and letter in ROWS and (not lines or letter > lines[-1][0]):
            lines.append((letter, [row]))
        elif not sheet.filled(row):
            continue
        elif (
            not letter and lines and lines[-1][1][-1] == row - 1 and not _runs_like(sheet, row, run)
        ):
            lines[-1][1].append(row)
        else:
            break
    if len(lines) < least:
        return
    reads: dict[str, dict[str, tuple[int, int]]] = {}
    depth = min(len(rows) for _, rows in lines)
    for letter, rows in lines:
        for i, row in enumerate(rows[:depth]):
            label = name_of(sheet.cell(row, right)) if sheet.cell(header, right) is None else ""
            if depth == 1 and label != name_of(sheet.cell(lines[0][1][0], right)):
                label = next(iter(reads), "")  # A remark beside one row is not a read's name.
            places = reads.setdefault(label or (f"line {i + 1}" if depth > 1 else ""), {})
            places |= {f"{letter}{number}": (row, column) for column, number in run.items()}
    corner = name_of(sheet.rows[header][left])
    for label, places in reads.items():
        yield Block(sheet, header, places, (corner,) if corner else (), label)


def _runs_like(sheet: Sheet, row: int, run: dict[int, int]) -> bool:
    """Say whether a row is the header of another grid."""
    return run in column_runs(sheet, row, len(run))


def well_columns(sheet: Sheet, header: int) -> Iterator[Block]:
    """Read the rows under A1, A2, …. A gap between rows starts another wavelength."""
    if not any(map(well_name, sheet.rows[header][:4])):
        return
    wells = {w: c for c, cell in enumerate(sheet.rows[header]) if (w := well_name(cell))}
    if len(wells) < max(4, sheet.filled(header) - 3):
        return
    lead, gaps = min(wells.values()), 0
    for row in range(header + 1, len(sheet.rows)):
        cells = sheet.rows[row]
        if not sheet.filled(row):
            gaps += bool(sheet.filled(row - 1)) and row > header + 1
            continue
        if all(cells[c] is None for c in wells.values()) or well_name(cells[lead]):
            return
        clock = next((c for c in cells[:lead] if CLOCK.fullmatch(name_of(c))), "")
        places = {well: (row, column) for well, column in wells.items()}
        yield Block(sheet, header, places, label=f"read {gaps + 1}" if gaps else "", clock=clock)
