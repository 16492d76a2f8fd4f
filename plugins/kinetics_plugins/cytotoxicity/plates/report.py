"""The report's section on the plates: heat maps and measures of quality."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kinetics_core import Dataset, Results
from kinetics_core.output import as_columns
from kinetics_core.report import (
    Chart,
    ColourScale,
    Panel,
    Part,
    PlateGrid,
    Section,
    Table,
    Text,
)
from kinetics_core.report.charts.colours import BLUE, HEAT, INK, RED, WHITE
from kinetics_core.text.wording import listed

from .quality import has_edge_effect

_MOST_PLATES = 24
_MARKS = {"control": "C", "lysis": "L", "blank": "B", "effector": "E", "volume": "V"}
_MARKS |= {"positive": "P", "substance": "S", "spiked": "S"}
_AGAINST = {"lysis": "lysis wells", "positive": "positive controls", "blank": "blanks"}


def plate_tables(data: Dataset) -> dict[str, dict[str, list[Any]]]:
    """Return the table of each plate's quality, if the wells' places are known."""
    names = ("z_prime", "against", "control_cv", "edge_effect", "edge_p_value")
    rows = [
        {"plate": plate["name"], **{name: plate[name] for name in names}}
        | {"outlying": " ".join(well["well"] for well in plate["outlying"])}
        for plate in data.meta.get("plates", ())
        if "z_prime" in plate
    ]
    return {"plate_quality": as_columns(rows)} if rows else {}


def plate_section(results: Results) -> Section | None:
    """Show the plates and their quality, if the wells' places are known."""
    data = results.study.data
    if not (plates := data.meta.get("plates")):
        return None
    parts: list[Part] = [heat_maps(data, plates[:_MOST_PLATES])]
    if len(plates) > _MOST_PLATES:
        parts.append(Text(f"These are the first {_MOST_PLATES} of {len(plates)} plates."))
    if table := plate_tables(data).get("plate_quality"):
        columns = {
            "Plate": [name or "Plate" for name in table["plate"]],
            "Z′": table["z_prime"],
            "Untreated wells against": [_AGAINST.get(role) for role in table["against"]],
            "CV of untreated wells (%)": table["control_cv"],
            "Outer wells against inner (%)": table["edge_effect"],
            "Outlying wells": [wells or "none" for wells in table["outlying"]],
        }
        caption = (
            "Z′ above 0.5 means well separated controls. Outer wells are compared with their own "
            "replicates further in; plates where they differ by more than chance are marked."
        )
        marked = [i for i, plate in enumerate(plates) if has_edge_effect(plate)]
        parts.append(Table(columns, caption, marked, name="quality"))
    return Section("Plates", parts)


def heat_maps(data: Dataset, plates: Sequence[Mapping[str, Any]]) -> Chart:
    """Return each plate's readings as they lay on the bench, and their gaps from replicates."""
    used = {role for plate in plates for role in plate["roles"]}
    key = listed((f"{mark} {role}" for role, mark in _MARKS.items() if role in used), 8)
    caption = (
        "Readings before blanks are subtracted, and how far each is from the mean of its "
        "replicates, where an edge or a gradient stands out. "
        + f"Letters mark the roles: {key}. " * bool(key)
        + "× marks a well that was left out, and ! one that is outlying."
    )

    def panels() -> list[Panel]:
        return [
            _plate(data, p, kind) for p in plates for kind in ("values", "deviations") if kind in p
        ]

    return Chart("plates", caption, panels, 2, 2.15, aspect=1.5)


def _plate(data: Dataset, plate: Mapping[str, Any], kind: str) -> Panel:
    grid, values = PlateGrid(plate["wells"]), np.array(plate[kind], dtype=float)
    cells, names = grid.cells(values), grid.cells(plate["wells"], "")
    panel = grid.panel(plate["name"] or "Plate")
    if kind == "deviations":
        most = max(float(np.nanmax(np.abs(np.append(values, 0)))), 10.0)
        panel.title = "Against replicates (%)"
        panel.colour_scale = ColourScale("", -most, most, (BLUE, "#f4f4f4", RED))
    # A well's name alone would also pick its namesakes on other plates.
    where: dict[str, Any] | None = {"well": names}
    if len(data.meta["plates"]) > 1:
        grouped = "group" in data.columns and plate["name"] in data["group"]
        where = {"well": names, "group": plate["name"]} if grouped else None
    panel.heat_map(*grid.edges, cells, stops=HEAT, where=where if "well" in data.columns else None)
    outlying = {well["well"] for well in plate.get("outlying", ())}
    readings = np.array(plate["values"], dtype=float)
    unfitted = [
        w
        for w in data.meta.get("outliers", ())
        if w.get("group", "") in ("", plate["name"]) or len(data.meta["plates"]) == 1
    ]
    readings[np.isin(plate["wells"], [well.get("well", "") for well in unfitted])] = np.nan
    for x, y, value, role, well in zip(grid.x, grid.y, readings, plate["roles"], plate["wells"]):
        if mark := _MARKS.get(role, "") + "×" * bool(np.isnan(value)) + "!" * (well in outlying):
            dark = kind == "values" and value > 0.6 * np.nanmax(values) + 0.4 * np.nanmin(values)
            panel.text(x, y, mark, WHITE if dark else INK, 56 / grid.height)
    return panel
