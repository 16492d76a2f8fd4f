"""Any assay's data as a chart, before there is a fit."""

from typing import Any

import numpy as np

from kinetics_core import Dataset
from kinetics_core.arrays import Array, label_rows
from kinetics_core.report import Chart, Panel, PlateGrid, Scale
from kinetics_core.report.charts.colours import BLUE, INK
from kinetics_core.tables.columns import WELL
from kinetics_core.text.wording import capitalised, cell

from .wells import add_crosses

_PANELS, _POINTS = 15, 6000
_CLICK = "Click one to leave it out, or put it back."
_POINTS_ARE = f"Points are wells, and lines their means. {_CLICK}"


def readings_chart(data: Dataset, left_out: Array, condition: str) -> Chart | None:
    """Plot one condition along the design's longest scale, apart for each value of the rest."""
    rows = data.rows_of(condition)
    rows = rows[np.isfinite(data.observed[rows])]
    sizes = {name: len(np.unique(column[rows])) for name, column in data.design.items()}
    numeric = [name for name in sizes if data[name].dtype.kind in "fiu"]
    if not (numeric and len(rows)):
        return None
    axis = max(numeric, key=lambda name: (sizes[name], name != "time"))
    others = [n for n in sizes if n != axis and sizes[n] > 1 and data[n].dtype.kind != "b"]
    if len(others) > 2:  # Its rows are no simple grid.
        return _measured(data, left_out, condition)
    first, label = label_rows(np.zeros(len(rows)), *(data[name][rows] for name in others))
    most = max(min(_PANELS, _POINTS * len(first) // len(rows)), 1)
    chosen = np.unique(np.linspace(0, len(first) - 1, most).round().astype(int))
    panels = [_panel(data, rows[label == i][:_POINTS], axis, others, left_out) for i in chosen]
    columns = min(len(panels), 4 if len(panels) in (4, 7, 8, 11, 12) else 5 if most > 6 else 3)
    columns = 3 if len(panels) in (5, 6) else columns
    height = 1.9 if len(panels) < 3 else 1.3 if len(panels) <= columns else 0.85
    caption = _POINTS_ARE
    caption += f" {len(panels)} of {len(first)} panels are drawn." * (len(panels) < len(first))
    return Chart(f"data-{condition}", caption, panels, columns, height, share_y=True)


def _measured(data: Dataset, left_out: Array, condition: str) -> Chart | None:
    """Plot what the assay measures in each well."""
    units, first, well = np.unique(data.unit, return_index=True, return_inverse=True)
    fixed = [name for name, column in data.columns.items() if (column[first][well] == column).all()]
    measured, panels = data.assay.measurements(data), []
    for quantity in data.assay.quantities(data):
        own = [(m, m.conditions == condition) for m in measured if m.quantity == quantity.name]
        own = [(m, chosen & np.isfinite(m.values)) for m, chosen in own]
        if not any(chosen.any() for _, chosen in own):
            continue
        axis = "time" if len({m.time for m, _ in own}) > 1 else "concentration"
        places = [(m.time if axis == "time" else m.concentration, c.sum()) for m, c in own]
        rows = first[units.searchsorted(np.concatenate([m.wells[c] for m, c in own]))]
        x = np.concatenate([np.full(count, at, float) for at, count in places])
        if np.isnan(x).any():
            axis, x = "well", np.arange(1, len(rows) + 1)
        y = np.concatenate([m.values[chosen] for m, chosen in own])
        where = {name: data[name][rows] for name in fixed}
        panels.append(_wells(_scale(data, axis, x), x, y, left_out[rows], where))
        panels[-1].title = capitalised(quantity.label)
    return Chart(f"data-{condition}", _POINTS_ARE, panels[:3], 3, 1.4) if panels else None


def _panel(data: Dataset, rows: Array, axis: str, others: list[str], left_out: Array) -> Panel:
    held = {n: data[n][rows[0]].item() for n in others}
    title = ", ".join(_level(data, name, value) for name, value in held.items())
    x, y = data[axis][rows], data.observed[rows]
    panel = _wells(_scale(data, axis, x), x, y, left_out[rows], _where(data, rows))
    panel.title = capitalised(title)
    return panel


def _scale(data: Dataset, axis: str, x: Array) -> Scale:
    label, unit = _axis(data, axis)
    scale = Scale(capitalised(label) + f" ({unit})" * bool(unit))
    if x.dtype.kind != "f":
        whole = range(int(x.min()), int(x.max()) + 1)
        scale.ticks = {place: str(place) for place in whole[:: len(whole) // 6 + 1]}
    elif axis != "time" and len(positive := x[x > 0]) and 30 * positive.min() < positive.max():
        scale.knee = positive.min() / 3
    return scale


def _wells(across: Scale, x: Array, y: Array, out: Array, where: dict[str, Array]) -> Panel:
    panel = Panel("", across, Scale(low=0 if y.min() >= 0 else None))
    places, place, count = np.unique(x[~out], return_inverse=True, return_counts=True)
    panel.line(places, np.bincount(place, y[~out]) / count, BLUE, width=1.1)
    kept, size = (
        {name: column[~out] for name, column in where.items()},
        3.2 if len(x) < 300 else 1.8,
    )
    panel.points(x[~out], y[~out], INK, size=size, where=kept)
    if out.any():
        add_crosses(panel, x[out], y[out], {name: column[out] for name, column in where.items()})
    return panel


def _axis(data: Dataset, name: str) -> tuple[str, str]:
    known = name in ("time", "concentration")
    return data.assay.presentation().axis(data, name) if known else (name, "")


def _level(data: Dataset, name: str, value: Any) -> str:
    label, unit = _axis(data, name)
    if isinstance(value, str):
        return value
    return f"{cell(value)} {unit}" if unit else f"{label} {cell(value)}"


def _where(data: Dataset, rows: Array) -> dict[str, Array]:
    known = (n for n, c in data.columns.items() if c.dtype.kind != "f" or not np.isnan(c).any())
    return {name: data[name][rows] for name in known}


def plate_chart(data: Dataset, left_out: Array) -> Chart | None:
    """Lay out each well's last reading, if the wells are those of one plate."""
    if "well" not in data.columns or not all(map(WELL.fullmatch, np.unique(data["well"]))):
        return None
    rows = np.flatnonzero(np.isfinite(data.observed))
    if "time" in data.columns:
        rows = rows[np.argsort(data["time"][rows], kind="stable")]
    rows = np.array(list(dict(zip(data["well"][rows].tolist(), rows)).values()), int)
    if len(rows) != len(np.unique(data.unit[np.isfinite(data.observed)])) or not len(rows):
        return None
    plate = PlateGrid(data["well"][rows])
    panel, where = plate.panel(), _where(data, plate.cells(rows, -1))
    panel.heat_map(*plate.edges, plate.cells(data.observed[rows]), "Reading", where=where)
    if (out := left_out[rows]).any():
        panel.points(plate.x[out], plate.y[out], "#ffffff", size=10)
        add_crosses(panel, plate.x[out], plate.y[out], _where(data, rows[out]))
    return Chart("plate", f"Cells are wells. {_CLICK}", [panel], 1, 2.2, aspect=1.9)
