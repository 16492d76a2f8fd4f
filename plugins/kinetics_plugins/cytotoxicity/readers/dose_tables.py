"""Finding a table of doses and readings, and bringing its columns to the standard ones."""

import re
from collections.abc import Sequence

import attrs
import numpy as np

from kinetics_core.arrays import Array
from kinetics_core.tables import Header, Sheet, Table, find_table, name_of, parse_numbers
from kinetics_core.tables.columns import words
from kinetics_core.tables.headers import concentration_unit_in
from kinetics_core.tables.series import (
    RATIO,
    find_axes,
    glance,
    guess_axis,
    long_form,
    readings,
    unclaimed,
)

from ..plates.grids import find_blocks
from ..plates.labels import role_of
from ..plates.layouts import DESCRIPTION, DILUTION, EFFECTOR_UNITS
from .across import dose_columns, with_doses_down

_SIGNALS = ["ldh", "ldh activity", "activity", "signal", "reading", "response", "viability", "od"]
COLUMNS = DESCRIPTION | {
    "value": [*_SIGNALS, "absorbance", "fluorescence", "luminescence"],
    "group": ["experiment", "run", "batch"],
    "plate": ["plate id", "plate name"],
    "well": [],
    "maximum": [],
    "lysis_wells": [],
    "generation": [],
    "dead": ["deaths", "killed", "affected", "died", "dead cells", "number dead"],
    "alive": ["survivors", "survived", "surviving", "live", "live cells", "number alive"],
    "total": ["n", "exposed", "tested", "total cells"],
}
_COUNTS = ("dead", "alive", "total")
_LOG = re.compile(
    r"(?<![a-z])(?:(ln)|log ?_?(2)|log(?: ?_?10)?|lg)(?![a-z\d])|^log(?=conc|dose)", re.I
)
_ALONE = re.compile(r"^(?:no|without)\s|\s(?:only|alone)$", re.IGNORECASE)
_DOSE = re.compile(r"^(?:log|lg|ln)?[\W_\d]*(?:[ck]on[cz]|dos[eia])|^(?:log\w*)?\s*\[.+\]", re.I)


def is_dose_table(table: Table) -> bool:
    """Say whether a header is that of doses or times with readings, and find them if unnamed."""
    if "generation" in table or len(table.headers) > 2000:
        return False
    if dose_columns(table):
        return True
    named = "value" in table
    find_axes(table)
    if not {"concentration", "effector_ratio"} & table.index.keys():
        _find_doses(table)
    if named:
        dosed = any(name in table for name in ("concentration", "role", "effector_ratio"))
        return dosed or ("time" in table and not _is_from_counter(table))
    axis = table.index.get("concentration", table.index.get("effector_ratio"))
    if axis is None or not glance(table, axis):
        return False
    _find_counts(table, axis)
    parts = [name for name in ("dead", "alive") if name in table]
    shares = [name for name in parts if "%" in table.headers[table.index[name]].text]
    if shares or (parts and not _is_counted(table)):  # `% dead` and `live cells` are readings.
        table.claim("value", table.index.pop((shares or parts)[-1]))
        return True
    return _is_counted(table) or (bool(readings(table)) and not _is_course(table, axis))


def _is_from_counter(table: Table) -> bool:
    """Say whether `viability` only goes with the numbers of cells, as a cell counter gives it."""
    at = table.index["value"]
    if at in table.told or table.headers[at].key != "viability":
        return False
    return any(
        {"cells", "count", "counts"} & set(words(header.text).split())
        and len(set(_whole_numbers(table, column).tolist())) > 2
        for column, header in enumerate(table.headers)
    )


def _is_course(table: Table, axis: int) -> bool:
    """Say whether outputs were followed over time at a dose or two, which make no curve."""
    if "time" not in table or "effector_ratio" in table:
        return False
    times, doses = (
        {row[at] for row in table.sheet.rows[table.header_row + 1 :] if row[at] is not None}
        for at in (table.index["time"], axis)
    )
    numbers = parse_numbers(list(doses), table.sheet)[0]
    outputs = {words(table.headers[at].text) for at in readings(table)} - {""}
    return len(times) > 3 and len(doses) < 4 and (len(outputs) > 1 or bool((numbers > 0).all()))


def has_dose_table(sheets: Sequence[Sheet]) -> bool:
    table = find_table(sheets, COLUMNS, is_dose_table)
    if table is None or "value" in table or (table.header_row < 2 and table.sheet is sheets[0]):
        return table is not None
    # An instrument's export may list doses too, beside its plate.
    return not any(list(find_blocks(sheet)) for sheet in sheets if len(sheet.rows) < 10_000)


def _find_doses(table: Table) -> None:
    headed = [at for at in unclaimed(table) if _DOSE.search(table.headers[at].text)]
    if headed and not parse_numbers(glance(table, headed[0]), table.sheet)[1]:
        table.claim("concentration", headed[0])
    elif (guess := guess_axis(table)) and guess[1] == "concentration":
        table.claim("concentration", guess[0])


def _find_counts(table: Table, axis: int) -> None:
    """Find whole numbers under headings such as `No. dead`, and the part that goes with a total."""
    whole = {at: _whole_numbers(table, at) for at in unclaimed(table)[:50]}
    whole = {at: counts for at, counts in whole.items() if len(counts)}
    for name in (name for name in _COUNTS if name not in table):
        own = {name, *COLUMNS[name]} - {"n"}
        for at in whole:
            text = table.headers[at].text
            if "%" not in text and own & set(words(text).split()) and name not in table:
                table.claim(name, at)
    if "total" not in table or _is_counted(table):
        return
    total = _whole_numbers(table, table.index["total"])
    dose = parse_numbers(glance(table, axis), table.sheet)[0]
    parts = {
        at: counts / np.maximum(total, 1)
        for at, counts in whole.items()
        if len(counts) == len(total) == len(dose) and at in readings(table) + list(whole)[-1:]
    }
    known = ~np.isnan(dose)
    for at, share in parts.items() if known.any() else ():
        first, last = (share[dose == end(dose[known])].mean() for end in (np.min, np.max))
        if at in unclaimed(table) and share.max() <= 1 and abs(last - first) > 0.25:
            table.claim("dead" if last > first else "alive", at)
            return


def _whole_numbers(table: Table, at: int) -> Array:
    """Return a column's first cells if they are all counts, and else none."""
    values = parse_numbers(glance(table, at), table.sheet)[0]
    return values if ((values >= 0) & (values % 1 == 0)).all() else values[:0]


def _is_counted(table: Table) -> bool:
    return sum(name in table for name in _COUNTS) > 1


def with_one_value(table: Table) -> Table:
    """Give a table one column of readings, unless it counts the dead and the living."""
    if columns := dose_columns(table):
        return with_doses_down(table, columns)
    if "value" in table or not _is_counted(table):
        return long_form(table, "value")
    # The dead may have been counted at several times, or in several vessels.
    part = "dead" if "dead" in table else "alive"
    stem = words(table.headers[table.index[part]].text).split()[:1]
    alike = [
        at
        for at in (table.index[part], *unclaimed(table))
        if words(text := table.headers[at].text).split()[:1] == stem and re.search(r"\d", text)
    ]
    if len(alike) < 2:
        return table
    if {"dead", "alive"} <= table.index.keys():
        advice = "Give each count of the dead and the living a row, with its time or replicate."
        table.problems.add(table.heading_place(), f"several columns count the {part}. {advice}")
        return table
    table = attrs.evolve(table, told={**table.told, **dict.fromkeys(alike, part)})
    return long_form(table, part)


def plain_doses(table: Table) -> None:
    """Turn logarithms and ratios such as `4:1` into numbers, under a heading with their unit."""
    if "concentration" not in table:
        return
    header, cells = table.headers[table.index["concentration"]], table.cells("concentration")
    distinct = list(dict.fromkeys(cells))
    ratios = {cell: found for cell in distinct if (found := RATIO.fullmatch(name_of(cell)))}
    values = parse_numbers(distinct, table.sheet)[0]
    numbers, logged = values[np.isfinite(values)], _LOG.search(header.text)
    unit = concentration_unit_in(_LOG.sub(" ", header.text))
    new = {}
    if ratios:
        new = {cell: float(m[1]) / float(m[2]) for cell, m in ratios.items()}
        diluted = max(new.values()) <= DILUTION or "dilut" in header.key
        unit = "" if diluted else EFFECTOR_UNITS[0]
        new |= {cell: 0.0 for cell in distinct if _ALONE.search(name_of(cell))}
    elif logged or (len(numbers) > 3 and numbers.max() < 0 and numbers.min() > -16):
        base = np.e if logged and logged[1] else 2.0 if logged and logged[2] else 10.0
        sign = -1 if re.search(r"(?:^|[\s(\[])[-−]\s*l", header.text) else 1
        doses = base ** np.clip(sign * values, -100, 100)
        new = {c: float(f"{d:.12g}") for c, d in zip(distinct, doses) if np.isfinite(d)}
        unit = unit or ("M" if base == 10 and (sign * numbers < 0).all() else "")
        table.problems.note(
            table.sheet.title, f"{header.text or 'the dose'} is read as logarithms."
        )
    elif header.unit and not unit:
        return
    table.replace("concentration", Header(header.text, header.key, unit), new)


def choose_names(table: Table) -> None:
    """Settle which columns name the wells' treatments, roles and control groups."""
    role = table.index.get("role")
    loose = role is not None and table.headers[role].key != "role" and role not in table.told
    if loose and not any(map(role_of, _names(table, table.index["role"]))):
        del table.index["role"]
    group = table.index.get("group")
    if group is not None and group not in table.told:
        names = _names(table, group)
        # Runs are numbered, lettered or dated. Words such as WT and KO are levels of a factor.
        if len(names) > 1 and all(
            len(name) > 1 and not any(map(str.isdigit, name)) for name in names
        ):
            del table.index["group"]
    if table.index.get("condition") in table.told or _has_roles(
        table, table.index.get("condition")
    ):
        return
    candidates = [at for at in unclaimed(table) if table.headers[at].text]
    for at in candidates:
        if _has_roles(table, at) and "role" not in table:
            table.claim("condition", at)
            return


def _names(table: Table, at: int) -> Sequence[str]:
    return [name for cell in dict.fromkeys(table.cells(at)) if (name := name_of(cell))]


def _has_roles(table: Table, at: int | None) -> bool:
    """Say whether a column names blanks or controls that were not themselves given doses."""
    names = [] if at is None else _names(table, at)
    words = {name for name in names[:5000] if role_of(name) in ("blank", "lysis", "control")}
    if not words or at is None or "concentration" not in table:
        return bool(words)
    given = {(c, d) for c, d in zip(table.cells(at), table.cells("concentration")) if c in words}
    return len(given) <= 2 * len(words)


def survivors(table: Table) -> tuple[Array, Array]:
    """Return the share alive and the total, from any two of the dead, the living and the total."""
    counts = {n: table.numbers(n, missing=True) for n in _COUNTS if n in table}
    for name, values in counts.items():
        table.reject(values < 0, name, "numbers cannot be negative")
    total = counts["total"] if "total" in counts else counts["dead"] + counts["alive"]
    alive = counts["alive"] if "alive" in counts else total - counts["dead"]
    part = "alive" if "alive" in counts else "dead"
    table.reject((alive < 0) | (alive > total), part, "that is more than the total")
    return alive / np.where(total > 0, total, np.nan), total
