"""The results as one Excel workbook, with a sheet for each quantity that pastes into Prism."""

from __future__ import annotations

import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from ...inference.claims import estimates, label, shown_fit, unsupported
from ...output import as_columns
from ...saving.results_json import limits
from ...text.wording import capitalised
from ..digest import Digest, QuantityAt
from ..groups import Cell, Dots, Groups
from ..prose.conclusion import conclusion
from ..prose.reading import roles_columns
from .svg import printable

if TYPE_CHECKING:
    from ...results import Results

#: A sheet's rows, the first of which is its header.
Grid = Sequence[Sequence[Any]]
#: Excel's limit, and the size beyond which a sheet would slow every run that is saved.
_COLUMNS, _CELLS = 16_384, 100_000
#: The same for a table that compares the models' own parameters.
_DETAIL_CELLS = 25_000
_TOO_LARGE = [["This table is too large for the workbook; the CSV tables hold its values."]]


def workbook(results: Results) -> bytes:
    """Return the bytes of results.xlsx. It holds numbers and text, and never a formula."""
    import xlsxwriter

    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        # A fixed date lets the same results give the same bytes.
        book.set_properties({"created": datetime(2000, 1, 1)})
        bold, taken = book.add_format({"bold": True}), {"history"}
        for title, grid in _sheets(results):
            _fill(book.add_worksheet(_sheet_name(title, taken)), grid, bold)
    return file.getvalue()


def _sheet_name(title: str, taken: set[str]) -> str:
    stem = re.sub(r"[\[\]:*?/\\'\s]+", " ", printable(title)).strip()[:27].strip() or "Sheet"
    names = (f"{stem} {n}" if n > 1 else stem for n in range(1, len(taken) + 2))
    name = next(name for name in names if name.lower() not in taken)
    taken.add(name.lower())
    return name


def _fill(sheet: Any, grid: Grid, bold: Any) -> None:
    width = max(map(len, grid))
    grid = grid if _fits(len(grid), width) else _TOO_LARGE
    sheet.set_column(0, min(width, _COLUMNS) - 1, 16)
    sheet.freeze_panes(1, 0)
    for r, row in enumerate(grid):
        for c, value in enumerate(row):
            if isinstance(value, str):
                text = printable(value)
                if text.startswith("<r>"):  # XlsxWriter would take it for its own markup.
                    sheet.write_rich_string(r, c, "<", "r", text[2:])
                elif text:
                    sheet.write_string(r, c, text, None if r else bold)
            elif isinstance(value, bool):
                sheet.write_boolean(r, c, value)
            elif value is not None and math.isfinite(value):
                sheet.write_number(r, c, value)


def _fits(rows: int, columns: int) -> bool:
    return columns <= _COLUMNS and rows * columns <= _CELLS


def _grid(columns: Mapping[str, Any]) -> Grid:
    if not _fits(max(map(len, columns.values())), len(columns)):
        return _TOO_LARGE
    lists = (c.tolist() if hasattr(c, "tolist") else c for c in columns.values())
    return [list(columns), *zip(*lists)]


def _sheets(results: Results) -> Iterator[tuple[str, Grid]]:
    digest, groups, data = Digest(results), Groups(results), results.study.data
    shaped = {
        capitalised(digest.quantity(name).label): _for_prism(digest, groups, name)
        for name in digest.endpoints
    }
    shaped |= data.assay.presentation().sheets(results)
    about = [[f"{title}: {paste}"] for title, (paste, _) in shaped.items()]
    guide = [[], ["Pasting into Prism"], *about] * bool(about)
    yield "Conclusion", [[data.origin.name], *([t.text] for t in conclusion(digest)), *guide]
    tables = {name: results.tables[name] for name in ("answers", "changes")}
    tables = {name: table for name, table in tables.items() if table["condition"]}
    yield from ((name.title(), _grid(table)) for name, table in tables.items())
    yield from ((title, grid) for title, (_, grid) in shaped.items())
    further = {
        "Ranking": results.tables.get("ranking"),
        "Best models": as_columns(_best_estimates(results)),
        **{
            capitalised(n.replace("_", " ")): table
            for n, table in results.treatments.items()
            if n != "donors"
        },
        "Columns read": roles_columns(data),
    }
    details = {id(table) for table in results.treatments.values()}
    for title, table in further.items():
        if table:
            large = id(table) in details and sum(map(len, table.values())) > _DETAIL_CELLS
            yield title, _TOO_LARGE if large else _grid(table)


def _best_estimates(results: Results) -> Iterator[dict[str, Any]]:
    for entry in map(shown_fit, results.by_condition.values()):
        hidden, key = unsupported(entry, results), {"condition": entry.condition}
        for estimate in estimates(entry):
            if estimate.name not in hidden:
                yield key | {"model": entry.model, "name": label(estimate)} | limits(estimate)


def _for_prism(digest: Digest, groups: Groups, name: str) -> tuple[str, Grid]:
    """Shape one quantity as one of Prism's kinds of table, and say which."""
    endpoints = groups.distinct(digest, digest.endpoints[name])
    axes = [axis for axis in ("time", "concentration") if axis in endpoints[0].place]
    axes = [axis for axis in axes if len({e.place.get(axis) for e in endpoints}) > 1]
    heads = [digest.axis_title(axis) for axis in axes]
    rows = {tuple(e.place.get(axis) for axis in axes): e for e in endpoints}
    kind = "an XY table" if len(axes) == 1 else "a Grouped table"
    if not _fits(3 * len(rows), len(digest.data.conditions)):
        return "too large for the workbook.", _TOO_LARGE
    if name not in digest.measured and not groups.by_donor:
        paste = f"{kind}, entered as mean with upper and lower limits, which are 95% limits."
        return paste, _with_limits(digest, heads, rows)
    found = {place: groups.dots_of(digest, endpoint) for place, endpoint in rows.items()}
    if axes:
        width, grid = side_by_side(groups, heads, found)
        return f"{kind} with {width} replicate values, one for each {groups.unit}.", grid
    _, (header, values) = side_by_side(groups, [], found, names := _unit_names(groups, found))
    width = len(header) // len(groups.members)
    labels = names or range(1, width + 1)
    grid = [[capitalised(groups.unit), *header[::width]]]
    grid += [[unit, *values[i::width]] for i, unit in enumerate(labels)]
    return f"a Column table of {digest.title(endpoints[0])}, a row for each {groups.unit}.", grid


def _unit_names(groups: Groups, found: Mapping[Any, Mapping[Cell, Dots]]) -> list[str]:
    """Name every donor, so that each keeps one row and Prism can pair them."""
    names = (name for own in found.values() for dots in own.values() for name in dots.names)
    return list(dict.fromkeys(names)) if groups.by_donor else []


def side_by_side(
    groups: Groups,
    heads: Sequence[str],
    rows: Mapping[Any, Mapping[Cell, Dots]],
    donors: Sequence[str] = (),
) -> tuple[int, Grid]:
    """Give every group the same number of columns, for its replicates; return that and the rows.

    `rows` is keyed by the values under `heads`. A well or donor keeps its column in every row, and
    a value that is only a limit is written as text, which Prism leaves out.
    """
    values: dict[Cell, dict[Any, dict[Any, Any]]] = {
        cell: {(donor, 0): {} for donor in donors} for cell in groups.members
    }
    for place, found in rows.items():
        for cell, dots in found.items():
            seen: dict[str, int] = {}
            for name, value, side in zip(dots.names, dots.values.tolist(), dots.sides):
                seen[name] = seen.get(name, -1) + 1
                text = f"{'>' if side > 0 else '<'}{value:.4g}" if side else value
                values[cell].setdefault((name, seen[name]), {})[place] = text
    width = max(1, *map(len, values.values()))
    columns = [c for own in values.values() for c in [*own.values(), *[{}] * (width - len(own))]]
    header = [*heads, *(groups.name(cell) for cell in values for _ in range(width))]
    return width, [header, *([*place, *(c.get(place) for c in columns)] for place in rows)]


def _with_limits(digest: Digest, heads: Sequence[str], rows: Mapping[Any, QuantityAt]) -> Grid:
    names = digest.data.conditions

    def cells(endpoint: QuantityAt, condition: str) -> list[float | None]:
        if not (answer := digest.answers[endpoint].get(condition)):
            return [None] * 3
        return [answer.value if digest.is_determined(answer) else None, answer.high, answer.low]

    if not heads:
        (endpoint,) = rows.values()
        header = ["Condition", digest.title(endpoint), "Upper limit", "Lower limit"]
        return [header, *([name, *cells(endpoint, name)] for name in names)]
    header = [*heads, *(name + end for name in names for end in ("", " upper", " lower"))]
    return [header, *([*at, *(v for n in names for v in cells(e, n))] for at, e in rows.items())]
