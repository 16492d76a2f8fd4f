"""The drugs and doses of a conditions table, in either of its shapes."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from typing import Any
from unicodedata import normalize

import attrs
import numpy as np

from ...tables import Table, name_key, name_of, parse_numbers
from ...tables.design.controls import NO_TREATMENT
from ...tables.headers import is_concentration
from ...tables.units import dose_in

BLANKS = ("", "-", "–", "—", "na", "n/a", "nan")
_NO_DRUG = (*BLANKS, *NO_TREATMENT, "medium")
#: Numbers that describe a donor or a plate, and may be 0 without being a dose.
_NOT_DOSES = re.compile(r"age|sex|batch|plate|experiment|replicate|run|day|time|index|unnamed\d*")
_PLUS = re.compile(r"(?<!\d[eE])\+|;")
_AMOUNT = re.compile(r"([-\d.,]+(?:[eE][-+]?\d+)?)\s*((?![eE])[^\W\d].*|%)")
_DOSE_WORD = re.compile(r"(?:^|[\s_.-]+)(?:dose|conc|concentration)(?:$|[\s_.-]+)", re.IGNORECASE)


class Spelling(dict[str, str]):
    """Gives names that differ only in case, spacing or a full stop their first spelling."""

    def __call__(self, name: str) -> str:
        return self.setdefault(
            " ".join(normalize("NFKC", name).casefold().split()).rstrip("."), name
        )


@attrs.define
class Dosing:
    """Each row's doses by drug, each drug's unit, and the columns that they came from."""

    table: Table
    rows: list[dict[str, float]]
    units: dict[str, str] = attrs.field(factory=dict)
    columns: list[int] = attrs.field(factory=list)
    spelling: Spelling = attrs.field(factory=Spelling)

    def add(self, i: int, column: int, drug: str, dose: float, unit: str) -> None:
        """Record a dose, in the unit that the drug was first given in."""
        drug = self.spelling(drug)
        if dose < 0:
            self.table.reject_each({i: "doses cannot be negative"}, column)
        elif dose:
            first = self.units.setdefault(drug, unit)
            if np.isnan(dose := dose_in(dose, unit or "no unit", first or "no unit")):
                reason = f"{drug} was first given in {first or 'no unit'}, so use that throughout"
                self.table.reject_each({i: reason}, column)
        self.rows[i][drug] = dose


def read_doses(table: Table, names: Sequence[str], controls: Collection[str | None]) -> Dosing:
    """Read `drug` and `dose` columns, numbered pairs of them, or one column of doses per drug."""
    dosing = Dosing(table, [{} for _ in names])
    pairs = list(_pairs(table))
    wide = [] if any(dose is not None for _, dose in pairs) else list(_wide(table, names, controls))
    for column, drug in wide:
        dosing.columns.append(column)
        for i, amounts in enumerate(_amounts(table, column)):
            if len(amounts) > 1:
                table.reject_each({i: "give one dose here"}, column)
            dosing.add(i, column, drug, *(amounts[0] if amounts else (0.0, "")))
    for drugs, doses in () if wide else pairs:
        dosing.columns += [column for column in (drugs, doses) if column is not None]
        _read_pair(dosing, drugs, doses)
    # A row that names no drug, or a vehicle at dose 0, lacks every drug.
    for row in dosing.rows:
        if not row.keys() & dosing.units.keys():
            row.clear()
            row.update(dict.fromkeys(dosing.units, 0.0))
    return dosing


def _pairs(table: Table) -> Iterator[tuple[int | None, int | None]]:
    if "drug" in table or "dose" in table:
        yield table.index.get("drug"), table.index.get("dose")
    keys = {header.key: column for column, header in enumerate(table.headers)}
    for key, column in keys.items():
        if (suffix := re.fullmatch(r"drug([\da-d])", key)) and f"dose{suffix[1]}" in keys:
            yield column, keys[f"dose{suffix[1]}"]


def _read_pair(dosing: Dosing, drugs: int | None, doses: int | None) -> None:
    table = dosing.table
    amounts = None if doses is None else _amounts(table, doses)
    cells = ["drug"] * len(table.rows) if drugs is None else table.text(drugs, missing=True)
    column = doses if doses is not None else drugs
    assert column is not None
    for i, cell in enumerate(cells):
        named = _parts(str(cell))
        # Without a dose column, a drug is simply present.
        given = [(1.0, "")] * len(named) if amounts is None else amounts[i]
        if not any(dose for dose, _ in given) and (given or drugs is None):
            given = [(0.0, "")] * len(named)
        if str(cell).casefold() in _NO_DRUG:
            if amounts and any(dose for dose, _ in given) and str(cell).casefold() in BLANKS:
                table.reject_each({i: "name the drug that it is a dose of"}, column)
        elif len(named) != len(given):
            reason = f"give one dose for each drug in {str(cell)!r}, with + between several"
            table.reject_each({i: reason}, column)
        else:
            for drug, amount in zip(named, given):
                dosing.add(i, column, drug, *amount)


def _wide(
    table: Table, names: Sequence[str], controls: Collection[str | None]
) -> Iterator[tuple[int, str]]:
    """Yield the columns that hold one drug's doses, each with the drug's name."""
    for column, header in enumerate(table.headers):
        if column in (*table.index.values(), *table.told) or not header.key:
            continue
        label = " ".join(unicodedata.normalize("NFKC", header.text).split())
        unit = unicodedata.normalize("NFKC", header.unit)
        label = label[: label.rfind(unit)] if unit else label
        label = re.sub(r"(?:\sin\s)?[\s_.,/(\[-]*$", "", label)
        drug = _DOSE_WORD.sub(" ", label).strip() or "drug"
        if is_concentration(header.unit) or drug != label:
            yield column, drug
        elif not _NOT_DOSES.fullmatch(header.key):
            cells = [[_split(part)[0] for part in _parts(cell)] for cell in table.cells(column)]
            values, unread = parse_numbers([c[0] if c else None for c in cells], table.sheet)
            lacking = [name for name, value in zip(names, values) if not value > 0]
            in_names = any(header.key in name_key(name) for name in names)
            untreated = (values == 0).any() or any(name in controls for name in lacking)
            if (values > 0).sum() > len(unread) and (untreated or in_names):
                yield column, drug


def _parts(cell: Any) -> list[Any]:
    """Split `A + B` or `158 + 50`; an empty cell has no parts."""
    if not isinstance(cell, str):
        return [] if cell is None else [cell]
    parts = (part.strip() for part in _PLUS.split(cell))
    return [part for part in parts if part.casefold() not in (*BLANKS, "none")]


def _split(part: Any) -> tuple[Any, str]:
    found = _AMOUNT.fullmatch(part) if isinstance(part, str) else None
    return (found[1], found[2]) if found else (part, "")


def _amounts(table: Table, column: int) -> list[list[tuple[float, str]]]:
    """Return each row's doses with their units: the cell's, the unit column's or the heading's."""
    stated = table.cells("unit") if "unit" in table else [None] * len(table.rows)
    found = []
    for i, (cell, units) in enumerate(zip(table.cells(column), stated)):
        parts, units = [_split(part) for part in _parts(cell)], _parts(name_of(units))
        usual = table.unit(column) or (units[0] if units else parts[-1][1] if parts else "")
        units = units if len(units) == len(parts) else [usual] * len(parts)
        found += [(i, number, own or unit) for (number, own), unit in zip(parts, units)]
    values, unread = parse_numbers([number for _, number, _ in found], table.sheet)
    table.reject_each({found[j][0]: reason for j, reason in unread.items()}, column)
    rows: list[list[tuple[float, str]]] = [[] for _ in table.rows]
    for (i, _, unit), value in zip(found, np.nan_to_num(values).tolist()):
        rows[i].append((value, unit))
    return rows
