"""Workbooks as sheets."""

import datetime
import io
from typing import Any

from ..errors import InputError
from .limits import check_grid
from .sheet import Sheet
from .unpacking import inspect_archive

_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def is_workbook(data: bytes) -> bool:
    return data.startswith((_ZIP, _OLE))


def workbook_sheets(data: bytes, file: str) -> list[Sheet]:
    """Read every worksheet. A formula gives the value that was saved with it."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    sheets, cells = [], 0
    try:
        uncalculated = inspect_archive(data, file) if data.startswith(_ZIP) else {}
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for entry in book.sheets_metadata:
            if entry.typ != SheetTypeEnum.WorkSheet:
                continue
            sheet = book.get_sheet_by_name(entry.name, load_merged_cells=False)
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
            sheets.append(Sheet(entry.name, rows, file))
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in calamine is not an Exception.
        raise InputError(
            f"{file} is a damaged or password-protected workbook, or none at all ({error}). "
            "Open it in a spreadsheet program and save it again as xlsx."
        ) from error
    return sheets


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return value.strip() or None
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int):
        return float(value)
    if isinstance(value, datetime.timedelta) and value.days >= 0:
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(getattr(value, "value", value))  # An error's value is its text, such as #REF!.
