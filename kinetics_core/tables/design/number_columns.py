"""The rules by which a column of numbers is a dose, a code, a replicate or a measurement."""

from __future__ import annotations

import numpy as np

from ..columns import (
    RUN,
    Column,
    codes_of,
    distinct,
    follows,
    spread,
)
from ..headers import is_concentration
from ..problems import some
from .evidence import Evidence
from .ledger import Ledger

#: The chance below which readings shift too steadily for replicates, and plainly follow a column.
_STEADY, _PLAIN = 0.03, 0.001
#: The chance below which an orderly layout was planned; any other must pass `_PLAIN`.
_ORDERLY = 0.02
#: A measurement with more values than this does not pass for a code.
_FEW = 20


def judge_numbers(ledger: Ledger, column: Column, own: Column) -> None:
    assert own.numbers is not None
    dosed = is_concentration(own.header.unit) and own.header.unit != "%"
    dosed |= own.header.key in ("dose", "concentration", "conc")
    whole = bool((own.numbers % 1 == 0).all())
    recurs, even = _regularity(ledger, own)
    series = own.diluted and not own.serial and distinct(ledger.point) == 1
    shown = _evidence(ledger, own)
    if dosed and (recurs or own.rounded):
        ledger.factors[column] = "dose"
    elif follows(own.codes, *ledger.factor_codes()):
        # It may be one of the factors that a `condition` column spells out.
        ledger.factors[column] = "spare"
    elif follows(own.codes, ledger.key()):
        ledger.note(column, "ignore", "it separates no wells")
    elif own.huddled and _is_incidental(ledger, own, shown):
        ledger.note(column, "ignore", "numbers that vary by chance from well to well")
    elif not recurs and len(own.names) < 4 and whole and ledger.repeated() and not series:
        ledger.ask(column, "separates some wells", "factor", "ignore")
    elif not recurs and not (series and ledger.repeated() and len(own.names) < 13):
        numbering = whole and np.ptp(own.numbers) < 2 * len(own.names) and not ledger.repeats
        if numbering and distinct(own.codes, ledger.part) == len(own.codes):
            ledger.ids.append(column)
            ledger.note(column, "replicate", "it numbers the wells")
        else:
            ledger.note(column, "ignore", "numbers that are not part of the design")
    elif own.says(RUN):
        ledger.as_run(column, False)
    elif not ledger.repeated() and not (own.rounded and _spans_replicates(ledger, own)):
        ledger.note(column, "ignore", "numbers that describe single replicates")
    elif not even and len(own.names) > 4:
        ledger.note(column, "ignore", "numbers that are not part of the design")
    elif not even:
        ledger.ask(column, "separates wells, but unevenly", "factor", "ignore")
    elif own.serial and not ledger.repeats and not ledger.repeated(column):
        _judge_serial(ledger, column, own, shown)
    elif ledger.standard(column) == "sample" and not ledger.repeated(column):
        ledger.as_replicate(column)
    elif (own.rounded or whole) and _is_code(ledger, column, own, shown):
        ledger.factors[column] = ""
    else:
        ledger.ask(column, "separates wells, but looks measured", "factor", "ignore")


def _is_incidental(ledger: Ledger, own: Column, shown: Evidence) -> bool:
    """Say whether a few numbers recur in no pattern, and the readings do not follow them."""
    if len(own.names) > _FEW or distinct(own.codes, ledger.part) == len(own.codes):
        return False
    if ledger.repeats and ledger.repeated():
        return False
    return not shown.is_orderly and min(shown.chance_of_layout, shown.chance_of_shift) > _PLAIN


def _is_code(ledger: Ledger, column: Column, own: Column, shown: Evidence) -> bool:
    """Say whether numbers recur as no measurement would. Those like 97 and 98 must prove it."""
    if len(own.names) > _FEW or (shown.is_orderly and (own.tagged or not own.huddled)):
        return True
    if shown.chance_of_layout < (_ORDERLY if shown.is_orderly else _PLAIN):
        return True
    if ledger.repeats and ledger.repeated() and not ledger.repeated(column):
        return True
    return (shown.is_orderly or not own.huddled) and shown.chance_of_shift < _PLAIN


def _regularity(ledger: Ledger, own: Column) -> tuple[bool, bool]:
    """Say whether each number comes back over times and doses, and with as many wells at each.

    A code or a dose does both. A measurement that repeats by chance does neither.
    """
    group = codes_of(own.codes, *ledger.factor_codes())
    cells = codes_of(group, ledger.point)
    sizes = np.bincount(cells) / distinct(ledger.part)
    if (points := distinct(ledger.point)) == 1:
        recurs = np.median(sizes) > 1 or distinct(group) >= 2 * len(own.names)
        return bool(recurs), bool(sizes.max() < 2 * sizes.min())
    parent = spread(codes_of(np.zeros_like(group), *ledger.factor_codes()), ledger.point)
    recurs = np.median(spread(group, ledger.point)) >= max(
        0.75 * min(np.median(parent), points, 6), 1.5
    )
    owner = group[np.unique(cells, return_index=True)[1]]
    alike = codes_of(owner, sizes)
    usual = np.zeros(distinct(group))
    np.maximum.at(usual, owner, np.bincount(alike)[alike])
    full = len(sizes) >= 0.9 * distinct(group) * np.median(parent) and sizes.mean() > 1.8
    return bool(recurs), bool(full or usual.sum() >= 0.7 * len(sizes))


def _spans_replicates(ledger: Ledger, own: Column) -> bool:
    within = codes_of(own.codes, *ledger.factor_codes())
    return bool(ledger.repeats) and spread(within, ledger.repeats[0].codes[ledger.rows]).min() > 1


def _judge_serial(ledger: Ledger, column: Column, own: Column, shown: Evidence) -> None:
    """Judge numbers 1, 2, … that are all that tells some rows apart."""
    key = ledger.key()
    if (
        np.mean(np.bincount(key) > len(own.names) / 2) < 0.7
    ):  # Replicates would share their times and doses.
        ledger.factors[column] = "category"
    elif ledger.standard(column) == "sample" or (
        len(own.names) > 2 and shown.is_close and shown.chance_of_shift > _STEADY
    ):
        ledger.as_replicate(column)
    elif ledger.table.sheet.made.get(column.position or 0) and own.heading != "table":
        ledger.factors[column] = "category"
    else:
        doubt = f"({some(own.names)}) may number replicates, or stand for conditions"
        donors = ["donor"] * (bool(ledger.factors) and not ledger.wants_runs)
        ledger.ask(column, doubt, "replicate", "factor", *donors)


def _evidence(ledger: Ledger, own: Column) -> Evidence:
    settled = (column.codes[ledger.rows] for column in (*ledger.factors, *ledger.runs))
    values = None if ledger.values is None else ledger.values[ledger.rows]
    return Evidence(own.codes, codes_of(ledger.place, *settled), ledger.point, ledger.part, values)
