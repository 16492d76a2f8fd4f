"""Observations as one long table."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from .arrays import Array, Design, label_rows, rows_by_label, texts
from .errors import InputError, suggest
from .factors import COLUMN_ROLES, CONDITION_LEVEL, ColumnRole, Factor

if TYPE_CHECKING:
    import pandas as pd

    from .assay import Assay


@attrs.frozen
class Origin:
    """Where a dataset came from: a file's name and SHA-256, and every file that was read."""

    name: str = "table"
    checksum: str = ""
    paths: tuple[str, ...] = attrs.field(default=(), converter=texts)


class _Columns(dict[str, Array]):
    """Columns with the groupings of their rows, which datasets of one experiment thus share."""

    def __init__(self, columns: Mapping[str, Array]) -> None:
        super().__init__(columns)
        self._points: dict[tuple[str, ...], tuple[Design, Array]] = {}

    def points(self, names: tuple[str, ...]) -> tuple[Design, Array]:
        if names not in self._points:
            first, point = label_rows(*(self[name] for name in names))
            self._points[names] = {name: self[name][first] for name in names}, point
        return self._points[names]

    @cached_property
    def condition_rows(self) -> dict[str, Array]:
        names = self["condition"]
        if len(names) and not np.count_nonzero(names != names[0]):
            return {str(names[0]): np.arange(len(names))}
        first, label = label_rows(names)
        rows = rows_by_label(label)
        return {str(names[first[i]]): rows[i] for i in np.argsort(first)}


def _grouped(columns: Mapping[str, Array]) -> _Columns:
    return columns if isinstance(columns, _Columns) else _Columns(columns)


@attrs.frozen(eq=False, slots=False, repr=False)
class Dataset:
    """One observation per row, with the columns that say what was observed.

    `columns` always has `condition`. Text columns are NumPy string arrays. `design_columns` names
    those that a model sees. `unit` numbers the independent units (wells, runs) that resampling
    keeps whole. `observed` is NaN where a value is missing. `meta` holds plain data that the
    assay needs, such as units. `notes` are what reading found worth saying, and `excluded` what
    was left out and why. `factors` tell the conditions apart; with none, each condition is one
    level of a single factor. `roles` say how each column of the user's files was read.
    """

    assay: Assay
    columns: _Columns = attrs.field(converter=_grouped)
    observed: Array
    unit: Array
    design_columns: tuple[str, ...]
    meta: Mapping[str, Any] = attrs.field(factory=dict)
    notes: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    origin: Origin = Origin()
    factors: tuple[Factor, ...] = ()
    roles: tuple[ColumnRole, ...] = ()

    def __len__(self) -> int:
        return len(self.observed)

    def __getitem__(self, column: str) -> Array:
        return self.columns[column]

    def __repr__(self) -> str:
        return f"<{self.assay.name} data: {len(self)} rows, {len(self.conditions)} condition(s)>"

    def _repr_html_(self) -> str:
        return self.to_frame().to_html(max_rows=20)

    @cached_property
    def design(self) -> Design:
        return {name: self.columns[name] for name in self.design_columns}

    @cached_property
    def points(self) -> tuple[Design, Array]:
        """The distinct rows of the design, and which of them each observation belongs to."""
        return self.columns.points(tuple(self.design_columns))

    @cached_property
    def conditions(self) -> tuple[str, ...]:
        """The conditions' names, in order of appearance."""
        return tuple(self.columns.condition_rows)

    def rows_of(self, condition: str) -> Array:
        """Return the row numbers of one condition."""
        rows = self.columns.condition_rows.get(name := str(condition).strip())
        if rows is None:
            raise InputError(
                f"{self.origin.name} has no condition named {name!r}. "
                f"{suggest(name, self.conditions)}"
            )
        return rows

    def take(self, rows: Array | slice) -> Dataset:
        """Return some rows, given as a mask, as row numbers or as a slice."""
        columns = {name: column[rows] for name, column in self.columns.items()}
        return attrs.evolve(
            self, columns=columns, observed=self.observed[rows], unit=self.unit[rows]
        )

    def select(self, conditions: str | Iterable[str]) -> Dataset:
        """Return the rows of one or more conditions."""
        names = [conditions] if isinstance(conditions, str) else list(dict.fromkeys(conditions))
        rows, known = [self.rows_of(name) for name in names], self._selected
        if len(rows) != 1:
            data = self.take(np.concatenate(rows))
            data._selected.update((name, known[name]) for name in data.conditions if name in known)
            return data
        if (name := str(names[0]).strip()) not in known:
            first, last = rows[0][[0, -1]].tolist()
            known[name] = self.take(
                slice(first, last + 1) if last - first < len(rows[0]) else rows[0]
            )
        return known[name]

    @cached_property
    def _selected(self) -> dict[str, Dataset]:
        """The single conditions that were selected, kept so that what is known of each is too."""
        return {}

    def without(self, mask: Array, reason: str) -> Dataset:
        """Leave out the rows of a mask, and record why."""
        return attrs.evolve(self.take(~mask), excluded=(*self.excluded, reason))

    def observing(self, observed: Array) -> Dataset:
        """Return the same experiment with other observations."""
        return attrs.evolve(self, observed=observed)

    def to_frame(self) -> pd.DataFrame:
        """Return the table as it was understood, in the form that `read` accepts."""
        import pandas as pd

        return pd.DataFrame(self.table())

    def table(self) -> dict[str, Array]:
        """Return the assay's table, with a column for each factor after `condition`."""
        table = dict(self.assay.table(self))
        if not self.meta.get("timed", True) and not np.any(table.get("time", 1)):
            del table["time"]
        named = all(name == level for f in self.factors for name, level in f.levels.items())
        factors = [f for f in self.factors if f.heading.casefold() != "condition" or not named]
        if "condition" not in table or not factors:
            return table
        names, which = np.unique(table["condition"], return_inverse=True)
        columns, roles = {"condition": table.pop("condition")}, []
        for factor in factors:
            heading = (
                CONDITION_LEVEL if factor.heading.casefold() == "condition" else factor.heading
            )
            while heading in table or heading in columns:
                heading += " level"
            columns[heading] = np.array([factor.levels.get(n, "") for n in names.tolist()])[which]
            if not factor.evident:
                roles.append(f"{heading}={'factor' if factor.kind == 'category' else factor.kind}")
        stated = {COLUMN_ROLES: np.full(len(which), " | ".join(roles))} if roles else {}
        return columns | table | stated
