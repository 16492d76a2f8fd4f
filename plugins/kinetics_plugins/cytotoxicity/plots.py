"""Plots of survival, waiting times and plates."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from kinetics_core import Dataset, Entry, Fit, Results
from kinetics_core.arrays import Array
from kinetics_core.report import Chart, ColourScale, Panel, Scale
from kinetics_core.report.colours import BLUE, HEAT, INK, RED, WHITE, colour, ramp
from kinetics_core.report.curves import stacked
from kinetics_core.wording import tick_label

from .models.curves import CytotoxicityModel
from .plates.labels import ROWS
from .wells import wells_of

_MOST_TIMES, _MOST_POINTS = 8, 400
_SIGNAL = "Signal / control"
_SURFACE = ColourScale(_SIGNAL, -0.05, 1.25, steps=13)
_PLACE = ("condition", "time", "concentration", "group", "donor", "replicate", "well")
_MARKS = {"control": "C", "lysis": "L", "blank": "B"}


def label(data: Dataset, name: str) -> str:
    """Return `Time (d)`, or `Time` if the file gave no unit."""
    unit = data.meta.get(f"{name}_unit")
    return f"{name.capitalize()} ({unit})" if unit else name.capitalize()


def _smooth(
    whole: Fit, condition: str, bands: bool, most: int | None
) -> Iterator[dict[str, Array]]:
    """Yield a curve against concentration for each of at `most` times, or one against time."""
    fit = whole.part(condition)
    wells = wells_of(fit.data)
    if len(wells.doses):
        x = np.union1d(np.geomspace(0.4 * wells.doses[0], wells.doses[-1], 60), wells.doses)
        chosen = np.linspace(0, len(wells.times) - 1, most or len(wells.times)).round()
        times = wells.times[np.unique(chosen).astype(int)]
        designs = [{"time": np.full(len(x), time), "concentration": x} for time in times.tolist()]
    else:
        designs = [{"time": np.linspace(0, wells.times[-1], 60), "concentration": np.zeros(60)}]
    for design in designs:
        value = np.asarray(fit.predict(design))
        low = high = np.full(len(value), np.nan)
        if bands:
            low, high = whole.uncertainty.band(design, condition)
            if isinstance(fit.model, CytotoxicityModel) and not fit.model.rises:
                # A falling curve stays below its limits to the left, and above those to the right.
                high = np.minimum.accumulate(high.clip(max=1))
                low = np.maximum.accumulate(low[::-1])[::-1]
        yield design | {"value": value, "low": low, "high": high}


def curves(results: Results) -> Mapping[str, Any]:
    """Return every fit's signal, over its controls', along concentration or time."""
    return stacked(
        {"condition": e.condition, "model": e.model, **curve}
        for e in results
        for curve in _smooth(e.whole, e.condition, results.study.intervals, None)
    )


def response_panel(whole: Fit, condition: str, title: str = "", bands: bool = True) -> Panel:
    """Plot the wells and the curve against concentration for each time, or against time."""
    data = whole.part(condition).data
    wells, found = wells_of(data), list(_smooth(whole, condition, bands, _MOST_TIMES))
    design, mean, _ = wells.means
    # Controls have no place on a log scale, so they are drawn a little below the lowest dose.
    zero, along = (wells.doses[0] / 5, "concentration") if len(wells.doses) else (0.0, "time")
    panel = Panel(title, Scale(label(data, along), log=bool(zero)), Scale(_SIGNAL), y_rules=[0.5])
    shades = ramp(len(found)) if len(found) > 4 else [colour(i) for i in range(len(found))]
    unit = data.meta.get("time_unit", "")
    for curve, shade in zip(found, shades):
        time = curve["time"][0]
        panel.band(curve[along], curve["low"], curve["high"], shade)
        own, at = ((c["time"] == time) | (not zero) for c in (data.design, design))
        if len(data) <= _MOST_POINTS:
            where = {name: data[name][own] for name in _PLACE if name in data.columns}
            x = np.maximum(data[along][own], zero)
            panel.points(x, wells.ratio[own], shade, size=1.8, where=where)
        where = {"condition": condition, **{name: design[name][at] for name in design}}
        x = np.maximum(design[along][at], zero)
        panel.points(x, mean[at], shade, hollow=True, size=4.2, where=where)
        name = f"time {time:g} {unit}".strip() if zero else ""
        panel.line(curve[along], curve["value"], shade, name)
    return panel


def waiting_panel(entry: Entry) -> Panel:
    """Plot the first reading's waiting times against concentration."""
    data = entry.fit.data
    title = f"{entry.condition} ({entry.model})"
    panel = Panel(
        title, Scale(label(data, "concentration"), log=True), Scale(label(data, "time"), log=True)
    )
    for name, shade in (("healthy", BLUE), ("stressed", RED)):
        found = [d for d in entry.derived if d.name == f"time_{name}"]
        doses = [d.at["concentration"] for d in found]
        value, low, high = np.array([[d.value, d.low, d.high] for d in found], dtype=float).T
        panel.band(doses, low, high, shade)
        panel.line(doses, value, shade, name)
        panel.points(doses, value, shade)
    panel.y_rules.append(float(wells_of(data).times[-1]))
    return panel


def has_surface(fit: Fit) -> bool:
    wells = wells_of(fit.data)
    return len(wells.times) > 1 and len(wells.doses) > 1


def surface_panel(fit: Fit, title: str = "") -> Panel:
    """Shade the fitted signal over the tested times and concentrations, with the LC50 as a line."""
    data, wells = fit.data, wells_of(fit.data)
    doses = np.geomspace(wells.doses[0], wells.doses[-1], 40)
    times = np.linspace(wells.times[0], wells.times[-1], 25)
    time, dose = np.meshgrid(times, doses, indexing="ij")
    signal = fit.predict({"time": time.ravel(), "concentration": dose.ravel()}).reshape(time.shape)
    shown = wells.doses[:: -(-len(wells.doses) // 4)].tolist()
    ticks = {dose: tick_label(float(f"{dose:.2g}")) for dose in shown}
    x = Scale(label(data, "concentration"), True, doses[0], doses[-1], ticks)
    panel = Panel(title, x, Scale(label(data, "time"), low=times[0], high=times[-1]))
    panel.surface(doses, times, signal, _SURFACE)
    panel.contour(doses, times, signal, 0.5, WHITE, 1.5)
    return panel


def surfaces(entries: Sequence[Entry]) -> Chart:
    """Return the time-by-dose surfaces of some fits, under one colour bar."""
    caption = (
        "The best model between the first and last tested times and concentrations; nothing is "
        "extrapolated. The white line is the LC50."
    )

    def panels() -> list[Panel]:
        return [surface_panel(entry.fit, entry.condition) for entry in entries]

    return Chart("time-by-dose", caption, panels, 3, 1.6, aspect=1.8)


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


def panels(fit: Fit, entry: Entry | None = None) -> dict[str, Callable[[], Panel]]:
    """Return the ways to plot a fit to one condition."""
    response = {"response": lambda: response_panel(fit, fit.data.conditions[0])}
    return response | ({"surface": lambda: surface_panel(fit)} if has_surface(fit) else {})
