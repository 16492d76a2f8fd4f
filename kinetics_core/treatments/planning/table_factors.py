"""The columns of a conditions table as factors of a dataset."""

from collections.abc import Collection, Mapping, Sequence

import attrs
import numpy as np

from ...arrays import Array
from ...dataset import Dataset
from ...factors import ColumnRole, Factor
from ...tables import Table, name_of
from ...tables.columns import Column, distinct, follows
from ...tables.design.crossing import as_factor, described, kind_of, kinds_of
from .dose_columns import BLANKS, Spelling


def with_factors(
    data: Dataset, table: Table, rows: Mapping[str, int], key: Factor | None, dosed: Collection[int]
) -> Dataset:
    """Add the table's columns to the factors. `rows` gives each listed condition's row.

    The table's names are levels of `key`, which it replaces if it says all that they say. The
    `dosed` columns stay with the table's records.
    """
    roles = {at: (name, "") for name, at in table.index.items()} | dict.fromkeys(
        dosed, ("dose", "")
    )
    names = np.unique(list(rows.values()), return_inverse=True)[1]
    kinds: dict[Column, str] = {}
    open_ = [at for at, h in enumerate(table.headers) if h.text and at not in roles]
    standard = {table.index[name]: name for name in ("group", "donor") if name in table}
    columns = {at: _column(table, at, list(rows.values())) for at in (*standard, *open_)}
    for at, column in sorted(columns.items(), key=lambda c: (c[0] in open_, len(c[1].names))):
        role = table.told.get(at) or standard.get(at, "")
        if why := "as asked" * (role == "ignore") or (
            not role and _idle(column, kinds, names, key)
        ):
            roles[at] = "ignore", why
        elif len(column.filled) > 1 or (
            column.filled and role != "group" and len(column.names) > 1
        ):
            others = [c.codes for c, kind in kinds.items() if kind != "donor"]
            kinds[column] = (
                role if role in ("donor", "dose") else kind_of(column, others, bool(role))
            )
    added, units = [], "concentration" not in data.columns
    guessed = [c for c in kinds if c.position not in {*standard, *table.told}]
    kinds = kinds_of(kinds | {c: "" for c in guessed if c.tagged}, (), units)
    for column in sorted(kinds, key=lambda column: column.position or 0):
        levels = dict(zip(rows, column.text.tolist()))
        added.append(factor := as_factor(column, levels, kinds, units))
        roles[column.position or 0] = "factor", described(factor)
    replaced = len(rows) == len(data.conditions) and _says_all(kinds, names)
    replaced = (
        replaced
        and key is not None
        and key.kind == "category"
        and (len(kinds) > 1 or key.heading == "file")
    )
    headings = {factor.heading.casefold() for factor in added}
    kept = [
        f
        for f in data.factors
        if not (f is key and replaced) and f.heading.casefold() not in headings
    ]
    if (
        added
        and not data.factors
        and not (len(rows) == len(data.conditions) and len(kinds) > 1 and _says_all(kinds, names))
    ):
        kept = [Factor("condition", {name: name for name in data.conditions})]
    read = [
        ColumnRole(table.headers[at].text, roles[at][0], roles[at][1], table.sheet.file)
        for at in sorted(roles)
    ]
    return attrs.evolve(data, factors=(*added, *kept), roles=(*data.roles, *read))


def _column(table: Table, at: int, rows: Sequence[int]) -> Column:
    spelling, cells = Spelling(), [name_of(cell) for cell in table.cells(at)]
    texts = ["" if cells[i].casefold() in BLANKS else spelling(cells[i]) for i in rows]
    return Column.of(table.headers[at], texts, table.sheet, at)


def _idle(column: Column, kinds: Mapping[Column, str], names: Array, key: Factor | None) -> str:
    """Say why a column under an unknown heading is no factor, if it is none."""
    others = [c.codes for c, kind in kinds.items() if kind != "donor"]
    if len(column.names) < 2:
        return "the same on every row"
    if "" in column.names and np.bincount(column.codes)[[bool(n) for n in column.names]].max() < 2:
        return "remarks on some rows"
    if follows(column.codes, *others):
        return "it follows from the other columns"
    if follows(names, column.codes) and not (key and key.heading == "file"):
        unit = "donor" not in kinds.values() and kind_of(column, others, False) == "donor"
        return "" if unit and column.numbers is None else "it differs for every condition"
    donors = [c.codes for c, kind in kinds.items() if kind == "donor"]
    if column.numbers is not None and (
        (donors and follows(column.codes, *donors)) or np.bincount(column.codes).min() < 2
    ):
        return "numbers that are not part of the design"
    return ""


def _says_all(kinds: Mapping[Column, str], names: Array) -> bool:
    """Say whether the columns tell the names apart, but for donors that were tested twice."""
    if not kinds:
        return False
    cells = distinct(*(column.codes for column in kinds))
    return cells == distinct(names) or (
        "donor" in kinds.values() and 3 * cells > 2 * distinct(names)
    )
