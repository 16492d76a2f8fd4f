"""One reading for each well, joined to the plate map."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from kinetics_core import InputError
from kinetics_core.arrays import Array, label_rows
from kinetics_core.errors import suggest
from kinetics_core.tables import Sheet, name_key
from kinetics_core.tables.problems import some

from .amounts import parse_times
from .exports import REFERENCE, Readings, wavelength

#: Formazan absorbs in the first range of wavelengths, in nm, and hardly at all in the second.
_SIGNAL, _BACKGROUND = range(440, 571), range(600, 751)
_TIME = re.compile(r"\b(?:day ?\d+|\d+(?:\.\d+)? ?(?:h|hrs?|hours?|d|days?))\b", re.IGNORECASE)


def one_channel(
    readings: Readings, signal: Any, reference: Any, file: str, notes: list[str]
) -> Readings:
    """Choose the wavelength that measures LDH, and subtract any reference wavelength."""
    names = list(dict.fromkeys(readings.channel.tolist()))
    signal, reference = (_channel(given, names, file) for given in (signal, reference))
    if signal is None:
        rest = [name for name in names if name != reference]
        dark = [n for n in rest if wavelength(n) in _BACKGROUND or REFERENCE.search(n)]
        lit = [n for n in rest if n not in dark and wavelength(n) in (None, *_SIGNAL)]
        if len(rest) == 1:
            signal = rest[0]
        elif reference is None and len(rest) == 2 and len(dark) == len(lit) == 1:
            signal, reference = lit[0], dark[0]
        else:
            raise InputError(
                f"{file} holds several reads of a plate: {some(names, repr)}. Choose one with "
                "--reader plate:channel=NAME, adding ,reference=NAME to subtract another. If they "
                "are different plates, title them Plate 1, Plate 2, ….",
                option="channel",
            )
    chosen = readings.take(readings.channel == signal)
    if reference is None:
        return chosen
    other = readings.take(readings.channel == reference)
    found = dict(
        zip(
            zip(other.plate, other.well, other.clock, other.time.astype(str)),
            zip(other.value, other.flag),
        )
    )
    keys = zip(chosen.plate, chosen.well, chosen.clock, chosen.time.astype(str))
    value, flag = map(np.array, zip(*(found.get(key, (np.nan, "is empty")) for key in keys)))
    notes.append(f"The reference read, {reference}, is subtracted from {signal or 'the other'}.")
    flag = np.where((chosen.flag == "") & (flag != ""), "reference " + flag, chosen.flag)
    return chosen._replace(value=chosen.value - value, flag=flag)


def _channel(given: Any, names: list[str], file: str) -> str | None:
    if given is None:
        return None
    wanted = name_key(str(given))
    found = [name for name in names if name_key(name) == wanted]
    found = found or [name for name in names if str(wavelength(name)) == wanted]
    if len(found) != 1:
        raise InputError(f"{file} has no one read named {given!r}. {suggest(str(given), names)}")
    return found[0]


def one_moment(readings: Readings, kinetic: str | None, file: str) -> Readings:
    """Reduce a kinetic read to each well's slope per minute or last reading, or time it."""
    first, well = label_rows(readings.plate, readings.well)
    if len(first) == len(well) or not np.isnan(readings.time).any():
        return readings
    if kinetic is None:
        raise InputError(
            f"{file} is a kinetic read, with several readings of each well. Add "
            "--reader plate:kinetic=slope for the rate of the reaction, kinetic=last, or "
            "kinetic=course if living cells were followed.",
            option="kinetic",
        )
    minutes = np.array([_minutes(clock) for clock in readings.clock.tolist()])
    if kinetic == "course":
        return readings._replace(time=minutes / 60)
    last = np.zeros(len(first), dtype=int)
    last[well] = np.arange(len(well))
    reduced = readings.take(last)
    if kinetic == "slope":
        centred = minutes - (np.bincount(well, minutes) / np.bincount(well))[well]
        with np.errstate(invalid="ignore"):
            slope = np.bincount(well, centred * readings.value) / np.bincount(well, centred**2)
        flag = np.full(len(first), "", dtype=readings.flag.dtype)
        flag[well[readings.flag != ""]] = readings.flag[readings.flag != ""]
        reduced = reduced._replace(value=slope, flag=flag)
    return reduced.take(np.argsort(first))


def _minutes(clock: str) -> float:
    """Read `h:mm:ss`, or `mm:ss` as readers write the first hour."""
    days, _, rest = clock.rpartition(".")
    parts = [float(part) for part in rest.split(":") if part.isdecimal()]
    return 1440 * float(days or 0) + sum(p * 60.0 ** (i - 1) for i, p in enumerate(parts[::-1]))


def joined(
    readings: Readings, layout: Mapping[str, Array], units: dict[str, Any], notes: list[str]
) -> tuple[dict[str, Array], Array]:
    """Return the map's columns for each mapped reading, its value and flag, and its map row."""
    plates, mapped = (list(dict.fromkeys(p.tolist())) for p in (readings.plate, layout["plate"]))
    match = {plate: plate_in_map(plate, plates, mapped) for plate in plates}
    if len(plates) > 1 and len(mapped) == 1 and None not in match.values():
        notes.append(f"The one map is applied to each of the plates {some(plates, repr)}.")
    rows = {place: i for i, place in enumerate(zip(layout["plate"], layout["well"]))}
    row = np.array([rows.get((match[p], w), -1) for p, w in zip(readings.plate, readings.well)])
    if (row < 0).all():
        raise InputError(
            f"No mapped well was read. The map has the plates {some(mapped, repr)} and the wells "
            f"{some(layout['well'].tolist())}; the export has {some(plates, repr)} and "
            f"{some(readings.well.tolist())}.",
            option="layout",
        )
    if (row < 0).any():
        count = len(label_rows(readings.plate[row < 0], readings.well[row < 0])[0])
        notes.append(f"{count} wells are not in the map, and are left out.")
    unread = (layout["role"] != "empty") & np.isin(
        layout["plate"], [m for m in match.values() if m is not None]
    )
    unread[row[row >= 0]] = False
    if unread.any():
        notes.append(
            f"These wells of the map have no reading: {some(layout['well'][unread].tolist())}."
        )
    readings = readings.take(row >= 0)
    columns = {name: column[row[row >= 0]] for name, column in layout.items()}
    columns |= {"plate": readings.plate, "value": readings.value, "flag": readings.flag}
    times = {plate: _TIME.search(plate) for plate in plates}
    if not np.isnan(readings.time).any():
        columns["time"], units["time_unit"] = readings.time, "h"
    elif "time" not in columns and all(times.values()):
        cells = [found[0] for plate in readings.plate.tolist() if (found := times[plate])]
        columns["time"], _, units["time_unit"] = parse_times(cells, Sheet("", [[]]), "")
        notes.append("Exposure times are taken from the plates' names.")
    return columns, row[row >= 0]


def plate_in_map(plate: str, plates: list[str], mapped: list[str]) -> str | None:
    if mapped == [""] or len(plates) == len(mapped) == 1:
        return mapped[0]

    def key(name: str) -> str:
        return name_key(name).removeprefix("plate").lstrip("0")

    return next((name for name in mapped if key(name) == key(plate)), None)
