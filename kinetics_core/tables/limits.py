"""How large a table may be. Each limit is checked before the memory is spent."""

from ..errors import InputError

#: Of a file, and of what a workbook or gzip file unpacks to.
MAX_BYTES = 200_000_000
MAX_ROWS = 2_000_000
MAX_COLUMNS = 20_000
#: Rows times columns from A1 to the furthest cell in use, over all sheets.
MAX_CELLS = 20_000_000
#: Characters in a name.
MAX_NAME = 500


def check_grid(rows: int, cells: int, what: str) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{what} has {rows:,} rows; the limit is {MAX_ROWS:,}. Split it.")
    if cells > MAX_CELLS:
        raise InputError(
            f"{what} spans {cells:,} cells; the limit is {MAX_CELLS:,}. "
            "Split it, or delete any stray cells far from the table."
        )


def check_columns(columns: int, what: str) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{what} has {columns:,} columns; the limit is {MAX_COLUMNS:,}. Split it.")
