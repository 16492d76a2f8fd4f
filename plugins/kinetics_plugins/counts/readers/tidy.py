"""One row per count."""

import attrs
import numpy as np

from kinetics_core import Dataset, InputError, ReadOptions
from kinetics_core.arrays import Array, label_rows
from kinetics_core.generations.grid import MAX_GENERATION
from kinetics_core.tables import Table, find_table
from kinetics_core.tables.problems import some
from kinetics_core.tables.source import Source
from kinetics_core.tables.timed import require

from ..assay import count_dataset
from .values import TOO_MANY_GENERATIONS, generation_of
from .wells import (
    WELL_COLUMNS,
    CountTableReader,
    amounts,
    numbering_shift,
    shares_to_counts,
    wells,
)

_SHARES = ["percent", "percentage", "frequency", "freq", "fraction", "proportion"]
COLUMNS = {
    "generation": ["generations", "gen", "division", "divisions", "div", "division number"],
    "count": [
        *["counts", "cell count", "live count", "live", "live cells", "cells", "cell number"],
        *["number of cells", "number", "value", "mean", *_SHARES],
    ],
    "dead": ["dead count", "dead cells"],
    "sd": ["stdev", "std", "std dev", "standard deviation"],
    "relative": [],
    "flag": [],
    **WELL_COLUMNS,
}
_YES, _NO = ["1", "1.0", "true", "yes"], ["0", "0.0", "false", "no", ""]


@attrs.frozen
class TidyCounts(CountTableReader):
    """Generation counts, one per row."""

    priority = 10
    expects = "generation counts, with columns time, generation and count"

    def recognises(self, source: Source, options: ReadOptions) -> bool:
        return _find(source) is not None

    def read(self, source: Source, options: ReadOptions) -> Dataset:
        if (table := _find(source)) is None:
            raise InputError.at(source.place, f"expected {self.expects}.")
        require(table, ["time", "count"])
        generation, pooled = _generations(table)
        header = table.headers[table.index["count"]]
        shares = header.key in _SHARES or "%" in header.text
        values = {
            name: amounts(table, name, "count" if name == "dead" else name, percent=shares)
            for name in ("count", "dead", "sd")
            if name in table
        }
        used = ["generation", *values, *["total"] * (shares and "total" in table)]
        used += [name for name in ("relative", "flag") if name in table]
        # An unreadable generation is reported once, and not again as a duplicate.
        key = np.where(generation < 0, -1 - np.arange(len(generation)), generation)
        condition, time, replicate = wells(table, [table.index[name] for name in used], key)
        if pooled.any():
            _check_pooled(table, condition, generation, pooled)
        well = label_rows(condition, time, replicate)[1]
        if not shares and "relative" not in table and _all_shares(values["count"], well, time):
            table.problems.add(
                table.sheet.title,
                "every well adds up to 100, or to 1, so "
                f"{header.text!r} seems to hold percentages or shares. Head it 'percent' and add a "
                "column 'total' with each well's cells; or add a column 'relative', with 1 to fit "
                "proportions alone or 0 if these are counts.",
            )
        marks = _marks(table)
        scaled = shares and ("total" in table or not np.all(marks.get("relative", False)))
        if scaled and (factor := shares_to_counts(table, values["count"], well, True)) is not None:
            values |= {name: values[name] * factor for name in values.keys() - {"dead"}}
        generation = generation + numbering_shift(table, generation.min(), self.first_generation)
        columns = {"condition": condition, "time": time, "replicate": replicate}
        columns |= {"generation": generation, **values, **marks}
        table.problems.raise_if_any()
        if generation.min() == 1:
            columns = _with_undivided(columns, list(values))
        return count_dataset(**columns, notes=table.problems.notes)


def _find(source: Source) -> Table | None:
    """Find the table, or else one that lacks a column, so that the message can name it."""
    return find_table(source.sheets, COLUMNS, ["time", "generation", "count"]) or find_table(
        source.sheets, COLUMNS, lambda t: "generation" in t and ("time" in t or "count" in t)
    )


def _all_shares(count: Array, well: Array, time: Array) -> bool:
    """Say whether the wells of several harvests all add up to 100, or to 1, as cells spread out."""
    count = np.nan_to_num(count)
    sums = np.bincount(well, count)
    spread = ((count > 0.1 * sums[well]) & (count < 0.9 * sums[well])).any()
    whole = any(np.allclose(sums[sums > 0], total, rtol=0.02) for total in (1, 100))
    return bool(whole and spread and (sums > 0).sum() > 2 and time.min() < time.max())


def _generations(table: Table) -> tuple[Array, Array]:
    """Return each row's generation, or -1, and whether it is written as pooled."""
    cells = table.cells("generation")
    codes = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    meanings = np.array([generation_of(cell) or (-1, 0, 0) for cell in codes], dtype=np.int64)
    generation, pooled, _ = meanings[[codes[cell] for cell in cells]].T
    table.reject(generation < 0, "generation", "give a whole number of divisions, 0 or more")
    table.reject(generation > MAX_GENERATION, "generation", TOO_MANY_GENERATIONS)
    return generation, pooled.astype(bool)


def _marks(table: Table) -> dict[str, Array]:
    """Read what `kinetics peaks` adds: doubts about a well, and whether its total is unknown."""
    flags = table.text("flag", default="", missing=True)
    if len(flagged := np.flatnonzero(flags != "")):
        first = np.sort(flagged[np.unique(flags[flagged], return_index=True)[1]]).tolist()
        listed = some(first, lambda i: f"{str(flags[i])!r} ({table.sheet.spot(table.rows[i])})")
        table.problems.note(table.sheet.title, f"{len(flagged)} rows are flagged: {listed}.")
    if "relative" not in table:
        return {}
    answers = np.char.lower(table.text("relative", missing=True))
    table.reject(~np.isin(answers, _YES + _NO), "relative", "write 1 or 0")
    return {"relative": np.isin(answers, _YES)}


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
