"""What each column of a table is, judged by what it does to the rows."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from unicodedata import normalize

import attrs
import numpy as np

from ...arrays import Array
from ...dataset import Dataset
from ...factors import ColumnRole, Factor
from ..columns import Column, codes_of, distinct
from ..headers import split_header
from ..table import Table
from .crossing import Crossing
from .judging import add_column, settle_columns
from .ledger import Ledger
from .summing_up import column_roles, crossed_factors, joined_names, replicate_names

_SLIPS = re.compile(r"\s|\.(?=,|$)")


@attrs.frozen(eq=False)
class TableDesign:
    """Each row's condition and replicate, and how the table's columns say so."""

    condition: Array
    replicate: Array
    factors: tuple[Factor, ...]
    roles: tuple[ColumnRole, ...]
    #: Each row's level of each factor, by the factor's heading.
    levels: Mapping[str, Array]
    #: Each row's run or plate, if `runs` were asked for and a column gives them.
    run: Array | None = None
    #: Each row's time in hours, if the names of the samples state it.
    hours: Array | None = None

    def onto(self, data: Dataset) -> Dataset:
        """Give a dataset with these conditions its factors and roles."""
        return attrs.evolve(data, factors=self.factors, roles=self.roles)


def read_design(
    table: Table,
    points: Sequence[Array] = (),
    used: Mapping[int, str] | None = None,
    *,
    parts: Sequence[Array] = (),
    apart: Sequence[Array] = (),
    values: Array | None = None,
    labels: Mapping[int, Array] | None = None,
    among: Array | None = None,
    runs: bool = False,
) -> TableDesign:
    """Sort the columns that a reader has no use for into factors, replicates and the rest.

    Questions go to `table.problems`, so call `raise_if_any` afterwards.

    Parameters
    ----------
    points : arrays
        What places a well within its condition: its time, its concentration.
    used : dict
        The role of each column that the reader takes itself, by position. By default, all of
        `table.index` but `condition`, `replicate`, `donor` and `sample`, which are settled here.
        `sample` is any column of names that may be those of wells, of conditions or of files.
    parts : arrays
        What tells the rows of one well apart, such as the generation.
    apart : arrays
        What else tells wells apart that the reader takes itself, such as their plates.
    values : array
        The readings, one or several a row. They show whether numbers 1, 2, 3 are replicates.
    labels : dict
        Text to take instead of a column's cells, by position.
    among : array
        A mask of the rows that decide, where others are blanks or shared controls.
    runs : bool
        Whether to return dates, runs and plates as `run`, instead of as a factor like donors.
    """
    if used is None:
        settled = ("condition", "replicate", "donor", "sample")
        used = {at: name for name, at in table.index.items() if name not in settled}
    size = len(table.rows)
    rows = np.arange(size) if among is None or not among.any() else np.flatnonzero(among)
    nothing = np.zeros(size, dtype=np.int64)
    point, part, place = (codes_of(nothing, *arrays) for arrays in (points, parts, apart))
    ledger = Ledger(table, rows, point[rows], part[rows], place[rows], points, values, runs)
    for at, header in enumerate(table.headers):
        if at in used or table.told.get(at) in used.values():
            ledger.roles[at] = used.get(at) or table.told[at], ""
        elif header.text or table.has_cells(at):
            cells = labels[at].tolist() if labels and at in labels else table.cells(at)
            header = (
                header if header.text else split_header(table.sheet.letters(at) if at else "sample")
            )
            add_column(ledger, Column.of(header, cells, table.sheet, at))
    settle_columns(ledger)
    crossing = crossed_factors(ledger)
    _check_spellings(table, crossing, rows, codes_of(point, part)[rows])
    condition = np.array(crossing.names, dtype=str)[crossing.codes]
    replicate = replicate_names(ledger, codes_of(crossing.codes, point), part)
    return TableDesign(
        condition,
        replicate,
        crossing.factors,
        column_roles(ledger),
        {column.heading: column.text for column in crossing.columns},
        joined_names(ledger.runs) if ledger.runs else None,
        ledger.hours,
    )


def _check_spellings(table: Table, crossing: Crossing, rows: Array, design: Array) -> None:
    """Names that differ only in case or spacing are two conditions if each has the whole design."""
    codes = crossing.codes[rows]
    present, first = np.unique(codes, return_index=True)
    seen: dict[str, int] = {}
    column = next((name for name in ("condition", "sample") if name in table), None)
    for at, code in sorted(zip(first.tolist(), present.tolist())):
        name = crossing.names[code]
        twin = seen.setdefault(_SLIPS.sub("", normalize("NFKC", name).casefold()), code)
        if twin == code or table.problems.count > 100:
            continue
        place, other = table.place(rows[at], column), crossing.names[twin]
        masks = [codes == code, codes == twin, np.isin(codes, [code, twin])]
        if len({distinct(design[mask]) for mask in masks}) == 1:
            table.problems.note(place, f"{name!r} and {other!r} are two conditions.")
        else:
            table.problems.add(
                place,
                f"{name!r} differs from {other!r} only in letter case, spacing or a full stop. "
                "Spell them alike if they are one condition, or more distinctly if they are two.",
            )
