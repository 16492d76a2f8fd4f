"""Finding a plate's cells in a sheet, also where its rows and columns have no labels."""

from collections.abc import Iterator, Sequence

from kinetics_core.tables import Sheet, name_of
from kinetics_core.tables.grids import (
    CLOCK,
    ROWS,
    Block,
    column_runs,
    find_grids,
    position,
    titles_above,
    well_columns,
)
from kinetics_core.tables.numbers import is_number

#: The rows of a plate with so many columns.
_HEIGHTS = {3: 2, 4: 3, 6: 4, 8: 6, 12: 8, 24: 16}
_BOUNDS = ("~End", "Plate:")


def find_blocks(sheet: Sheet) -> list[Block]:
    """Return every grid, every row under a header of well names, and SoftMax Pro's plates."""
    blocks: list[Block] = []
    end, size = 0, len(sheet.rows)
    for row, cells in enumerate(sheet.rows):
        if cells[0] == "Plate:" and sheet.cell(row, 3) in ("PlateFormat", "TimeFormat"):
            blocks += [*find_grids(sheet, range(end, row)), *_softmax(sheet, row)]
            end = next((r for r in range(row + 1, size) if sheet.rows[r][0] in _BOUNDS), size)
    return blocks + find_grids(sheet, range(end, size))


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
        blocks = list(well_columns(sheet, header))
        order = list(dict.fromkeys(block.label for block in blocks))
        yield from (b._replace(titles=titles, label=named(order.index(b.label))) for b in blocks)
        return
    for i, run in enumerate(column_runs(sheet, header)):
        row, height = header + 1, _HEIGHTS.get(len(run), 0)
        while height and row + height <= len(sheet.rows):
            clock = name_of(sheet.rows[row][0])
            if row > header + 1 and not CLOCK.fullmatch(clock):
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
    return Block(sheet, rows[0], places, tuple(titles_above(sheet, rows[0], 0)))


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
        counting = any(len(run) == len(numbers) for run in column_runs(sheet, row))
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
