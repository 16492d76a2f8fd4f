"""What tables of counts have in common: their amounts, their wells and their numbering."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from unicodedata import normalize

import attrs
import numpy as np

from kinetics_core import Dataset, Reader, option
from kinetics_core.arrays import Array, label_rows
from kinetics_core.tables import Table, TableDesign, name_of, parse_numbers, read_design
from kinetics_core.tables.columns import codes_of, distinct
from kinetics_core.tables.problems import some
from kinetics_core.tables.series import find_axes, guess_axis
from kinetics_core.tables.timed import added_hours, settle_time

from .values import MAX_VALUE, out_of_range

_TREATMENTS = ["conditions", "treatment", "group", "stimulus", "stimulation", "genotype"]
WELL_COLUMNS = {
    "condition": [*_TREATMENTS, "condition name"],
    "time": ["time point", "times", "harvest time", "harvest", "hours", "hour", "days", "day", "t"],
    "replicate": ["replicates", "rep", "repeat", "replicate number"],
    "sample": ["sample name", "sample names", "sample id", "name", "well"],
    "total": ["total cells", "total count", "total live cells", "live cells", "cells", "count"],
    "relative": [],
}
_POWER = re.compile(r"[x×*]?\s*(?:10\^|1e\+?|10\*\*)(\d)\b|[x×*]\s*1(0{0,9})\b")
_LOG = re.compile(r"(?<![a-z])(ln|log ?_?(?:10|2|e|₁₀|₂)?|lg)(?![a-z\d])")
_BASES = {"ln": np.e, "loge": np.e, "log10": 10.0, "lg": 10.0, "log2": 2.0}
_WHOLE = re.compile(r"\d+[.,]0")
_SCALES = {"10³": 1e3, "10⁴": 1e4, "10⁵": 1e5, "10⁶": 1e6, "thousand": 1e3, "million": 1e6}


def scale_of(table: Table, column: str | int) -> float | None:
    """Return the multiplier in a heading such as `count (x10^3)`, if it states one."""
    unit = table.unit(column).lower()
    if power := _POWER.search(unit):
        return 10.0 ** int(power[1] or len(power[2]))
    return next((scale for word, scale in _SCALES.items() if word in unit), None)


def amounts(table: Table, column: str | int, what: str, percent: bool = False) -> Array:
    """Read a column of counts, in which a cell may be empty, and perhaps end in %."""
    cells = table.cells(column)
    if percent:
        cells = [c.removesuffix("%").strip() if isinstance(c, str) else c for c in cells]
    values, unread = parse_numbers(cells, table.sheet)
    header = table.headers[table.position(column)]
    if logged := _LOG.search(header.text.casefold()):
        if not (base := _BASES.get(re.sub("[ _]", "", normalize("NFKC", logged[1])))):
            message = f"{header.text!r} does not state its base. Write log10, log2 or ln."
            table.problems.add(table.heading_place(column), message)
        values = (base or 1.0) ** np.minimum(values, 100)
        table.problems.note(table.sheet.title, f"{header.text} is converted from logarithms.")
    table.reject_each(dict(sorted((unread | out_of_range(values, what)).items())), column)
    if words := [i for i in np.flatnonzero(np.isnan(values)) if cells[i] is not None]:
        listed = some(words, lambda i: f"{table.sheet.spot(table.rows[i])} ({cells[i]!r})")
        table.problems.note(table.sheet.title, f"{header.text} is read as missing on {listed}.")
    if (scale := scale_of(table, column) or 1.0) != 1:
        table.problems.note(table.sheet.title, f"{header.text} is multiplied by {scale:,.0f}.")
    return np.where(np.abs(values) > MAX_VALUE, np.nan, values) * scale


def check_scales(table: Table, columns: Sequence[str | int]) -> None:
    """Ask about a column that states no multiplier beside one that does."""
    scaled = [table.headers[table.position(c)] for c in columns if (scale_of(table, c) or 1) != 1]
    for column in columns if scaled else ():
        if scale_of(table, column) is None:
            text = table.headers[table.position(column)].text
            table.problems.add(
                table.heading_place(column),
                f"{scaled[0].text!r} has a multiplier and {text!r} has none. Head it "
                f"'{text} ({scaled[0].unit})' or '{text} (x1)', or give "
                f'--column "{text}=ignore".',
                option="column",
            )


def find_time(table: Table, loosely: bool = False) -> None:
    """Find the time by its unit, or by values such as 0, 24, 48 that no doses would have."""
    find_axes(table)
    if "time" not in table and (guess := guess_axis(table, loosely)) and guess[1] == "time":
        table.claim("time", guess[0])


class Wells(NamedTuple):
    """Each row's well. Without times, the table is one harvest, at time 0."""

    design: TableDesign
    time: Array
    replicate: Array
    timed: bool

    @property
    def number(self) -> Array:
        return codes_of(self.design.condition, self.time, self.replicate)

    def onto(self, data: Dataset) -> Dataset:
        meta = {} if self.timed else {"timed": False}
        return attrs.evolve(self.design.onto(data), meta={**data.meta, **meta})


def wells(
    table: Table, used: Mapping[int, str], values: Array, generation: Array | None = None
) -> Wells:
    """Find each row's condition, time and replicate. `used` are the other columns that are read."""
    settle_time(table)
    timed, time = "time" in table, np.zeros(len(table.rows))
    if timed:
        time, used = added_hours(table), {**used, table.index["time"]: "time"}
        table.reject_each(out_of_range(time, "time"), "time")
    for name in ("condition", "replicate"):
        if name in table:
            table.text(name)  # For its problems.
    parts = [] if generation is None else [generation]
    design = read_design(table, [time], used, parts=parts, values=values)
    if not timed and design.hours is not None:
        table.problems.note(table.sheet.title, "the times are taken from the names.")
        timed, time = True, design.hours
        design = read_design(table, [time], used, parts=parts, values=values)
    elif not timed:
        _check_untimed(table, design)
    replicate = design.replicate
    if "replicate" in table:
        if all(map(_WHOLE.fullmatch, map(name_of, set(table.cells("replicate"))))):
            replicate = _without_decimals(replicate)
    elif (replicate != "1").any() and not any(role.role == "replicate" for role in design.roles):
        table.problems.note(
            table.sheet.title, "no column is headed 'replicate', so repeats are numbered in order."
        )
    group = codes_of(design.condition)
    if not table.problems.count or "replicate" in table:
        _check_repeats(table, [group, time, *parts, replicate])
    return Wells(design, time, replicate, timed)


def _check_untimed(table: Table, design: TableDesign) -> None:
    """Ask about plain numbers that separate the wells of a table with no time."""
    told = {table.headers[at].text for at in table.told}
    spelled = "condition" in table and table.headers[table.index["condition"]].key == "condition"
    for factor in design.factors:
        levels = list(dict.fromkeys(factor.levels.values()))
        if factor.unit or factor.kind == "donor" or factor.heading in told:
            continue
        named = spelled and all(level in name for name, level in factor.levels.items())
        plain = not parse_numbers(levels, table.sheet)[1]
        if (
            plain
            and not re.search("dose|conc|condition", factor.heading.casefold())
            and not (named and any(role.role == "condition" for role in design.roles))
        ):
            table.problems.add(
                table.heading_place(),
                f"no column is headed 'time'. Is it {factor.heading!r} ({some(levels)})? Give "
                f'--column "{factor.heading}=time" for hours, head it "time (d)" for days, or give '
                f'--column "{factor.heading}=factor".',
                option="column",
            )
    table.problems.note(table.sheet.title, "there is no time column, so this is one harvest.")


def _without_decimals(replicate: Array) -> Array:
    """Undo an export that wrote replicate 1 as 1.0."""
    names, which = np.unique(replicate, return_inverse=True)
    return np.array([name.removesuffix(".0").removesuffix(",0") for name in names.tolist()])[which]


def _check_repeats(table: Table, key: Sequence[Array]) -> None:
    if distinct(*key) == len(key[0]):
        return
    first, label = label_rows(*key)
    grid, rows = table.sheet.rows, table.rows

    def describe(i: int) -> tuple[str, str]:
        earlier = rows[first[label[i]]]
        names = [n for n in ("condition", "time", "replicate", "generation") if n in table]
        values = ", ".join(f"{n} {name_of(grid[rows[i]][table.index[n]])}" for n in names)
        differing = [
            header.text
            for at, header in enumerate(table.headers)
            if at not in table.index.values() and grid[rows[i]][at] != grid[earlier][at]
        ]
        way_out = "Remove one, or give each well its own replicate"
        if differing:
            way_out += f'; if {differing[0]!r} tells them apart, --column "{differing[0]}=factor"'
        return table.place(i), f"{values} duplicates {table.sheet.spot(earlier)}. {way_out}."

    table.problems.add_each(np.flatnonzero(first[label] != np.arange(len(label))), describe)


@attrs.frozen
class CountReader(Reader):
    """A reader of generation counts."""

    relative: bool = option(False, "Counts give each well's proportions only.")


@attrs.frozen
class CountTableReader(CountReader):
    """A reader of tables that number their own generations."""

    first_generation: int | None = option(
        None,
        "In a table that starts at generation 1, how many times those cells have divided.",
        choices=(0, 1),
    )
    undivided: int | None = option(
        None,
        "The table's number for the undivided peak; brighter cells are added to it.",
        minimum=0,
    )

    def undivided_peak(self, shift: int) -> int | None:
        """Return the generation of the undivided peak after a shift, if the user has said."""
        if self.undivided is None:
            return None if self.first_generation is None else 0
        return self.undivided and self.undivided + shift

    def shift(self, table: Table, lowest: int) -> int:
        """Return what to add to a table's generations so that 0 means undivided."""
        if self.undivided:
            return -min(lowest, self.undivided)
        if lowest != 1:
            return 0
        if self.first_generation is None:
            table.problems.add(
                table.sheet.title,
                "generations start at 1, with no generation 0. Is generation 1 the undivided cells "
                "(give --first-generation 0), or those that have divided once "
                "(--first-generation 1)?",
                option="first_generation",
            )
            return 0
        return self.first_generation - 1
