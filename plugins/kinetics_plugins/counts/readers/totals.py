"""Numbers of cells with no generations."""

import re

import attrs
import numpy as np

from kinetics_core import Dataset, InputError, ReadOptions
from kinetics_core.tables import Table, find_table, parse_numbers, whole_table
from kinetics_core.tables.headers import is_concentration
from kinetics_core.tables.numbers import is_number
from kinetics_core.tables.series import glance, long_form, readings
from kinetics_core.tables.source import Source

from .tidy import COLUMNS, tidy_dataset
from .wells import CountTableReader, find_time

_COLUMNS = {name: words for name, words in COLUMNS.items() if name != "total"}
_COLUMNS["count"] = [*COLUMNS["count"][:8], "total", *COLUMNS["total"], "viable cells"]
#: Whole numbers that reach this are taken for cells, whatever their heading.
_MANY = 200
_SIGNAL = re.compile(r"a\.? ?u\.?|r[fl]u|g?mfi|cpm|dpm|copies.*|molecules.*", re.IGNORECASE)
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")


@attrs.frozen
class TotalCounts(CountTableReader):
    """Total cells by time: one per row, or in groups of replicate columns as Prism has them."""

    priority = -8
    expects = "total cells, with columns time and count"

    def recognises(self, source: Source, options: ReadOptions) -> bool:
        return find_table(source.sheets, _COLUMNS, _has_totals) is not None

    def read(self, source: Source, options: ReadOptions) -> Dataset:
        table = whole_table(source.sheets, _COLUMNS, _has_totals, lambda t: long_form(t, "count"))
        if table is None:
            raise InputError.at(source.place, f"expected {self.expects}.")
        if "time" in table and not find_table(source.sheets, _COLUMNS, ["count"]):
            table.problems.note(
                table.sheet.title,
                "the whole numbers are read as cells. If they measure something else, give "
                "--assay time-course.",
            )
        return tidy_dataset(table, self)


def _has_totals(table: Table) -> bool:
    first = next((at for at in range(len(table.headers)) if glance(table, at)), 0)
    find_time(table, loosely=not table.headers[first].text)
    if "generation" in table:
        return False
    if "time" not in table:  # One harvest, unless it is a list of a plate's wells.
        counts = glance(table, table.index["count"]) if "count" in table else []
        listed = any(header.key == "well" for header in table.headers)
        return len(counts) > 1 and all(map(is_number, counts)) and not listed
    if "count" in table or not glance(table, table.index["time"]):
        return "count" in table
    columns = readings(table)
    units = [table.unit(at) for at in columns]
    if any(is_concentration(unit) or _SIGNAL.fullmatch(unit) for unit in units):
        return False
    cells = [cell for at in columns for cell in glance(table, at)]
    values = parse_numbers(
        [_THOUSANDS.sub("", c) if type(c) is str else c for c in cells], table.sheet
    )[0]
    values = values[np.isfinite(values)]
    whole = len(values) > 2 and values.min() >= 0 and np.mean(values % 1 == 0) > 0.9
    return bool(whole and values.max() >= _MANY)
