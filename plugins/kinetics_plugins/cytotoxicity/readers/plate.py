"""Plate reader exports, with and without a plate map."""

from collections.abc import Sequence

import attrs
import numpy as np

from kinetics_core import Dataset, InputError, Reader, ReadOptions
from kinetics_core.options import InputFile, Name, option
from kinetics_core.tables import Sheet
from kinetics_core.tables.source import Source

from ..plates.controls import left_out
from ..plates.exports import Readings, holds_numbers, plate_blocks, read_export
from ..plates.grids import find_blocks
from ..plates.joining import joined, one_channel, one_moment
from ..plates.layouts import read_layout
from ..plates.well_reader import WellReader
from ..readings_assay import PlateReadings

_EXPORT = "a plate export: a grid with the rows A, B, … and the columns 1, 2, …, or a row per well"


def _readings(source: Source, saturation: float | None) -> Readings:
    if blocks := plate_blocks(source.sheets):
        return read_export(blocks, saturation)
    raise InputError(f"{source.origin.name} holds no plate readings. Expected {_EXPORT}.")


def _is_map(sheets: Sequence[Sheet]) -> bool:
    return any(not holds_numbers(block.cells) for s in sheets for block in find_blocks(s))


@attrs.frozen
class Plate(WellReader):
    """A plate export (Gen5, SoftMax Pro, Magellan, BMG or any labelled grid) with its `--layout`.

    Blanks are subtracted, and so is a reference wavelength such as 680 nm from 490 nm.
    """

    priority = 50

    layout: InputFile | None = option(None, "The plate map of a plate export.", metavar="MAP")
    channel: Name | None = option(None, "Which of a plate's reads to use, such as 490.")
    reference: Name | None = option(None, "The read to subtract from it, such as 680.")
    kinetic: str | None = option(
        None, "Reduce a kinetic read to its slope or its last reading.", choices=("slope", "last")
    )
    saturation: float | None = option(
        None,
        "Leave out readings from here up; by default, a top value that looks like the instrument's "
        "limit.",
        above=0,
    )

    def recognises(self, source: Source, options: ReadOptions) -> bool:
        return self.layout is not None

    def read(self, source: Source, options: ReadOptions) -> Dataset:
        file, notes = source.origin.name, list[str]()
        if self.layout is None:
            raise InputError(f"{file} needs a plate map; give one with --layout.", option="layout")
        readings, plan = _readings(source, self.saturation), Source(self.layout)
        layout, units = read_layout(plan.sheets, plan.origin.name)
        readings = one_channel(readings, self.channel, self.reference, file, notes)
        columns = joined(one_moment(readings, self.kinetic, file), layout, units, notes)
        origin = attrs.evolve(source.origin, paths=(*source.origin.paths, *plan.origin.paths))
        return attrs.evolve(self.dataset(columns, units, notes, file), origin=origin)


@attrs.frozen
class PlateWells(Reader):
    """A plate export without a map, or a map without its export: the wells, to look at."""

    priority = -10
    expects = _EXPORT

    def recognises(self, source: Source, options: ReadOptions) -> bool:
        return bool(plate_blocks(source.sheets)) or _is_map(source.sheets)

    def read(self, source: Source, options: ReadOptions) -> Dataset:
        notes: list[str] = []
        if not plate_blocks(source.sheets) and _is_map(source.sheets):
            columns = read_layout(source.sheets, source.origin.name)[0]
            columns = {"well": columns["well"], "sample": columns.pop("condition")} | columns
            del columns["own"]
            value = np.full(len(columns["well"]), np.nan)
        else:
            readings = _readings(source, None)
            columns, value = readings._asdict(), readings.value
            notes = left_out(readings.plate, readings.well, readings.flag, [""] * len(value))
        columns["condition"] = np.where(columns["plate"] == "", "plate", columns["plate"])
        return Dataset(
            PlateReadings(), columns, value, np.arange(len(value)), ("well",), excluded=tuple(notes)
        )
