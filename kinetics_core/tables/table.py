"""A table with a header, found among whatever else a sheet holds."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from ..arrays import Array, label_rows
from ..errors import Place
from ..factors import COLUMN_ROLES
from .headers import Header, name_key, split_header
from .limits import MAX_NAME
from .numbers import is_number, parse_numbers
from .problems import Problems, some
from .sheet import Sheet, name_of, shown
from .units import hours_per, parse_hours

#: How many rows that are not empty may come before a header.
HEADER_DEPTH = 100


def find_table(
    sheets: Iterable[Sheet],
    columns: Mapping[str, Sequence[str]],
    required: Iterable[str] | Callable[[Table], bool],
) -> Table | None:
    """Find the first header row with the required columns. This is cheap: no data are touched.

    `columns` maps each wanted name to its synonyms, best first. Case, spaces, punctuation and
    units do not count. `required` lists some of those names, or judges a candidate.
    """
    found = find_tables(sheets, columns, required)
    if len(found) > 1:
        others = some([repr(table.sheet.name) for table in found[1:]])
        found[0].problems.note(
            found[0].sheet.title, f"only this sheet was read, not the similar {others}."
        )
    return found[0] if found else None


def find_tables(
    sheets: Iterable[Sheet],
    columns: Mapping[str, Sequence[str]],
    required: Iterable[str] | Callable[[Table], bool],
) -> list[Table]:
    """As `find_table`, but return the table of every sheet that has one."""
    needed = set() if callable(required) else set(required)
    found, keys = [], _keys(columns)
    for sheet in sheets:
        filled = (row for row in range(len(sheet.rows)) if sheet.filled(row))
        for _, row in zip(range(HEADER_DEPTH), filled):
            table = _table_at(sheet, row, columns, *keys)
            if required(table) if callable(required) else needed <= table.index.keys():
                found.append(table)
                break
    return found


def table_at(sheet: Sheet, row: int, columns: Mapping[str, Sequence[str]]) -> Table:
    """Take a row as a header. The roles in `sheet.told` come before what headings say."""
    return _table_at(sheet, row, columns, *_keys(columns))


def _keys(columns: Mapping[str, Sequence[str]]) -> tuple[dict[str, list[str]], set[str]]:
    keys = {name: [name_key(word) for word in (name, *more)] for name, more in columns.items()}
    return keys, {key for words in keys.values() for key in words}


def _table_at(
    sheet: Sheet,
    row: int,
    columns: Mapping[str, Sequence[str]],
    keys: Mapping[str, Sequence[str]],
    known: set[str],
) -> Table:
    headers = [_header(cell, known) for cell in sheet.rows[row]]
    told: dict[int, str] = {}
    for heading, role in {**_stated_roles(sheet, row), **sheet.told}.items():
        # Where doses are the design, `dose` is their column; elsewhere it is a kind of factor.
        role = "concentration" if role == "dose" and "concentration" in keys else role
        told |= dict.fromkeys(headed(sheet, headers, heading), role)
    given = {role: at for at, role in reversed(told.items()) if role in keys}
    free = [Header("", "", "") if at in told else header for at, header in enumerate(headers)]
    index = _matched(free, {name: words for name, words in keys.items() if name not in given})
    return Table(sheet, row, headers, index | given, told=told, wanted=columns)


def _stated_roles(sheet: Sheet, row: int) -> dict[str, str]:
    """Return the roles that a printed table records for its own columns."""
    for at, cell in enumerate(sheet.rows[row]):
        if isinstance(cell, str) and cell.casefold() == COLUMN_ROLES:
            below = (cells[at] for cells in sheet.rows[row + 1 :] if cells[at] is not None)
            pairs = (part.rpartition("=") for part in name_of(next(below, None)).split(" | "))
            return {cell: "ignore"} | {name: role.casefold() for name, _, role in pairs if name}
    return {}


def headed(sheet: Sheet, headers: Sequence[Header], heading: str) -> list[int]:
    """Find the columns that a user means by a heading, with or without its unit."""
    key = name_key(heading)
    texts = [header.text or sheet.letters(at) for at, header in enumerate(headers)]
    return (
        [at for at, text in enumerate(texts) if text == heading]
        or [at for at, text in enumerate(texts) if key and name_key(text) == key]
        or [at for at, header in enumerate(headers) if key and header.key == key]
    )


def _header(cell: Any, known: set[str]) -> Header:
    named = isinstance(cell, str) and cell != "#DIV/0!"
    return split_header(cell, known) if named else Header(name_of(cell), "", "")


def _matched(headers: Sequence[Header], keys: Mapping[str, Sequence[str]]) -> dict[str, int]:
    first = {header.key: i for i, header in reversed(list(enumerate(headers)))}
    # A column's own name has the first claim on a heading; synonyms take what is left.
    index = {name: first.pop(words[0]) for name, words in keys.items() if words[0] in first}
    for name, words in keys.items():
        for word in words:
            if name not in index and word in first:
                index[name] = first.pop(word)
    return index


def occurrence(*columns: Array) -> Array:
    """Number each row from 1 among the rows that equal it, in order: replicates, if unstated."""
    first, label = label_rows(*columns)
    sizes = np.bincount(label, minlength=len(first))
    numbers = np.empty(len(label), dtype=np.intp)
    starts = np.repeat(np.cumsum(sizes) - sizes, sizes)
    numbers[np.argsort(label, kind="stable")] = np.arange(len(label)) - starts + 1
    return numbers


@attrs.frozen(eq=False, slots=False, repr=False)
class Table:
    """The rows under a header. Its methods record what is wrong in `problems`, and never raise.

    A column is given by its wanted name or by its position in `headers`. Arrays have one entry
    for each of `rows`. Call `problems.raise_if_any()` before trusting them.
    """

    sheet: Sheet
    header_row: int
    headers: list[Header]
    #: The position of each wanted column that is present.
    index: dict[str, int]
    problems: Problems = attrs.field(factory=Problems)
    #: The role that the user gave to a column, by position.
    told: Mapping[int, str] = attrs.field(factory=dict)
    #: The columns that were looked for, with their synonyms.
    wanted: Mapping[str, Sequence[str]] = attrs.field(factory=dict)
    #: The row before which it ends, if another table follows.
    end: int | None = None
    #: The role of each heading whose column was put under another, or left out in doing so.
    folded: dict[str, str] = attrs.field(factory=dict)
    #: Whether a heading may stand for several columns, by being repeated or followed by none.
    grouped: bool = False
    #: The rows that hold only a remark, once `rows` has been asked for.
    remarks: list[int] = attrs.field(factory=list, init=False)
    _replaced: dict[int, Mapping[Any, Any]] = attrs.field(factory=dict, init=False)

    def __contains__(self, name: str) -> bool:
        return name in self.index

    def claim(self, name: str, position: int) -> None:
        """Give a wanted name to a column whose heading does not say it."""
        self.index[name] = position

    def replace(self, column: str | int, header: Header, cells: Mapping[Any, Any]) -> None:
        """Read a column under another header from now on, with these cells in place of its own."""
        self.headers[self.position(column)] = header
        self._replaced[self.position(column)] = cells

    def hold(self, rows: list[int]) -> None:
        """Take these as the rows of data."""
        vars(self)["rows"] = rows

    @cached_property
    def rows(self) -> list[int]:
        """The sheet's rows of data: not empty ones, repeats of the header, or lone remarks."""
        sheet, width = self.sheet, self.sheet.width
        header = sheet.rows[self.header_row]
        wide = sheet.filled(self.header_row) > 2 - self.grouped
        rows, remarks = [], self.remarks
        for r, row in enumerate(sheet.rows[self.header_row + 1 : self.end], self.header_row + 1):
            filled = width - row.count(None)
            if filled == 1 and wide and not any(map(is_number, row)):
                remarks.append(r)
            elif filled and row != header:
                rows.append(r)
        if remarks:
            self.problems.note(sheet.title, f"skipped as remarks: {some(remarks, self._remark)}.")
        if not rows:
            self.problems.add(sheet.title, "the table is empty below its header. Add the data.")
        self._check_shape(rows)
        return rows

    def skip(self, rows: Sequence[int], what: str) -> None:
        """Take some of the sheet's rows out of `rows`, with a note, before reading columns."""
        self.problems.note(self.sheet.title, f"skipped as {what}: {some(rows, self._remark)}.")
        self.rows[:] = sorted(set(self.rows) - set(rows))

    def take_units(self, row: int) -> None:
        """Move a row of units into the headings above it, before reading columns."""
        for i, (header, cell) in enumerate(zip(self.headers, self.sheet.rows[row])):
            if header.text and (unit := name_of(cell).strip("()[]-–")):
                self.headers[i] = Header(f"{header.text} ({unit})", header.key, unit)
        self.problems.note(self.sheet.place(row), "this row is read as the columns' units.")
        self.rows.remove(row)

    def _remark(self, row: int) -> str:
        return f"{self.sheet.spot(row)} ({shown(next(filter(None, self.sheet.rows[row])))})"

    def _check_shape(self, rows: list[int]) -> None:
        sheet = self.sheet
        for name, column in self.index.items():
            same = [h.text for h in self.headers if h[1:] == self.headers[column][1:]]
            if (
                len(same) > 1
                and same[0]
                and not (
                    self.grouped
                    and name in ("value", "count")
                    and ("generation" not in self or len(same) > 2)
                )
            ):
                self.problems.add(
                    self.heading_place(column),
                    f"{len(same)} columns are headed {name!r}. Rename or remove all but one.",
                )
        end = max((i for i, header in enumerate(self.headers) if header.text), default=0) + 1
        if sheet.separator and end < sheet.width and not self.grouped:
            self.problems.add_each(
                [row for row in rows if is_number(sheet.rows[row][end])],
                lambda row: (
                    sheet.place(row, end),
                    f"{sheet.rows[row][end]} lies beyond the last heading. If a name or number "
                    f"contains {sheet.separator!r}, put it in quotes; otherwise head the column.",
                ),
            )

    def position(self, column: str | int) -> int:
        return self.index[column] if isinstance(column, str) else column

    def unit(self, column: str | int) -> str:
        """Return the unit in a column's heading, as written; empty if there is none."""
        return self.headers[self.position(column)].unit

    def place(self, i: int, column: str | int | None = None) -> Place:
        """Name the place of the `i`th row of data, or of one of its cells."""
        return self._place(self.rows[i], column)

    def heading_place(self, column: str | int | None = None) -> Place:
        """Name the place of the header, or of one heading."""
        return self._place(self.header_row, column)

    def _place(self, row: int, column: str | int | None) -> Place:
        if column is None:
            return self.sheet.place(row)
        position = self.position(column)
        return self.sheet.place(row, position, self.headers[position].text)

    def cells(self, column: str | int) -> list[Any]:
        """Return a column's cells as they are."""
        grid, position = self.sheet.rows, self.position(column)
        cells = [grid[row][position] for row in self.rows]
        return [new.get(c, c) for c in cells] if (new := self._replaced.get(position)) else cells

    def has_cells(self, column: int) -> bool:
        return any(self.sheet.rows[row][column] is not None for row in self.rows)

    def reject(self, mask: Array, column: str | int, reason: str) -> None:
        """Record "PLACE: COLUMN is VALUE; REASON." for each row of a mask."""
        self.reject_each(dict.fromkeys(np.flatnonzero(mask).tolist(), reason), column)

    def reject_each(self, reasons: Mapping[int, str], column: str | int) -> None:
        """As `reject`, with a reason for each row, such as `parse_numbers` returns."""
        position = self.position(column)
        standard = (name for name, at in self.index.items() if at == position)
        name = self.headers[position].text or next(standard, self.sheet.letters(position))

        def describe(i: int) -> tuple[str, str]:
            value = shown(self.sheet.rows[self.rows[i]][position])
            return self.place(i, column), f"{name} is {value}; {reasons[i]}."

        self.problems.add_each(reasons, describe)

    def text(self, column: str | int, default: str | None = None, missing: bool = False) -> Array:
        """Return names. An absent column is all `default`; empty cells need `missing`."""
        if default is not None and isinstance(column, str) and column not in self:
            return np.full(len(self.rows), default)
        cells = self.cells(column)
        codes = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
        names = [name_of(cell) for cell in codes]
        which = np.array([codes[cell] for cell in cells], dtype=np.intp)
        lengths = np.array([len(name) for name in names])[which]
        self.reject(lengths > MAX_NAME, column, f"shorten it to {MAX_NAME} characters")
        if not missing:
            self.reject(lengths == 0, column, "fill it in on every row")
        return np.array([n if len(n) <= MAX_NAME else n[:9] for n in names], dtype=str)[which]

    def numbers(self, column: str | int, missing: bool = False) -> Array:
        """Return floats. With `missing`, an empty cell or `NA` is NaN and not an error."""
        return self.checked(column, *parse_numbers(self.cells(column), self.sheet), missing)

    def hours(self, column: str | int) -> Array:
        """Return times in hours, from the unit in the heading (`time (d)`, `day`) or the cells."""
        header = self.headers[self.position(column)]
        hours = hours_per(header.unit or header.text)
        if header.unit and hours is None:
            self.problems.add(
                self.heading_place(column),
                f"the unit of {header.text!r} is not known. Use s, min, h, d or weeks.",
            )
        return self.checked(column, *parse_hours(self.cells(column), self.sheet, hours or 1.0))

    def checked(
        self, column: str | int, values: Array, unread: Mapping[int, str], missing: bool = False
    ) -> Array:
        """Record the problems of a column that was parsed in some other way."""
        self.reject_each(unread, column)
        if not missing:
            empty = np.isnan(values)
            empty[list(unread)] = False
            self.reject(empty, column, "give a number on every row")
        return values
