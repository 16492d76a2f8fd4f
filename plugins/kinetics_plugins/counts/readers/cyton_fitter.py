"""The workbooks of the Cyton fitter, with live and dead cells on sheets of their own."""

from collections.abc import Sequence

import attrs
import numpy as np

from kinetics_core import Dataset, InputError, ReadOptions
from kinetics_core.arrays import Array
from kinetics_core.errors import suggest
from kinetics_core.tables import Problems, Sheet, name_key, occurrence
from kinetics_core.tables.source import Source

from .blocks import Block, block_dataset, read_blocks, starts_block
from .shares import with_scale
from .wells import CountReader


@attrs.frozen
class CytonFitter(CountReader):
    """Generation counts in blocks, on a sheet "live" and perhaps a sheet "dead"."""

    priority = 19
    expects = 'generation counts in blocks, on a sheet "live"'

    def recognises(self, source: Source, options: ReadOptions) -> bool:
        if (live := _sheet(source, "live")) is None:
            return False
        rows = range(min(len(live.rows), 20))
        return any(starts_block(live, row) and live.cell(row + 1, 0) is None for row in rows[:-1])

    def read(self, source: Source, options: ReadOptions) -> Dataset:
        if (live := _sheet(source, "live")) is None:
            raise InputError.at(source.place, f"expected {self.expects}.")
        problems, dead = Problems(), None
        blocks = read_blocks(live, problems)
        if sheet := _sheet(source, "dead"):
            dead = _dead_counts(sheet, blocks, problems)
        return with_scale(block_dataset(blocks, problems, dead), self.relative)


def _sheet(source: Source, name: str) -> Sheet | None:
    return next(
        (sheet.flush_left() for sheet in source.sheets if name_key(sheet.name) == name), None
    )


def _dead_counts(sheet: Sheet, live: Sequence[Block], problems: Problems) -> Array | None:
    """Lay the dead counts out as the live ones are, matching wells by name, time and order."""
    if all(cell in (None, 0) for row in sheet.rows if row[0] is None for cell in row):
        problems.note(sheet.title, "it holds no counts above zero, so dead cells are not read.")
        return None
    blocks = {block.name: block for block in live}
    grids = {block.name: np.full(block.counts.shape, np.nan) for block in live}
    for dead in read_blocks(sheet, problems):
        if (block := blocks.get(dead.name)) is None:
            hint = suggest(dead.name, blocks)
            problems.add(dead.place, f"no block of live cells is named {dead.name!r}. {hint}")
        elif dead.counts.shape[1] != block.counts.shape[1]:
            problems.add(
                dead.place,
                f"{dead.name!r} has {dead.counts.shape[1]} generations here and "
                f"{block.counts.shape[1]} of live cells. Give both the same.",
            )
        else:
            wells = {well: i for i, well in enumerate(zip(block.time, occurrence(block.time)))}
            for time, replicate, counts in zip(dead.time, occurrence(dead.time), dead.counts):
                if (time, replicate) in wells:
                    grids[dead.name][wells[time, replicate]] = counts
                else:
                    problems.add(
                        dead.place,
                        f"replicate {replicate} at {time:g} h has no live counts. Correct its "
                        "time, or give it a column on both sheets.",
                    )
    return np.concatenate([grid.ravel() for grid in grids.values()]) if grids else None
