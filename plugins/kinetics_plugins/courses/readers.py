"""Time courses as a long table, or with a column for each output."""

import re
from abc import abstractmethod
from collections.abc import Mapping

import attrs
import numpy as np

from kinetics_core import Dataset, InputError, Reader, ReadOptions
from kinetics_core.arrays import Array, label_rows
from kinetics_core.tables import Table, TableDesign, find_table, hours_per, occurrence, read_design
from kinetics_core.tables.headers import is_concentration
from kinetics_core.tables.numbers import is_number
from kinetics_core.tables.source import Source
from kinetics_core.tables.timed import require

from .assay import TimeCourse, course_dataset

MAX_OUTPUTS = 200
_COLUMNS = {
    "time": ["timepoint", "hours", "hour", "day", "days", "minutes", "weeks", "seconds", "t"],
    "condition": ["treatment"],
    "replicate": ["rep"],
    "donor": ["mouse", "animal", "subject", "patient"],
    "sample": [],
    "generation": [],
}
_LONG: dict[str, list[str]] = {"output": [], "value": []}
#: Other assays' tables may have these headings, so they count only if a time course is asked for.
_LONG_IF_ASKED = {
    "output": ["observable", "species", "variable", "readout", "analyte", "population"],
    "value": ["measurement", "reading", "level"],
}
#: The columns of counts and doses. A table with one is theirs, even if it is too faulty to read.
_OTHERS = ("count", "counts", "cells", "total", "concentration", "value", "well", "role", "status")
_UNITS = {1 / 3600: "s", 1 / 60: "min", 1.0: "h", 24.0: "d", 168.0: "weeks"}
_SPREAD = re.compile(r"(.*[\W_])?(sd|sem|se|stdev|std|error)", re.IGNORECASE)


@attrs.frozen
class _CourseReader(Reader):
    assay = TimeCourse.name

    @abstractmethod
    def find(self, source: Source, asked: bool) -> Table | None: ...

    @abstractmethod
    def dataset(self, table: Table, time: Array) -> Dataset: ...

    def recognises(self, source: Source, options: ReadOptions) -> bool:
        return self.find(source, options.assay == self.assay) is not None

    def read(self, source: Source, options: ReadOptions) -> Dataset:
        if (table := self.find(source, True)) is None:
            raise InputError.at(source.place, f"expected {self.expects}.")
        require(table, ["time"])
        time = table.hours("time")
        table.reject(time < 0, "time", "a course starts at time 0")
        data = self.dataset(table, time)
        if len(set(data["output"].tolist())) > MAX_OUTPUTS:
            raise InputError.at(source.place, f"it has over {MAX_OUTPUTS} outputs. Keep fewer.")
        header = table.headers[table.index["time"]]
        hours = hours_per(header.unit or header.text)
        for cell in () if hours else (c for c in table.cells("time") if not is_number(c)):
            hours = hours_per(str(cell)) or 1.0
        stated = {"hours": hours, "stated_unit": _UNITS[hours]} if hours else {}
        return attrs.evolve(data, meta={**data.meta, **stated}, notes=tuple(table.problems.notes))


@attrs.frozen
class TidyCourse(_CourseReader):
    """A time course with one reading to a row, under time, output and value."""

    priority = 12
    expects = "a time course with the columns time, output and value"

    def find(self, source: Source, asked: bool) -> Table | None:
        def suits(table: Table) -> bool:
            return {"time", *_LONG} <= table.index.keys() and "generation" not in table

        return find_table(source.sheets, _COLUMNS | (_LONG_IF_ASKED if asked else _LONG), suits)

    def dataset(self, table: Table, time: Array) -> Dataset:
        output, value = table.text("output"), table.numbers("value", missing=True)
        table.problems.raise_if_any()
        # Outputs need not share their times, so each is a place of its own.
        design = read_design(table, [time], parts=[label_rows(output)[1]], values=value)
        table.problems.raise_if_any()
        units = dict.fromkeys(output.tolist(), table.unit("value"))
        return _built(design, np.arange(len(time)), time, output, value, units)


@attrs.frozen
class WideCourse(_CourseReader):
    """A time course with a time column, and a column for each output."""

    priority = -20
    expects = "a time course with a time column, and a column for each output"

    def find(self, source: Source, asked: bool) -> Table | None:
        def suits(table: Table) -> bool:
            if "time" not in table or "generation" in table:
                return False
            others = [h for at, h in enumerate(table.headers) if at not in table.index.values()]
            named = [header for header in others if header.text]
            if asked or "output" in table.told.values():
                return bool(named)
            foreign = any(h.key in _OTHERS or h.text[0].isdigit() for h in named)
            return bool(named) and not foreign

        return find_table(source.sheets, _COLUMNS, suits)

    def dataset(self, table: Table, time: Array) -> Dataset:
        used = {table.index["time"]: "time"}
        for at, header in enumerate(table.headers):
            if at in table.told or at in table.index.values():
                used |= {at: "output"} if table.told.get(at) == "output" else {}
            elif header.text and _is_measured(table, at, time):
                used[at] = "ignore" if _SPREAD.fullmatch(_name(table, at)) else "output"
        columns = [at for at, role in used.items() if role == "output"]
        if not columns:
            advice = 'Name one with --column "HEADING=output".'
            table.problems.add(table.heading_place(), f"no column holds readings. {advice}")
        values = [table.numbers(at, missing=True) for at in columns]
        table.problems.raise_if_any()
        design = read_design(table, [time], used, values=np.column_stack(values))
        table.problems.raise_if_any()
        names, value = [_name(table, at) for at in columns], np.concatenate(values)
        filled = ~np.isnan(value)  # An empty cell is a time at which that output was not read.
        rows = np.tile(np.arange(len(time)), len(columns))[filled]
        output = np.repeat(names, len(time))[filled]
        units = {
            name: table.unit(at) * (name != table.headers[at].text)
            for name, at in zip(names, columns)
        }
        return _built(design, rows, time[rows], output, value[filled], units)


@attrs.frozen
class ConcentrationCourse(WideCourse):
    """A wide time course of concentrations, such as Glucose (mM), that are read and not dosed."""

    priority = -4  # Before the table of doses, which such a heading would suggest.
    expects = "a time course with a time column, and columns such as Glucose (mM)"

    def find(self, source: Source, asked: bool) -> Table | None:
        if (table := super().find(source, False)) is None or not table.rows:
            return None
        times = table.cells("time")
        for at, header in enumerate(table.headers):
            if is_concentration(header.unit) and header.unit != "%" and at not in table.told:
                readings = [(c, t) for c, t in zip(table.cells(at), times) if is_number(c)]
                levels, moments = ({pair[i] for pair in readings} for i in (0, 1))
                # Doses recur in replicates and at other times.
                if len(moments) >= 3 and len(levels) > 0.6 * len(readings):
                    return table
        return None


def _name(table: Table, at: int) -> str:
    """Return a heading without its unit. Brackets that touch the name, as in Ca(ER), are kept."""
    return re.sub(r"\s+[(\[][^()\[\]]*[)\]]$", "", table.headers[at].text)


def _is_measured(table: Table, at: int, time: Array) -> bool:
    """Tell readings from names, and from doses or replicate numbers, which recur at most times."""
    cells = table.cells(at)
    filled = [(cell, when) for cell, when in zip(cells, time.tolist()) if cell is not None]
    numbers = [pair for pair in filled if is_number(pair[0])]
    if not numbers or 3 * len(numbers) < len(filled):
        return False
    levels, times = ({pair[i] for pair in numbers} for i in (0, 1))
    return len(times) < 2 or len(set(numbers)) < max(0.7 * len(times), 1.9) * len(levels)


def _built(
    design: TableDesign,
    rows: Array,
    time: Array,
    output: Array,
    value: Array,
    units: Mapping[str, str],
) -> Dataset:
    condition, replicate = design.condition[rows], design.replicate[rows]
    if occurrence(condition, time, output, replicate).max(initial=1) > 1:  # Columns side by side.
        replicate = occurrence(condition, time, output)
    meta = {"units": dict(units)}
    return design.onto(course_dataset(condition, time, output, replicate, value, meta=meta))
