"""From judged columns to each row's condition and replicate, and each column's role."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...arrays import Array
from ...factors import ColumnRole
from ..columns import (
    Column,
    codes_of,
    distinct,
)
from ..problems import some
from ..table import occurrence
from .crossing import Crossing, cross
from .ledger import Ledger


def joined_names(columns: Sequence[Column]) -> Array:
    first, which = np.unique(
        codes_of(*(c.codes for c in columns)), return_index=True, return_inverse=True
    )[1:]
    names = [" ".join(c.names[c.codes[row]] for c in columns).strip() for row in first.tolist()]
    return np.array(names, dtype=str)[which]


def crossed_factors(ledger: Ledger) -> Crossing:
    named = next((at for at, (role, _) in ledger.roles.items() if role == "condition"), None)
    for column in [c for c in ledger.factors if c.position in ledger.table.sheet.made and c.serial]:
        full = column.renamed(f"{column.heading} {name}" for name in column.names)
        ledger.factors[full] = ledger.factors.pop(column)
    fixed = {c for c in ledger.factors if ledger.standard(c) not in ("", "sample")}
    name = ledger.constants.get(-1 if named is None else named) or "all"
    crossing = cross(
        ledger.factors, fixed, ledger.rows, len(ledger.table.rows), name, not ledger.wants_runs
    )
    for column, (role, detail) in crossing.roles.items():
        earlier = ledger.roles.get(column.position or 0, ("", ""))
        if earlier[0] == "factor":
            detail = f"{earlier[1]}; {detail}"
        if role != "ignore" or not earlier[0]:
            ledger.note(column, role, detail)
    if not ledger.wants_runs:
        _ask_about_units(ledger, crossing)
    return crossing


def _ask_about_units(ledger: Ledger, crossing: Crossing) -> None:
    """Ask about numbered levels that each got every treatment, as donors and clones both do."""
    if len(crossing.factors) < 2 or any(f.kind == "donor" for f in crossing.factors):
        return
    for column, factor in zip(crossing.columns, crossing.factors):
        own = column.take(ledger.rows)
        judged = column in ledger.open and column.position not in ledger.table.sheet.made
        if judged and factor.kind == "category" and own.enumerated:
            doubt = f"({some(own.names)}) may number donors, or conditions to compare"
            ledger.ask(column, doubt, "donor", "factor")


def replicate_names(ledger: Ledger, group: Array, part: Array) -> Array:
    """Name each row's replicate as the table does, or else number them in order."""
    if ledger.repeats:
        return joined_names(ledger.repeats)
    for column in ledger.ids:
        if distinct(group, part, column.codes) == len(group):
            wells = codes_of(group, column.codes)
            first = np.unique(wells, return_index=True)[1]
            order = np.sort(first)
            numbers = occurrence(group[order])[np.searchsorted(order, first)]
            return numbers.astype(str)[wells]
    numbers = occurrence(group, part)
    return np.arange(numbers.max(initial=0) + 1).astype(f"U{len(str(len(group)))}")[numbers]


def column_roles(ledger: Ledger) -> tuple[ColumnRole, ...]:
    table, sheet = ledger.table, ledger.table.sheet
    roles = [
        ColumnRole(
            table.headers[at].text or sheet.letters(at),
            role,
            ", ".join(filter(None, [sheet.made.get(at), detail])),
            sheet.file,
            ledger.constants.get(at, ""),
        )
        for at, (role, detail) in sorted(ledger.roles.items())
        if not (role in table.folded.values() and role != "ignore")
    ]
    return (*roles, *(ColumnRole(h, role, "", sheet.file) for h, role in table.folded.items()))
