"""Tables that are spread over blocks, sheets or groups of columns, as one long table."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import attrs

from ..errors import Place
from .headers import name_key, split_header
from .limits import check_grid
from .numbers import is_number
from .problems import some
from .sheet import Sheet, name_of
from .table import Table, find_tables, table_at
from .units import hours_per

#: A row of a user's sheet, with its column for each column of a new table; None if it has none.
_Origin = tuple[Sheet, int, Sequence[int | None]]


@attrs.frozen(eq=False, slots=False, repr=False)
class _Reshaped(Sheet):
    """A table whose places are those of the cells that it was made from."""

    origins: Sequence[_Origin] = ()

    def row_number(self, row: int) -> int | None:
        sheet, at, _ = self.origins[row]
        return sheet.row_number(at)

    def spot(self, row: int, column: int | None = None) -> str:
        sheet, at, columns = self.origins[row]
        spot = sheet.spot(at, None if column is None else columns[column])
        return spot if sheet.name == self.name else f"sheet {sheet.name!r}, {spot}"

    def place(self, row: int, column: int | None = None, heading: str = "") -> Place:
        sheet, at, columns = self.origins[row]
        return sheet.place(at, None if column is None else columns[column], heading)


class Piece(NamedTuple):
    """Some columns of a table's rows, and the cells of the columns that are added to them."""

    table: Table
    columns: Sequence[int | None]
    added: Sequence[Any]


def joined(
    pieces: Sequence[Piece],
    headings: Sequence[str],
    added: Mapping[str, str],
    roles: Mapping[int, str],
) -> Table:
    """Put pieces one under another. `added` says what each added column stands for.

    `roles` are standard names by position, for the columns whose headings do not say them.
    """
    first = pieces[0].table
    height = sum(len(piece.table.rows) for piece in pieces)
    check_grid(height, height * (len(headings) + len(added)), first.sheet.title)
    names = list(headings)
    for name in added:
        while name_key(name) in map(name_key, names):
            name += " name"
        names.append(name)
    rows: list[Sequence[Any]] = [tuple(name or None for name in names)]
    origins: list[_Origin] = [
        (first.sheet, first.header_row, [*pieces[0].columns, *[None] * len(added)])
    ]
    for table, columns, extra in pieces:
        grid, padded = table.sheet.rows, [*columns, *[None] * len(extra)]
        rows += [
            (*[None if c is None else grid[r][c] for c in columns], *extra) for r in table.rows
        ]
        origins += [(table.sheet, row, padded) for row in table.rows]
    made = {
        at: piece.table.sheet.made[c]
        for piece in pieces
        for at, c in enumerate(piece.columns)
        if c is not None and c in piece.table.sheet.made
    }
    tables = list(dict.fromkeys(piece.table for piece in pieces))
    sheet = _Reshaped(
        first.sheet.name if len({t.sheet.name for t in tables}) == 1 else "",
        rows,
        first.sheet.file,
        first.sheet.separator,
        origins=origins,
        told=first.sheet.told,
        made=made | dict(enumerate(added.values(), len(headings))),
    )
    table = table_at(sheet, 0, first.wanted)
    index = {name: at for name, at in table.index.items() if at not in roles}
    table = attrs.evolve(table, index=index | {role: at for at, role in roles.items()})
    table.hold(list(range(1, len(rows))))
    for source in tables:
        table.problems.extend(source.problems)
        table.folded.update(source.folded)
    return table


def folded(
    table: Table,
    headings: Sequence[str],
    groups: Sequence[tuple[Sequence[int | None], Sequence[str]]],
    added: Mapping[str, str],
    role: str = "",
    dropped: Iterable[int] = (),
) -> Table:
    """Put groups of columns under one another, with a cell for each of the `added` columns.

    Each group has a column for each of `headings`. A lone heading has the standard name `role`.
    """
    taken = {at for columns, _ in groups for at in columns} | set(dropped)
    kept = [at for at in range(len(table.headers)) if at not in taken]
    roles = {kept.index(at): name for name, at in table.index.items() if at in kept}
    return joined(
        [Piece(table, [*kept, *columns], cells) for columns, cells in groups],
        [*(table.headers[at].text for at in kept), *headings],
        added,
        roles | ({len(kept): role} if role else {}),
    )


def whole_table(
    sheets: Iterable[Sheet],
    columns: Mapping[str, Sequence[str]],
    required: Callable[[Table], bool],
    tidied: Callable[[Table], Table] = lambda table: table,
) -> Table | None:
    """As `find_table`, but join all the tables of all sheets that have the same standard columns.

    Their titles and their sheets' names become columns, for `read_design` to judge. `required`
    may add to a candidate's `index`, and `tidied` may reshape each table before they are joined.
    """
    parts: list[tuple[Table, str]] = []
    seen: list[Sheet] = []
    copies, unlike = [], []
    for first in map(_with_groups, find_tables(sheets, columns, required)):
        if any(first.sheet.rows == sheet.rows for sheet in seen):
            copies.append(repr(first.sheet.name))
            continue
        seen.append(first.sheet)
        for block, title in _blocks(first, required):
            if parts and not block.rows:
                continue
            table = tidied(block)
            if (
                not parts
                or table.sheet.name == parts[0][0].sheet.name
                or _alike(table, parts[0][0])
            ):
                parts.append((table, title))
            else:
                unlike.append(repr(table.sheet.name))
    if not parts:
        return None
    whole = parts[0][0] if len(parts) == 1 else _stacked(parts)
    for names, why in ((copies, "copies of another"), (unlike, "their columns differ")):
        if names:
            whole.problems.note(whole.sheet.title, f"sheets not read ({why}): {some(names)}.")
    return whole


def _with_groups(table: Table) -> Table:
    """Mark a table in which headings stand over several columns, as they do in Prism.

    One unheaded number in a row or two is more likely a name or a decimal that was cut in two.
    """
    texts = [header.text for header in table.headers]
    rows = [
        row for row in table.sheet.rows[table.header_row + 1 :][:50] if any(map(is_number, row))
    ]
    bare = [
        at
        for at in range(1, len(texts))
        if not texts[at] and sum(is_number(row[at]) for row in rows) > 0.7 * len(rows) > 1
    ]
    repeated = len(set(filter(None, texts))) < sum(map(bool, texts))
    inside = any(any(texts[at:]) for at in bare)
    # Split decimals are whole numbers.
    measured = any(not name_of(row[at]).isdecimal() for at in bare for row in rows if row[at])
    return attrs.evolve(table, grouped=bool(repeated or inside or measured or len(bare) > 1))


def _alike(table: Table, other: Table) -> bool:
    return not (table.index.keys() ^ other.index.keys()) - {"replicate", "sample", "well"}


def _blocks(first: Table, required: Callable[[Table], bool]) -> list[tuple[Table, str]]:
    """Split a sheet's table where its header recurs, or else at titles, and title each part."""
    sheet, header = first.sheet, first.sheet.rows[first.header_row]
    marks = [at for at, cell in enumerate(header) if isinstance(cell, str)]
    at = min(set(marks) & set(first.index.values()), default=marks[0] if marks else 0)
    tables, key = [first], first.headers[at].key
    texts = {row[at] for row in sheet.rows if type(row[at]) is str and not row[at][0].isdigit()}
    headings = {header[at]} - {None} | {
        text
        for text in texts
        if key[:1] == name_key(text[:9])[:1] and split_header(text).key == key
    }
    for row in range(first.header_row + 1, len(sheet.rows)):
        if sheet.rows[row][at] in headings:
            table = table_at(sheet, row, first.wanted)
            if required(table):
                tables.append(_with_groups(table))
    if len(tables) == 1:
        return _sections(first)
    lines = [_lines_above(sheet, table.header_row) for table in tables]
    ends = [min(own, default=table.header_row) for own, table in zip(lines[1:], tables[1:])]
    return [
        (attrs.evolve(table, end=end), title)
        for table, title, end in zip(tables, _titles(sheet, lines), [*ends, None])
    ]


def _lines_above(sheet: Sheet, header_row: int) -> list[int]:
    """Return the rows above a header that could be its title, the nearest first."""
    rows: list[int] = []
    for row in filter(sheet.filled, range(header_row - 1, -1, -1)):
        cells = [cell for cell in sheet.rows[row] if cell is not None]
        labelled = len(cells) == 2 < sheet.filled(header_row) and not is_number(cells[0])
        lone = len(cells) == 1 and not (rows and is_number(cells[0]))
        if not (lone or (labelled and str(cells[0]).endswith(":"))):
            break
        rows.append(row)
    return rows


def _titles(sheet: Sheet, lines: Sequence[Sequence[int]]) -> list[str]:
    """Choose each table's title among its lines: one of its own, and most like the others'."""
    texts = [[_title(sheet, row) for row in rows[:5]] for rows in lines]
    common = set(texts[0]).intersection(*texts[1:])
    texts = [[text for text in own if text not in common] for own in texts]
    fewest = min(filter(None, texts), key=len, default=[""])
    if all(len(own) == len(fewest) for own in texts):  # A name is shorter than a remark.
        sizes = [sum(map(len, line)) for line in zip(*texts)]
        return [own[sizes.index(min(sizes))] for own in texts]
    size = min(map(len, fewest))
    return [min(own, key=lambda text: abs(len(text) - size), default="") for own in texts]


def _title(sheet: Sheet, row: int) -> str:
    return name_of([cell for cell in sheet.rows[row] if cell is not None][-1])


def _sections(table: Table) -> list[tuple[Table, str]]:
    """Split a table at lone names, if the rows under each begin the same series again."""
    sheet, rows = table.sheet, table.rows
    tops = [row for row in table.remarks if rows and row < rows[-1]]
    if tops and tops[0] > rows[0]:
        tops = _lines_above(sheet, table.header_row)[:1] + tops
    if len(tops) < 2 or tops[0] > rows[0]:
        return [(table, "")]
    parts = []
    for top, end in pairwise([*tops, len(sheet.rows)]):
        part = attrs.evolve(table, problems=type(table.problems)(), headers=list(table.headers))
        part.hold(rows[bisect(rows, top) : bisect(rows, end)])
        parts += [(part, _title(sheet, top))] if part.rows else []
    axes = [table.index[n] for n in ("time", "concentration", "generation") if n in table]
    starts = {tuple(sheet.rows[part.rows[0]][at] for at in axes) for part, _ in parts}
    if len(starts) > 1 or len(parts) < 2:
        return [(table, "")]
    parts[0][0].problems.extend(attrs.evolve(table.problems, notes=[]))
    return parts


def _stacked(parts: Sequence[tuple[Table, str]]) -> Table:
    headings: dict[tuple[str, int], str] = {}
    places, roles = [], {}
    for table, _ in parts:
        standard, own = {at: name for name, at in table.index.items()}, dict[tuple[str, int], int]()
        for at, header in enumerate(table.headers):
            name = standard.get(at) or " ".join(header.text.casefold().split())
            key = next((name, n) for n in range(len(own) + 1) if (name, n) not in own)
            own[key] = at
            first = headings.setdefault(key, header.text)
            if at in standard:
                roles[list(headings).index(key)] = name
                if name_key(split_header(first).unit) != name_key(
                    split_header(header.text).unit
                ) or hours_per(first) != hours_per(header.text):
                    message = f"{header.text!r} is {first!r} in an earlier table. Use one unit."
                    table.problems.add(table.heading_place(at), message)
        places.append(own)
    sheets = [table.sheet.name for table, _ in parts]
    labels: dict[str, Sequence[str]] = {"sheet": sheets} if len(set(sheets)) > 1 else {}
    added = {"sheet": "the names of the sheets"} if labels else {}
    titles = [title for _, title in parts]
    if len(set(sheets)) < len(parts):
        titled = all(titles) and len(set(titles)) > 1
        numbers = [str(sheets[: i + 1].count(sheet)) for i, sheet in enumerate(sheets)]
        labels["table"] = titles if titled else numbers
        added["table"] = "the titles of the tables" if titled else "the order of the tables"
    pieces = [
        Piece(table, [own.get(key) for key in headings], [cells[i] for cells in labels.values()])
        for i, ((table, _), own) in enumerate(zip(parts, places))
    ]
    return joined(pieces, list(headings.values()), added, roles)
