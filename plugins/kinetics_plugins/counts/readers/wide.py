"""One row per sample, one column per generation."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

from kinetics_core import Dataset, InputError, ReadOptions
from kinetics_core.arrays import Array
from kinetics_core.generations.grid import MAX_GENERATION
from kinetics_core.tables import Table, find_table
from kinetics_core.tables.source import Source
from kinetics_core.tables.timed import require

from ..assay import count_dataset
from .values import TOO_MANY_GENERATIONS, Generation, by_generation, generation_of
from .wells import (
    WELL_COLUMNS,
    CountTableReader,
    amounts,
    numbering_shift,
    shares_to_counts,
    wells,
)

_SHARE = r"%|\b(?:freq\w*\.?(?: of \w+)?|percent\w*|pct|fraction|proportion)"
_FILLER = re.compile(rf"{_SHARE}|\b(?:counts?|cells|events|live|dead|of|in|n)\b|[|:,()\[\]]")
_WELL = re.compile(r"[a-fh]\d\d?", re.IGNORECASE)


class Column(NamedTuple):
    position: int
    generation: Generation
    dead: bool
    share: bool


@attrs.frozen
class WideCounts(CountTableReader):
    """Generation counts or percentages with one row per sample, as pasted from FlowJo."""

    priority = -7  # Before plate maps, which a column of wells would suggest.
    expects = "generation counts, with a time column and columns such as Gen 0, Gen 1, … 5+"

    def recognises(self, source: Source, options: ReadOptions) -> bool:
        return find_table(source.sheets, WELL_COLUMNS, _is_wide) is not None

    def read(self, source: Source, options: ReadOptions) -> Dataset:
        if (table := find_table(source.sheets, WELL_COLUMNS, _is_wide)) is None:
            raise InputError.at(source.place, f"expected {self.expects}.")
        require(table, ["time"])
        columns = _columns(table)
        live, dead = ([c for c in columns if c.dead == status] for status in (False, True))
        shift = numbering_shift(
            table, min(c.generation.number for c in columns), self.first_generation
        )
        _check_generations(table, live, dead)
        width = min(max(c.generation.number for c in columns) + shift, MAX_GENERATION) + 1
        count, dead_count = (_grid(table, part, shift, width) for part in (live, dead))
        stated = any(c.share or "%" in str(table.cells(c.position)) for c in live)
        factor = shares_to_counts(table, np.nansum(count, axis=1), np.arange(len(count)), stated)
        used = [c.position for c in columns] + [table.index.get("total", -1)]
        condition, time, replicate = wells(table, used)
        table.problems.raise_if_any()
        return count_dataset(
            **by_generation(condition, time, replicate, width),
            count=(count if factor is None else count * factor[:, None]).ravel(),
            dead=dead_count.ravel() if dead else None,
            notes=table.problems.notes,
        )


def _columns(table: Table) -> list[Column]:
    """Find the generations among headings such as `G1 (%)` or `Live/CD8/Gen 1 | Count`."""
    columns = []
    for position, header in enumerate(table.headers):
        text = header.text[-300:].casefold().replace("_", " ")
        # FlowJo writes a gate's whole path, then the statistic.
        path, _, statistic = text.partition("|")
        gate = re.sub(r"\((?!%).*\)", "", path).rsplit("/", 1)[-1]
        if generation := generation_of(_FILLER.sub(" ", f"{gate} {statistic}")):
            dead = bool(re.search(r"(?<!live[ /-])(?<!not )(?<!non-)\bdead\b(?!-)", path))
            share = bool(re.search(_SHARE, text))
            columns.append(Column(position, generation, dead, share))
    if any(c.generation.labelled and not c.generation.pooled for c in columns):
        columns = [c for c in columns if c.generation.labelled]
    counted = {c.generation.number for c in columns if not c.share and not c.dead}
    return [c for c in columns if not (c.share and c.generation.number in counted)]


def _is_wide(table: Table) -> bool:
    columns = _columns(table)
    # G1 to G12 are wells, where a plate's other rows stand beside them.
    if len(columns) < 2 or sum(bool(_WELL.fullmatch(h.text)) for h in table.headers) > 1:
        return False
    numbers = [c.generation.number for c in columns]
    if any(c.generation.labelled for c in columns):
        return "time" in table or 0 in numbers
    plate = numbers[0] == 1 and len(numbers) in (12, 24)
    rising = numbers[0] <= 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    return "time" in table and rising and len(numbers) > 2 and not plate


def _check_generations(table: Table, live: Sequence[Column], dead: Sequence[Column]) -> None:
    last = max(c.generation.number for c in (*live, *dead))
    for columns in (live, dead):
        seen: set[int] = set()
        for position, (number, pooled, _), is_dead, share in columns:
            reason = ""
            if number > MAX_GENERATION:
                reason = f"is too high; {TOO_MANY_GENERATIONS}"
            elif number in seen:
                reason = f"is a second column for generation {number}. Remove one"
            elif pooled and number < last:
                reason = f"pools later generations, yet generation {last} has a column. Remove one"
            elif share and is_dead:
                reason = "is a share of dead cells. Give dead cells as counts"
            elif share != columns[0].share:
                reason = "mixes counts with percentages. Give all generations in one way"
            if reason:
                place = table.heading_place(position)
                table.problems.add(place, f"{table.headers[position].text!r} {reason}.")
            seen.add(number)
        place = table.heading_place()
        if seen and max(seen) < last:
            table.problems.add(place, "live and dead cells must end at the same generation.")
        elif gaps := [g for g in range(min(seen, default=last), min(last, 99)) if g not in seen]:
            table.problems.note(place, f"generation {gaps[0]} has no column; it is left missing.")


def _grid(table: Table, columns: Sequence[Column], shift: int, width: int) -> Array:
    grid = np.full((len(table.rows), width if columns else 0), np.nan)
    for column in columns:
        if (generation := column.generation.number + shift) < width:
            grid[:, generation] = amounts(table, column.position, "count", percent=not column.dead)
    return grid
