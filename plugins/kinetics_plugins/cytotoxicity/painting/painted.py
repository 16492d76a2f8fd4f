"""A plate map that is being painted. It is saved as a table with a row for each well."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from kinetics_core import InputError
from kinetics_core.output import csv_text
from kinetics_core.tables import name_key, name_of, split_header
from kinetics_core.tables.grids import position
from kinetics_core.tables.source import Source
from kinetics_core.tables.units import conversion

from ..plates.exports import PLACE, listed_wells, well_list
from ..plates.joining import plate_in_map
from ..plates.labels import role_of
from ..plates.layouts import DESCRIPTION, EFFECTOR_UNITS
from ..plates.maps import PlateMap, Shape, read_map
from ..readers.plate import own_map

ROLE, NAME, DOSE, RATIO = "role", "condition", "concentration", "E:T"
#: What a well holds. Any other heading is a factor, or the time.
CONTENTS = (ROLE, NAME, DOSE, RATIO)
_FREE = ("time", "replicate", "group", "donor")
_TAKEN = {
    name_key(word)
    for name, more in (DESCRIPTION | PLACE).items()
    if name not in _FREE
    for word in (name, *more)
}

#: A well's entries by heading.
Entries = Mapping[str, str]


def written(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.6g}"


@attrs.frozen
class Painted:
    """Wells by plate and name. The plate `""` serves every plate, and `unit` is the doses'."""

    wells: Mapping[tuple[str, str], Entries] = attrs.field(factory=dict)
    unit: str = ""

    @property
    def shared(self) -> bool:
        return not any(plate for plate, _ in self.wells)

    @property
    def factors(self) -> list[str]:
        headings = (heading for entries in self.wells.values() for heading in entries)
        return [heading for heading in dict.fromkeys(headings) if heading not in CONTENTS]

    def on(self, plate: str) -> dict[str, Entries]:
        return {well: own for (name, well), own in self.wells.items() if name in ("", plate)}

    def with_entries(self, plate: str, entries: Mapping[str, Entries]) -> Painted:
        """Write into some wells. An empty entry removes what was there."""
        wells = dict(self.wells)
        for well, new in entries.items():
            merged = {**wells.get((plate, well), {}), **new}
            wells[plate, well] = {heading: text for heading, text in merged.items() if text}
        return attrs.evolve(self, wells={place: own for place, own in wells.items() if own})

    def cleared(self, plate: str, wells: Iterable[str]) -> Painted:
        nothing = dict.fromkeys([*CONTENTS, *self.factors], "")
        return self.with_entries(plate, dict.fromkeys(wells, nothing))

    def with_role(self, plate: str, wells: Iterable[str], role: str) -> Painted:
        """Make wells controls of every treatment. They keep their factors."""
        entries = dict.fromkeys(CONTENTS, "") | {ROLE: role}
        return self.with_entries(plate, dict.fromkeys(wells, entries))

    def with_doses(
        self, plate: str, doses: Mapping[str, float], unit: str, name: str, role: str = "sample"
    ) -> Painted:
        """Add a treatment, whose doses may be NaN. With no name, wells keep the one they have."""
        repainted = {(plate, well) for well in doses}
        others = any(DOSE in own for place, own in self.wells.items() if place not in repainted)
        dosed = not all(map(math.isnan, doses.values()))
        kept = self.unit if others or not dosed else unit
        factor = conversion(unit or "no unit", kept or "no unit") if dosed else 1.0
        if factor is None:
            raise InputError(
                f"The map's other concentrations are in {kept or 'no unit'}, to which "
                f"{unit or 'a bare number'} "
                "cannot be converted. Use one kind of unit, or put this amount in the name."
            )
        converted = {well: dose * factor for well, dose in doses.items()}
        return attrs.evolve(self._with_amounts(plate, DOSE, converted, name, role), unit=kept)

    def with_ratios(
        self, plate: str, ratios: Mapping[str, float], name: str, role: str = "sample"
    ) -> Painted:
        return self._with_amounts(plate, RATIO, ratios, name, role)

    def _with_amounts(
        self, plate: str, heading: str, amounts: Mapping[str, float], name: str, role: str
    ) -> Painted:
        # What a control was called, such as DMSO, is no name for a treatment.
        names = {w: own.get(NAME, "") for w, own in self.on(plate).items() if own.get(ROLE) == role}
        entries = {
            well: {ROLE: role, NAME: name or names.get(well, ""), heading: written(amount)}
            for well, amount in amounts.items()
        }
        return self.with_entries(plate, entries)

    def with_level(self, plate: str, wells: Iterable[str], factor: str, level: str) -> Painted:
        if not name_key(factor):
            raise InputError("Name the factor, such as cell line, donor or time (h).")
        if split_header(factor).key in _TAKEN:
            raise InputError(f"A map has its own use for {factor!r}. Give the factor another name.")
        factor = next((own for own in self.factors if name_key(own) == name_key(factor)), factor)
        return self.with_entries(plate, {well: {factor: level} for well in wells})

    def apart(self, plates: Iterable[str]) -> Painted:
        """Give each plate a map of its own, starting from what serves it now."""
        wells = {(plate, w): own for plate in plates for w, own in self.on(plate).items()}
        return attrs.evolve(self, wells=wells)

    def together(self, plate: str) -> Painted:
        """Let one plate's map serve all."""
        return attrs.evolve(self, wells={("", w): own for w, own in self.on(plate).items()})

    def to_csv(self) -> str:
        places = sorted(self.wells, key=lambda place: (place[0], position(place[1])))
        rows = [{ROLE: "empty", **self.wells[place]} for place in places]
        columns = {"well": [well for _, well in places]}
        if not self.shared:
            columns["plate"] = [plate for plate, _ in places]
        for name in (*CONTENTS, *self.factors):
            cells = [row.get(name, "") for row in rows]
            if any(cells) or name in (ROLE, NAME):
                columns[f"{name} ({self.unit})" if name == DOSE and self.unit else name] = cells
        return csv_text(columns)


def load(
    source: Source, shape: Shape = lambda: None, roles: Mapping[str, str] | None = None
) -> Painted:
    """Read a map of any form. `roles` overrule those that its labels give."""
    return _as_saved(source) or _as_understood(read_map(source, shape), roles or {})


def _as_saved(source: Source) -> Painted | None:
    """Read `to_csv`'s table word for word, since a half-painted map may not yet make sense."""
    if not re.match(rb"well,(plate,)?role,condition\b", source.data):
        return None
    table = well_list(source.sheets, DESCRIPTION)
    if table is None:
        return None
    headings = {i: header.text for i, header in enumerate(table.headers) if header.text}
    for name in ("well", "plate"):
        headings.pop(table.index.get(name, -1), None)
    if dosed := DOSE in table:
        headings[table.index[DOSE]] = DOSE
    wells = {}
    for row, plate, well in listed_wells(table):
        own = {heading: name_of(table.sheet.rows[row][i]) for i, heading in headings.items()}
        own[ROLE] = role_of(own[ROLE]) or ""
        amounts = (own.get(name, "") for name in (DOSE, RATIO))
        if not own[ROLE] or not all(re.fullmatch(r"([\d.]+(e[+-]\d+)?)?", a) for a in amounts):
            return None
        own[ROLE] = own[ROLE].replace("empty", "")
        wells[plate, well] = {heading: text for heading, text in own.items() if text}
    return Painted(wells, table.unit(DOSE) if dosed else "")


def _as_understood(found: PlateMap, roles: Mapping[str, str]) -> Painted:
    columns, unit = found.columns, found.units.get("concentration_unit", "")
    told = {name_key(label): role for label, role in roles.items()}
    amount = RATIO if unit == EFFECTOR_UNITS[0] else DOSE
    further: dict[str, Sequence[Any]] = {n: columns[n].tolist() for n in _FREE[1:] if n in columns}
    further |= {heading: levels.tolist() for heading, levels in found.levels.items()}
    if "time" in columns:
        heading = f"time ({found.units['time_unit']})" if "time_unit" in found.units else "time"
        further[heading] = list(map(written, columns["time"].tolist()))
    wells = {}
    for i, place in enumerate(zip(columns["plate"].tolist(), columns["well"].tolist())):
        role = told.get(name_key(str(columns["label"][i])), str(columns[ROLE][i]))
        own = {ROLE: role, NAME: str(columns[NAME][i]), amount: written(columns[DOSE][i])}
        own |= {heading: str(cells[i]) for heading, cells in further.items()}
        if role != "empty":
            wells[place] = {heading: text for heading, text in own.items() if text}
    return Painted(wells, unit if amount == DOSE else "")


def current(options: Mapping[str, Any], shape: Shape, plates: list[str]) -> Painted:
    """Return the map that reading would use, with its plates named as the exports name them."""
    layout = options.get("layout")
    source = Source(Path(layout)) if layout else own_map(Source(Path(options["data"][0])))
    painted = load(source, shape, options.get("role")) if source else Painted()
    mapped = list(dict.fromkeys(plate for plate, _ in painted.wells))
    names = {} if painted.shared else {plate_in_map(p, plates, mapped): p for p in plates}
    wells = {(names.get(plate, plate), well): own for (plate, well), own in painted.wells.items()}
    return attrs.evolve(painted, wells=wells)
