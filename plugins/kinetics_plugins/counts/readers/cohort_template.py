"""The Cohort Explorer's template, format HL-SEP-2016."""

from collections.abc import Iterable, Sequence

import attrs
import numpy as np

from kinetics_core import Dataset, InputError, ReadOptions
from kinetics_core.arrays import Array
from kinetics_core.generations.grid import MAX_GENERATION
from kinetics_core.tables import Problems, Sheet, hours_per, name_key, name_of, occurrence
from kinetics_core.tables.combining import every_sheet
from kinetics_core.tables.numbers import is_number
from kinetics_core.tables.problems import some
from kinetics_core.tables.sheet import shown
from kinetics_core.tables.source import Source

from ..assay import count_dataset
from .shares import with_scale
from .values import by_generation, generation_of, name_at, note_skipped, values_at
from .wells import CountReader

#: Columns, and the rows of the settings in column B below the format's name.
TIME, NAME, BEADS, GENERATIONS = 3, 4, 5, 7
HARVESTS, LAST_GENERATION, BEADS_ADDED, BEADS_GATED, CONDITIONS = 2, 3, 6, 7, 10
_LABELS = {
    HARVESTS: "numberoftimepoints",
    LAST_GENERATION: "lastgeneration",
    BEADS_ADDED: "numberofbeads",
    BEADS_GATED: "propbeadsgated",
    CONDITIONS: "withoutrepeating",
}


@attrs.frozen
class CohortTemplate(CountReader):
    """Generation counts and beads in the cohort template, with "HL-SEP-2016" in B1."""

    priority = 30
    expects = 'generation counts in the cohort template, with "HL-SEP-2016" in B1'

    def recognises(self, source: Source, options: ReadOptions) -> bool:
        return bool(_templates(source))

    def read(self, source: Source, options: ReadOptions) -> Dataset:
        if not (templates := _templates(source)):
            raise InputError.at(source.place, f"expected {self.expects}.")
        tops = {sheet.name: top for sheet, top in reversed(templates)}
        filled = [s for s, top in templates if any(s.cell(top + n, NAME) for n in range(1, 20))]
        return every_sheet(filled or [templates[0][0]], lambda s: self._read_sheet(s, tops[s.name]))

    def _read_sheet(self, sheet: Sheet, top: int) -> Dataset:
        problems = Problems()
        width = _width(sheet, top, problems)
        rows = _sample_rows(sheet, top, width, problems)
        names, condition = _conditions(sheet, top, rows, problems)
        time = _times(sheet, top, rows, problems)
        spots = [(row, GENERATIONS + g) for row in rows for g in range(width)]
        events = values_at(sheet, spots, "count", problems).reshape(len(rows), width)
        counts = _scaled(sheet, top, rows, events, problems)
        problems.raise_if_any()
        order = np.argsort(condition, kind="stable")
        replicate = occurrence(condition, time)
        data = count_dataset(
            **by_generation(
                np.array(names)[condition[order]], time[order], replicate[order], width
            ),
            count=counts[order].ravel(),
            notes=problems.notes,
        )
        return with_scale(data, self.relative, settled=True)


def _templates(source: Source) -> list[tuple[Sheet, int]]:
    """Return each template and the row that names the format; those with samples come first."""
    found = [
        (sheet, row)
        for sheet in map(Sheet.flush_left, source.sheets)
        for row in range(20)
        if _names_format(sheet.cell(row, 1))
    ]
    # With no labels in column A, the template is in place already.
    found = found or [(sheet, 0) for sheet in source.sheets if _names_format(sheet.cell(0, 1))]
    return sorted(found, key=lambda at: at[0].cell(at[1] + 1, GENERATIONS) is None)


def _names_format(cell: object) -> bool:
    return name_key(name_of(cell)) == "hlsep2016"


def _row(sheet: Sheet, top: int, setting: int) -> int:
    """Find a setting by its label, since a row inserted among the samples moves it down."""
    rows = range(top, top + 40)
    labelled = (r for r in rows if name_key(name_of(sheet.cell(r, 0))) == _LABELS[setting])
    return next(labelled, top + setting)


def _width(sheet: Sheet, top: int, problems: Problems) -> int:
    """Return the number of generations."""
    spot, columns = (_row(sheet, top, LAST_GENERATION), 1), max(sheet.width - GENERATIONS, 0)
    last, most = generation_of(sheet.cell(*spot)), min(columns - 1, MAX_GENERATION)
    if last is None or last.number > most:
        problems.add(
            sheet.place(*spot),
            f"the last generation is {shown(sheet.cell(*spot))}; give a whole number that the "
            f"columns from H onward reach, at most {max(most, 0)}.",
        )
        return most + 1
    later = range(GENERATIONS + last.number + 1, sheet.width)
    rows = range(top + 1, len(sheet.rows))
    spots = [(r, c) for r in rows for c in later if sheet.rows[r][c] not in (None, 0, "0")]
    note_skipped(sheet, spots, problems)
    return last.number + 1


def _sample_rows(sheet: Sheet, top: int, width: int, problems: Problems) -> list[int]:
    rows, skipped = [], []
    for row in range(top + 1, len(sheet.rows)):
        counts = sheet.rows[row][GENERATIONS : GENERATIONS + width]
        named = sheet.cell(row, NAME) is not None
        if named or any(is_number(cell) and cell not in (0, "0") for cell in counts):
            rows.append(row)
        else:  # Formulas copied down past the data give zeros.
            skipped += [(row, c) for c, v in enumerate(counts, GENERATIONS) if v not in (None, 0)]
    note_skipped(sheet, skipped, problems)
    if not rows:
        problems.add(sheet.title, "the template is empty. Put one sample on each row from D2.")
        problems.raise_if_any()
    return rows


def _conditions(
    sheet: Sheet, top: int, rows: Sequence[int], problems: Problems
) -> tuple[list[str], Array]:
    """Return the listed conditions, and which of them each sample belongs to."""
    start = _row(sheet, top, CONDITIONS) + 1
    listed = (name_at(sheet, (r, 0), problems) for r in range(start, len(sheet.rows)))
    index = {name: i for i, name in enumerate(dict.fromkeys(filter(None, listed)))}
    names = {row: name_at(sheet, (row, NAME), problems) for row in rows}

    def describe(row: int) -> tuple[str, str]:
        place = sheet.place(row)
        if not names[row]:
            return place, "this sample has counts but no name. Name its condition."
        return place, (
            f"{names[row]!r} is not among the conditions listed from A{start + 1} "
            f"down. {_nearest(names[row], index)} Correct it, or add it to the list."
        )

    problems.add_each([row for row in rows if names[row] not in index], describe)
    present = set(names.values())
    if unused := [repr(name) for name in index if name not in present]:
        problems.note(sheet.title, f"listed as conditions but without samples: {some(unused)}.")
    return list(index), np.array([index.get(name, -1) for name in names.values()])


def _nearest(name: str, listed: Iterable[str]) -> str:
    from difflib import get_close_matches

    folded = {choice.casefold(): choice for choice in listed}
    near = get_close_matches(name.casefold(), folded, n=1, cutoff=0)
    return f"The nearest is {folded[near[0]]!r}." if near else "The list is empty."


def _times(sheet: Sheet, top: int, rows: Sequence[int], problems: Problems) -> Array:
    """Return each sample's time, which is the last one written at or above its row."""
    stated = [row for row in range(top + 1, rows[-1] + 1) if sheet.cell(row, TIME) is not None]
    if not stated or stated[0] > rows[0]:
        stated.insert(0, rows[0])
    hours = hours_per(name_of(sheet.cell(top, TIME))) or 1.0
    times = values_at(sheet, [(row, TIME) for row in stated], "time", problems, False, hours)
    time = times[np.searchsorted(stated, rows, side="right") - 1]
    spot, found = (_row(sheet, top, HARVESTS), 1), len(np.unique(time))
    if (promised := name_of(sheet.cell(*spot))).isdecimal() and promised != str(found):
        problems.note(
            sheet.place(*spot),
            f"{promised} time points are stated, but column D has {found}. A sample without a "
            "time takes the one above it, so check that none is missing.",
        )
    return time


def _scaled(
    sheet: Sheet, top: int, rows: Sequence[int], events: Array, problems: Problems
) -> Array:
    """Scale events to cells in the well, by the beads that were recovered."""
    settings = []
    for row, what, most in ((BEADS_ADDED, "number", np.inf), (BEADS_GATED, "share", 1)):
        spot = (_row(sheet, top, row), 1)
        [value] = values_at(sheet, [spot], f"the beads' {what}", problems, missing=False)
        if value == 0 or value > most:
            limits = "above 0" if most > 1 else "above 0 and at most 1"
            problems.add(sheet.place(*spot), f"the beads' {what} is {value:g}; give one {limits}.")
        settings.append(value)
    beads = values_at(sheet, [(row, BEADS) for row in rows], "bead count", problems)
    unusable = ~(beads >= 1e-12)
    problems.add_each(
        [
            row
            for row, needed in zip(rows, unusable & ~(beads < 0) & (events > 0).any(axis=1))
            if needed
        ],
        lambda row: (
            sheet.place(row, BEADS),
            f"bead count is {shown(sheet.cell(row, BEADS))}, so the sample cannot be scaled. "
            "Give the beads counted, or clear the sample's counts.",
        ),
    )
    return events * settings[0] * settings[1] / np.where(unusable, 1, beads)[:, None]
