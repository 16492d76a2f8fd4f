"""Several files as one experiment."""

import re
from collections.abc import Callable, Sequence
from hashlib import sha256
from itertools import pairwise
from pathlib import Path

import attrs
import numpy as np

from ..arrays import Array
from ..dataset import Dataset, Origin
from ..errors import InputError
from ..factors import ColumnRole, Factor
from .columns import Column, codes_of, follows
from .design.crossing import Crossing, cross
from .design.sample_names import EXTENSION, split_names
from .problems import some
from .sheet import Sheet


def combined(parts: Sequence[Dataset], heading: str = "file") -> Dataset:
    """Join datasets of one assay. The file is a factor if it alone tells some wells apart.

    Files that hold different conditions, or different harvests, simply add up. So do those whose
    names differ only in a replicate's number, as `rep1.csv` and `rep2.csv` do.
    """
    if len(parts) == 1:
        return parts[0]
    _check(parts)
    names = [EXTENSION.sub("", part.origin.name) for part in parts]
    stated = split_names(names, numbered=all(re.search(r"\w[ _-]\d+$", name) for name in names))
    if not stated.parts:  # The numbers may be those of donors or experiments.
        stated = split_names(names, numbered=False)
    if stated.hours and not any(part.meta.get("timed", True) for part in parts):
        parts = [_at(part, hours) for part, hours in zip(parts, stated.hours)]
    elif len(set(stated.hours or ())) > 1:
        stated = stated._replace(parts=[names])
    rows = [(i, name) for i, part in enumerate(parts) for name in part.conditions]
    starts = np.cumsum([0, *(len(part.conditions) for part in parts)])
    own = [start + _condition_codes(part) for start, part in zip(starts, parts)]
    kinds = _shared_factors(parts, rows)
    settled = codes_of(np.zeros(len(rows), dtype=int), *(column.codes for column in kinds))
    sheet, files = Sheet("", []), []
    named = Column.of("condition", [name for _, name in rows], sheet, -1)
    if not follows(named.codes, settled):
        kinds = {named: "category"} | kinds
        settled = codes_of(settled, named.codes)
    # Unnamed series in files called WT and KO are two conditions, whenever they were harvested.
    unnamed = named.names == ["all"] and not kinds and not any(map(str.isdigit, "".join(names)))
    if unnamed or _overlap(parts, [settled[codes] for codes in own]):
        levels = stated.parts
        if not levels and len({part.origin.name for part in parts}) < len(parts):
            levels = [[_folder(part) or str(n) for n, part in enumerate(parts, 1)]]
        for n, level in enumerate(levels, 1):
            title = heading if len(levels) == 1 else f"{heading} part {n}"
            files.append(Column.of(title, [level[i] for i, _ in rows], sheet, 1000 + n))
    kinds |= dict.fromkeys(files, "")
    fixed = kinds.keys() - set(files)
    units = "concentration" not in parts[0].columns
    crossing = cross(kinds, fixed, np.arange(len(rows)), len(rows), rows[0][1], units)
    columns = _joined_columns(parts, numbered=_overlap(parts, [crossing.codes[c] for c in own]))
    columns["condition"] = np.array(crossing.names)[crossing.codes][np.concatenate(own)]
    offsets = np.cumsum([0, *(part.unit.max(initial=0) + 1 for part in parts)])
    roles = [ColumnRole(column.heading, *crossing.roles[column]) for column in files]
    data = attrs.evolve(
        parts[0],
        columns=columns,
        observed=np.concatenate([part.observed for part in parts]),
        unit=np.concatenate([part.unit + offset for part, offset in zip(parts, offsets)]),
        meta=_joined_meta(parts),
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        excluded=tuple(f"{p.origin.name}: {reason}" for p in parts for reason in p.excluded),
        origin=Origin(
            some([part.origin.name for part in parts]),
            sha256("".join(part.origin.checksum for part in parts).encode()).hexdigest(),
            [path for part in parts for path in part.origin.paths],
        ),
        factors=crossing.factors,
        roles=(*_roles(parts, crossing), *roles),
    )
    _check_pooling(data)
    return data


def every_sheet(sheets: Sequence[Sheet], read: Callable[[Sheet], Dataset]) -> Dataset:
    """Read each of a workbook's sheets, but for exact copies, and join them as files would be."""
    unique = [s for i, s in enumerate(sheets) if all(s.rows != other.rows for other in sheets[:i])]
    parts = [attrs.evolve(read(sheet), origin=Origin(sheet.name)) for sheet in unique]
    data = combined(parts, "sheet")
    if copies := [repr(sheet.name) for sheet in sheets if all(sheet is not s for s in unique)]:
        note = f"{sheets[0].title}: sheets not read (copies of another): {some(copies)}."
        return attrs.evolve(data, notes=(*data.notes, note))
    return data


def _roles(parts: Sequence[Dataset], crossing: Crossing) -> list[ColumnRole]:
    """Return the files' roles, with those columns as factors that differ only between files."""
    found = {column.heading.casefold(): crossing.roles[column] for column in crossing.columns}
    return [
        ColumnRole(role.heading, *found[key], role.file)
        if role.constant and (key := role.heading.casefold()) in found
        else role
        for part in parts
        for role in part.roles
    ]


def _check(parts: Sequence[Dataset]) -> None:
    first, seen = parts[0], dict[str, str]()
    for part in parts:
        name = part.origin.name
        if type(part.assay) is not type(first.assay) or part.design_columns != first.design_columns:
            raise InputError(
                f"{name} holds another kind of data than {first.origin.name}. Read each alone.",
                file=name,
            )
        if part.origin.checksum in seen:
            twin = seen[part.origin.checksum]
            raise InputError(f"{name} has the same content as {twin}. Give it once.", file=name)
        seen[part.origin.checksum or name] = name
        for key in ("time_unit", "concentration_unit"):
            if len(units := {str(p.meta.get(key) or "none") for p in (first, part)}) > 1:
                raise InputError(
                    f"{first.origin.name} and {name} differ in their {key.replace('_', ' ')} "
                    f"({' and '.join(sorted(units))}). Use one unit in all files.",
                    file=name,
                )
    untimed = [part.origin.name for part in parts if not part.meta.get("timed", True)]
    if 0 < len(untimed) < len(parts):
        raise InputError(
            f"{some(untimed)} has no time, unlike the other files. Add a time column.",
            file=untimed[0],
        )


def _folder(part: Dataset) -> str:
    return Path(part.origin.paths[0]).parent.name if part.origin.paths else ""


def _at(part: Dataset, hours: float) -> Dataset:
    """Give a single harvest the time in its file's name."""
    columns = {**part.columns, "time": np.full(len(part), hours)}
    meta = {key: value for key, value in part.meta.items() if key != "timed"}
    meta |= {"time_unit": "h"} if "concentration" in part.columns else {}
    note = f"{part.origin.name} is taken to be from {hours:g} h, by its name."
    return attrs.evolve(part, columns=columns, meta=meta, notes=(*part.notes, note))


def _condition_codes(part: Dataset) -> Array:
    codes = np.empty(len(part), dtype=np.int64)
    for code, name in enumerate(part.conditions):
        codes[part.rows_of(name)] = code
    return codes


def _shared_factors(parts: Sequence[Dataset], rows: list[tuple[int, str]]) -> dict[Column, str]:
    """Match the files' factors by heading. A column that is constant in each may be one too."""
    found: dict[str, tuple[Factor, dict[tuple[int, str], str]]] = {}
    for i, part in enumerate(parts):
        factors = list(part.factors)
        if not factors and len(part.conditions) > 1:
            factors = [Factor("condition", {name: name for name in part.conditions})]
        factors += [
            Factor(role.heading, dict.fromkeys(part.conditions, role.constant))
            for role in part.roles
            if role.constant
        ]
        for factor in factors:
            levels = found.setdefault(factor.heading.casefold(), (factor, {}))[1]
            levels.update({(i, name): level for name, level in factor.levels.items()})
    varied = {factor.heading.casefold() for part in parts for factor in part.factors}
    kinds: dict[Column, str] = {}
    for at, (key, (factor, levels)) in enumerate(found.items()):
        column = Column.of(factor.heading, [levels.get(row) for row in rows], Sheet("", []), at)
        incidental = (
            column.dated
            or "" in column.names
            or (column.numbers is not None and not (column.amounts or (0, ""))[1])
        )
        if len(column.names) > 1 and (key in varied or not incidental):
            kinds[column] = factor.kind if key in varied else ""
    return kinds


def _overlap(parts: Sequence[Dataset], conditions: Sequence[Array]) -> bool:
    """Say whether two files have wells of one condition in one stretch of time."""
    spans: list[tuple[int, float, float]] = []
    for part, codes in zip(parts, conditions):
        time = part["time"] if "time" in part.columns else np.zeros(len(part))
        present, which = np.unique(codes, return_inverse=True)
        first, last = np.full(len(present), np.inf), np.full(len(present), -np.inf)
        np.minimum.at(first, which, time)
        np.maximum.at(last, which, time)
        spans += zip(present.tolist(), first.tolist(), last.tolist())
    return any(a[0] == b[0] and b[1] <= a[2] for a, b in pairwise(sorted(spans)))


def _joined_columns(parts: Sequence[Dataset], numbered: bool) -> dict[str, Array]:
    kinds = {name: column.dtype for part in parts for name, column in part.columns.items()}
    columns = {}
    for name, kind in kinds.items():
        blank = np.full(1, np.nan) if kind.kind == "f" else np.zeros(1, kind)
        own = [p[name] if name in p.columns else blank.repeat(len(p)) for p in parts]
        if numbered and name in ("replicate", "group"):
            own = [np.char.add(f"{n}.", column) for n, column in enumerate(own, 1)]
        columns[name] = np.concatenate(own)
    return columns


def _joined_meta(parts: Sequence[Dataset]) -> dict[str, object]:
    meta = {key: value for part in reversed(parts) for key, value in part.meta.items()}
    for key, value in meta.items():
        if isinstance(value, list):
            meta[key] = [item for part in parts for item in part.meta.get(key, ())]
    return meta


def _check_pooling(data: Dataset) -> None:
    """Refuse a condition whose files pool different generations, which no table could print."""
    if "pooled" in data.columns:
        last = data["pooled"]
        if not follows(data["generation"][last], data["condition"][last]):
            raise InputError(
                f"{data.origin.name}: one condition's files end at different generations. Give "
                "each the same generations, with 0 where there were no cells."
            )
