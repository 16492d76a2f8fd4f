"""Live-cell exports, which read every well again and again: Incucyte and xCELLigence (RTCA)."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from kinetics_core import InputError
from kinetics_core.tables import Sheet, hours_per, name_key, name_of, parse_hours, split_header
from kinetics_core.tables.grids import WELL, Block, well_name
from kinetics_core.tables.numbers import MISSING, is_number
from kinetics_core.tables.table import HEADER_DEPTH

from .grids import find_blocks

_STAMP = re.compile(
    r"cell index at:?\s*(\d+:\d\d(?::\d\d)?)|time stamp\b.*\belapsed:?\s*([\d.,]+(?: [a-z]+)?)",
    re.I,
)
#: `B2`, `: B2, Image 1`, or `APAP 1 mM (B2)`.
_HEADING = re.compile(rf"(?:.*[:(]\s*)?({WELL})\)?(?:\s*,\s*(image \d+))?\)?", re.IGNORECASE)
_IMAGE = re.compile(r"\bimage \d", re.IGNORECASE)
_SPREAD = re.compile(r"std\.? ?(?:err|dev)", re.IGNORECASE)


def sweeps(sheets: Sequence[Sheet]) -> list[Block]:
    """Return a block for each time, and for each image if wells have several.

    RTCA workbooks repeat their raw reads in sheets of graphs, so only one sheet is taken.
    """
    raw = sorted(sheets, key=lambda sheet: name_key(sheet.name) != "cellindex")
    found = (list(form(sheet)) for form in (_stamped, _wide) for sheet in raw)
    return next(filter(None, found), [])


def _times(sheet: Sheet, cells: dict[int, object], unit: float = 1.0) -> dict[int, float]:
    """Read the time on each of some rows."""
    # Elapsed hours such as 1.333 or 1,333 are never thousands.
    texts = [
        re.sub(r"^(\d+)[.,](\d{3})\b", r"\1.\g<2>0", c) if isinstance(c, str) else c
        for c in cells.values()
    ]
    hours = parse_hours(texts, sheet, unit)[0]
    for (row, cell), time in zip(cells.items(), hours.tolist()):
        if np.isnan(time):
            raise InputError.at(sheet.place(row), f"the time is {cell!r}; give it in hours.")
    if len(set(hours.tolist())) < len(hours):
        row = next(r for i, r in enumerate(cells) if hours[i] in hours[:i])
        raise InputError.at(
            sheet.place(row), "this time was read before. Export one metric of one plate to a file."
        )
    return dict(zip(cells, hours.tolist()))


def _stamped(sheet: Sheet) -> Iterator[Block]:
    """Read grids under `Cell Index at: 12:00:00`, or `Time Stamp: … Elapsed: 12 hours`."""
    stamps: dict[int, object] = {}
    for row, cells in enumerate(sheet.rows):
        titled = any(isinstance(cell, str) and len(cell) > 9 for cell in cells[:2])
        if titled and (found := _STAMP.search(" ".join(filter(None, map(name_of, cells))))):
            stamps[row] = found[1] or found[2]
    if not stamps:
        return
    hours, rows = _times(sheet, stamps), np.array(list(stamps))
    seen: set[tuple[int, str]] = set()
    for block in find_blocks(sheet):
        title = "".join(block.titles[:1])
        if block.row < rows[0] or _SPREAD.search(title):
            continue
        stamp = int(rows[np.searchsorted(rows, block.row, "right") - 1])
        if (key := (stamp, title if _IMAGE.search(title) else "")) in seen:
            raise InputError.at(
                sheet.place(block.row), "this grid has no time of its own above it."
            )
        seen.add(key)
        yield block._replace(hours=hours[stamp])
    if bare := sorted(stamps.keys() - {stamp for stamp, _ in seen}) if seen else []:
        raise InputError.at(
            sheet.place(bare[0]), "no grid with rows A, B, … and columns 1, 2, … follows this time."
        )


def _is_summary(cells: Sequence[object]) -> bool:
    """Say whether a row starts with a word, as `Total` or a row of units does, and not a date."""
    return (
        isinstance(cells[0], str)
        and not any(map(str.isdigit, cells[0]))
        and cells[0].casefold() not in MISSING - {"-"}
    )


def _wide(sheet: Sheet) -> Iterator[Block]:
    """Read a row for each time, under `Elapsed` or `Time (h)` and the names of the wells."""
    for header, cells in enumerate(sheet.rows[:HEADER_DEPTH]):
        if sheet.filled(header) < 3:
            continue
        leading = {at: split_header(cells[at]) for at in (0, 1, 2, -3, -2, -1)}
        timed = [
            (at, hours_per(h.text) or 1.0)
            for at, h in leading.items()
            if h.key.startswith("elapsed")
            or ((hours_per(h.text) or 0) >= 1 and not _HEADING.fullmatch(h.text))
            or h.text.casefold() == "time"
        ]
        images: dict[str, dict[str, int]] = {}
        for column, cell in enumerate(cells if timed else ()):
            if found := _HEADING.fullmatch(name_of(cell)):
                wells = images.setdefault((found[4] or "").casefold(), {})
                if wells.setdefault(well_name(found[1]) or "", column) != column:
                    raise InputError.at(
                        sheet.place(header, column), f"well {found[1]} is listed twice."
                    )
        if len({well for wells in images.values() for well in wells}) < 4:
            continue
        at, unit = max(timed, key=lambda item: leading[item[0]].key.startswith("elapsed"))
        rows = [
            r
            for r in range(header + 1, len(sheet.rows))
            if sheet.filled(r) > 2 and sheet.rows[r] != cells and not _is_summary(sheet.rows[r])
        ]
        if not rows or not (
            is_number(sheet.rows[rows[0]][at]) or leading[at].text.casefold() != "time"
        ):
            return  # A clock under `Time` is a plate reader's kinetic read.
        for row, time in _times(sheet, {r: sheet.rows[r][at] for r in rows}, unit).items():
            for wells in images.values():
                yield Block(sheet, header, {w: (row, c) for w, c in wells.items()}, hours=time)
        return
