"""The sample sheet: which file holds which well."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import attrs
import numpy as np

from kinetics_core.arrays import Array, label_rows
from kinetics_core.factors import Factor
from kinetics_core.saving.files import File
from kinetics_core.tables import Sheet, Table, TableDesign, find_table, occurrence, read_design
from kinetics_core.tables.source import Source
from kinetics_core.text.wording import counted, listed

from ..events import EventFile, open_samples
from . import words as w
from .wells import Samples, Well

MAX_WELLS = 2000
COLUMNS = {
    "file": ["filename", "file name", "path", "fcs", "fcs file"],
    "dataset": [],
    "condition": ["treatment", "group"],
    "time": ["hours", "hour", "timepoint", "day", "days", "harvest"],
    "replicate": ["rep"],
    "well": ["well id", "position"],
    "role": [],
    "total": ["total cells", "cells"],
    "beads_added": ["beads"],
    "generation": [],
    "value": [],
}
_ORDINARY = ("", "sample", "stimulated", "stim", "test", "treated")
_WELL_KEYWORDS = ("$WELLID", "WELL ID", "WELLID", "GTI$WELL", "$LOCATIONID")


def find_sheet(sheets: Sequence[Sheet]) -> Table | None:
    """Find a table that lists files, and holds no measurements of its own."""

    def lists_files(table: Table) -> bool:
        return "file" in table and "generation" not in table and "value" not in table

    return find_table(sheets, COLUMNS, lists_files)


def is_sheet(source: Source, dye_named: bool) -> bool:
    """Tell a sample sheet from other tables that have a column of files' names."""
    if (table := find_sheet(source.sheets)) is None:
        return False
    known = len(table.index) == sum(bool(header.text) for header in table.headers)
    folder = source.file.folder if source.file else Path()
    first = folder / str(next(iter(table.cells("file")), "")).replace("\\", "/")
    return dye_named or (known and len(table.index) > 1) or os.path.isfile(first)


def position_of(file: EventFile) -> str:
    """Return a file's well by its keywords, or else by the last word of its name that is one."""
    said = [file.keywords.get(key, "") for key in _WELL_KEYWORDS]
    said += [*re.split(r"[\W_]+", file.file.name)[::-1], file.keywords.get("$SRC", "")]
    return next(filter(None, map(w.well_named, said)), "")


def positions_of(files: Sequence[EventFile]) -> list[str]:
    """Return each file's well. D1 and D2 are days or donors if several files start with each."""
    wells = [position_of(file) for file in files]
    starts = [w.well_named(re.split(r"[\W_]+", file.file.name)[0]) for file in files]
    repeated = len(set(wells)) < len(wells) and len({well[:1] for well in wells if well}) == 1
    return [""] * len(files) if repeated and starts == wells else wells


def read_samples(table: Table, folder: Path, given: Mapping[str, File]) -> Samples:
    """Read the sheet. Its files are those `given` by name, or else have paths from `folder`."""
    if (size := len(table.rows)) > MAX_WELLS:
        problem = f"it lists {size:,} files; split it into sheets of {MAX_WELLS:,}."
        table.problems.add(table.sheet.title, problem)
        table.problems.raise_if_any()
    files = _files(table, folder, given)
    role, notes = _roles(table, files)
    time = _times(table, role) if "time" in table else np.zeros(size)
    if "time" in table:
        table.reject((time < 0) | (time > 1e5), "time", "give 0 to 100,000 hours")
    amounts = []
    for name in ("total", "beads_added"):
        amounts.append(table.numbers(name, True) if name in table else np.full(size, np.nan))
        if name in table:
            table.reject(amounts[-1] <= 0, name, "give a number above 0, or leave it empty")
    column, ratio = _ratios(table, role)
    role[np.isinf(ratio)] = w.IGNORED  # Suppressors alone.
    analysed = ~np.isin(role, (w.IGNORED, w.UNSTAINED))
    if not analysed.any():
        problem = "every well is unstained or to be ignored. Add the labelled cells' files."
        table.problems.add(table.sheet.title, problem)
    table.problems.raise_if_any()

    if column is not None and "role" in table:  # A control that has no ratio is called by its role.
        table = _filled(table, column, role.tolist())
    design = _design(table, time, analysed, column, [file.file.name for file in files])
    if design.hours is not None and "time" not in table:
        time = np.nan_to_num(design.hours)
    position = np.array(positions_of(files), dtype=str)
    if "well" in table:
        position = np.array([w.well_named(str(cell or "")) for cell in table.cells("well")])
    samples = Samples(
        [Well(file) for file in files],
        *(design.condition, time, design.replicate, amounts[0], amounts[1], role, ratio, position),
        tuple(_as_doses(factor, design.condition, ratio) for factor in design.factors),
        design.roles,
    )
    resting = (role == w.UNSTIMULATED) & ((time > 0) | (np.ptp(time[analysed]) == 0))
    active = analysed & (role != w.UNSTIMULATED) & ((time > 0) | (np.ptp(time[analysed]) == 0))
    if set(design.condition[resting]) & set(design.condition[active]):
        levels = np.where(resting, w.UNSTIMULATED, "stimulated").tolist()
        samples = samples.split("stimulation", levels, "stimulated")
    _check_repeats(table, samples, analysed)
    if (ignored := role == w.IGNORED).any():
        left = listed(samples.file[ignored].tolist(), 4)
        notes.append(f"Left out, as compensation controls, suppressors alone or as asked: {left}.")
    notes = [*table.problems.notes, *notes]
    return attrs.evolve(samples.take(np.flatnonzero(~ignored)), notes=tuple(notes))


def _files(table: Table, folder: Path, given: Mapping[str, File]) -> list[EventFile]:
    names = [str(cell or "").replace("\\", "/") for cell in table.cells("file")]
    found = {
        name: given.get(name)
        or (File.of(folder / name) if os.path.isfile(folder / name) else given.get(Path(name).name))
        for name in names
    }
    missing = np.array([found[name] is None for name in names], dtype=bool)
    table.reject(missing, "file", f"there is no such file, starting from the folder {folder}")
    table.problems.raise_if_any()
    opened = {
        name: open_samples(file, file.name if name in given else name)
        for name, file in found.items()
        if file
    }
    held = np.array([len(opened[name]) for name in names])
    number = table.numbers("dataset", True) if "dataset" in table else np.full(len(names), np.nan)
    advice = "it holds several data sets; give each a row, with its number in a dataset column"
    table.reject(np.isnan(number) & (held > 1), "file", advice)
    if "dataset" in table:
        wrong = (number < 1) | (number > held) | (number % 1 > 0)
        table.reject(wrong, "dataset", "the file has no data set of this number")
    table.problems.raise_if_any()
    return [opened[name][int(n) - 1] for name, n in zip(names, np.nan_to_num(number, nan=1))]


def _times(table: Table, role: Array) -> Array:
    """Read the times. A control need not state one, unless there are several to choose from."""
    stated = [cell for cell in table.cells("time") if cell is not None]
    optional = (role != "") & ((role != w.UNSTIMULATED) | (len(set(stated)) == 1))
    cells = [stated[-1] if own and stated else "" for own in optional]
    return _filled(table, table.index["time"], cells).hours("time")


def _filled(table: Table, at: int, cells: Sequence[object]) -> Table:
    """Put each row's cell, unless it is "", into a column where that is empty."""
    rows = list(table.sheet.rows)
    for row, cell in zip(table.rows, cells):
        if rows[row][at] is None and cell != "":
            rows[row] = [*rows[row][:at], cell, *rows[row][at + 1 :]]
    return attrs.evolve(table, sheet=attrs.evolve(table.sheet, rows=rows))


def _roles(table: Table, files: Sequence[EventFile]) -> tuple[Array, list[str]]:
    """Take each well's role from its column, or else from what the well is called."""
    said = table.text("role", missing=True).tolist() if "role" in table else [""] * len(files)
    stated = [w.IGNORED if s.casefold() == w.IGNORED else w.role_in(s) for s in said]
    if "role" in table:
        wrong = [not role and s.casefold() not in _ORDINARY for role, s in zip(stated, said)]
        table.reject(np.array(wrong), "role", "write unstimulated, unstained, sample or ignore")
    skipped = {table.index.get(name) for name in ("file", "role")}
    columns = [table.cells(at) for at in range(len(table.headers)) if at not in skipped]
    called = [
        [w.role_in(cell) if isinstance(cell, str) else "" for cell in cells]
        for cells in (*columns, [file.file.name for file in files])
    ]
    # What every well is called tells none apart, and a listed file is never ignored unasked.
    called = [own for own in called if len(set(own)) > 1]
    named = [next((r for r in own if r and r != w.IGNORED), "") for own in zip(*called)]
    named = [role * (not text) for role, text in zip(named or [""] * len(files), said)]
    notes = [
        f"{counted(len(own), 'well')} taken for {role} by name: {listed(own, 4)}. A role column "
        "on the sheet overrides this."
        for role in (w.UNSTIMULATED, w.UNSTAINED)
        if (own := [file.label for file, found in zip(files, named) if found == role])
    ]
    return np.array([a or b for a, b in zip(stated, named)], dtype="U12"), notes


def _ratios(table: Table, role: Array) -> tuple[int | None, Array]:
    """Find the column that gives suppressors per responder, and return it with each well's."""
    others = {at for name, at in table.index.items() if name != "condition"}
    for at, header in enumerate(table.headers):
        cells = table.text(at, missing=True).tolist() if at not in others else []
        headed = w.word(f"ratio|{w.SUPPRESSORS}").search(header.text)
        alone = np.array([bool(w.word(w.ALONE).search(cell)) for cell in cells], dtype=bool)
        written = any(w.find_ratios(cells)) and (alone.any() or at == table.index.get("condition"))
        if cells and (headed or written):
            ratio = w.suppressor_ratios(cells, header.text)
            if (ratio > 0).any():
                theirs = [
                    w.word(rf"(?:{w.SUPPRESSORS})[ _-]?(?:alone|only)").search(c) for c in cells
                ]
                ratio[np.isnan(ratio) & np.array(theirs, dtype=bool)] = np.inf
                # Where some wells are said to be the responders alone, the rest are not.
                unsaid = np.isnan(ratio) & (role == "")
                said = (unsaid & alone).any() or (ratio[role == ""] == 0).any()
                ratio[unsaid & (alone | (not said))] = 0
                return at, np.where((role == w.UNSTIMULATED) & (ratio == 0), np.nan, ratio)
    return None, np.full(len(role), np.nan)


def _design(
    table: Table, time: Array, among: Array, ratios: int | None, names: Sequence[str]
) -> TableDesign:
    """If no column tells conditions apart, the files' names may."""
    used = {at: n for n, at in table.index.items() if n not in ("condition", "replicate")}
    if "well" in table and "replicate" not in table:
        del used[table.index["well"]]
    if ratios is not None and ratios != table.index.get("condition"):
        table = attrs.evolve(table, told={ratios: "factor", **table.told})
    design = read_design(table, [time], used, among=among)
    placed = all(w.well_named(name.partition(".")[0]) for name in names)
    if not (design.factors or placed or "condition" in table or "role" in table):
        labels = {table.index["file"]: np.array(names)}
        del used[table.index["file"]]
        named = read_design(table, [time], used, among=among, labels=labels)
        # They count only where they part wells that would otherwise be pooled.
        if len(set(zip(named.condition[among], time[among]))) > len(set(time[among])):
            design = named
    if "well" in table and "replicate" not in table:
        wells = table.text("well", missing=True)
        if all(wells) and occurrence(design.condition, time, wells).max() == 1:
            design = attrs.evolve(design, replicate=wells)
    table.problems.raise_if_any()
    return design


def _as_doses(factor: Factor, conditions: Array, ratio: Array) -> Factor:
    """Make doses of the factor whose levels are the ratios. It does not apply to other wells."""
    known = np.isfinite(ratio)
    pairs = {
        (factor.levels.get(c, ""), r) for c, r in zip(conditions[known], ratio[known].tolist())
    }
    doses = dict(sorted(pairs))
    if len(pairs) < 2 or not len(pairs) == len(doses) == len(set(doses.values())):
        return factor
    levels = {name: level for name, level in factor.levels.items() if name in conditions[known]}
    return Factor(factor.heading, levels, "dose", doses)


def _check_repeats(table: Table, samples: Samples, among: Array) -> None:
    condition = np.where(among, samples.condition, np.arange(len(among)).astype(str))
    # One file may stand for several conditions' common start, but not for two replicates.
    paths = np.array(
        [f"{well.file.file} {well.file.label.rpartition('#')[2]}" for well in samples.wells]
    )
    twice = (occurrence(paths, condition) > 1) & among
    table.reject(twice, "file", "its condition lists it already; give each well once")
    if "replicate" in table:
        repeated = occurrence(label_rows(condition, samples.time)[1], samples.replicate) > 1
        problem = "its condition and time have it already; renumber it"
        table.reject(repeated & among, "replicate", problem)
    table.problems.raise_if_any()
