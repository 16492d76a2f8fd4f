"""What tidy and wide tables of counts have in common: their wells, totals and numbering."""

import re
from collections.abc import Collection, Sequence
from unicodedata import normalize

import attrs
import numpy as np

from kinetics_core import Reader, option
from kinetics_core.arrays import Array, label_rows
from kinetics_core.tables import Table, name_of, occurrence, parse_numbers
from kinetics_core.tables.problems import some

from .values import MAX_VALUE, out_of_range

_TREATMENTS = ["conditions", "treatment", "group", "stimulus", "stimulation", "genotype"]
WELL_COLUMNS = {
    "condition": [*_TREATMENTS, "condition name"],
    "time": ["time point", "times", "harvest time", "harvest", "hours", "hour", "days", "day", "t"],
    "replicate": ["replicates", "rep", "repeat", "replicate number"],
    "sample": ["sample name", "sample names", "sample id", "name", "well"],
    "total": ["total cells", "total count", "total live cells", "live cells", "cells", "count"],
}
#: Rows that differ in such a column are not replicates of each other.
_FACTORS = {*_TREATMENTS, "drug", "dose", "concentration", "celltype", "status", "state"}
_POWER = re.compile(r"[x×*]?\s*(?:10\^|1e\+?|10\*\*)(\d)\b|[x×*]\s*1(0{1,9})\b")
_WELL_NAME = re.compile(r"(?:[a-p]|(?:well|rep|replicate|sample)[ _]?)?\d{1,2}|", re.IGNORECASE)
_WHOLE = re.compile(r"\d+[.,]0")
_SCALES = {"10³": 1e3, "10⁴": 1e4, "10⁵": 1e5, "10⁶": 1e6, "thousand": 1e3, "million": 1e6}


def amounts(table: Table, column: str | int, what: str, percent: bool = False) -> Array:
    """Read a column of counts, in which a cell may be empty, and perhaps end in %."""
    cells = table.cells(column)
    if percent:
        cells = [c.removesuffix("%").strip() if isinstance(c, str) else c for c in cells]
    values, unread = parse_numbers(cells, table.sheet)
    table.reject_each(dict(sorted((unread | out_of_range(values, what)).items())), column)
    header = table.headers[table.position(column)]
    if words := [i for i in np.flatnonzero(np.isnan(values)) if cells[i] is not None]:
        listed = some(words, lambda i: f"{table.sheet.spot(table.rows[i])} ({cells[i]!r})")
        table.problems.note(table.sheet.title, f"{header.text} is read as missing on {listed}.")
    scale = next((scale for word, scale in _SCALES.items() if word in header.unit.lower()), 1.0)
    if power := _POWER.search(header.unit.lower()):
        scale = 10.0 ** int(power[1] or len(power[2]))
    if scale != 1:
        table.problems.note(table.sheet.title, f"{header.text} is multiplied by {scale:,.0f}.")
    return np.where(np.abs(values) > MAX_VALUE, np.nan, values) * scale


def wells(table: Table, used: Collection[int], generation: Array | None = None) -> list[Array]:
    """Return each row's condition, time and replicate, numbering replicates that are unstated.

    `used` are the positions of the other columns that are read.
    """
    time = table.hours("time")
    table.reject_each(out_of_range(time, "time"), "time")
    condition = table.text("condition", default="all")
    sample = table.text("sample", default="", missing=True)
    read = {*used, *(table.index[n] for n in ("condition", "time", "replicate") if n in table)}
    if "condition" not in table and "sample" in table and _names_conditions(sample, time):
        condition = table.text("sample")
    first, group = label_rows(condition)
    key = [group, time] if generation is None else [group, time, generation]
    others = [i for i, h in enumerate(table.headers) if h.text and i not in read]
    if "replicate" in table:
        replicate = table.text("replicate")
        if all(map(_WHOLE.fullmatch, map(name_of, set(table.cells("replicate"))))):
            replicate = _without_decimals(replicate)
        _check_repeats(table, [*key, replicate], others)
    else:
        replicate = occurrence(*key)
        if replicate.max() > 1:
            _check_factors(table, key, others)
            if _distinct(*key, sample) == len(time):
                replicate = _in_order(group, time, sample)
            table.problems.note(
                table.sheet.title,
                "no column is headed 'replicate', so repeats are numbered in order.",
            )
    if ignored := [repr(table.headers[i].text) for i in others if i != table.index.get("sample")]:
        table.problems.note(table.sheet.title, f"columns not read: {some(ignored)}.")
    _check_spellings(table, condition, first, key[1:])
    return [condition, time, replicate]


def _names_conditions(sample: Array, time: Array) -> bool:
    """Say whether samples recur at several harvests, under names that are not those of wells."""
    names = np.unique(sample).tolist()
    return _distinct(sample, time) > len(names) and not all(map(_WELL_NAME.fullmatch, names))


def _without_decimals(replicate: Array) -> Array:
    """Undo an export that wrote replicate 1 as 1.0."""
    names, which = np.unique(replicate, return_inverse=True)
    return np.array([name[:-2] for name in names.tolist()])[which]


def _distinct(*columns: Array) -> int:
    return len(label_rows(*columns)[0])


def _in_order(group: Array, time: Array, sample: Array) -> Array:
    """Number the samples of each harvest in order of appearance."""
    first, label = label_rows(group, time, sample)
    rows = np.sort(first)
    return occurrence(group[rows], time[rows])[np.searchsorted(rows, first)][label]


def _check_repeats(table: Table, key: Sequence[Array], others: Sequence[int]) -> None:
    first, label = label_rows(*key)
    grid, rows = table.sheet.rows, table.rows

    def describe(i: int) -> tuple[str, str]:
        earlier = rows[first[label[i]]]
        names = [n for n in ("condition", "time", "replicate", "generation") if n in table]
        values = ", ".join(f"{n} {name_of(grid[rows[i]][table.index[n]])}" for n in names)
        differing = [table.headers[c].text for c in others if grid[rows[i]][c] != grid[earlier][c]]
        way_out = "Remove one, or give each well its own replicate"
        if differing:
            way_out = f"If {differing[0]!r} tells them apart, make it part of the condition's name"
        return table.place(i), f"{values} duplicates {table.sheet.spot(earlier)}. {way_out}."

    table.problems.add_each(np.flatnonzero(first[label] != np.arange(len(label))), describe)


def _check_factors(table: Table, key: Sequence[Array], others: Sequence[int]) -> None:
    for i in others:
        header = table.headers[i]
        if header.key in _FACTORS and _distinct(*key, table.text(i, missing=True)) > _distinct(
            *key
        ):
            table.problems.add(
                table.heading_place(i),
                f"rows that would be replicates differ in {header.text!r}. Make it part of the "
                "condition's name, or add a replicate column if they are replicates.",
            )


def _check_spellings(table: Table, condition: Array, first: Array, design: Sequence[Array]) -> None:
    """Names that differ only in case or spacing are two conditions if each has the whole design."""
    seen: dict[str, str] = {}
    column = next((name for name in ("condition", "sample") if name in table), None)
    for row in np.sort(first).tolist():
        name = str(condition[row])
        other = seen.setdefault(normalize("NFKC", "".join(name.casefold().split())), name)
        if other == name or table.problems.count > 100:
            continue
        masks = [condition == name, condition == other, np.isin(condition, [name, other])]
        if len({_distinct(*(column[mask] for column in design)) for mask in masks}) == 1:
            table.problems.note(
                table.place(row, column), f"{name!r} and {other!r} are two conditions."
            )
        else:
            table.problems.add(
                table.place(row, column),
                f"{name!r} differs from {other!r} only in letter case or spacing. Spell them "
                "alike if they are one condition, or more distinctly if they are two.",
            )


@attrs.frozen
class CountTableReader(Reader):
    """A reader of tables that number their own generations."""

    first_generation: int | None = option(
        None,
        "In a table that starts at generation 1, how many times those cells have divided.",
        choices=(0, 1),
    )


def numbering_shift(table: Table, lowest: int, first_generation: int | None) -> int:
    """Return what to add to a table's generations so that 0 means undivided."""
    if lowest != 1:
        return 0
    if first_generation is None:
        table.problems.add(
            table.sheet.title,
            "generations start at 1, with no generation 0. Is generation 1 the undivided cells "
            "(give --first-generation 0), or those that have divided once (--first-generation 1)?",
            option="first_generation",
        )
        return 0
    return first_generation - 1


def shares_to_counts(table: Table, values: Array, well: Array, stated: bool) -> Array | None:
    """Return the factor that turns each row's values into counts, or None if they are counts.

    `values` holds each row's sum, and `well` numbers the wells. Shares are `stated` by a heading
    or a % sign, or shown by wells that all add up to 100, or to 1.
    """
    sums = np.bincount(well, np.nan_to_num(values))
    if not (sums > 0).any():
        return None
    typical, title = float(np.median(sums[sums > 0])), table.sheet.title
    whole = 1.0 if typical <= 1.05 else 100.0
    if "total" not in table:
        exact = (sums > 0).sum() > 2 and np.allclose(sums[sums > 0], whole, rtol=0.02)
        if stated or (exact and values.size == well.max() + 1):
            table.problems.add(
                title,
                f"the generations are percentages or shares, adding up to about {typical:.3g}. "
                "Add a column headed 'total' with each sample's number of cells.",
            )
        return None
    total = amounts(table, "total", "total")
    if not stated:
        agree = np.isclose(sums[well], total, rtol=0.2) | np.isnan(total)
        if typical > 1.05 * whole or (agree.all() and not np.allclose(sums, whole, rtol=0.02)):
            if rows := [table.sheet.spot(table.rows[i]) for i in np.flatnonzero(~agree)]:
                table.problems.note(
                    title,
                    f"the generations are read as counts, far from the total on {some(rows)}.",
                )
            return None
        if typical < 0.8 * whole:
            table.problems.add(
                title,
                f"the generations add up to about {typical:.3g}, which is neither 100 nor the "
                "total. Put % in their headings, or remove the total if they are counts.",
            )
    first = np.unique(well, return_index=True)[1]
    table.problems.add_each(
        first[sums > 1.05 * whole],
        lambda i: (table.place(i), f"the percentages add up to {sums[well[i]]:.4g}. Correct them."),
    )
    table.reject(np.isnan(total) & (values > 0), "total", "percentages need their sample's total")
    table.problems.note(title, f"the generations are read as parts in {whole:g} of the total.")
    return total / whole
