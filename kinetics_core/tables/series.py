"""Finding a table's axis and readings by their cells, and laying out columns as Prism has them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from ..arrays import Array
from .columns import DONOR, REPLICATE, RUN, Column, words
from .headers import Header, concentration_unit_in, name_key, split_header
from .numbers import is_number, parse_numbers
from .reshaping import folded
from .sheet import name_of
from .table import Table
from .timed import skip_summaries
from .units import hours_per, is_time

#: How many rows are looked at to recognise a layout.
_GLANCE = 200
RATIO = re.compile(r"(\d+(?:\.\d+)?)\s*:\s*([1-9]\d*(?:\.\d+)?)")
_STATISTIC = re.compile(r"\b(?:sd|sem|se|stdev|std|cv|n|error|err|ci|upper|lower|deviation)\b")
_MEAN = re.compile(r"\b(?:mean|average|avg|median|mittelwert|moyenne)\b", re.IGNORECASE)
_REPEAT = re.compile(
    r"(.*?)[\s_.,:(\[-]*(?:(?<![^\W\d_])(rep\w*?|wdh|well|r|y|n|#)[\s_.=-]*|(?<!\d))"
    r"(\d{1,2})[)\]]?",
    re.IGNORECASE,
)


def glance(table: Table, at: int) -> list[Any]:
    """Return a column's first filled cells, without working out which rows hold data."""
    rows = table.sheet.rows[table.header_row + 1 : table.header_row + 1 + _GLANCE]
    header = table.sheet.rows[table.header_row][at]
    return [r[at] for r in rows if r[at] not in (None, header) and len(r) - r.count(None) > 1]


def unclaimed(table: Table) -> list[int]:
    taken = {*table.index.values(), *table.told}
    return [at for at in range(len(table.headers)) if at not in taken]


def find_axes(table: Table) -> None:
    """Add the time and the concentration to a table's index, if only their units show them."""
    for at in unclaimed(table):
        header = table.headers[at]
        timed = hours_per(header.unit) and not re.search(r"/|\bage\b", header.text, re.IGNORECASE)
        if not header.text or is_number(header.text) or re.search(r"\d ?[^\W\d]*$", header.text):
            continue
        if "time" not in table and "time" in table.wanted and (timed or _has_times(table, at)):
            if _mostly(glance(table, at), is_time):
                table.claim("time", at)
        elif "concentration" in table.wanted.keys() - table.index.keys():
            dosed = concentration_unit_in(header.text)
            if dosed and _mostly(glance(table, at), is_number, 0.6):
                table.claim("concentration", at)


def _has_times(table: Table, at: int) -> bool:
    """Say whether cells are like `24 h`. `D1` may be a donor, and `4:10` a ratio."""
    cells = glance(table, at)[:20]
    return bool(cells) and all(
        isinstance(c, str) and re.match(r"[\d.,]+ ?[hdm]|day", c, re.IGNORECASE) for c in cells
    )


def _mostly(cells: Sequence[Any], test: Any, share: float = 0.8) -> bool:
    return sum(map(bool, map(test, cells))) >= share * len(cells) > 0


def guess_axis(table: Table, loosely: bool = False) -> tuple[int, str] | None:
    """Say which column looks like a dilution series ("concentration"), or else like "time".

    Times are multiples of 6 h, unless they are taken `loosely`.
    """
    sheet, header = table.sheet, table.sheet.rows[table.header_row]
    filled = (row for row in range(table.header_row + 1, len(sheet.rows)) if sheet.filled(row) > 1)
    below = [sheet.rows[row] for row in islice(filled, 2)]
    if any(map(is_number, header)) or not any(is_number(cell) for row in below for cell in row):
        return None
    if not any(map(is_number, below[0])):
        # A second row of headings leaves the axis's cell empty, and has one above its first.
        second = next(at for at, cell in enumerate(below[0]) if cell is not None)
        if header[second] is None or all(cell is None for cell in below[1][:second]):
            return None
    found: list[tuple[int, str]] = []
    for at in unclaimed(table)[:12]:
        if not (cells := glance(table, at)) or not any([*header[at + 1 :], header[at]]):
            continue
        if _mostly(cells, lambda cell: RATIO.fullmatch(name_of(cell)), 0.6):
            return at, "concentration"
        values = parse_numbers(cells, sheet)[0]
        levels = np.unique(values := values[np.isfinite(values)])
        if len(values) < 0.8 * len(cells) or len(levels) < 3:
            continue
        steps = np.diff(values)
        chosen = 2 * len(levels) <= len(values) or (
            not found and abs(np.sign(steps).sum()) == len(steps)
        )
        found.append((at, _spacing(levels, loosely) if chosen else ""))
    return min((f for f in found if f[1]), key=lambda f: f[1], default=None)


def _spacing(levels: Array, loosely: bool) -> str:
    positive = levels[levels > 0]
    if levels[0] < 0:
        return "concentration" if levels[-1] < 0 and len(levels) > 3 else ""
    ratios = positive[1:] / positive[:-1]
    if len(positive) > 3 and ratios.min() > 1.4 and positive[-1] >= 15 * positive[0]:
        # Harvests may double too, as in 6, 12, 24, 48 and 96 h.
        return "time" if (positive[1:] % 6 == 0).all() and positive[-1] < 400 else "concentration"
    hourly = (
        (levels % 0.25 == 0).all() if loosely else (levels % 6 == 0).all() and (levels % 10).any()
    )
    return "time" if hourly and 12 <= levels[-1] < 1000 else ""


def readings(table: Table) -> list[int]:
    """Return the unclaimed columns whose numbers look measured."""
    found = []
    for at in unclaimed(table):
        cells = [
            cell.rstrip("*% ") if isinstance(cell, str) else cell for cell in glance(table, at)
        ]
        column = Column.of(table.headers[at], [c for c in cells if is_number(c)], table.sheet)
        if not column.names or 2 * len(column.codes) < len(cells) or column.dated:
            continue
        grouped = not column.heading or bool(_REPEAT.fullmatch(column.heading))
        grouped = grouped or sum(h.text == column.heading for h in table.headers) > 1
        varied = 2 * len(column.names) > len(column.codes) or len(column.names) > 24
        steps = np.diff([] if column.numbers is None else column.numbers)
        counting = len(steps) > 2 and np.mean(steps == 1) > 0.8
        named = not grouped and any(map(column.says, (REPLICATE, DONOR, RUN)))
        if (varied or (grouped and not column.serial)) and not counting and not named:
            found.append(at)
    return found


def long_form(table: Table, value: str) -> Table:
    """Give a table one column of readings, under the standard name `value`.

    That is its one remaining column of measured numbers, or else several put under one another:
    replicates where their headings are alike or empty, and series where they differ.
    """
    own, told = table.index.get(value), [at for at, role in table.told.items() if role == value]
    columns = told or sorted({*readings(table), *([] if own is None else [own])})
    if len(columns) < 2:
        if columns:
            table.claim(value, columns[0])
        return table
    skip_summaries(table)
    labels = header_labels(table, columns)
    if own is not None and not told:
        others = columns
        stem = _stem(labels[own][-1])
        columns = [
            at
            for at in columns
            if at == own
            or _stem(labels[at][-1]) == stem
            or any(_is_repeat(x) for x in labels[at][1:])
        ]
        _check_rivals(table, own, [at for at in others if at not in columns], value)
    text = {at: " ".join(labels[at]) for at in columns}
    spread = [
        at
        for at in columns
        if _STATISTIC.search(words(labels[at][-1])) and not _is_repeat(labels[at][-1])
    ]
    means = [at for at in columns if _MEAN.search(text[at]) and at not in spread]
    dropped = [] if told else spread + (means if len(means) + len(spread) < len(columns) else [])
    columns = [at for at in columns if at not in dropped] or columns
    if len(columns) == 1:
        table.claim(value, columns[0])
        return table
    if len({tuple(table.cells(at)) for at in columns}) < len(columns) and len(table.rows) > 2:
        table.problems.add(table.heading_place(), "two columns hold the same readings. Remove one.")
    table.folded.update(
        dict.fromkeys(filter(None, (table.headers[at].text for at in columns)), value)
    )
    table.folded.update({text[at]: "ignore" for at in dropped})
    named = [
        [_MEAN.sub("", label).replace("()", "").strip(" _:,") for label in labels[at]]
        for at in columns
    ]
    series = [_series(table, value, list(row)) for row in zip(*named)]
    series = [(heading, levels) for heading, levels in series if len(set(levels)) > 1]
    added = {
        h + " 2" * (n > 0 and h == series[0][0]): "the headings of the columns"
        for n, (h, _) in enumerate(series)
    }
    groups = [([at], [levels[i] for _, levels in series]) for i, at in enumerate(columns)]
    heading = next(filter(None, named[0]), value) if not series else value
    if (found := _REPEAT.fullmatch(heading)) or own is not None:
        heading = (
            found[1] if found else table.headers[own or 0].text if not series else ""
        ) or value
    return folded(table, [heading], groups, added, value, dropped)


def _check_rivals(table: Table, own: int, others: Sequence[int], value: str) -> None:
    """Ask about a column that rises and falls with the readings, on their scale."""
    ours = parse_numbers(table.cells(own)[:_GLANCE], table.sheet)[0]
    for at in others:
        text, theirs = (
            table.headers[at].text,
            parse_numbers(table.cells(at)[:_GLANCE], table.sheet)[0],
        )
        x, y = (v[np.isfinite(ours + theirs)] for v in (ours, theirs))
        summary = _STATISTIC.search(words(text)) or _MEAN.search(text)
        if summary or len(x) < 5 or not np.ptp(x) or not 0.67 < np.ptp(y) / np.ptp(x) < 1.5:
            continue
        if 0.9 < np.corrcoef(x, y)[0, 1] < 0.9999:  # Closer still, it is computed from them.
            first = table.headers[own].text
            table.problems.add(
                table.heading_place(at),
                f'{text!r} looks like more readings. Give --column "{text}=ignore", or '
                f'--column "{text}={value}" --column "{first}={value}" to read both.',
                option="column",
            )


def header_labels(table: Table, columns: Sequence[int]) -> dict[int, list[str]]:
    """Return each column's labels in a header of one or two rows, filling in the empty ones."""
    sheet = table.sheet
    rows = [[header.text for header in table.headers]]
    others = [at for at in table.index.values() if at not in columns]
    first = sheet.rows[table.rows[0]] if table.rows else ()
    above = [name_of(cell) for cell in sheet.rows[table.header_row - 1]] if table.header_row else []
    if (
        len(table.rows) > 1
        and not any(is_number(first[at]) for at in others)
        and (
            not any(is_number(first[at]) for at in columns)
            or (
                all(
                    name_of(first[at]).isdecimal() and int(name_of(first[at])) <= len(columns)
                    for at in columns
                )
            )
        )
    ):
        rows.append([name_of(cell) for cell in first])
        table.rows.pop(0)
    elif above and above[columns[0]] and len({above[at] for at in columns} - {""}) > 1:
        rows.insert(0, above)
    for row in rows:
        for at in range(columns[0] + 1, columns[-1] + 1):
            row[at] = (
                row[at] if row[at] and not re.fullmatch(r"Unnamed: \d+", row[at]) else row[at - 1]
            )
    return {at: [row[at] for row in rows] for at in columns}


def _is_repeat(label: str) -> bool:
    return bool((found := _REPEAT.fullmatch(label)) and (found[2] or not found[1]))


def _stem(label: str) -> str:
    """Reduce `Viability 2`, `viability (KO)` and `viability_rep1` to `viability`."""
    return next(iter(words(label).split()), "")


def _series(table: Table, value: str, labels: list[str]) -> tuple[str, list[str]]:
    """Return a heading and each column's level, without the numbers of replicates."""
    known = {name_key(word) for word in (value, *table.wanted.get(value, ()))}
    found = [_REPEAT.fullmatch(label) for label in labels]
    stems = [match[1] if match else label for match, label in zip(found, labels)]
    numbers: dict[str, list[int]] = {}
    for stem, match in zip(stems, found):
        numbers.setdefault(stem, []).append(int(match[3]) if match else 0)
    counted = all(len(set(own)) > 1 and max(own) <= len(own) + 1 for own in numbers.values())
    if all(match is None or match[2] for match in found):
        labels = stems
    elif (counted and len(set(labels)) == len(labels)) or not any(stems):
        plain = len(numbers) > 1 or None in found or not stems[0]
        if not plain and split_header(stems[0]).key not in known:
            return stems[0], [str(number) for number in numbers[stems[0]]]
        labels = stems
    headers: list[Header] = [split_header(label) for label in labels]
    if len({header.key for header in headers}) == 1 and all(header.unit for header in headers):
        return "series", [h.unit if h.key in known else h.text for h in headers]
    return "series", labels
