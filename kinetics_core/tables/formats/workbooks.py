"""Workbooks as sheets."""

import datetime
import io
import re
from collections.abc import Iterable
from itertools import product
from typing import Any

from ...errors import InputError
from ..limits import check_grid
from ..sheet import Sheet
from .unpacking import Range, inspect_archive

_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_DURATION = re.compile(r"PT(\d{1,6})H(\d\d)M(\d\d(?:\.\d+)?)S")
_EPOCHS = {1900: datetime.datetime(1899, 12, 31), 1904: datetime.datetime(1904, 1, 1)}


def is_workbook(data: bytes) -> bool:
    return data.startswith((_ZIP, _OLE))


def workbook_sheets(data: bytes, file: str) -> list[Sheet]:
    """Read every worksheet. A formula gives its saved value, and a hidden sheet has no rows."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    sheets, cells = [], 0
    try:
        uncalculated, spans = inspect_archive(data, file) if data.startswith(_ZIP) else ({}, {})
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for entry in book.sheets_metadata:
            if entry.typ != SheetTypeEnum.WorkSheet:
                continue
            if entry.visible != SheetVisibleEnum.Visible:
                sheets.append(Sheet(entry.name, [], file, hidden=True))
                continue
            sheet = book.get_sheet_by_name(entry.name, load_merged_cells=not spans)
            formulas = uncalculated.get(entry.name, [])
            height, width = (max(ends) + 1 for ends in zip(sheet.end or (0, 0), *formulas))
            cells += height * width
            check_grid(height, cells, f"{file}, with sheet {entry.name!r},")
            grid = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            rows = [[c if type(c) is float else _cell(c) for c in row] for row in grid]
            rows += [[] for _ in range(height - len(rows))]
            for row in rows:
                row += [None] * (width - len(row))
            for r, c in formulas:
                rows[r][c] = "=(a formula with no saved result)"
            ranges = spans[entry.name] if spans else sheet.merged_cell_ranges
            merged = _fill(rows, ranges or (), file)
            sheets.append(Sheet(entry.name, rows, file, merged=merged))
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in calamine is not an Exception.
        raise InputError(
            f"{file} is a damaged or password-protected workbook, or none at all ({error}). "
            "Open it in a spreadsheet program and save it again as xlsx."
        ) from error
    return sheets


def _fill(rows: list[list[Any]], ranges: Iterable[Range], file: str) -> set[tuple[int, int]]:
    """Give a merged cell's value to its whole range, unless it is a title. Return the copies."""
    copies, cells = set(), 0
    for (top, left), (bottom, right) in ranges:
        if top >= len(rows) or left >= len(rows[0]) or (value := rows[top][left]) is None:
            continue
        if isinstance(value, str) and right > left and rows[top].count(None) == len(rows[0]) - 1:
            continue
        down, across = range(top, len(rows))[: bottom - top + 1], range(left, len(rows[0]))
        cells += len(down) * len(across := across[: right - left + 1])
        check_grid(0, cells, f"{file}, in its merged cells,")
        for row, column in product(down, across):
            rows[row][column] = value
            copies.add((row, column))
        copies.discard((top, left))
    return copies


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        if not (value.startswith("PT") and (found := _DURATION.fullmatch(value))):
            return value.strip() or None
        value = datetime.timedelta(
            hours=int(found[1]), minutes=int(found[2]), seconds=float(found[3])
        )
    elif isinstance(value, datetime.date) and value.year in _EPOCHS and value.month < 3:
        # A day or more in the format h:mm is stored as a date just after the calendar's start.
        value = datetime.datetime.fromisoformat(value.isoformat()) - _EPOCHS[value.year]
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int):
        return float(value)
    if isinstance(value, datetime.timedelta) and value.days >= 0:
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(getattr(value, "value", value))  # An error's value is its text, such as #REF!.
