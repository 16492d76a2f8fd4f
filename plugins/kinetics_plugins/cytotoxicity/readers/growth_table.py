"""The table of the GR calculator: each treated count beside its control and its time 0."""

import attrs
import numpy as np

from kinetics_core import Dataset, InputError, Reader, ReadOptions
from kinetics_core.arrays import label_rows
from kinetics_core.tables import Table, find_table, read_design
from kinetics_core.tables.source import Source
from kinetics_core.tables.timed import trim

from ..live_cell.assay import LiveCell
from ..plates.amounts import parse_times
from ..wells import DESIGN

_COUNTS = {
    "cell_count": [],
    "cell_count__ctrl": ["cell count control"],
    "cell_count__time0": ["cell count t0"],
}
_COLUMNS = _COUNTS | {
    "concentration": ["conc", "dose"],
    "time": ["treatment duration", "treatment duration hrs", "duration"],
    "condition": ["agent", "treatment", "drug", "compound"],
    "replicate": ["rep"],
}


def _find(source: Source) -> Table | None:
    return find_table(source.sheets, _COLUMNS, [*_COUNTS, "concentration"])


@attrs.frozen
class GrowthTable(Reader):
    """Counts with the columns concentration, cell_count, cell_count__ctrl and cell_count__time0.

    Each distinct pair of control and time-0 counts is one group of wells.
    """

    priority = 10
    expects = "a GR table with the columns cell_count, cell_count__ctrl and cell_count__time0"

    def recognises(self, source: Source, options: ReadOptions) -> bool:
        return _find(source) is not None

    def read(self, source: Source, options: ReadOptions) -> Dataset:
        if (table := _find(source)) is None:
            raise InputError(f"{source.origin.name} is not {self.expects}.")
        trim(table)
        count, control, start = (table.numbers(name, name == "cell_count") for name in _COUNTS)
        dose, time = table.numbers("concentration"), np.ones(len(count))
        meta = {"concentration_unit": table.unit("concentration")}
        if "time" in table:
            time, unread, meta["time_unit"] = parse_times(
                table.cells("time"), table.sheet, table.unit("time")
            )
            table.reject(table.checked("time", time, unread) <= 0, "time", "it must be above 0")
        table.reject(
            dose < 0, "concentration", "concentrations cannot be negative. Undo any logarithm"
        )
        table.reject(count < 0, "cell_count", "counts cannot be negative")
        table.reject(control <= 0, "cell_count__ctrl", "it must be above 0")
        table.reject(start <= 0, "cell_count__time0", "it must be above 0")
        table.problems.raise_if_any()
        design = read_design(table, [time, dose], values=count)
        table.problems.raise_if_any()
        first, group = label_rows(
            design.condition,
            time,
            design.replicate if "replicate" in table else 0 * time,
            control,
            start,
        )
        rows = np.concatenate([np.arange(len(count)), first, first])
        none = np.zeros(len(first))
        # Each condition's groups are numbered from 1.
        numbers = group - np.searchsorted(design.condition[first], design.condition) + 1
        columns = {
            "condition": design.condition[rows],
            "time": np.concatenate([time, time[first], none]),
            "concentration": np.concatenate([dose, none, none]),
            "replicate": design.replicate[rows],
            "group": numbers.astype(str)[rows],
        }
        observed = np.concatenate([count, control[first], start[first]])
        meta = {name: unit for name, unit in meta.items() if unit}
        notes = tuple(table.problems.notes)
        return design.onto(
            Dataset(LiveCell(), columns, observed, np.arange(len(rows)), DESIGN, meta, notes)
        )
