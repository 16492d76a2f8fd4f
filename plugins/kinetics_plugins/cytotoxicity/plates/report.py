"""The report's section on the plates: heat maps and measures of quality."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kinetics_core import Dataset, Results
from kinetics_core.report import Chart, Panel, Part, Scale, Section, Text
from kinetics_core.report.colours import HEAT, INK, WHITE

from .labels import ROWS

_MOST_PLATES = 24
_MARKS = {"control": "C", "lysis": "L", "blank": "B"}


def plate_section(results: Results) -> Section | None:
    """Show the plates, if the wells' places are known."""
    plates = results.study.data.meta.get("plates")
    if not plates:
        return None
    parts: list[Part] = [heat_maps(results.study.data, plates[:_MOST_PLATES])]
    if len(plates) > _MOST_PLATES:
        parts.append(Text(f"These are the first {_MOST_PLATES} of {len(plates)} plates."))
    return Section("Plates", parts)


def heat_maps(data: Dataset, plates: Sequence[Mapping[str, Any]]) -> Chart:
    """Return each plate's readings as they lay on the bench, with its controls marked."""
    caption = (
        "Readings before blanks are subtracted. C marks untreated controls, L lysis controls and B "
        "blanks; × marks a well that was left out. Look for edges and gradients."
    )
    return Chart("plates", caption, lambda: [_plate(data, p) for p in plates], 2, 2.15, aspect=1.5)


def _plate(data: Dataset, plate: Mapping[str, Any]) -> Panel:
    row, column = np.array([(ROWS.index(w[0]), int(w[1:]) - 1) for w in plate["wells"]]).T
    height, width = (8, 12) if row.max() < 8 and column.max() < 12 else (16, 24)
    values, cells = np.array(plate["values"], dtype=float), np.full((height, width), np.nan)
    names = np.full((height, width), "", dtype="U8")
    cells[row, column], names[row, column] = values, plate["wells"]
    numbers = {float(c): str(c + 1) for c in range(0, width, width // 12)}
    across = Scale(low=-0.5, high=width - 0.5, ticks=numbers)
    down = Scale(low=0.5 - height, high=0.5, ticks={-float(r): ROWS[r] for r in range(height)})
    panel = Panel(plate["name"] or "Plate", across, down)
    # A well's name alone would also pick its namesakes on other plates.
    where: dict[str, Any] | None = {"well": names}
    if len(data.meta["plates"]) > 1:
        grouped = "group" in data.columns and plate["name"] in data["group"]
        where = {"well": names, "group": plate["name"]} if grouped else None
    edges = np.arange(width + 1) - 0.5, 0.5 - np.arange(height + 1)
    panel.heat_map(*edges, cells, stops=HEAT, where=where if "well" in data.columns else None)
    for r, c, value, role in zip(row, column, values, plate["roles"]):
        if mark := _MARKS.get(role, "") + "×" * bool(np.isnan(value)):
            dark = value > 0.6 * np.nanmax(values) + 0.4 * np.nanmin(values)
            panel.text(c, -r, mark, WHITE if dark else INK, 56 / height)
    return panel
