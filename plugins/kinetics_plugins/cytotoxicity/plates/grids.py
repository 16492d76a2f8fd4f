"""Finding a plate's cells in a sheet, as a grid or as a column for each well."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from kinetics_core.tables import Sheet, name_of
from kinetics_core.tables.numbers import is_number

from .labels import ROWS, position, well_name

#: The rows of a plate with so many columns.
_HEIGHTS = {3: 2, 4: 3, 6: 4, 8: 6, 12: 8, 24: 16}
_BOUNDS = ("~End", "Plate:")
_CLOCK = re.compile(r"(?:\d+\.)?\d+:\d\d(?::\d\d)?")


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


def find_blocks(sheet: Sheet) -> list[Block]:
    """Return every grid, and every row under a header of well names."""
    blocks: list[Block] = []
    row = end = 0
    while row < len(sheet.rows):
        found: list[Block] = []
        if sheet.rows[row][0] == "Plate:" and sheet.cell(row, 3) in ("PlateFormat", "TimeFormat"):
            blocks += _softmax(sheet, row)
            ends = (r for r in range(row + 1, len(sheet.rows)) if sheet.rows[r][0] in _BOUNDS)
            row = end = next(ends, len(sheet.rows))
            continue
        if sheet.filled(row) >= 3:
            found = [b for run in _runs(sheet, row) for b in _lettered(sheet, row, run)]
            found = found or list(_well_columns(sheet, row))
            if found:
                titles = _titles(sheet, row, end)
                found = [block._replace(titles=(*block.titles, *titles)) for block in found]
        blocks += found
        if found:
            row = max(r for block in found for r, _ in block.places.values())
            end = row + 1
        row += 1
    return blocks


def _titles(sheet: Sheet, row: int, end: int) -> list[str]:
    above = [r for r in range(row - 1, max(end, row - 6) - 1, -1) if sheet.filled(r)][:3]
    return [" ".join(name_of(c) for c in sheet.rows[r] if c is not None) for r in above]


def _runs(sheet: Sheet, row: int) -> list[dict[int, int]]:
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
    return [run for run in runs if len(run) >= 3]


def _lettered(sheet: Sheet, header: int, run: dict[int, int]) -> Iterator[Block]:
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
    if len(lines) < 2:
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
    return run in _runs(sheet, row)


def _well_columns(sheet: Sheet, header: int) -> Iterator[Block]:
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
        clock = next((c for c in cells[:lead] if _CLOCK.fullmatch(name_of(c))), "")
        places = {well: (row, column) for well, column in wells.items()}
        yield Block(sheet, header, places, label=f"read {gaps + 1}" if gaps else "", clock=clock)


def _softmax(sheet: Sheet, start: int) -> Iterator[Block]:
    """Read a SoftMax Pro plate. Its rows have no letters, and the reduced data that follow the
    raw ones are left alone."""
    line, header = [name_of(cell) for cell in sheet.rows[start]], start + 1
    if header >= len(sheet.rows):
        return
    waves = line[15].split() if len(line) > 15 and line[5] == "Absorbance" else []
    names = [f"{w} ({i + 1})" if waves.count(w) > 1 else w for i, w in enumerate(waves)]
    titles = (f"Plate: {line[1]}",)

    def named(i: int) -> str:
        return names[i] if i < len(names) else f"read {i + 1}"

    if line[3] == "TimeFormat":
        blocks = list(_well_columns(sheet, header))
        order = list(dict.fromkeys(block.label for block in blocks))
        yield from (b._replace(titles=titles, label=named(order.index(b.label))) for b in blocks)
        return
    for i, run in enumerate(_runs(sheet, header)):
        row, height = header + 1, _HEIGHTS.get(len(run), 0)
        while height and row + height <= len(sheet.rows):
            clock = name_of(sheet.rows[row][0])
            if row > header + 1 and not _CLOCK.fullmatch(clock):
                break
            places = {
                f"{ROWS[r]}{number}": (row + r, column)
                for r in range(height)
                for column, number in run.items()
            }
            yield Block(sheet, header, places, titles, named(i), clock)
            row += height + 1


def _placed(sheet: Sheet, rows: Sequence[int], columns: range, first: tuple[int, int]) -> Block:
    places = {
        f"{ROWS[first[0] + r]}{first[1] + c + 1}": (row, column)
        for r, row in enumerate(rows)
        for c, column in enumerate(columns)
    }
    return Block(sheet, rows[0], places, tuple(_titles(sheet, rows[0], 0)))


def bare_grids(sheet: Sheet, mapped: Sequence[str] = ()) -> list[Block]:
    """Find rectangles of numbers without labels, as large as a plate or as the `mapped` wells."""
    shapes = {(height, width): (0, 0) for width, height in _HEIGHTS.items() if width > 8 or mapped}
    if mapped:
        down, across = zip(*map(position, mapped))
        shapes[max(down) + 1, max(across) + 1] = 0, 0
        shapes[max(down) - min(down) + 1, max(across) - min(across) + 1] = min(down), min(across)
    runs: list[tuple[list[int], list[int]]] = []
    for row, cells in enumerate(sheet.rows):
        numbers = [column for column, cell in enumerate(cells) if is_number(cell)]
        counting = any(len(run) == len(numbers) for run in _runs(sheet, row))
        if len(numbers) >= 3 and 2 * len(numbers) > sheet.filled(row) and not counting:
            if not runs or runs[-1][0][-1] != row - 1:
                runs.append(([], []))
            runs[-1][0].append(row)
            runs[-1][1].extend((numbers[0], numbers[-1]))
    spans = [(rows, range(min(ends), max(ends) + 1)) for rows, ends in runs]
    return [
        _placed(sheet, rows, span, shapes[len(rows), len(span)])
        for rows, span in spans
        if (len(rows), len(span)) in shapes
    ]


def bare_map(sheet: Sheet, shape: tuple[int, int] | None) -> list[Block]:
    """Take a whole sheet as a map without labels, if it is as large as a plate or as `shape`."""
    rows = [row for row in range(len(sheet.rows)) if sheet.filled(row)]
    size = rows[-1] - rows[0] + 1, sheet.width
    if size != shape and (size[0] != _HEIGHTS.get(size[1]) or size[1] < 12):
        return []
    return [_placed(sheet, range(rows[0], rows[-1] + 1), range(size[1]), (0, 0))]
