"""The input sheet of the Cyton Solver."""

import attrs

from kinetics_core import Dataset, ReadOptions
from kinetics_core.tables import Problems, Sheet, name_key, name_of
from kinetics_core.tables.combining import every_sheet
from kinetics_core.tables.numbers import is_number
from kinetics_core.tables.source import Source

from .blocks import block_dataset, read_blocks, starts_block
from .shares import with_scale
from .wells import CountReader


@attrs.frozen
class CytonBlocks(CountReader):
    """Generation counts in blocks, on a sheet "Input for CytonSolver"."""

    priority = 20
    expects = 'generation counts in blocks, on a sheet "Input for CytonSolver"'

    def recognises(self, source: Source, options: ReadOptions) -> bool:
        alone = len(source.sheets) == 1 and name_key(source.sheets[0].name) != "live"
        return bool(_marked(source)) or (
            alone and _opens_with_a_block(source.sheets[0].flush_left())
        )

    def read(self, source: Source, options: ReadOptions) -> Dataset:
        sheets = _marked(source) or source.sheets[:1]
        filled = [s for s in sheets if any(is_number(cell) for row in s.rows for cell in row)]
        return every_sheet(filled or sheets[:1], self._read_sheet)

    def _read_sheet(self, sheet: Sheet) -> Dataset:
        problems = Problems()
        data = block_dataset(read_blocks(sheet.flush_left(), problems), problems)
        return with_scale(data, self.relative)


def _marked(source: Source) -> list[Sheet]:
    """Return the sheets with the Solver's name or its note in A1, the exact name first."""
    marked = [
        sheet
        for sheet in source.sheets
        if "inputforcytonsolver" in name_key(sheet.name)
        or "inputworksheetofcytonsolver" in name_key(name_of(sheet.cell(0, 0)))
    ]
    return sorted(marked, key=lambda sheet: name_key(sheet.name) != "inputforcytonsolver")


def _opens_with_a_block(sheet: Sheet) -> bool:
    """Recognise blocks that were saved on their own, as CSV for one."""
    head = next((r for r in range(min(len(sheet.rows), 20)) if sheet.filled(r) > 1), None)
    if head is None or len(sheet.rows) < head + 4 or not starts_block(sheet, head):
        return False
    plate = [name_of(cell) for cell in sheet.rows[head][1:7]] == list("123456")
    below = [sheet.rows[r] for r in range(head + 1, len(sheet.rows))[:6] if sheet.filled(r)][:3]
    return not plate and len(below) == 3 and all(r[0] is None and is_number(r[1]) for r in below)
