"""A file's cells, with each column's role above it and each problem at its cell."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from html import escape
from typing import Any

from nicegui import ui

from kinetics_core import ColumnRole, KineticsError
from kinetics_core.tables.design.judging import ROLES
from kinetics_core.tables.numbers import is_number
from kinetics_core.tables.sheet import Sheet, column_letters, name_of
from kinetics_core.tables.table import HEADER_DEPTH

from ..state.session import Session
from .widgets import FIELD, box, icon_button, message, muted, named

_ROWS, _COLUMNS = 60, 40
_AUTOMATIC = "automatic"
#: Any other that a reader knows can be typed.
_STANDARD = ("time", "concentration", "generation", "count", "value", "condition", "status")


def paged(total: int, size: int, noun: str, show: Callable[[range], None]) -> None:
    """Show the first of some rows or columns, and add buttons that turn to the others."""
    first = 0

    def turn(pages: int) -> None:
        nonlocal first
        first = min(max(first + pages * size, 0), max(total - 1, 0) // size * size)
        last = min(first + size, total)
        label.text = f"{noun} {first + 1:,} to {last:,} of {total:,}"
        show(range(first, last))

    with box("k-line k-pages") as line:
        label = muted("")
        icon_button("chevron_left", f"Earlier {noun.lower()}", partial(turn, -1))
        icon_button("chevron_right", f"Later {noun.lower()}", partial(turn, 1))
    line.visible = total > size
    turn(0)


def _row(number: Any, cells: Iterable[tuple[Any, str]], look: str = "") -> str:
    texts = ((escape(_text(value)), style) for value, style in cells)
    own = "".join(f'<td class="{style}">{text}</td>' for text, style in texts)
    return f'<tr class="{look}"><th>{number}</th>{own}</tr>'


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.7g}" if value == value else ""
    return name_of(value)[:200]


def table_view(columns: Mapping[str, Any]) -> None:
    """Show the table as it was understood."""
    with named(box("k-sheet"), "The table as it was read").props("tabindex=0"), box(tag="table"):
        with box(tag="thead"), box(tag="tr"):
            for name in ("", *columns):
                with box(tag="th"):
                    ui.label(name)
        body = ui.html(sanitize=False, tag="tbody")

    def show(rows: range) -> None:
        cells = zip(*(list(column[rows.start : rows.stop]) for column in columns.values()))
        body.content = "".join(_row(i + 1, ((v, "") for v in row)) for i, row in zip(rows, cells))

    paged(len(next(iter(columns.values()), ())), _ROWS, "Rows", show)


def problems_in(sheet: Sheet, error: KineticsError | None) -> list[KineticsError]:
    """Return the problems that lie in a sheet's rows."""
    return [
        problem
        for problem in (error.problems if error else ())
        if (problem.file, problem.sheet or "") == (sheet.file, sheet.name)
        and (problem.cell or problem.row)
    ]


class SheetView:
    def __init__(self, session: Session, sheet: Sheet) -> None:
        self.session, self.sheet, self.told = session, sheet, session.options.get("column", {})
        data, error = session.reading.data, session.reading.error
        roles = data.roles if data is not None else ()
        self.roles = {role.heading: role for role in roles if role.file in ("", sheet.file)}
        self.problems: dict[int, list[KineticsError]] = defaultdict(list)
        lines = {line: row for row, line in enumerate(sheet.lines or ())}
        for problem in problems_in(sheet, error):
            line = problem.row or 1
            self.problems[problem.cell[0] if problem.cell else lines.get(line, line - 1)] += [
                problem
            ]
        self.header = self._header_row()
        self.headings = [
            name_of(cell) or sheet.letters(at) for at, cell in enumerate(sheet.rows[self.header])
        ]
        #: A layout with fixed columns, such as a plate's grid, has no roles to give.
        self.has_roles = bool(data is None or self.problems or self.roles.keys() & self.headings)
        self._rows = self._columns = range(0)
        self._build()

    def _header_row(self) -> int:
        """Find the row that names the most known columns, or else that holds the most words."""
        known = {*self.roles, *self.told, *(p.column for ps in self.problems.values() for p in ps)}
        top = self.sheet.rows[:HEADER_DEPTH]

        def score(row: int) -> tuple[int, int]:
            words = {cell for cell in top[row] if isinstance(cell, str) and not is_number(cell)}
            return len(words & known), len(words) if row < 12 else 0

        return max(range(len(top)), key=score)

    def _build(self) -> None:
        with named(box("k-sheet"), "The file's cells").props("tabindex=0"), box(tag="table"):
            self.head = box(tag="thead")
            self.body = ui.html(sanitize=False, tag="tbody")
        with box("k-row"):
            if self.has_roles:
                # Such as the names of sheets, which are judged as a column is.
                made = [
                    h for h, found in self.roles.items() if found.detail and found.role != "value"
                ]
                for heading in [
                    h for h in {**self.told, **dict.fromkeys(made)} if h not in self.headings
                ][:6]:
                    with box("k-line"):
                        muted(heading)
                        self._role(heading)
            box("k-grow")
            wide = self.sheet.width
            around = [p.cell[1] for own in self.problems.values() for p in own if p.cell]
            paged(wide, max([_COLUMNS, *(at + 1 for at in around)]), "Columns", self._show_columns)
            paged(len(self.sheet.rows), _ROWS, "Rows", self._show_rows)

    def _show_columns(self, columns: range) -> None:
        self._columns = columns
        self.head.clear()
        with self.head, box(tag="tr"):
            box(tag="th")
            for at in columns:
                with box(tag="th"):
                    if self.has_roles:
                        ui.label(self.headings[at]).classes("k-cut")
                        self._role(self.headings[at])
                    else:
                        muted(column_letters(at))
        self._show_rows(self._rows)

    def _role(self, heading: str) -> None:
        found = self.roles.get(heading, ColumnRole(heading, _AUTOMATIC))
        value = self.told.get(heading, found.role)
        others = [role.role for role in self.roles.values()]
        roles = list(dict.fromkeys([_AUTOMATIC, *ROLES, *_STANDARD, *others, value]))

        def chosen(role: str | None) -> None:
            role = role or _AUTOMATIC
            told = {k: v for k, v in {**self.told, heading: role}.items() if v != _AUTOMATIC}
            self.session.change(f"Read {heading} as {role}", column=told)

        select = ui.select(
            roles,
            value=value,
            on_change=lambda event: chosen(event.value),
            new_value_mode="add-unique",
        )
        named(select.props(f"{FIELD} options-dense").classes("k-role"), f"Role of {heading}")
        select.props["title"] = found.detail

    def _show_rows(self, rows: range) -> None:
        self._rows, shown = rows, list(rows)
        if self.problems and not rows.start:  # Bring every problem, however far down, into view.
            near = {row + step for row in self.problems for step in (-1, 0, 1)}
            last = len(self.sheet.rows) - 1
            more = range(max(self.problems) + 1, min(max(self.problems) + 12, last + 1))
            wanted = {*range(self.header + 3), *near, *more}
            shown = sorted(row for row in wanted if 0 <= row <= last)
        self.body.content = "".join(map(self._row, shown))

    def _row(self, row: int) -> str:
        problems: Sequence[KineticsError] = self.problems.get(row, ())
        wrong = {at for p in problems for at in ([p.cell[1]] if p.cell else self._columns)}
        if row == self.header and self.has_roles and not problems:
            return ""

        def style(at: int) -> str:
            role = self.roles.get(self.headings[at])
            return "wrong" if at in wrong else "unread" * bool(role and role.role == "ignore")

        cells = ((self.sheet.rows[row][at], style(at)) for at in self._columns)
        span = len(self._columns)
        why = [
            f'<tr class="why"><th></th><td colspan="{span}">{escape(message(p))}</td></tr>'
            for p in problems
        ]
        return _row(self.sheet.row_number(row), cells) + "".join(why)
