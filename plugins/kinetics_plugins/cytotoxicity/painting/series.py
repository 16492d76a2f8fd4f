"""Sets of wells, and the dilution series that run through them."""

import math
import re
from collections.abc import Collection, Iterable

from kinetics_core import InputError
from kinetics_core.tables.grids import ROWS, position, well_name

from ..plates.labels import ratio_of

#: The axis that each direction runs along, and whether it runs backwards.
DIRECTIONS = {"right": (1, False), "down": (0, False), "left": (1, True), "up": (0, True)}
Place = tuple[int, int]


def block(first: Place, last: Place) -> set[str]:
    """Return the wells of the rectangle with these corners, each a row and a column from 0."""
    rows, columns = (range(min(ends), max(ends) + 1) for ends in zip(first, last))
    return {f"{ROWS[row]}{column + 1}" for row in rows for column in columns}


def parse_wells(text: str, shape: Place) -> set[str]:
    """Read wells, blocks, rows and columns, as in `A1:C4, H12, E, 7:9`."""

    def corners(word: str) -> list[Place]:
        if well := well_name(word):
            return [position(well)]
        if len(word) == 1 and word in ROWS:
            return [(ROWS.index(word), 0), (ROWS.index(word), shape[1] - 1)]
        if word.isdecimal() and len(word) < 3:
            return [(0, int(word) - 1), (shape[0] - 1, int(word) - 1)]
        return [(-1, -1)]

    wells: set[str] = set()
    for part in re.findall(r"[^\s,;]+", re.sub(r"\s*[:–-]\s*", ":", text.upper())):
        rows, columns = zip(*(place for word in part.split(":") for place in corners(word)))
        if min(rows + columns) < 0 or max(rows) >= shape[0] or max(columns) >= shape[1]:
            raise InputError(f"{part} is not on this plate. Write wells as in A1:C4, H12.")
        wells |= block((min(rows), min(columns)), (max(rows), max(columns)))
    return wells


def wells_text(wells: Collection[str]) -> str:
    """Write wells as blocks that `parse_wells` reads."""
    left, parts = set(wells), []
    while left:
        first = last = min(map(position, left))
        for down, across in ((0, 1), (1, 0)):
            while last[0] + down < len(ROWS):
                if not block(first, wider := (last[0] + down, last[1] + across)) <= left:
                    break
                last = wider
        left -= block(first, last)
        parts.append(":".join(dict.fromkeys(block(p, p).pop() for p in (first, last))))
    return ", ".join(parts)


def parse_amounts(text: str) -> list[float]:
    """Read one amount or ratio, or a list of them. A lone comma within a number is its point."""
    amounts = []
    for word in re.findall(r"[^\s;]+", re.sub(r",\s", " ", text.strip(" ,"))):
        if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", word):
            raise InputError(f"{word} can be read in two ways. Leave out the comma.")
        for part in word.split(",") if word.count(",") > 1 else [word.replace(",", ".")]:
            try:
                amounts.append(ratio[0] if (ratio := ratio_of(part)) else float(part))
            except ValueError:
                amounts.append(math.nan)
            if not 0 <= amounts[-1] < math.inf:
                raise InputError(f"{part!r} is no amount. Write a number of 0 or more, or a list.")
    return amounts


def dilution(
    wells: Iterable[str],
    amounts: list[float],
    fold: float = 1.0,
    direction: str = "right",
    repeats: int = 1,
    ends_at_zero: bool = False,
) -> dict[str, float]:
    """Give each well its amount, in the order of the series, with `repeats` lines to a step.

    One amount is diluted `fold` times at each step, and several are taken as they are.
    """
    axis, backwards = DIRECTIONS[direction]
    line = {well: position(well)[axis] for well in wells}
    order = sorted(set(line.values()), reverse=backwards)
    if not (fold >= 1 and repeats >= 1):
        raise InputError("The dilution and the wells to a step must each be 1 or more.")
    steps = math.ceil(len(order) / repeats)
    wanted = steps - (ends_at_zero and steps > 1 and bool(amounts))
    if len(amounts) > 1 and len(amounts) != wanted:
        raise InputError(f"{len(amounts)} amounts are listed, but the wells make {wanted} steps.")
    if len(amounts) < 2:
        amounts = [(amounts or [math.nan])[0] / fold**step for step in range(wanted)]
    found = {well: [*amounts, 0.0][order.index(at) // repeats] for well, at in line.items()}
    return dict(sorted(found.items(), key=lambda item: order.index(line[item[0]])))
