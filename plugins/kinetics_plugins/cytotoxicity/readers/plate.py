"""Plate reader exports, with and without a plate map."""

from collections.abc import Sequence

import attrs
import numpy as np

from kinetics_core import Dataset, InputError, Reader, ReadOptions
from kinetics_core.options import InputFile, Name, option
from kinetics_core.tables.grids import position
from kinetics_core.tables.source import Source

from ..plates.controls import left_out
from ..plates.exports import Readings, holds_numbers, plate_blocks, read_export
from ..plates.grids import find_blocks
from ..plates.instrument_maps import instrument_map, is_plate_map
from ..plates.joining import joined, one_channel, one_moment
from ..plates.maps import read_map
from ..plates.repeats import thinned, treatment_time
from ..plates.unmapped import PlateReadings
from ..plates.well_reader import WellReader

_EXPORT = "a plate export: a grid with the rows A, B, … and the columns 1, 2, …, or a row per well"


def _readings(source: Source, saturation: float | None, mapped: Sequence[str] = ()) -> Readings:
    if blocks := plate_blocks(source.sheets, mapped):
        return read_export(blocks, saturation)
    raise InputError(f"{source.origin.name} holds no plate readings. Expected {_EXPORT}.")


def own_map(source: Source) -> Source | None:
    """Find the map that an instrument saved: in its workbook, or as a .PlateMap beside it."""
    if is_plate_map(source):
        return None
    if instrument_map(source):
        return source
    beside = source.path and source.path.with_suffix(".PlateMap")
    return Source(beside) if beside and beside.is_file() else None


def _shape(source: Source) -> tuple[int, int] | None:
    """Return the size of the first grid, which a map without labels may share."""
    for block in (block for sheet in source.sheets[:1] for block in find_blocks(sheet)):
        if "A1" in block.places and len(block.places) <= 96:
            down, across = zip(*map(position, block.places))
            return max(down) + 1, max(across) + 1
    return None


def _is_map(source: Source) -> bool:
    blocks = (block for sheet in source.sheets for block in find_blocks(sheet))
    return is_plate_map(source) or any(not holds_numbers(block.cells) for block in blocks)


@attrs.frozen
class Plate(WellReader):
    """A plate export (Gen5, SoftMax Pro, Magellan, BMG, Incucyte, RTCA or any grid) with its map.

    Blanks are subtracted, and so is a reference wavelength such as 680 nm from 490 nm.
    """

    priority = 50

    layout: InputFile | None = option(None, "The plate map of a plate export.", metavar="MAP")
    channel: Name | None = option(None, "Which of a plate's reads to use, such as 490.")
    reference: Name | None = option(None, "The read to subtract from it, such as 680.")
    kinetic: str | None = option(
        None,
        "Take a kinetic read's slope or its last reading, or read it as a live-cell course.",
        choices=("slope", "last", "course"),
    )
    treated_at: float | None = option(
        None,
        "When a live-cell plate was treated, by the instrument's clock. Times count from then, and "
        "the last read until then is each well's baseline.",
        unit="h",
        minimum=0,
    )
    saturation: float | None = option(
        None,
        "Leave out readings from here up; by default, a top value that looks like the instrument's "
        "limit.",
        above=0,
    )

    def recognises(self, source: Source, options: ReadOptions) -> bool:
        return self.layout is not None or own_map(source) is not None

    def read(self, source: Source, options: ReadOptions) -> Dataset:
        file, notes = source.origin.name, list[str]()
        if self.layout is not None:
            plan = Source(self.layout, told=source.told)
        elif (plan := own_map(source)) is None:  # type: ignore[assignment]
            raise InputError(f"{file} needs a plate map; give one with --layout.", option="layout")
        elif plan is not source:
            notes.append(f"The plate map is {plan.origin.name}, which lies beside {file}.")
        layout = read_map(plan, lambda: _shape(source))
        units, readings = (
            dict(layout.units),
            _readings(source, self.saturation, layout.columns["well"].tolist()),
        )
        notes += layout.notes
        readings = one_channel(readings, self.channel, self.reference, file, notes)
        readings = one_moment(readings, self.kinetic, file)
        if followed := len(np.unique(readings.time)) > 1:
            readings = self._from_treatment(readings, notes, file)
        columns, rows = joined(readings, layout.columns, units, notes)
        levels = {heading: level[rows] for heading, level in layout.levels.items()}
        data = self.dataset(columns, units, notes, file, levels, layout.roles, followed)
        origin = attrs.evolve(source.origin, paths=(*source.origin.paths, *plan.origin.paths))
        return attrs.evolve(data, origin=origin)

    def _from_treatment(self, readings: Readings, notes: list[str], file: str) -> Readings:
        """Count time from the treatment, and keep no more reads than a curve can use."""
        times, start = np.unique(readings.time), self.treated_at
        if start is None:
            start = treatment_time(readings.time, readings.well, readings.value)
            if start is None:
                notes.append(
                    "The course starts before the cells attached, and shows no pause for a "
                    "treatment. Give --treated-at to scale each well by its reading then."
                )
            start = 0.0 if start is None or start == times[0] else start
        if start >= times[-1]:
            raise InputError(
                f"{file} ends at {times[-1]:g} h, before the treatment.", option="treated_at"
            )
        if start > 0:
            first = times[max(int(np.searchsorted(times, start + 1e-2)) - 1, 0)]
            readings = readings.take(readings.time >= first)
            readings = readings._replace(time=np.maximum(readings.time - start, 0).round(3))
            guess = ", the last read before a pause in the sweeps; --treated-at sets another"
            notes.append(f"Times count from {start:.4g} h{guess * (self.treated_at is None)}.")
        if not (kept := thinned(readings.time)).all():
            count = len(np.unique(readings.time[kept]))
            notes.append(f"{count} evenly spread reads of {len(times)} are used.")
        return readings.take(kept)


@attrs.frozen
class PlateWells(Reader):
    """A plate export without a map, or a map without its export: the wells, to look at."""

    priority = -10
    expects = _EXPORT

    def recognises(self, source: Source, options: ReadOptions) -> bool:
        return bool(plate_blocks(source.sheets)) or _is_map(source)

    def read(self, source: Source, options: ReadOptions) -> Dataset:
        notes: list[str] = []
        if not plate_blocks(source.sheets) and _is_map(source):
            layout = read_map(source)
            columns = {**layout.columns, **layout.levels}
            columns = {"well": columns["well"], "sample": columns.pop("condition")} | columns
            del columns["own"], columns["label"]
            value = np.full(len(columns["well"]), np.nan)
        else:
            readings = _readings(source, None)
            columns, value = readings._asdict(), readings.value
            notes = left_out(readings.plate, readings.well, readings.flag, [""] * len(value))
        columns["condition"] = np.where(columns["plate"] == "", "plate", columns["plate"])
        return Dataset(
            PlateReadings(), columns, value, np.arange(len(value)), ("well",), excluded=tuple(notes)
        )
