"""The record that is kept while columns are judged one by one, the clearest first."""

from __future__ import annotations

from collections.abc import Sequence

import attrs

from ...arrays import Array
from ..columns import (
    REPLICATE,
    WELL,
    Column,
    codes_of,
    distinct,
)
from ..table import Table


def are_wells(column: Column) -> bool:
    return all(map(WELL.fullmatch, column.filled))


@attrs.define
class Ledger:
    """What is settled so far about a table's columns. Only `rows` decide."""

    table: Table
    rows: Array
    point: Array
    part: Array
    place: Array
    points: Sequence[Array]
    values: Array | None
    wants_runs: bool
    roles: dict[int, tuple[str, str]] = attrs.field(factory=dict)
    constants: dict[int, str] = attrs.field(factory=dict)
    open: list[Column] = attrs.field(factory=list)
    #: Each factor, with its kind if that is settled already.
    factors: dict[Column, str] = attrs.field(factory=dict)
    repeats: list[Column] = attrs.field(factory=list)
    ids: list[Column] = attrs.field(factory=list)
    runs: list[Column] = attrs.field(factory=list)
    hours: Array | None = None

    def standard(self, column: Column) -> str:
        """Return the role that the user, or a standard heading, gave a column."""
        named = (name for name, at in self.table.index.items() if at == column.position)
        return self.table.told.get(column.position or 0) or next(named, "")

    def note(self, column: Column, role: str, detail: str = "") -> None:
        if column.position is not None:
            self.roles[column.position] = role, detail

    def ask(self, column: Column, doubt: str, *roles: str) -> None:
        name = column.heading or self.table.sheet.letters(column.position or 0)
        choices = " or ".join(f'--column "{name}={role}"' for role in roles)
        place = self.table.heading_place(column.position)
        self.table.problems.add(place, f"{name!r} {doubt}. Give {choices}.", option="column")
        self.note(column, "ignore")

    def key(self, *more: Column) -> Array:
        """Number the rows that nothing settled so far tells apart, replicates aside."""
        columns = (*self.factors, *self.runs, *more)
        return codes_of(self.point, self.part, self.place, *(c.codes[self.rows] for c in columns))

    def repeated(self, *more: Column) -> bool:
        """Say whether some rows are still alike, with the replicates and these columns too."""
        return distinct(self.key(*self.repeats, *more)) < len(self.rows)

    def factor_codes(self) -> list[Array]:
        return [column.codes[self.rows] for column in self.factors]

    def as_replicate(self, column: Column) -> None:
        if self.repeats and not self.repeated():
            self.note(column, "ignore", f"{self.repeats[0].heading!r} names the replicates already")
        else:
            (self.repeats if column.says(REPLICATE) and not are_wells(column) else self.ids).append(
                column
            )
            self.note(column, "replicate")

    def as_run(self, column: Column, idle: bool) -> None:
        if idle:
            self.note(column, "ignore", "it separates no wells")
        elif self.wants_runs:
            self.runs.append(column)
            self.note(column, "group", f"{len(column.filled)} runs, each with its own controls")
        elif self.repeated(column) or (self.repeats and self.repeated()):
            self.factors[column] = "donor"
        else:
            self.as_replicate(column)
