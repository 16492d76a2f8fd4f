"""Tables with a time column: the columns that they need, and the rows that hold no data."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..arrays import Array
from .columns import codes_of, follows
from .headers import name_key
from .sheet import name_of
from .table import Table
from .units import hours_per, is_time, parse_hours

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
    trim(table)


def trim(table: Table) -> None:
    """Set aside a table's rows of units and of summaries. Refuse it if it has no rows."""
    if not table.rows:
        table.problems.raise_if_any()
    first, *later = (table.sheet.rows[row] for row in table.rows[:200])
    if later and not any(map(is_time, first)):
        # Data need not hold a plain number, as in `NK, 4:1, 35%`. Their names recur; units do not.
        recurs = any(a == b and name_key(name_of(a)) for row in later for a, b in zip(first, row))
        if not recurs and any(is_time(cell) for row in later for cell in row):
            table.take_units(table.rows[0])
    skip_summaries(table)


def skip_summaries(table: Table) -> None:
    grid, time = table.sheet.rows, table.index.get("time")

    def label(row: int) -> Any:
        return next(filter(None, grid[row]), None)

    # FlowJo ends a table with Mean and SD. A condition of such a name has other rows too.
    summaries = [row for row in table.rows[1:][-4:] if is_summary(label(row))]
    if summaries:
        uses = Counter(map(label, table.rows))
        summaries = [row for row in summaries if uses[label(row)] == 1]
    untimed = [row for row in table.rows[1:] if time is not None and grid[row][time] is None]
    if summaries := sorted({*summaries, *(row for row in untimed if is_summary(label(row)))}):
        table.skip(summaries, "summaries")


def settle_time(table: Table) -> None:
    """Choose among several columns that may hold the time, or ask which does."""
    if "time" not in table or "time" in table.told.values():
        return
    own = table.index["time"]
    taken = {*table.index.values(), *table.told}
    units = {at: hours_per(header.unit or header.key) for at, header in enumerate(table.headers)}
    names = {name_key(word) for word in table.wanted["time"]}
    for at, size in units.items():
        if (
            not size
            or at in taken
            or not (table.headers[at].key in names or table.headers[at].unit)
        ):
            continue
        (first, _), (second, unread) = (
            parse_hours(table.cells(c), table.sheet, units[c] or 1.0) for c in (own, at)
        )
        if (
            unread
            or np.ptp(second) == 0
            or (
                np.allclose(first, second, atol=12 * (24 in (size, units[own])), equal_nan=True)
                and follows(codes_of(second), codes_of(first))
            )
        ):
            continue
        if (
            not units[own]
            and follows(codes_of(first), codes_of(second))
            and (
                table.headers[own].key != "time"
                or set(first.tolist()) <= set(range(len(set(first.tolist())) + 1))
            )
        ):
            table.claim("time", own := at)  # The other only numbers the harvests.
        elif units[own] and table.headers[at].key in names and table.headers[own].key != "time":
            a, b = (table.headers[c].text for c in (own, at))
            table.problems.add(
                table.heading_place(at),
                f'both {a!r} and {b!r} look like times. Give --column "{a}=time" or '
                f'--column "{b}=time"; give both if they are to be added.',
                option="column",
            )


def added_hours(table: Table) -> Array:
    """Return each row's time in hours: the sum, where the user gave several columns that role."""
    told = [at for at, role in table.told.items() if role == "time"]
    return np.sum([table.hours(at) for at in told or [table.index["time"]]], axis=0)
