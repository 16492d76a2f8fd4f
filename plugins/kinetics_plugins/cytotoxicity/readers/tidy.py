"""The tidy cytotoxicity table."""

import re

import attrs
import numpy as np

from kinetics_core import Dataset, InputError, ReadOptions
from kinetics_core.arrays import Array, label_rows
from kinetics_core.tables import Table, find_table, name_of, parse_numbers
from kinetics_core.tables.numbers import is_number
from kinetics_core.tables.source import Source
from kinetics_core.tables.timed import require

from ..plates.labels import well_name
from ..plates.layouts import DESCRIPTION, describe
from ..plates.well_reader import WellReader

_SIGNALS = ["ldh", "ldh activity", "activity", "signal", "reading", "response", "viability", "od"]
_COLUMNS = DESCRIPTION | {
    "value": [*_SIGNALS, "absorbance", "fluorescence", "luminescence"],
    "group": ["experiment", "run", "batch"],
    "plate": ["plate id", "plate name"],
    "well": [],
    "maximum": [],
    "lysis_wells": [],
    "generation": [],
}
#: What readers print in place of a number. Any other text is more likely a slip of the hand.
_INSTRUMENT = re.compile(r"ovr?flw|over(flow)?|missed|path\?|range\?|#?sat\w*|\?+|\*+|invalid|>.*")


def _find(source: Source) -> Table | None:
    def suits(table: Table) -> bool:
        designed = any(name in table for name in ("concentration", "time", "role"))
        return designed and "value" in table and "generation" not in table

    return find_table(source.sheets, _COLUMNS, suits)


def _check_factors(table: Table, columns: dict[str, Array]) -> None:
    """Refuse to pool wells that carry one replicate's name, but differ in a column of names."""
    if "replicate" not in columns or table.problems.count:
        return
    keys = ("condition", "role", "time", "concentration", "replicate", "group", "donor", "plate")
    design = [columns[name] for name in keys if name in columns]
    distinct = len(label_rows(*design)[0])
    if distinct == len(table.rows):
        return
    for position, header in enumerate(table.headers):
        if header.text and position not in table.index.values():
            names = np.array(list(map(name_of, table.cells(position))))
            crossed = len(label_rows(*design, names)[0]) >= 1.5 * distinct
            if crossed and 4 * len(np.unique(names)) <= len(names):
                table.problems.add(
                    table.heading_place(position),
                    f"wells that would be pooled differ in {header.text!r}. Rename that column to "
                    "group or donor, make it part of the condition's name, or remove it.",
                )


@attrs.frozen
class TidyCytotoxicity(WellReader):
    """Cytotoxicity readings, one well per row, with their time and concentration.

    Optional columns are condition, replicate, group (or plate), donor, well and role (sample,
    control, blank or lysis).
    """

    priority = -5
    expects = "a cytotoxicity table with the columns time, concentration and value"

    def recognises(self, source: Source, options: ReadOptions) -> bool:
        return options.layout is None and _find(source) is not None

    def read(self, source: Source, options: ReadOptions) -> Dataset:
        table = _find(source)
        if table is None:
            raise InputError(f"{source.origin.name} is not {self.expects}.")
        if "time" in table or not table.rows:
            require(table, ())
        columns, units = describe(table, "all")
        if "condition" in table:
            nameless = (columns["condition"] == "") & np.isin(columns["role"], ("empty", "sample"))
            filled = np.array([cell is not None for cell in table.cells("value")])
            table.reject(nameless & filled, "condition", "fill it in on every row")
        if "concentration" in table and (columns["concentration"] > 0).any():
            empty = np.array([cell is None for cell in table.cells("concentration")])
            table.reject(
                empty & (columns["role"] == "sample"),
                "concentration",
                "give one, or 0 for a control",
            )
        cells = table.cells("value")
        columns["value"], unread = parse_numbers(cells, table.sheet)
        printed = [
            i for i in unread if not is_number(cells[i]) and _INSTRUMENT.fullmatch(cells[i].lower())
        ]
        table.reject_each({i: why for i, why in unread.items() if i not in printed}, "value")
        if printed:
            columns["flag"], columns["place"] = np.full((2, len(cells)), "", dtype=object)
            columns["flag"][printed] = [f"reads {cells[i]}" for i in printed]
            columns["place"][printed] = [f"on {table.sheet.spot(table.rows[i])}" for i in printed]
        if "plate" in table:
            columns["plate"] = table.text("plate", missing=True)
        if "well" in table:
            wells = table.text("well", missing=True)
            names = {name: well_name(name) for name in set(wells.tolist())}
            if all(names.values()):
                columns["well"] = np.array([names[name] for name in wells.tolist()])
        if "maximum" in table and "lysis_wells" in table:  # As `kinetics read` prints them.
            columns |= {name: table.numbers(name) for name in ("maximum", "lysis_wells")}
            table.reject(columns["lysis_wells"] < 1, "lysis_wells", "it must be at least 1")
        _check_factors(table, columns)
        table.problems.raise_if_any()
        return self.dataset(columns, units, list(table.problems.notes), source.origin.name)
