"""Sheets of blocks: a name and times in one row, and a row per generation beneath."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import attrs
import numpy as np

from kinetics_core import Dataset
from kinetics_core.arrays import Array
from kinetics_core.generations.grid import MAX_GENERATION
from kinetics_core.tables import Problems, Sheet, occurrence, parse_hours
from kinetics_core.tables.numbers import is_number
from kinetics_core.tables.sheet import shown
from kinetics_core.tables.timed import is_summary
from kinetics_core.tables.units import is_time

from ..assay import count_dataset
from .values import (
    TOO_MANY_GENERATIONS,
    by_generation,
    generation_of,
    name_at,
    note_skipped,
    values_at,
)

#: Hours beyond which a number under no heading is more likely a count than a time.
LONGEST_CULTURE = 2000


class Block(NamedTuple):
    """One condition. `counts` has a row per well and a column per generation."""

    name: str
    place: str
    time: Array
    counts: Array


@attrs.define
class _Outline:
    """Where a block lies: its first row, its wells' columns, and its generations' rows."""

    head: int
    columns: list[int]
    rows: list[int] = attrs.field(factory=list)

    @property
    def unbroken(self) -> list[int]:
        return [row for i, row in enumerate(self.rows, self.head + 1) if row == i]


def starts_block(sheet: Sheet, row: int) -> bool:
    """Say whether a row has a name in column A, and mostly times after it."""
    name, *cells = sheet.rows[row]
    if name is None or (isinstance(name, str) and (g := generation_of(name)) and g.labelled):
        # A block may be named G1, but a row of counts may be labelled so too.
        return name is not None and (row == 0 or not sheet.filled(row - 1))
    return 2 * sum(map(is_time, cells)) > sheet.filled(row) - 1 or is_time(sheet.cell(row, 1))


def read_blocks(sheet: Sheet, problems: Problems) -> list[Block]:
    """Read every block, keeping apart those that share a name."""
    outlines = _outlines(sheet := sheet.unmerged(0), problems)
    if not outlines:
        problems.add(sheet.title, "no block found. Each starts with a name in A, then its times.")
    _settle_blank_rows(sheet, outlines, problems)
    blocks: dict[str, Block] = {}
    names = [name_at(sheet, (outline.head, 0), problems) for outline in outlines]
    taken = set(names)
    for name, outline in zip(names, outlines):
        head, place = outline.head, sheet.place(outline.head, 0)
        if not outline.rows or len(outline.rows) > MAX_GENERATION + 1:
            reason = TOO_MANY_GENERATIONS if outline.rows else "add them, or remove this row"
            problems.add(place, f"{name!r} has {len(outline.rows)} rows of counts; {reason}.")
            continue
        if name in blocks:
            copy = next(n for i in range(2, len(taken) + 2) if (n := f"{name} ({i})") not in taken)
            problems.note(
                place, f"an earlier block is also named {name!r}; this is kept as {copy!r}."
            )
            taken.add(name := copy)
        time = values_at(sheet, [(head, c) for c in outline.columns], "time", problems, False, 1)
        spots = [(row, column) for column in outline.columns for row in outline.rows]
        counts = values_at(sheet, spots, "count", problems).reshape(len(time), len(outline.rows))
        blocks[name] = Block(name, place, time, counts)
    _account_for_the_rest(sheet, outlines, problems)
    if len(lasts := sorted({block.counts.shape[1] - 1 for block in blocks.values()})) > 1:
        problems.note(
            sheet.title, f"blocks end at different generations {lasts}; each pools at its own last."
        )
    return list(blocks.values())


def _outlines(sheet: Sheet, problems: Problems) -> list[_Outline]:
    outlines: list[_Outline] = []
    for row, cells in enumerate(sheet.rows):
        last = outlines[-1] if outlines else None
        if last and is_summary(cells[0]) and not any(map(is_number, _below(sheet, row))):
            continue
        if starts_block(sheet, row):
            columns = [c for c in range(1, sheet.width) if is_time(cells[c])]
            if last and last.rows[-1:] == [row - 1] and not _like_times(sheet, row, columns, last):
                problems.add(
                    sheet.place(row, 0),
                    f"{shown(cells[0])} starts a block, but its row looks like counts, not times. "
                    "Clear the cell, or put a blank row above it if it is a condition's name.",
                )
            if columns:
                outlines.append(_Outline(row, columns))
        elif last:
            under = [cells[c] for c in last.columns if cells[c] is not None]
            if len(under) > 1 or any(map(is_number, under)):
                last.rows.append(row)
        elif cells[0] is None and sum(map(is_number, cells)) > 1:
            problems.add(sheet.place(row, 0), "numbers come before any name. Name the condition.")
    return outlines


def _below(sheet: Sheet, row: int) -> Sequence[Any]:
    """Return the next row's cells, unless it has a label of its own."""
    unlabelled = row + 1 < len(sheet.rows) and sheet.rows[row + 1][0] is None
    return sheet.rows[row + 1] if unlabelled else []


def _like_times(sheet: Sheet, row: int, columns: Sequence[int], before: _Outline) -> bool:
    times = parse_hours([sheet.rows[row][c] for c in columns], sheet)[0]
    earlier = parse_hours([sheet.rows[before.head][c] for c in before.columns], sheet)[0]
    rising = (times[1:] >= times[:-1]).all() and 0 < times.max(initial=0) <= LONGEST_CULTURE
    return bool(rising or 2 * np.isin(times[times > 0], earlier).sum() > (times > 0).sum())


def _settle_blank_rows(sheet: Sheet, outlines: Sequence[_Outline], problems: Problems) -> None:
    """Tell an empty generation from a spacer or a block's end, by the other blocks' heights."""
    heights = {len(o.rows) for o in outlines if o.rows == o.unbroken}
    for outline in outlines:
        rows, unbroken = outline.rows, outline.unbroken
        if rows == unbroken:
            continue
        blank = outline.head + 1 + len(unbroken)
        if rows[-1] - outline.head in heights:
            outline.rows = list(range(outline.head + 1, rows[-1] + 1))
            problems.note(sheet.place(blank), f"generation {len(unbroken)} is read as missing.")
        elif len(rows) in heights:
            problems.note(sheet.place(blank), "an empty row inside a block is skipped.")
        elif len(unbroken) in heights and len(rows) < 2 * len(unbroken):
            outline.rows = unbroken
        else:
            outline.rows = unbroken or rows
            problems.add(
                sheet.place(rows[len(unbroken)]),
                f"these numbers follow an empty row and have no name in column A. Name them, "
                f"remove them, or write NA across {sheet.spot(blank)} if a generation is missing.",
            )
    # An empty last generation leaves its block as far from the next as a full block is.
    tallest = max(heights, default=0)
    strides = {b.head - a.head for a, b in pairwise(outlines) if len(a.rows) == tallest}
    for outline, following in pairwise(outlines):
        if 0 < len(outline.rows) < tallest and strides == {following.head - outline.head}:
            outline.rows = list(range(outline.head + 1, outline.head + 1 + tallest))


def _account_for_the_rest(sheet: Sheet, outlines: Sequence[_Outline], problems: Problems) -> None:
    """Refuse counts that have no time, and name every other cell that is not read."""
    read = {row: {0, *o.columns} for o in outlines for row in (o.head, *o.rows)}
    for outline in outlines:
        # Beyond a gap, numbers are someone's working.
        for column in sorted(set(range(1, outline.columns[-1] + 2)) - set(outline.columns)):
            numbers = sum(is_number(sheet.cell(row, column)) for row in outline.rows)
            if 2 * numbers > len(outline.rows):
                problems.add(
                    sheet.place(outline.head, column),
                    f"time is {shown(sheet.cell(outline.head, column))}, above a column of "
                    "counts. Give the time, or remove the column.",
                )
    skipped = [
        (row, column)
        for row in range(outlines[0].head if outlines else 0, len(sheet.rows))
        for column, cell in enumerate(sheet.rows[row])
        if cell is not None and column not in read.get(row, ())
    ]
    note_skipped(sheet, skipped, problems)


def block_dataset(
    blocks: Sequence[Block], problems: Problems, dead: Array | None = None
) -> Dataset:
    problems.raise_if_any()
    parts = [
        by_generation([b.name] * len(b.time), b.time, occurrence(b.time), b.counts.shape[1])
        for b in blocks
    ]
    return count_dataset(
        **{name: np.concatenate([part[name] for part in parts]) for name in parts[0]},
        count=np.concatenate([block.counts.ravel() for block in blocks]),
        dead=dead,
        notes=problems.notes,
    )
