"""One row per count."""

import re
from collections import Counter
from itertools import pairwise

import attrs
import numpy as np

from kinetics_core import Dataset, InputError, ReadOptions
from kinetics_core.arrays import Array, label_rows
from kinetics_core.generations.grid import MAX_GENERATION
from kinetics_core.tables import Table, find_table, name_of, whole_table
from kinetics_core.tables.headers import concentration_unit_in
from kinetics_core.tables.problems import some
from kinetics_core.tables.series import glance, long_form, readings, unclaimed
from kinetics_core.tables.source import Source
from kinetics_core.tables.timed import require

from ..assay import count_dataset
from .shares import marked_relative, shares_to_counts, with_scale, with_undivided_at
from .values import TOO_MANY_GENERATIONS, generation_of
from .wells import WELL_COLUMNS, CountTableReader, amounts, check_scales, find_time, wells

_SHARES = ["percent", "percentage", "frequency", "freq", "fraction", "proportion"]
COLUMNS = {
    "generation": ["generations", "gen", "division", "divisions", "div", "division number"],
    "count": [
        *["counts", "cell count", "live count", "live", "live cells", "cells", "cell number"],
        *["number of cells", "number", "value", "mean", *_SHARES],
    ],
    "dead": ["dead count", "dead cells"],
    "sd": ["stdev", "std", "std dev", "standard deviation"],
    "flag": [],
    **WELL_COLUMNS,
}


@attrs.frozen
class TidyCounts(CountTableReader):
    """Generation counts, one per row."""

    priority = 10
    expects = "generation counts, with columns time, generation and count"

    def recognises(self, source: Source, options: ReadOptions) -> bool:
        return find_table(source.sheets, COLUMNS, _is_tidy) is not None or _is_partial(source)

    def read(self, source: Source, options: ReadOptions) -> Dataset:
        table = whole_table(source.sheets, COLUMNS, _is_tidy, lambda t: long_form(t, "count"))
        if not (table := table or find_table(source.sheets, COLUMNS, _lacks_counts)):
            raise InputError.at(source.place, f"expected {self.expects}.")
        return tidy_dataset(table, self)


def tidy_dataset(table: Table, reader: CountTableReader) -> Dataset:
    """Read a table with a count on each row. Without generations, each is a well's total."""
    require(table, ["count"])
    header, size = table.headers[table.index["count"]], len(table.rows)
    generation, pooled = np.zeros(size, dtype=np.int64), np.zeros(size, dtype=bool)
    if "generation" in table:
        generation, pooled = _generations(table)
    shares = header.key in _SHARES or "%" in header.text + str(table.cells("count")[:20])
    values = {
        name: amounts(table, name, "count" if name == "dead" else name, percent=shares)
        for name in ("count", "dead", "sd")
        if name in table
    }
    check_scales(table, list(values))
    names = ["generation", *values, "relative", "flag", *["total"] * shares]
    used = {table.index[name]: name for name in names if name in table}
    # An unreadable generation is reported once, and not again as a duplicate.
    key = np.where(generation < 0, -1 - np.arange(size), generation)
    found = wells(table, used, values["count"], key)
    if pooled.any():
        _check_pooled(table, found.design.condition, generation, pooled)
    _note_flags(table)
    marks, factor = marked_relative(table), None
    if shares and "generation" in table and ("total" in table or marks is None):
        factor = shares_to_counts(table, values["count"], found.number, True)
    if factor is not None:
        values |= {name: values[name] * factor for name in values.keys() - {"dead"}}
    lowest = int(generation.min())
    shift = reader.shift(table, lowest)
    columns = {"condition": found.design.condition, "time": found.time}
    columns |= {"replicate": found.replicate, "generation": generation + shift, **values}
    columns |= {} if marks is None else {"relative": marks}
    table.problems.raise_if_any()
    if lowest + shift == 1:
        columns = _with_undivided(columns, list(values))
    data = found.onto(count_dataset(**columns, notes=table.problems.notes))
    data = with_undivided_at(data, reader.undivided_peak(shift))
    relative = reader.relative or (shares and factor is None and "generation" in table)
    return with_scale(data, relative, settled=marks is not None or factor is not None)


def _is_tidy(table: Table) -> bool:
    if "generation" not in table:
        _find_generations(table)
    if "generation" not in table:
        return False
    find_time(table)
    # A title may be the word `Generation` too.
    rows = Counter(filter(None, map(generation_of, glance(table, table.index["generation"]))))
    if "count" in table:
        return "time" in table or bool(rows)
    # Wells list their generations about equally often, which single cells do not.
    return bool(rows) and max(rows.values()) <= 4 * min(rows.values()) and bool(readings(table))


def _find_generations(table: Table) -> None:
    """Find generations under another heading, by labels such as `G0` or by running 0, 1, 2, …."""
    texts = [header.text for header in table.headers]
    if len(texts) > 50 or any(map(generation_of, texts)):
        return
    dosed = any(
        concentration_unit_in(t) or re.search("dos[ei]|[ck]on[cz]", t.lower()) for t in texts
    )
    for at in unclaimed(table):
        cells = glance(table, at)[:60] if texts[at] else []
        if [g and g.number for g in map(generation_of, cells[:3])] != [0, 1, 2]:
            continue
        found = list(map(generation_of, cells))
        numbers = [generation.number for generation in found if generation]
        if len(numbers) < len(found):
            continue
        cycling = numbers.count(0) > 1 and all(b in (0, a + 1) for a, b in pairwise(numbers))
        if all(g and g.labelled for g in found) or (cycling and not dosed and _counted(table, at)):
            table.claim("generation", at)
            return


def _counted(table: Table, generation: int) -> bool:
    """Say whether what is left looks like cells by generation, of which some hold none."""
    columns = [table.index["count"]] if "count" in table else readings(table)
    cells = [cell for at in columns if at != generation for cell in glance(table, at)]
    return any(name_of(cell) in ("0", "0.0", "0,0") for cell in cells)


def _lacks_counts(table: Table) -> bool:
    return "generation" in table and ("time" in table or "count" in table)


def _is_partial(source: Source) -> bool:
    """Take a table that lacks a column too, so that the message can name it."""
    return find_table(source.sheets, COLUMNS, _lacks_counts) is not None


def _generations(table: Table) -> tuple[Array, Array]:
    """Return each row's generation, or -1, and whether it is written as pooled."""
    cells = table.cells("generation")
    codes = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    meanings = np.array([generation_of(cell) or (-1, 0, 0) for cell in codes], dtype=np.int64)
    generation, pooled, _ = meanings[[codes[cell] for cell in cells]].T
    table.reject(generation < 0, "generation", "give a whole number of divisions, 0 or more")
    table.reject(generation > MAX_GENERATION, "generation", TOO_MANY_GENERATIONS)
    return generation, pooled.astype(bool)


def _note_flags(table: Table) -> None:
    """Pass on the doubts about wells that `kinetics peaks` adds."""
    flags = table.text("flag", default="", missing=True)
    if len(flagged := np.flatnonzero(flags != "")):
        first = np.sort(flagged[np.unique(flags[flagged], return_index=True)[1]]).tolist()
        listed = some(first, lambda i: f"{str(flags[i])!r} ({table.sheet.spot(table.rows[i])})")
        table.problems.note(table.sheet.title, f"{len(flagged)} rows are flagged: {listed}.")


def _check_pooled(table: Table, condition: Array, generation: Array, pooled: Array) -> None:
    first, group = label_rows(condition)
    last = np.zeros(len(first), dtype=np.int64)
    np.maximum.at(last, group, generation)
    table.reject(
        pooled & (generation < last[group]),
        "generation",
        "its condition has later generations too. Pool the same generations at every harvest",
    )


def _with_undivided(columns: dict[str, Array], values: list[str]) -> dict[str, Array]:
    """Give each well an empty generation 0, so that the table reads back without a question."""
    first = np.sort(label_rows(columns["condition"], columns["time"], columns["replicate"])[0])
    filling = {"generation": 0, **dict.fromkeys(values, np.nan)}
    return {
        name: np.insert(column, first, filling.get(name, column[first]))
        for name, column in columns.items()
    }
