"""From the columns that separate wells to factors, and to the conditions that combine them."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from ...arrays import Array
from ...factors import CONDITION_LEVEL, Factor, condition_name
from ..columns import DONOR, RUN, Column, codes_of, distinct, follows, spread
from ..problems import some


class Crossing(NamedTuple):
    """`names[codes]` is each row's condition. `columns` are those that became `factors`."""

    names: list[str]
    codes: Array
    columns: list[Column]
    factors: tuple[Factor, ...]
    roles: dict[Column, tuple[str, str]]


def cross(
    found: Mapping[Column, str],
    fixed: Collection[Column],
    rows: Array,
    size: int,
    name: str,
    units: bool = False,
) -> Crossing:
    """Drop the columns that repeat others, give the rest their kinds, and name the conditions.

    `found` has each column's kind, if that is known; a "spare" one is a factor only if a column
    headed `condition` needs it. The `fixed` are factors by their heading or the user's word. Only
    `rows` decide. With no factor, the one condition is called `name`. With `units`, levels may be
    donors that each got every treatment.
    """
    kinds = dict(sorted(found.items(), key=lambda item: item[0].position or 0))
    codes = {column: column.codes[rows] for column in kinds}
    roles: dict[Column, tuple[str, str]] = {}
    naming = next((c for c in kinds if c.heading.casefold() == "condition"), None)
    if naming and (spelled := _spelled_out(naming, kinds, codes, rows)):
        roles[naming] = "condition", "the names of the conditions"
        roles |= dict.fromkeys(kinds.keys() - {naming}, ("ignore", "it follows from 'condition'"))
        kinds = {c: kinds[c].replace("spare", "") for c in spelled}
    else:
        naming = None
        _drop_repeats(kinds, codes, fixed, roles)
    columns = list(kinds)
    combined = codes_of(
        np.zeros(size, dtype=int), *(c.codes for c in ([naming] if naming else columns))
    )
    first = np.unique(combined, return_index=True)[1]
    levels = [[column.names[code] for code in column.codes[first].tolist()] for column in columns]
    if naming:
        names = [naming.names[code] for code in naming.codes[first].tolist()]
    else:
        names = _names(columns, levels) if columns else [name]
    present = np.argsort(first).tolist()
    deciding = set(np.unique(combined[rows]).tolist())
    factors = []
    taken = {column.take(rows): column for column in columns}
    judged = kinds_of(
        {mine: kinds[c] for mine, c in taken.items()},
        [mine for mine, c in taken.items() if c in fixed],
        units,
    )
    for (mine, column), own in zip(taken.items(), levels):
        factor = as_factor(
            mine, {names[i]: own[i] for i in present if i in deciding}, judged, units
        )
        factors.append(factor)
        roles[column] = "factor", described(factor)
    return Crossing(names, combined, columns, tuple(factors), roles)


def as_factor(
    column: Column, levels: Mapping[str, str], kinds: Mapping[Column, Any], units: bool
) -> Factor:
    """Make a factor of one of some columns, given each condition's level. An empty one is `none`.

    With `units`, it is marked if the columns' headings and levels alone would give another kind.
    """
    named = [c for c in kinds if c.heading.casefold() == "condition"]
    evident = not units or kinds_of(dict.fromkeys(kinds, ""), named, True)[column] == kinds[column]
    return attrs.evolve(_factor(column, levels, kinds[column]), evident=evident)


def _factor(column: Column, levels: Mapping[str, str], kind: Any) -> Factor:
    heading = "condition" if column.heading == CONDITION_LEVEL else column.heading or "column"
    if kind == "donor":
        return Factor(heading, {name: level for name, level in levels.items() if level}, kind)
    levels = {name: level or "none" for name, level in levels.items()}
    if kind == "dose" and column.amounts:
        doses, unit = column.amounts
        return Factor(heading, levels, kind, {v: doses.get(v, 0.0) for v in levels.values()}, unit)
    return Factor(heading, levels)


def described(factor: Factor) -> str:
    levels = list(dict.fromkeys(factor.levels.values()))
    what = {"category": "levels", "dose": "doses", "donor": "donors or other units"}[factor.kind]
    return f"{len(levels)} {what}: {some(levels)}"


def _names(columns: Sequence[Column], levels: Sequence[Sequence[str]]) -> list[str]:
    names = [condition_name(level or "none" for level in own) for own in zip(*levels)]
    if len(set(names)) < len(names):  # Levels with commas of their own, or an empty one and `none`.
        names = [
            condition_name(f"{c.heading} {v}".strip() for c, v in zip(columns, own))
            for own in zip(*levels)
        ]
    return names


def _spelled_out(
    naming: Column, kinds: Mapping[Column, str], codes: Mapping[Column, Array], rows: Array
) -> list[Column]:
    """Return the columns that say what each named condition is, if they say it all."""
    others = [c for c in kinds if c is not naming]
    if not others or not all(follows(codes[c], codes[naming]) for c in others):
        return []
    first = rows[np.unique(codes[naming], return_index=True)[1]].tolist()

    def cells(column: Column) -> list[str]:
        return [column.names[column.codes[row]] or "none" for row in first]

    if list(map(condition_name, zip(*map(cells, others)))) == cells(naming):
        return others
    donors = [c for c in others if kinds[c] == "donor"]
    coarser = [c for c in others if distinct(codes[c]) < len(first) and c not in donors]
    coarser = [
        c
        for c in coarser
        if kinds[c] != "spare" or not donors or not follows(codes[c], codes[donors[0]])
    ]
    kept = [c for c in others if c in donors or c in coarser]
    whole = len(kept) > 1 and follows(codes[naming], *(codes[c] for c in kept))
    # A donor may have been tested twice, but most are not.
    repeats = donors and coarser and 3 * distinct(*(codes[c] for c in kept)) > 2 * len(first)
    return kept if whole or repeats else []


def _drop_repeats(
    kinds: dict[Column, str],
    codes: Mapping[Column, Array],
    fixed: Collection[Column],
    roles: dict[Column, tuple[str, str]],
) -> None:
    def drop(column: Column, *others: Column) -> None:
        del kinds[column]
        roles[column] = "ignore", f"it follows from {' and '.join(repr(c.heading) for c in others)}"

    for column in [c for c, kind in kinds.items() if kind == "spare"]:
        drop(column, *(c for c, kind in kinds.items() if kind != "spare"))
    for column in sorted(kinds, key=lambda c: (c in fixed, not c.coded, -(c.position or 0))):
        others = [c for c in kinds if c is not column]
        finer = [c for c in others if follows(codes[column], codes[c])]
        coarser = [c for c in others if follows(codes[c], codes[column])]
        if same := [c for c in finer if c in coarser]:
            if column not in fixed or same[0] not in fixed:
                drop(column, same[0])
        elif column in fixed or kinds[column]:
            continue
        elif len(coarser) > 1 and follows(codes[column], *(codes[c] for c in coarser)):
            drop(column, *coarser)
        elif finer and not any(kinds[c] or c.coded for c in finer):
            drop(column, finer[0])


def kinds_of(
    known: Mapping[Column, str], fixed: Collection[Column], units: bool
) -> dict[Column, str]:
    """Give a kind to each factor that has none yet."""
    kinds = {
        column: kind
        or kind_of(
            column,
            [c.codes for c in known if c is not column and known[c] != "donor"],
            column in fixed,
        )
        for column, kind in known.items()
    }
    tagged = [c for c in known if not known[c] and c not in fixed and c.tagged]
    if units and len(tagged) == 1 < len(kinds) and "donor" not in kinds.values():
        return kinds | {c: "donor" for c in tagged if not c.header.unit}
    return kinds


def kind_of(column: Column, others: Sequence[Array], fixed: bool) -> str:
    graded = len(column.names) > 2 and not column.serial and column.rounded
    if column.amounts and (column.amounts[1] or (graded and not _nested(column, others))):
        return "dose"
    if fixed:
        return "category"
    if column.says(DONOR) or column.says(RUN) or column.dated:
        return "donor"
    return "donor" if column.coded and _nested(column, others) else "category"


def _nested(column: Column, others: Sequence[Array]) -> bool:
    """Say whether each level of another factor has several of this one's to itself."""
    return any(follows(o, column.codes) and spread(o, column.codes).min() > 1 for o in others)
