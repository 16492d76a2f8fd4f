"""The tidy cytotoxicity table."""

import re
from functools import reduce
from typing import Any

import attrs
import numpy as np

from kinetics_core import Dataset, InputError, ReadOptions
from kinetics_core.arrays import Array, means_among
from kinetics_core.tables import (
    Table,
    TableDesign,
    parse_numbers,
    read_design,
    whole_table,
)
from kinetics_core.tables.columns import codes_of, distinct, spread
from kinetics_core.tables.grids import well_name
from kinetics_core.tables.numbers import is_number
from kinetics_core.tables.source import Source
from kinetics_core.tables.timed import settle_time, trim

from ..plates.layouts import describe
from ..plates.percentages import percent_per_unit
from ..plates.well_reader import WellReader
from .dose_tables import (
    COLUMNS,
    choose_names,
    has_dose_table,
    is_dose_table,
    plain_doses,
    survivors,
    with_one_value,
)

#: What readers print in place of a number. Any other text is more likely a slip of the hand.
_INSTRUMENT = re.compile(r"ovr?flw|over(flow)?|missed|path\?|range\?|#?sat\w*|\?+|\*+|invalid|>.*")
#: Prism marks a value that its user has excluded.
_EXCLUDED = re.compile(r"[-\d.,e]+ ?\*")


@attrs.frozen
class TidyCytotoxicity(WellReader):
    """Cytotoxicity readings, one well per row, with their time and concentration.

    Optional columns are condition, replicate, group (or plate), donor, well and role (sample,
    control, blank or lysis). Any other column that separates wells is a factor, and the readings
    may stand in groups of replicate columns, as in Prism.
    """

    priority = -5
    expects = "a cytotoxicity table with the columns time, concentration and value"

    def recognises(self, source: Source, options: ReadOptions) -> bool:
        return options.layout is None and has_dose_table(source.sheets)

    def read(self, source: Source, options: ReadOptions) -> Dataset:
        table = whole_table(source.sheets, COLUMNS, is_dose_table, with_one_value)
        if table is None:
            raise InputError(f"{source.origin.name} is not {self.expects}.")
        trim(table)
        settle_time(table)
        plain_doses(table)
        choose_names(table)
        columns, units = _described(table)
        if _settle_days(table, columns):
            columns, units = _described(table)
        design = _design(table, columns := dict(before := columns))
        if "time" not in table and design.hours is not None:
            units["time_unit"] = "h"
            design = _design(table, columns := before | {"time": design.hours})
        table.problems.raise_if_any()
        reader, notes = self, list(table.problems.notes)
        if self.signal is None and (scale := _percent_killed(table, columns)):
            reader = attrs.evolve(self, signal="killed")
            columns["value"] = scale * columns["value"]
            notes.append(
                "By their heading the readings are the share killed, so each value is the "
                "percentage left; --signal inside says otherwise."
            )
        # Only a live-cell export has its wells in headings.
        followed = table.index.get("well") in table.sheet.made
        data = reader.dataset(columns, units, notes, source.origin.name, followed=followed)
        timed = {} if "time" in columns else {"timed": False}
        return attrs.evolve(design.onto(data), meta={**data.meta, **timed})


def _described(table: Table) -> tuple[dict[str, Array], dict[str, Any]]:
    columns, units = describe(table, "all")
    columns |= _readings(table)
    _check_filled(table, columns)
    columns |= _places(table)
    table.problems.raise_if_any()
    return columns, units


def _percent_killed(table: Table, columns: dict[str, Array]) -> float | None:
    """Return what turns the readings into percentages killed, if their heading says they are."""
    if "value" not in table or not np.isin(columns["role"], ("sample", "control", "empty")).all():
        return None
    dose = np.where(columns["role"] == "control", 0.0, columns["concentration"])
    headings = [text for text, role in table.folded.items() if role == "value"]
    sign = "%" * any(type(cell) is str and cell.endswith("%") for cell in table.cells("value"))
    scales = {
        percent_per_unit(heading + sign, columns["value"], dose)
        for heading in headings or [table.headers[table.index["value"]].text]
    }
    return scales.pop() if len(scales) == 1 and (dose > 0).any() else None


def _readings(table: Table) -> dict[str, Array]:
    if "value" not in table:
        return dict(zip(("value", "total"), survivors(table)))
    cells = [c.removesuffix("%").rstrip() if type(c) is str else c for c in table.cells("value")]
    value, unread = parse_numbers(cells, table.sheet)
    printed = [
        i
        for i in unread
        if not is_number(cells[i])
        and (_INSTRUMENT.fullmatch(cells[i].lower()) or _EXCLUDED.fullmatch(cells[i]))
    ]
    table.reject_each({i: unread[i] for i in sorted(unread.keys() - set(printed))}, "value")
    columns = {"value": value}
    if printed:
        columns["flag"], columns["place"] = np.full((2, len(cells)), "", dtype=object)
        columns["flag"][printed] = [f"reads {cells[i]}" for i in printed]
        columns["place"][printed] = [f"on {table.sheet.spot(table.rows[i])}" for i in printed]
    # `kinetics read` prints these.
    if "maximum" in table and "lysis_wells" in table:
        columns |= {name: table.numbers(name) for name in ("maximum", "lysis_wells")}
        table.reject(columns["lysis_wells"] < 1, "lysis_wells", "it must be at least 1")
    if "total" in table and table.headers[table.index["total"]].key == "total":
        total = parse_numbers(table.cells("total"), table.sheet)[0]
        alive = np.nan_to_num(value * total)
        if not (value > 1).any() and (total > 0).any() and np.allclose(alive, alive.round()):
            columns["total"] = total
    return columns


def _check_filled(table: Table, columns: dict[str, Array]) -> None:
    if "condition" in table:
        nameless = (columns["condition"] == "") & np.isin(columns["role"], ("empty", "sample"))
        filled = np.array(
            [c is not None for c in table.cells("value")] if "value" in table else True
        )
        table.reject(nameless & filled, "condition", "fill it in on every row")
    if "concentration" in table and (columns["concentration"] > 0).any():
        empty = np.array([cell is None for cell in table.cells("concentration")])
        sample = columns["role"] == "sample"
        table.reject(empty & sample, "concentration", "give one, or 0 for a control")


def _places(table: Table) -> dict[str, Array]:
    columns = {"plate": table.text("plate", missing=True)} if "plate" in table else {}
    if "well" in table:
        wells = table.text("well", missing=True)
        names = {name: well_name(name) for name in set(wells.tolist())}
        if all(names.values()):
            columns["well"] = np.array([names[name] for name in wells.tolist()])
        else:
            columns["well_id"] = wells
    return columns


def _design(table: Table, columns: dict[str, Array]) -> TableDesign:
    """Judge the other columns, and put what they say into `columns`."""
    own, at = columns["own"], table.index.get("condition", table.index.get("sample"))
    points = [
        np.nan_to_num(columns[n], nan=-1.0) for n in ("time", "concentration") if n in columns
    ]
    idle = {"condition", "replicate", "sample"} | {
        "maximum",
        "lysis_wells",
        "total",
    } - columns.keys()
    idle |= {"dead", "alive"} if "value" in table else set()
    used = {position: name for name, position in table.index.items() if name not in idle}
    if "condition" in table and _names_wells(table, columns, points):
        table.claim("sample", table.index.pop("condition"))
    # Runs and donors have controls of their own, so rows that differ in them are not alike.
    places = [columns[name] for name in ("group", "donor", "plate") if name in columns]
    design = read_design(
        table,
        points,
        used,
        apart=[*places, columns["role"]],
        values=columns["value"],
        labels=None if at is None else {at: columns["condition"]},
        among=own & np.isin(columns["role"], ("sample", "control")),
        runs=True,
    )
    heading = "" if at is None else table.headers[at].text
    if others := [levels for name, levels in design.levels.items() if name != heading]:
        _share_untreated(columns)
        known = [np.where(np.isin(levels, levels[own]), levels, "") for levels in others]
        columns["stratum"] = reduce(lambda a, b: np.char.strip(a + "\t" + b), known)
    if design.factors or "sample" in table:
        columns["condition"] = np.where(columns["own"], design.condition, columns["condition"])
    if design.run is not None:
        before = columns.get("group", np.full(len(own), ""))
        columns["group"] = np.char.strip(before + " " + design.run)
    if any(role.role == "replicate" for role in design.roles) and "well" not in columns:
        columns.setdefault("replicate", design.replicate)
    told = "replicate" in table.told.values() and "replicate" in columns and "group" not in columns
    if told and 2 * distinct(design.condition, columns["replicate"], *points) <= len(own):
        columns["group"] = columns.pop("replicate")  # Each holds a whole run of wells.
    return design


def _names_wells(table: Table, columns: dict[str, Array], points: list[Array]) -> bool:
    """Say whether each name belongs to one well of a series of doses, as in `drugA_10_1`."""
    if "concentration" not in table or table.index["condition"] in table.told:
        return False
    dosed = columns["concentration"] > 0
    covered = spread(codes_of(columns["condition"][dosed]), codes_of(*points)[dosed])
    return len(covered) > 5 and covered.max() == 1 and distinct(points[-1][dosed]) > 3


def _share_untreated(columns: dict[str, Array]) -> None:
    """Let the one name that has no dose serve as the control of those that have no control."""
    names = np.unique(columns["condition"][(columns["role"] == "control") & columns["own"]])
    if len(names) == 1 and (columns["role"] == "sample").any():
        rows = columns["condition"] == names[0]
        if not (columns["role"][rows] == "sample").any():
            columns["own"] = columns["own"] & ~rows


def _settle_days(table: Table, columns: dict[str, Array]) -> bool:
    """Say what days 1, 2, 3, … are taken for. Return True if they were made the runs."""
    if "time" not in table or table.index["time"] in table.told:
        return False
    header, days = table.headers[table.index["time"]], np.unique(columns["time"])
    if header.key != "day" or len(days) < 2 or (days != np.arange(1, len(days) + 1)).any():
        return False
    if runs := "group" not in table and _are_runs(columns):
        table.claim("group", table.index.pop("time"))
        text = (
            "is read as the days on which the experiment was repeated, since each has its own "
            "plates and the effect goes up and down between them. If they are days of exposure, "
            f'give --column "{header.text}=time".'
        )
    else:
        text = (
            "is read as days of exposure. If it numbers the days on which the experiment was "
            f'repeated, give --column "{header.text}=replicate".'
        )
    table.problems.note(table.sheet.title, f"{header.text!r} {text}")
    return runs


def _are_runs(columns: dict[str, Array]) -> bool:
    """Say whether days of several plates each show no trend, as a longer exposure would."""
    day, value = columns["time"].astype(int) - 1, columns["value"]
    if "plate" not in columns or spread(day, codes_of(columns["plate"])).min() < 2:
        return False
    with np.errstate(invalid="ignore", divide="ignore"):
        treated, control = (
            means_among(day, value, columns["role"] == role) for role in ("sample", "control")
        )
        effect = np.abs(1 - treated / control)
    return bool(effect[-1] <= effect[0] and (np.diff(effect) > 0).any())
