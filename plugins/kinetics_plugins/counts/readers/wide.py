"""One row per sample, one column per generation."""

import re
from collections.abc import Sequence
from itertools import count, takewhile
from typing import NamedTuple

import attrs
import numpy as np

from kinetics_core import Dataset, InputError, ReadOptions
from kinetics_core.arrays import Array
from kinetics_core.generations.grid import MAX_GENERATION
from kinetics_core.tables import Table, find_table, hours_per, name_of, parse_numbers, whole_table
from kinetics_core.tables.reshaping import folded
from kinetics_core.tables.series import readings, unclaimed
from kinetics_core.tables.source import Source
from kinetics_core.tables.timed import trim

from ..assay import count_dataset
from .shares import marked_relative, shares_to_counts, with_scale, with_undivided_at
from .values import TOO_MANY_GENERATIONS, Generation, by_generation, generation_of
from .wells import WELL_COLUMNS, CountTableReader, amounts, check_scales, find_time, wells

_SHARE = r"%|\b(?:freq\w*\.?(?: of \w+)?|percent\w*|pct|fraction|proportion)"
_FILLER = re.compile(rf"{_SHARE}|\b(?:counts?|cells|events|live|dead|of|in|n)\b|[|:,()\[\]]")
_WELL = re.compile(r"[a-fh]\d\d?", re.IGNORECASE)
_NUMBERED = re.compile(r"([^\W\d_]+)[\s._-]*(\d\d?)(\+?)( ?\(?%\)?)?")
_LIKE = re.compile(
    r"^(?:gen\w*|g|div\w*|peak)\W*\d(?!.*(?:mfi|mean|median))|^(?:undiv|rest|later|higher)",
    re.IGNORECASE,
)


class Column(NamedTuple):
    position: int
    generation: Generation
    dead: bool
    share: bool
    #: The gates above it, in a heading from FlowJo.
    population: str = ""


@attrs.frozen
class WideCounts(CountTableReader):
    """Generation counts or percentages with one row per sample, as pasted from FlowJo."""

    priority = -4  # Before dose tables and plate maps, which a column of doses or wells suggests.
    expects = "generation counts, with columns such as Gen 0, Gen 1, … 5+"

    def recognises(self, source: Source, options: ReadOptions) -> bool:
        return find_table(source.sheets, WELL_COLUMNS, _is_wide) is not None

    def read(self, source: Source, options: ReadOptions) -> Dataset:
        if (table := whole_table(source.sheets, WELL_COLUMNS, _is_wide, _unfolded)) is None:
            raise InputError.at(source.place, f"expected {self.expects}.")
        trim(table)
        columns = _columns(table)
        live, dead = ([c for c in columns if c.dead == status] for status in (False, True))
        shift = self.shift(table, min(c.generation.number for c in columns))
        _check_generations(table, live, dead)
        check_scales(table, [c.position for c in columns])
        width = min(max(c.generation.number for c in columns) + shift, MAX_GENERATION) + 1
        count, dead_count = (_grid(table, part, shift, width) for part in (live, dead))
        stated = any(c.share or "%" in str(table.cells(c.position)) for c in live)
        _check_others(table, columns, np.nansum(count, axis=1))
        factor = shares_to_counts(table, np.nansum(count, axis=1), np.arange(len(count)), stated)
        marks = marked_relative(table)
        used = {c.position: "dead" if c.dead else "count" for c in columns}
        used |= {table.index[name]: name for name in ("total", "relative") if name in table}
        found = wells(table, used, count)
        table.problems.raise_if_any()
        data = count_dataset(
            **by_generation(found.design.condition, found.time, found.replicate, width),
            count=(count if factor is None else count * factor[:, None]).ravel(),
            dead=dead_count.ravel() if dead else None,
            notes=table.problems.notes,
            relative=None if marks is None else marks.repeat(width),
        )
        data = with_undivided_at(found.onto(data), self.undivided_peak(shift))
        relative = self.relative or (stated and factor is None)
        return with_scale(data, relative, settled=marks is not None or "total" in table)


def _columns(table: Table) -> list[Column]:
    """Find the generations among headings such as `G1 (%)` or `Live/CD8/Gen 1 | Count`."""
    columns, parents = [], []
    for position, header in enumerate(table.headers):
        text = table.told.get(position, header.text)[-300:].casefold().replace("_", " ")
        # FlowJo writes a gate's whole path, then the statistic.
        path, _, statistic = re.sub(r",(?= ?(?:freq|count))", "|", text).partition("|")
        above, _, gate = re.sub(r"\((?!%).*\)", "", path).rpartition("/")
        if generation := generation_of(name := _FILLER.sub(" ", f"{gate} {statistic}")):
            dead = bool(re.search(r"(?<!live[ /-])(?<!not )(?<!non-)\bdead\b(?!-)", path))
            share = bool(re.search(_SHARE, f"{text} {header.unit}"))
            population = header.text[: len(above)]
            columns.append(Column(position, generation, dead, share, population))
            parents += [position] * ("parent" in name)
    if any(c.generation.labelled and not c.generation.pooled for c in columns):
        columns = [c for c in columns if c.generation.labelled]
    if (
        parents
        and min((c.generation.number for c in columns if c.position not in parents), default=0) == 2
    ):
        # ModFit counts the parent as the first generation.
        columns = [
            c._replace(generation=c.generation._replace(number=max(c.generation.number - 1, 0)))
            for c in columns
        ]
    if not any(c.generation.labelled and not c.generation.pooled for c in columns):
        columns = sorted(_numbered_from_0(table) + columns)
    counted = {(c.population, c.generation.number) for c in columns if not c.share and not c.dead}
    return [c for c in columns if not (c.share and (c.population, c.generation.number) in counted)]


def _numbered_from_0(table: Table) -> list[Column]:
    """Take any one word with 0, 1, 2, … for generations, as in `Teilung 0`, unless it is a time."""
    stems: dict[str, list[Column]] = {}
    for position, header in enumerate(table.headers):
        found = _NUMBERED.fullmatch(header.text)
        if (
            found
            and position not in table.told
            and not hours_per(found[1])
            and found[1] not in "tT"
        ):
            generation = Generation(int(found[2]), bool(found[3]), True)
            stems.setdefault(found[1], []).append(
                Column(position, generation, False, bool(found[4]))
            )
    runs = (
        run for run in stems.values() if [c.generation.number for c in run] == [*range(len(run))]
    )
    return next((run for run in runs if len(run) > 2 and "time" in table), [])


def _is_wide(table: Table) -> bool:
    if len(table.headers) - sum(not any(map(str.isdigit, h.text)) for h in table.headers) < 1:
        return False
    table.index.update(_timed(table))
    columns = _columns(table)
    # G1 to G12 are wells, where a plate's other rows stand beside them.
    if len(columns) < 2 or sum(bool(_WELL.fullmatch(h.text)) for h in table.headers) > 1:
        return False
    numbers = [c.generation.number for c in columns]
    if any(c.generation.labelled for c in columns):
        return "time" in table or 0 in numbers or any(c.population for c in columns)
    plate = numbers[0] == 1 and len(numbers) in (12, 24)
    rising = numbers[0] <= 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    return "time" in table and rising and len(numbers) > 2 and not plate


def _timed(table: Table) -> dict[str, int]:
    """Look for the time among the columns whose headings have no number."""
    numbered = {at: "count" for at, h in enumerate(table.headers) if any(map(str.isdigit, h.text))}
    trial = attrs.evolve(table, index=dict(table.index), told=numbered | dict(table.told))
    find_time(trial, loosely=not table.headers[0].text and table.grouped)
    return trial.index


def _unfolded(table: Table) -> Table:
    """Put several sets of generations under one another: populations, groups or replicates."""
    columns, headers = _columns(table), table.headers
    ends = [*(c.position for c in columns[1:]), len(headers)]
    spans = [
        [
            c.position,
            *takewhile(
                lambda at: table.grouped and not headers[at].text and table.has_cells(at),
                range(c.position + 1, end),
            ),
        ]
        for c, end in zip(columns, ends)
    ]
    above = table.sheet.rows[table.header_row - 1] if table.header_row else [None] * len(headers)
    gated = len({c.population for c in columns if not c.dead}) > 1 and not any(
        c.dead for c in columns
    )
    groups: dict[tuple[str, int], dict[tuple[int, bool], int]] = {}
    headings: dict[tuple[int, bool], str] = {}
    title = ""
    for column, span in zip(columns, spans):
        title = name_of(above[column.position]) or title
        name, key = column.population if gated else title, (column.generation.number, column.dead)
        headings.setdefault(key, headers[column.position].text)
        for at in span:
            n = next(n for n in count() if key not in groups.setdefault((name, n), {}))
            groups[name, n][key] = at
    names = list(dict.fromkeys(name for name, _ in groups))
    # One generation that comes twice is a slip, and `_check_generations` says so.
    if len(groups) < 2 or any(2 * len(group) <= len(headings) for group in groups.values()):
        return table
    shared = sum(
        1
        for _ in takewhile(lambda gates: len(set(gates)) == 1, zip(*(n.split("/") for n in names)))
    )
    label = {name: "/".join(name.split("/")[shared:]) or name for name in names}
    added = (
        {"population" if gated else "series": "the headings of the columns"}
        if len(names) > 1
        else {}
    )
    cells = [
        ([group.get(key) for key in headings], [label[name]] * len(added))
        for (name, _), group in groups.items()
    ]
    trim(table)
    titles = [text.rpartition("/")[2] if gated else text for text in headings.values()]
    return folded(table, titles, cells, added)


def _check_others(table: Table, columns: Sequence[Column], sums: Array) -> None:
    """Ask about a column of numbers that stands or is headed like a generation, but is not read."""
    taken = [c.position for c in columns]
    measured = {
        *readings(table),
        *(at for at in unclaimed(table) if _LIKE.search(table.headers[at].text)),
    }
    for at in sorted(measured - set(taken)):
        text = table.headers[at].text
        if "|" in text or generation_of(_FILLER.sub(" ", text.casefold())):
            continue
        values = np.nan_to_num(parse_numbers(table.cells(at), table.sheet)[0])
        completes = np.allclose(sums + values, 100, atol=1) and not np.allclose(sums, 100, atol=1)
        if values.any() and (
            completes or (_LIKE.search(text) and min(taken) - 2 < at < max(taken) + 2)
        ):
            table.problems.add(
                table.heading_place(at),
                f"{text!r} may hold cells too. Give its generation, as in "
                f'--column "{text}=Gen {len(taken)}+", or --column "{text}=ignore".',
                option="column",
            )


def _check_generations(table: Table, live: Sequence[Column], dead: Sequence[Column]) -> None:
    last = max(c.generation.number for c in (*live, *dead))
    for columns in (live, dead):
        seen: set[int] = set()
        for position, (number, pooled, _), is_dead, share, _ in columns:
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
