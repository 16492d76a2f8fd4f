"""The sample sheet: which file holds which well."""

import os
from pathlib import Path

import attrs
import numpy as np

from kinetics_core.arrays import Array, label_rows
from kinetics_core.tables import Table, find_table, occurrence
from kinetics_core.tables.source import Source

MAX_WELLS = 2000
_COLUMNS = {
    "file": ["filename", "file name", "path", "fcs", "fcs file"],
    "condition": ["treatment", "group"],
    "time": ["hours", "hour", "timepoint", "day", "days", "harvest"],
    "replicate": ["rep", "well"],
    "total": ["total cells", "cells"],
    "beads_added": ["beads"],
    "generation": [],
    "value": [],
}


@attrs.frozen(eq=False)
class Samples:
    """One entry per well. `total` and `beads_added` are NaN where the sheet gives none."""

    file: Array
    path: list[Path]
    condition: Array
    time: Array
    replicate: Array
    total: Array
    beads_added: Array
    notes: tuple[str, ...] = ()


def find_sheet(source: Source) -> Table | None:
    """Find a table that lists files, and holds no measurements of its own."""

    def lists_files(table: Table) -> bool:
        described = "time" in table or "condition" in table
        return "file" in table and described and "generation" not in table and "value" not in table

    return find_table(source.sheets, _COLUMNS, lists_files)


def read_samples(table: Table, folder: Path) -> Samples:
    """Read the sheet, whose paths start from `folder`. Without times, it is one harvest."""
    wells = len(table.rows)
    if wells > MAX_WELLS:
        table.problems.add(
            table.sheet.title, f"it lists {wells:,} files; split it into sheets of {MAX_WELLS:,}."
        )
        table.problems.raise_if_any()
    file = np.array([str(cell or "") for cell in table.cells("file")], dtype=str)
    path = [folder / name.replace("\\", "/") for name in file.tolist()]
    missing = np.array([not os.path.isfile(p) for p in path], dtype=bool)
    table.reject(missing, "file", f"there is no such file, starting from the folder {folder}")
    condition = table.text("condition", default="all")
    # One file may stand for several conditions' common start, but not for two replicates.
    twice = occurrence(np.array([str(p) for p in path], dtype=str), condition) > 1
    table.reject(twice & ~missing, "file", "its condition lists it already; give each well once")
    time = table.hours("time") if "time" in table else np.zeros(wells)
    if "time" in table:
        table.reject((time < 0) | (time > 1e5), "time", "give 0 to 100,000 hours")
    if "replicate" in table:
        replicate = table.text("replicate")
        repeated = occurrence(label_rows(condition, time)[1], replicate) > 1
        table.reject(repeated, "replicate", "its condition and time have it already; renumber it")
    else:
        replicate = occurrence(condition, time).astype(str)
    amounts = []
    for name in ("total", "beads_added"):
        amounts.append(
            table.numbers(name, missing=True) if name in table else np.full(wells, np.nan)
        )
        if name in table:
            table.reject(amounts[-1] <= 0, name, "give a number above 0, or leave it empty")
    table.problems.raise_if_any()
    total, beads = amounts
    return Samples(
        file, path, condition, time, replicate, total, beads, tuple(table.problems.notes)
    )
