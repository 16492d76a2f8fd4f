"""The input sheet of the Cyton Solver."""

import attrs

from kinetics_core import Dataset, ReadOptions
from kinetics_core.tables import Problems, Sheet, name_key, name_of
from kinetics_core.tables.numbers import is_number
from kinetics_core.tables.problems import some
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
        sheet, *copies = _marked(source) or source.sheets[:1]
        problems = Problems()
        if copies:
            others = some([repr(copy.name) for copy in copies])
            problems.note(sheet.title, f"only this sheet was read, not the similar {others}.")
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
    return not plate and all(
        row[0] is None and is_number(row[1]) for row in sheet.rows[head + 1 : head + 4]
    )
