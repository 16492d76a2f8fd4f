"""Tables whose columns are headed by their doses, such as Incucyte's means of replicates."""

import re

import numpy as np

from kinetics_core.tables import Table, parse_numbers
from kinetics_core.tables.numbers import is_number
from kinetics_core.tables.reshaping import folded
from kinetics_core.tables.series import RATIO, glance, unclaimed
from kinetics_core.tables.timed import trim

from ..plates.amounts import AMOUNT
from ..plates.labels import role_of

#: So many doses make a series.
_SERIES = 4
_SPREAD = re.compile(r"std\.? ?(?:err|dev)|\b(?:sd|sem)\b", re.IGNORECASE)
_ADDED = "the headings of the columns"


def elapsed_column(table: Table) -> int | None:
    """Find the hours of a live-cell export."""
    return next((at for at, h in enumerate(table.headers) if h.key == "elapsed"), None)


def _heading(table: Table, at: int) -> str:
    """Return a heading, with a bare amount such as `10 UM` in the case that units have."""
    text = table.headers[at].text
    return text.lower() if AMOUNT.fullmatch(text.lower()) and not AMOUNT.fullmatch(text) else text


def dose_columns(table: Table) -> list[int]:
    """Return the columns of readings that are headed by a dose, and those of their controls."""
    if {"concentration", "effector_ratio", "value"} & table.index.keys():
        return []
    texts = {at: text for at in unclaimed(table) if (text := _heading(table, at))}
    if followed := elapsed_column(table) is not None:
        dosed = {at for at, text in texts.items() if AMOUNT.search(text) or RATIO.search(text)}
        columns = [at for at, text in texts.items() if at > (elapsed_column(table) or 0)]
    else:
        dosed = {at for at, t in texts.items() if AMOUNT.fullmatch(t) or RATIO.fullmatch(t)}
        dosed = dosed or _bare_series(table, texts)
        columns = [at for at, t in texts.items() if at in dosed or t == "0" or role_of(t)]
    if len({texts[at] for at in dosed}) < _SERIES:
        return []
    cells = [cell for at in columns for cell in glance(table, at)]
    values = parse_numbers(cells, table.sheet)[0]
    values = values[np.isfinite(values)]
    # Whole numbers over time are totals of cells.
    counts = "time" in table and not followed and not (values % 1).any()
    return columns if len(values) > 0.8 * len(cells) and not counts else []


def _bare_series(table: Table, texts: dict[int, str]) -> set[int]:
    """Find a dilution series in a first row. Whole numbers alone could be hours or wells."""
    numbered = [at for at, text in texts.items() if is_number(text)]
    if len(numbered) < _SERIES or any(table.sheet.filled(r) > 2 for r in range(table.header_row)):
        return set()
    doses = parse_numbers([texts[at] for at in numbered], table.sheet)[0]
    levels = np.array(list(dict.fromkeys(doses[doses > 0].tolist())))
    steps = np.abs(change := np.diff(np.log(levels)))
    if len(levels) < _SERIES or np.ptp(np.sign(change)) or not (levels % 0.25).any():
        return set()
    return set(numbered) if steps.min() > np.log(1.4) and np.ptp(steps) < 0.6 else set()


def with_doses_down(table: Table, columns: list[int]) -> Table:
    """Put those columns under one another. In a live-cell export, each is one followed well."""
    trim(table)
    spread = [at for at in columns if _SPREAD.search(table.headers[at].text)]
    texts = {at: _heading(table, at) for at in columns if at not in spread}
    table.folded.update(dict.fromkeys(texts.values(), "value"))
    if (elapsed := elapsed_column(table)) is None:
        groups = [([at], [text]) for at, text in texts.items()]
        return folded(table, ["value"], groups, {"concentration": _ADDED}, "value", spread)
    groups = [([elapsed, at], [text, text]) for at, text in texts.items()]
    added = {"condition": _ADDED, "well": _ADDED}
    table.index.clear()
    return folded(table, ["time (h)", "value"], groups, added, dropped=range(len(table.headers)))
