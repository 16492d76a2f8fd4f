"""Tables with a time column: the columns that they need, and the rows that hold no data."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from .headers import name_key
from .table import Table
from .units import is_time

_SUMMARIES = {"mean", "sd", "total", "totals", "sum", "average", "grandtotal"}


def is_summary(cell: Any) -> bool:
    """Say whether a label is one that heads a row of sums or means."""
    return isinstance(cell, str) and name_key(cell) in _SUMMARIES


def require(table: Table, names: Sequence[str]) -> None:
    """Refuse a table that lacks a column, and set aside its rows of units and summaries."""
    for name in names:
        if name not in table:
            found = ", ".join(repr(header.text) for header in table.headers[:30] if header.text)
            table.problems.add(
                table.heading_place(),
                f"no column is headed {name!r}; there are {found}. Add or rename one.",
            )
    table.problems.raise_if_any()
    if not table.rows:
        table.problems.raise_if_any()
    grid, time = table.sheet.rows, table.index["time"]
    first = grid[table.rows[0]]
    if len(table.rows) > 1 and not any(map(is_time, first)):
        table.take_units(table.rows[0])

    def label(row: int) -> Any:
        return next(filter(None, grid[row]), None)

    # FlowJo ends a table with Mean and SD. A condition of such a name has other rows too.
    summaries = [row for row in table.rows[1:][-4:] if is_summary(label(row))]
    if summaries:
        uses = Counter(map(label, table.rows))
        summaries = [row for row in summaries if uses[label(row)] == 1]
    untimed = [row for row in table.rows[1:] if grid[row][time] is None]
    if summaries := sorted({*summaries, *(row for row in untimed if is_summary(label(row)))}):
        table.skip(summaries, "summaries")
