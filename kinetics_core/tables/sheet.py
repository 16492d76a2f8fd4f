"""A grid of cells that knows how to name its places."""

import unicodedata
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

import attrs

from ..errors import Place
from ..output import unguard_text
from .numbers import decimal_marks

#: Spaces that look like any other, and characters that cannot be seen.
_INVISIBLE = str.maketrans("\u00a0\u202f\u2009", "   ", "\u200b\u2060\ufeff\u00ad")


@attrs.frozen(eq=False, slots=False, repr=False)
class Sheet:
    """A rectangular grid whose cells are trimmed text, numbers, or None where empty.

    `rows[0][0]` is A1, and empty rows keep their places. Every cell of a text file is text. A
    workbook's dates, durations, truth values and errors (`#DIV/0!`) are text too.
    """

    #: The worksheet's name; empty for text and DataFrames.
    name: str
    rows: Sequence[Sequence[Any]]
    #: The file's name; empty for a DataFrame, whose header is `rows[0]`.
    file: str = ""
    #: What separates the cells of a text file.
    separator: str = ""
    #: The line on which each row starts, if quoted cells span lines.
    lines: Sequence[int] | None = None
    #: How many empty columns `flush_left` took away.
    left: int = 0
    #: The roles that the user gave to columns, by heading.
    told: Mapping[str, str] = attrs.field(factory=dict, kw_only=True)
    #: What each column stands for that the file does not have as such, by position.
    made: Mapping[int, str] = attrs.field(factory=dict, kw_only=True)
    #: The rows and columns of the cells that only repeat the first of a merged range.
    merged: Collection[tuple[int, int]] = attrs.field(default=(), kw_only=True)
    hidden: bool = attrs.field(default=False, kw_only=True)

    @property
    def width(self) -> int:
        return len(self.rows[0]) if self.rows else 0

    @property
    def title(self) -> Place:
        """The file and sheet, for messages."""
        words = f"{self.file}, sheet {self.name!r}" if self.name else self.file or "table"
        return Place(words, file=self.file or None, sheet=self.name or None)

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The marks that some number in this sheet's text can only mean as its decimal mark."""
        return decimal_marks("\n".join(c for row in self.rows for c in row if type(c) is str))

    def flush_left(self) -> "Sheet":
        """Return the sheet without its leading empty columns. Places keep their names."""
        used = (c for c in range(self.width) if any(row[c] is not None for row in self.rows))
        if not (left := next(used, 0)):
            return self
        return attrs.evolve(self, rows=[row[left:] for row in self.rows], left=self.left + left)

    def unmerged(self, column: int) -> "Sheet":
        """Return the sheet with each merged value of a column in its first cell only."""
        copies = {row for row, at in self.merged if at == self.left + column}
        rows = [
            [*row[:column], None, *row[column + 1 :]] if r in copies else row
            for r, row in enumerate(self.rows)
        ]
        return attrs.evolve(self, rows=rows)

    def cell(self, row: int, column: int) -> Any:
        """Return a cell, counting from 0, or None beyond the grid."""
        return self.rows[row][column] if row < len(self.rows) and column < self.width else None

    def letters(self, column: int) -> str:
        """Name a column that has no heading."""
        return f"column {column_letters(self.left + column)}"

    def filled(self, row: int) -> int:
        """Count the cells of a row that are not empty."""
        return self.width - self.rows[row].count(None)

    def row_number(self, row: int) -> int | None:
        """Count a row as its user would: as `iloc` does in a DataFrame, whose header has none."""
        if not self.file:
            return int(row) - 1 if row else None
        return self.lines[row] if self.lines and row < len(self.lines) else int(row) + 1

    def spot(self, row: int, column: int | None = None) -> str:
        """Name a place within the sheet: `line 14`, `row 7` or `cell B7`."""
        number = self.row_number(row)
        if self.separator:
            return f"line {number}"
        if column is None or not self.file:
            return "header" if number is None else f"row {number}"
        return f"cell {column_letters(self.left + column)}{number}"

    def place(self, row: int, column: int | None = None, heading: str = "") -> Place:
        """Name a place in full: `counts.csv, line 14` or `a.xlsx, sheet 'live', cell B7`."""
        where = self.title.where | {"row": self.row_number(row)}
        if column is not None:
            left = self.left + int(column)
            where |= {"column": heading or column_letters(left), "cell": (int(row), left)}
        return Place(f"{self.title}, {self.spot(row, column)}", **where)


def column_letters(column: int) -> str:
    """Return a spreadsheet's name for a column counted from 0."""
    before, letter = divmod(column, 26)
    return (column_letters(before - 1) if before else "") + chr(ord("A") + letter)


def name_of(cell: Any) -> str:
    """Return a cell as a name: `007` stays `007`, the number 5000.0 is `5000`, and empty is ``."""
    if cell is None:
        return ""
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", unguard_text(cell.translate(_INVISIBLE).strip()))
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def shown(cell: Any) -> str:
    """Return a cell as a message quotes it."""
    if cell is None:
        return "empty"
    text = name_of(cell)
    text = text if len(text) <= 60 else text[:60] + "…"
    return text if text.lstrip("-").replace(".", "", 1).isdecimal() else repr(text)
