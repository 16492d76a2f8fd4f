"""The rules by which a column is a factor, a replicate, a run or none of these."""

from __future__ import annotations

import numpy as np

from ...arrays import Array
from ...errors import suggest
from ...factors import condition_name
from ..columns import (
    DONOR,
    POSITION,
    REPLICATE,
    RUN,
    Column,
    distinct,
    follows,
    spread,
    words,
)
from ..limits import MAX_NAME
from ..problems import some
from .ledger import Ledger, are_wells
from .number_columns import judge_numbers
from .sample_names import EXTENSION, split_names

#: The roles that `--column` may give in any table, besides the names of its standard columns.
ROLES = ("factor", "ignore", "donor", "dose", "replicate")


def add_column(ledger: Ledger, column: Column) -> None:
    role, at = ledger.standard(column), column.position or 0
    if role == "ignore":
        ledger.note(column, "ignore", "as asked")
    elif max(map(len, column.names), default=0) > MAX_NAME and not role:
        ledger.note(column, "ignore", "long text")
    elif role == "replicate":
        ledger.repeats.append(column)
        ledger.note(column, "replicate")
    elif role not in (*ROLES, "", "condition", "sample") and at in ledger.table.told:
        hint = suggest(role, dict.fromkeys([*ROLES, *ledger.table.wanted]))
        message = f"{column.heading!r} cannot be read as {role!r} in this table. {hint}"
        ledger.table.problems.add(ledger.table.heading_place(at), message, option="column")
    elif not column.filled:
        ledger.note(column, "ignore", "empty")
    elif len(names := column.take(ledger.rows).names) == 1:
        ledger.constants[at] = names[0]
        role = "condition" if role == "condition" or _names_series(ledger, column) else "ignore"
        ledger.note(column, role, f"the same on every row: {names[0][:60]}")
    elif role in ("condition", "factor", "dose") or at in ledger.table.told.keys() - {
        ledger.table.index.get("sample")
    }:
        ledger.factors[column] = role if role in ("donor", "dose") else ""
    else:
        ledger.open.append(column)


def settle_columns(ledger: Ledger) -> None:
    _take_spelled(ledger)

    # Words before numbers, and coarse before fine: a column is judged within the factors.
    def order(c: Column) -> tuple[bool, bool, bool, int]:
        late = c.says(REPLICATE) or 2 * len(c.names) > len(ledger.rows)
        return (
            not c.says(REPLICATE),
            late,
            c.serial,
            len(c.names) + 10**7 * (c.numbers is not None),
        )

    for column in sorted(ledger.open, key=order):
        _judge(ledger, column)


def _names_series(ledger: Ledger, column: Column) -> bool:
    """Say whether a lone sample's name is that of the whole series, and not of a well."""
    sample = ledger.standard(column) == "sample" and "condition" not in ledger.table
    return sample and distinct(ledger.point) > 1 and not (are_wells(column) or column.serial)


def _take_spelled(ledger: Ledger) -> None:
    """Take the columns whose levels make up each condition's name, as `read` prints them."""
    naming = next((c for c in ledger.factors if c.heading.casefold() == "condition"), None)
    if naming is None:
        return
    first = np.unique(naming.codes, return_index=True)[1].tolist()
    after = [
        c for c in (*ledger.factors, *ledger.open) if (c.position or 0) > (naming.position or 0)
    ]
    names = [""] * len(first)
    for n, column in enumerate(after := sorted(after, key=lambda c: c.position or 0), 1):
        names = [condition_name((a, column.names[column.codes[r]])) for a, r in zip(names, first)]
        if names == naming.names:
            ledger.factors |= {c: ledger.factors.get(c, "") for c in after[:n]}
            ledger.open = [c for c in ledger.open if c not in after[:n]]
            return


def _judge(ledger: Ledger, column: Column) -> None:
    own, key = column.take(ledger.rows), ledger.key()
    covered = spread(own.codes, ledger.point)
    several = distinct(ledger.point) > 1
    if column.says(REPLICATE) or own.stem in ("r", "#", "sample", "tube"):
        ledger.as_replicate(column)
    elif POSITION.search(words(column.heading)):
        ledger.note(column, "ignore", "a place on the plate")
    elif distinct(ledger.part) > 1 and (spread(own.codes, ledger.part) == 1).mean() > 0.5:
        ledger.note(column, "ignore", "it varies within a well")
    elif several and follows(own.codes, ledger.point) and not _names_wells(ledger, own, covered):
        _judge_by_points(ledger, column, own, covered)
    elif _is_page(ledger, column, own, key):
        ledger.note(column, "ignore", "one table goes on from another")
    elif "" in own.names and _heads_blocks(ledger, own):
        empty = column.codes == column.names.index("")
        ledger.table.reject(empty, column.position or 0, "fill it in on every row")
    elif _is_remark(ledger, own, covered):
        ledger.note(column, "ignore", "remarks on some rows")
    elif own.numbers is not None and not own.dated and not own.says(DONOR):
        judge_numbers(ledger, column, own)
    elif _names_wells(ledger, own, covered):
        _judge_names(ledger, column, own)
    elif own.wells or _are_ids(ledger, column, own):
        ledger.as_replicate(column)
    elif own.dated or own.says(RUN):
        ledger.as_run(column, follows(own.codes, key))
    elif ledger.standard(column) == "donor" or own.says(DONOR):
        ledger.factors[column] = "donor"
    elif _describes_replicates(ledger, own):
        ledger.note(column, "ignore", f"it follows from {ledger.repeats[0].heading!r}")
    else:
        _judge_names(ledger, column, own, numbered=False)


def _is_page(ledger: Ledger, column: Column, own: Column, key: Array) -> bool:
    """Say whether untitled tables only continue one another, as where a header is repeated."""
    if column.position not in ledger.table.sheet.made or not own.serial:
        return False
    return not ledger.repeated() or bool(np.mean(spread(key, own.codes) > 1) < 0.6)


def _heads_blocks(ledger: Ledger, own: Column) -> bool:
    """Say whether names stand only on the first of their rows, as unmerged cells leave them."""
    starts = np.flatnonzero(own.codes != own.names.index(""))
    if len(starts) < 2 or starts[0] or own.numbers is not None or not ledger.repeated():
        return False
    return len(set(ledger.point[starts].tolist())) == 1 and np.diff(starts).min() > 1


def _are_ids(ledger: Ledger, column: Column, own: Column) -> bool:
    """Say whether names such as `A1` and `B2` are wells that recur at each harvest."""
    if not are_wells(own) or ledger.repeated(column):
        return False
    rows = {ord(name[0].upper()) for name in own.filled}
    adjacent = 1 < len(rows) == max(rows) - min(rows) + 1 and len(own.filled) > 3
    return adjacent or ledger.standard(column) == "sample"


def _names_wells(ledger: Ledger, own: Column, covered: Array) -> bool:
    """Say whether each name belongs to a single well."""
    if own.numbers is not None and not own.says(DONOR):
        return False
    if all(map(EXTENSION.search, own.filled)):
        return True
    if distinct(ledger.point) > 1:
        alone = follows(own.codes, ledger.point) and distinct(own.codes, ledger.part) < len(
            own.codes
        )
        return bool((covered == 1).mean() > 0.8) and not alone
    return distinct(own.codes, ledger.part) == len(own.codes)


def _describes_replicates(ledger: Ledger, own: Column) -> bool:
    """Say whether a column, such as the operator, only renames three or more replicates."""
    if not ledger.repeats or ledger.repeated() or len(own.names) < 3:
        return False
    codes = ledger.repeats[0].codes[ledger.rows]
    return follows(own.codes, codes) and follows(codes, own.codes)


def _is_remark(ledger: Ledger, own: Column, covered: Array) -> bool:
    """Tell notes on some wells from a factor with a level that few wells have.

    Such a level adds wells to a time or dose, whereas a note marks those that are there anyway.
    """
    sizes = np.bincount(own.codes)
    usual = own.names.index("") if "" in own.names else int(sizes.argmax())
    if own.names[usual] and (sizes[usual] < 0.7 * sizes.sum() or own.numbers is not None):
        return False
    if ledger.repeats and distinct(ledger.key(*ledger.repeats), own.codes) > distinct(
        ledger.key(*ledger.repeats)
    ):
        return False
    if distinct(ledger.point) == 1:
        few = np.median(np.delete(sizes, usual)) < 2 * distinct(ledger.part)
        return bool(few and not own.names[usual])
    if np.median(np.delete(covered, usual)) >= max(2, 0.6 * distinct(ledger.point)):
        return False
    key = ledger.key()
    wells, marked = np.bincount(key), np.bincount(key, own.codes != usual) > 0
    return bool(marked.all() or np.median(wells[marked]) <= np.median(wells[~marked]))


def _judge_by_points(ledger: Ledger, column: Column, own: Column, covered: Array) -> None:
    """Judge a column that never differs between wells of one time and concentration."""
    runs = 1 + np.count_nonzero(np.diff(own.codes[np.argsort(ledger.point, kind="stable")]))
    named = own.numbers is None and not own.dated and not own.says(RUN) and "" not in own.names
    stated = split_names(own.names[:50], numbered=False)
    if named and stated.hours and not stated.parts:
        ledger.note(column, "time")
    elif own.numbers is not None and covered.min() > 2 and runs > 2 * len(own.names):
        ledger.factors[column] = ""
    elif not named or covered.min() < 2 or follows(own.codes, *ledger.factor_codes()):
        ledger.note(column, "ignore", "it separates no wells")
    elif runs > len(own.names):
        ledger.factors[column] = ""
    else:
        doubt = f"({some(own.names)}) may name conditions, or only stretches of one series"
        ledger.ask(column, doubt, "factor", "ignore")


def _judge_names(ledger: Ledger, column: Column, own: Column, numbered: bool = True) -> None:
    """Split names into levels. Those of single wells may be `numbered`."""
    first = ledger.rows[np.unique(own.codes, return_index=True)[1]]
    known = [p[first].tolist() for p in ledger.points if numbered and p.dtype.kind == "f"]
    found = split_names(own.names, known, numbered)
    where = {name: i for i, name in enumerate(own.names)}
    index = [where.get(name) for name in column.names]
    timed = found.hours is not None and (numbered or len(set(found.hours)) > 1)
    if found.hours and timed:
        ledger.hours = np.array([np.nan if i is None else found.hours[i] for i in index])
        ledger.hours = ledger.hours[column.codes]
    if not numbered and not timed and len(set(zip(*found.parts))) == len(own.names):
        ledger.factors[column] = ""
        return
    before, several = ledger.factor_codes(), distinct(ledger.point) > 1
    for n, part in enumerate(found.parts, 1):
        heading = column.heading if len(found.parts) == 1 else f"{column.heading} part {n}"
        level = column.renamed(["" if i is None else part[i] for i in index], heading)
        codes = level.codes[ledger.rows]
        if follows(codes, *before):
            continue
        if several:
            recurs = np.median(spread(codes, ledger.point)) > 1
        else:
            recurs = not before or not numbered or timed or 2 * len(set(part)) <= len(part)
        if recurs:
            ledger.factors[level] = ""
        elif not several and not own.coded and not own.says(DONOR) and ledger.repeated():
            doubt = f"({some(own.names)}) may name replicates, or conditions of one well each"
            ledger.ask(column, doubt, "replicate", "factor")
            return
    ledger.ids.append(column)
    ledger.note(column, "replicate", "it names the wells")
