"""The maps that live-cell instruments keep: an Incucyte .PlateMap and an RTCA Layout sheet."""

import re
from collections import Counter
from typing import Any, NamedTuple
from xml.etree import ElementTree

from kinetics_core import InputError
from kinetics_core.tables import Sheet, name_of
from kinetics_core.tables.grids import ROWS
from kinetics_core.tables.source import Source

from .amounts import AMOUNT
from .grids import find_blocks
from .labels import role_of
from .layouts import RATIO

_ITEM = re.compile(r"(.+?)\s*\(([^()]*)\)")
_COUNT = re.compile(r"\d+(?:\.\d+)?")


class _Well(NamedTuple):
    """The number of each kind of cell, the amount of each compound, and anything else."""

    cells: dict[str, float]
    compounds: dict[str, str]
    others: list[str]


def is_plate_map(source: Source) -> bool:
    return b"<plateMap" in source.data[:500]


def instrument_map(source: Source) -> Sheet | None:
    """Return the map as a table with one row per well, if the file holds one of these."""
    wells = _incucyte(source) if is_plate_map(source) else _rtca(source)
    return Sheet("", _rows(wells), source.origin.name) if wells else None


def _incucyte(source: Source) -> dict[str, _Well]:
    wells = {}
    try:
        for element in ElementTree.fromstring(source.data).iter("well"):
            well = _Well({}, {}, [])
            for item in element.iter("wellItem"):
                about = next(item.iter("referenceItem"), item).attrib
                name = about.get("description") or about.get("displayName") or "unnamed"
                if item.get("type") == "Compound":
                    amount = f"{float(item.get('concentration', 0)):.12g}"
                    well.compounds[name] = f"{amount} {item.get('concentrationUnits', '')}".strip()
                elif item.get("type") == "CellType":
                    well.cells[name] = float(item.get("seedingDensity", 0))
                else:
                    well.others.append(name)
            if any(well):
                wells[f"{ROWS[int(element.attrib['row'])]}{int(element.attrib['col']) + 1}"] = well
    except (ElementTree.ParseError, ValueError, KeyError, IndexError) as error:
        raise InputError.at(
            source.place, f"this plate map is damaged ({error}). Export it again."
        ) from error
    if not wells:
        raise InputError.at(source.place, "this plate map describes no well.")
    return wells


def _rtca(source: Source) -> dict[str, _Well]:
    """Read a grid whose cells have a line for each content: `A549(5000)`, `Drug(1.00ng/ml)`."""
    sheets = (sheet for sheet in source.sheets if sheet.name.casefold() == "layout")
    wells = {}
    for block in (block for sheet in sheets for block in find_blocks(sheet)):
        for name, cell in zip(block.places, block.cells):
            well = _Well({}, {}, [])
            for line in filter(None, map(str.strip, name_of(cell).splitlines())):
                item = _ITEM.fullmatch(line)
                if item and _COUNT.fullmatch(item[2]):
                    well.cells[item[1]] = float(item[2])
                elif item and AMOUNT.fullmatch(item[2]):
                    well.compounds[item[1]] = item[2]
                else:
                    well.compounds[item[1] if item and not item[2] else line] = ""
            if any(well):
                wells[name] = well
    return wells if any(well.cells for well in wells.values()) else {}


def _rows(wells: dict[str, _Well]) -> list[list[Any]]:
    """Effector cells at several numbers are the dose, and else the compound with most amounts."""
    mixed = [list(w.cells.items()) for w in wells.values() if len(w.cells) > 1]
    # The targets are there in the same number throughout; failing that, they are named first.
    numbers = Counter(name for name, _ in {item for cells in mixed for item in cells})
    targets = {min(cells, key=lambda item: numbers[item[0]])[0] for cells in mixed}
    effectors = numbers.keys() - targets
    strengths = Counter(
        n for n, _ in {item for w in wells.values() for item in w.compounds.items()}
    )
    seeded = Counter(n for n, _ in {item for w in wells.values() for item in w.cells.items()})
    graded = any(numbers[name] > 1 for name in effectors)
    counted = all(count for cells in mixed for _, count in cells)
    usual = next((count for cells in mixed for name, count in cells if name in targets), 1.0)
    rows: list[list[Any]] = [
        [
            "well",
            "condition",
            "concentration",
            "role",
            RATIO if counted else "Effector number",
            "cells",
            "added compound",
            "growth condition",
        ]
    ]
    for name, well in wells.items():
        killers = {n: count for n, count in well.cells.items() if n in effectors}
        cells = {n: count for n, count in well.cells.items() if n not in effectors}
        active = sorted(well.compounds, key=lambda n: (-strengths[n], n))
        solvents = [n for n in active if role_of(AMOUNT.sub("", n)) == "control"]
        active = [n for n in active if n not in solvents] or solvents * (not killers)
        added = [f"{n} {well.compounds[n]}".strip() for n in active if n not in solvents]
        ratio, dose, condition = None, None, " + ".join(killers) or "untreated"
        if graded or (killers and max(strengths.values(), default=0) < 2):
            ratio = (
                sum(killers.values()) / (sum(cells.values()) or usual if counted else 1)
                if killers
                else None
            )
            if not killers and active and role_of(AMOUNT.sub("", active[0])) == "lysis":
                condition, added = active[0], []
        else:
            condition, dose = (
                (active[0], well.compounds[active[0]]) if active else ("untreated", None)
            )
            added = [*added[1:], *killers]
        grown = [f"{n} {count:g}" if seeded[n] > 1 else n for n, count in cells.items()]
        role = "effector" if killers and not cells else None
        extra = (" + ".join(names) or None for names in (grown, added, well.others))
        rows.append([name, condition, dose or None, role, ratio, *extra])
    if any(row[6] for row in rows[1:]):
        for row in rows[1:]:
            row[6] = row[6] or ("no drug" if row[3] is None else None)
    kept = [i for i, column in enumerate(zip(*rows[1:])) if any(column)]
    return [[row[i] for i in kept] for row in rows]
