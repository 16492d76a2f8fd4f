"""A DataFrame as a sheet."""

from numbers import Real
from typing import Any

from ...errors import InputError
from ..limits import check_grid
from ..sheet import Sheet


def frame_sheet(frame: Any) -> Sheet:
    """Put the column names in the first row. Named index levels are columns too."""
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"Cannot read a {type(frame).__name__}; give a DataFrame.")
    check_grid(len(frame), frame.size, "The table")
    if levels := [n for n in frame.index.names if n is not None and n not in frame.columns]:
        frame = frame.reset_index(levels)
    columns = []
    for name, column in frame.items():
        if column.dtype.kind == "m":
            column = (column.dt.total_seconds() / 3600).map("{!r} h".format).where(column.notna())
        cells = column.astype(object).where(column.notna(), None).tolist()
        columns.append([_cell(name), *(cells if column.dtype.kind in "iuf" else map(_cell, cells))])
    return Sheet("", list(map(list, zip(*columns))))


def _cell(value: Any) -> Any:
    if value is None or type(value) is int:
        return value
    if isinstance(value, Real) and not isinstance(value, bool):
        return float(value)
    return str(value).strip() or None
