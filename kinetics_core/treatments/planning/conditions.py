"""Reading the table that says what each condition is."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from ...dataset import Dataset
from ...errors import InputError, suggest
from ...factors import Factor
from ...tables import Table, find_table, name_of
from ...tables.design.sample_names import EXTENSION
from ...tables.series import glance
from ...tables.source import Source
from .dose_columns import BLANKS, Spelling, read_doses
from .table_factors import with_factors

COLUMNS = {
    "condition": ["conditions", "condition name", "sample", "name", "series"],
    "control": ["controls", "control condition", "reference"],
    "drug": ["drugs", "compound", "inhibitor"],
    "dose": ["doses", "concentration", "conc"],
    "unit": ["units", "dose unit"],
    "group": ["groups", "cohort"],
    "donor": ["donors", "donor id", "patient", "subject", "mouse"],
}
_LABELS = ("control", "group", "donor")


def read_conditions(source: Any, data: Dataset) -> tuple[dict[str, Any], ...]:
    """Read a conditions table from a path or a DataFrame, and check its names against the data.

    Returns one record per condition, with the fields of `layout.Condition`. The table may list
    more conditions than the data hold, provided that it then lists all of theirs.
    """
    return with_conditions(source, data)[1]


def with_conditions(
    source: Any, data: Dataset, told: Mapping[str, str] | None = None
) -> tuple[Dataset, tuple[dict[str, Any], ...]]:
    """Return the data with the table's columns among its factors, and the table's records.

    The table may name the conditions, or the levels of one factor: donors, say, or files.
    """
    file = Source(source, told or {})
    table = find_table(file.sheets, COLUMNS, lambda t: _names_conditions(t, data) and _width(t) > 1)
    if table is None:
        raise InputError(
            f"{file.origin.name} is no conditions table: it needs a column headed 'condition', and "
            "another that describes each, such as control, drug and dose, group or donor.",
            **file.place.where,
        )
    key = _key(table, data)
    listing = dict(key.levels) if key else {name: name for name in data.conditions}
    known = _Names(list(dict.fromkeys(listing.values())))
    _keep_bare_rows(table, known)
    names = [known.resolve(name) for name in table.text("condition").tolist()]
    labels = {column: _labels(table, column) for column in _LABELS}
    labels["control"] = [
        name and known.resolve(name) for name in _controls(table, labels["control"], known)
    ]
    table.problems.raise_if_any()
    dosing = read_doses(table, names, set(labels["control"]))
    _check_headings(table, dosing.columns)
    first = {name: i for i, name in reversed(list(enumerate(names)))}
    rows = {condition: first[name] for condition, name in listing.items() if name in first}
    described = with_factors(data, table, rows, key, dosing.columns) if rows else data
    added = described.roles[len(data.roles) :]
    unused = [role.heading for role in added if role.role == "ignore"]
    if rows and all(role.role in ("ignore", "condition") for role in added):
        table.problems.add(
            table.heading_place(),
            "no column says anything about the conditions. Add control, drug and dose, group or "
            "donor; or head a drug's doses with their unit, as in 'MPA (ng/mL)'.",
        )

    records: dict[str, dict[str, Any]] = {}
    for i, name in enumerate(names):
        record = records.setdefault(name, _record(name, unused))
        for column in _LABELS:
            if (label := labels[column][i]) and record[column] not in (None, label):
                reason = f"an earlier row gives {name!r} the {column} {record[column]!r}; keep one"
                table.reject_each({i: reason}, column)
            record[column] = record[column] or label
        for drug, dose in dosing.rows[i].items():
            if dose and record["doses"].get(drug, 0) not in (0, dose):
                table.problems.add(
                    table.place(i),
                    f"{name!r} has two doses of {drug}, {record['doses'][drug]:g} and {dose:g}. "
                    "Give each dose its own condition.",
                )
            record["doses"][drug] = dose or record["doses"].get(drug, 0.0)
            record["units"][drug] = dosing.units.get(drug, "")

    _check_names(table, names, labels["control"], list(records), known, data.origin.name)
    table.problems.raise_if_any()
    return described, tuple(_for_conditions(records, key, data) if key else records.values())


def _names_conditions(table: Table, data: Dataset) -> bool:
    """Find the column of names. Under another heading, its cells must be among the data's."""
    if "condition" in table:
        return True
    known = {
        _fold(v) for v in (*data.conditions, *(v for f in data.factors for v in f.levels.values()))
    }
    for at, header in enumerate(table.headers[:20]):
        cells = [_fold(EXTENSION.sub("", name_of(cell))) for cell in glance(table, at)]
        if (
            header.text
            and _fold(header.text) not in known
            and 2 * len(known & set(cells)) > len(cells)
        ):
            for name in [name for name, position in table.index.items() if position == at]:
                del table.index[name]
            table.claim("condition", at)
            return True
    return False


def _key(table: Table, data: Dataset) -> Factor | None:
    """Return the factor whose levels the table lists; None if it lists the conditions."""
    listed = {_fold(EXTENSION.sub("", name_of(cell))) for cell in table.cells("condition")}

    def matches(names: Iterable[str]) -> int:
        return len(listed & set(map(_fold, names)))

    best = max(data.factors, key=lambda factor: matches(factor.levels.values()), default=None)
    return (
        best if best and matches(best.levels.values()) >= max(matches(data.conditions), 1) else None
    )


def _for_conditions(
    records: Mapping[str, dict[str, Any]], key: Factor, data: Dataset
) -> Iterator[dict[str, Any]]:
    """Repeat a level's record for each of its conditions, with the control that is beside each."""
    others = [factor for factor in data.factors if factor is not key]
    beside: dict[str, dict[tuple[str | None, ...], str]] = {}
    for name, level in key.levels.items():
        beside.setdefault(level, {})[tuple(f.levels.get(name) for f in others)] = name
    for level, record in records.items():
        for cell, name in beside.get(level, {(): level}).items():
            control = beside.get(record["control"], {}).get(cell, record["control"])
            yield record | {"condition": name, "control": control}


def _width(table: Table) -> int:
    return sum(bool(header.text) for header in table.headers)


def _record(name: str, unused: list[str]) -> dict[str, Any]:
    return {"condition": name, **dict.fromkeys(_LABELS), "doses": {}, "units": {}, "unused": unused}


class _Names:
    """The data's conditions, matched despite letter case and spacing where that is unambiguous."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = set(names)
        self.folded: dict[str, str | None] = {}
        for name in names:
            self.folded[_fold(name)] = None if _fold(name) in self.folded else name

    def resolve(self, name: str) -> str:
        bare = _fold(EXTENSION.sub("", name))
        return (
            name
            if name in self.names
            else self.folded.get(_fold(name)) or self.folded.get(bare) or name
        )


def _fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _keep_bare_rows(table: Table, known: _Names) -> None:
    """A row with nothing but a name passes for a remark, yet an untreated control's may be so."""
    controls = {name_of(cell) for cell in table.cells("control")} if "control" in table else set()
    wanted, column = (known.names | controls) - {""}, table.position("condition")
    bare = (
        row
        for row in range(table.header_row + 1, len(table.sheet.rows))
        if known.resolve(name_of(table.sheet.cell(row, column))) in wanted
    )
    table.rows[:] = sorted({*table.rows, *bare})


def _labels(table: Table, column: str) -> list[str | None]:
    texts = table.text(column, default="", missing=True).tolist()
    if column == "control":
        return [text or None for text in texts]
    spelling = Spelling()
    return [None if text.casefold() in BLANKS else spelling(text) for text in texts]


def _controls(table: Table, cells: Sequence[str | None], known: _Names) -> list[str | None]:
    """Clear the words that mean "no control", unless a condition has such a name."""
    listed = {*known.names, *table.text("condition", missing=True).tolist()}
    return [
        None if c and known.resolve(c) not in listed and c.casefold() in {*BLANKS, "none"} else c
        for c in cells
    ]


def _check_headings(table: Table, dose_columns: Sequence[int]) -> None:
    """Refuse a heading that looks like a misspelling of a standard one."""
    used = {*table.index.values(), *dose_columns, *table.told}
    absent = [name for name in COLUMNS if name not in table]
    for column, header in enumerate(table.headers):
        # Another language's word for a group or donor becomes a factor all the same.
        for near in get_close_matches(header.key, absent, n=1, cutoff=0.8):
            if column not in used and near not in ("group", "donor"):
                table.problems.add(
                    table.heading_place(column),
                    f"the heading {header.text!r} is not known. Did you mean {near!r}?",
                )


def _check_names(
    table: Table,
    names: Sequence[str],
    controls: Sequence[str | None],
    listed: Sequence[str],
    known: _Names,
    file: str,
) -> None:
    present, mentioned = known.names, set(listed)
    unlisted = [name for name in sorted(present) if name not in mentioned]

    def reject(column: str, cells: Sequence[str | None], rows: list[int], near: list[str]) -> None:
        table.problems.add_each(
            rows,
            lambda i: (
                table.place(i, column),
                f"the {column} {cells[i]!r} is not in {file}. {suggest(str(cells[i]), near)}",
            ),
        )

    rows = [i for i, name in enumerate(names) if name and name not in present]
    if set(unlisted) <= set(controls):  # Nothing is missing, so only a near miss is a mistake.
        rows = [i for i in rows if get_close_matches(names[i], unlisted, cutoff=0.8)]
    reject("condition", names, rows, unlisted)
    rows = [i for i, c in enumerate(controls) if c and c not in present and c not in mentioned]
    reject("control", controls, rows, sorted(present))
