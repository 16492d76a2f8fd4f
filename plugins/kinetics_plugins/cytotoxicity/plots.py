"""Plots of survival, waiting times and plates."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from kinetics_core import Dataset, Entry, Fit
from kinetics_core.report import Figure, Panel, Scale
from kinetics_core.report.plotting import BLUE, INK, RED, colour, grid, grid_size, ramp, tick_label
from kinetics_core.wording import number, shortened

from .plates.labels import ROWS
from .wells import wells_of

if TYPE_CHECKING:
    import matplotlib.figure
    from matplotlib.axes import Axes

_MOST_TIMES, _MOST_POINTS = 8, 400
_SIGNAL = "Signal / control"
_MARKS = {"control": "C", "lysis": "L", "blank": "B"}


def label(data: Dataset, name: str) -> str:
    """Return `Time (d)`, or `Time` if the file gave no unit."""
    unit = data.meta.get(f"{name}_unit")
    return f"{name.capitalize()} ({unit})" if unit else name.capitalize()


def response_panel(whole: Fit, condition: str, title: str = "", bands: bool = True) -> Panel:
    """Plot the wells and the curve against concentration for each time, or against time."""
    fit = whole.part(condition)
    data, wells = fit.data, wells_of(fit.data)
    design, mean, _ = wells.means
    if len(wells.doses):
        # Controls have no place on a log scale, so they are drawn a little below the lowest dose.
        zero, along = wells.doses[0] / 5, "concentration"
        x = np.union1d(np.geomspace(2 * zero, wells.doses[-1], 60), wells.doses)
        times = wells.times[
            np.unique(np.linspace(0, len(wells.times) - 1, _MOST_TIMES).round()).astype(int)
        ]
    else:
        zero, along, x, times = 0.0, "time", np.linspace(0, wells.times[-1], 60), np.full(1, np.nan)
    panel = Panel(title, Scale(label(data, along), log=bool(zero)), Scale(_SIGNAL), y_rules=[0.5])
    shades = ramp(len(times)) if len(times) > 4 else [colour(i) for i in range(len(times))]
    unit = data.meta.get("time_unit", "")
    for time, shade in zip(times.tolist(), shades):
        curve = {"time": np.full(len(x), time), "concentration": np.zeros(len(x)), along: x}
        if bands:
            low, high = whole.uncertainty.band(curve, condition)
            if not getattr(fit.model, "rises", True):
                # A falling curve stays below its limits to the left, and above those to the right.
                high = np.minimum.accumulate(high.clip(max=1))
                low = np.maximum.accumulate(low[::-1])[::-1]
            panel.band(x, low, high, shade)
        own, at = ((c["time"] == time) | np.isnan(time) for c in (data.design, design))
        if len(data) <= _MOST_POINTS:
            panel.points(np.maximum(data[along][own], zero), wells.ratio[own], shade, size=1.8)
        panel.points(np.maximum(design[along][at], zero), mean[at], shade, hollow=True, size=4.2)
        panel.line(x, fit.predict(curve), shade, f"time {time:g} {unit}".strip() if zero else "")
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


def draw_surface(fit: Fit, ax: Axes, title: str = "") -> Any:
    """Shade the fitted signal over the tested times and concentrations, with the LC50 as a line."""
    data, wells = fit.data, wells_of(fit.data)
    doses = np.geomspace(wells.doses[0], wells.doses[-1], 40)
    times = np.linspace(wells.times[0], wells.times[-1], 25)
    time, dose = np.meshgrid(times, doses, indexing="ij")
    signal = fit.predict({"time": time.ravel(), "concentration": dose.ravel()}).reshape(time.shape)
    # Plain axes of logarithms are drawn many times faster than log axes.
    x, levels = np.log10(doses), np.linspace(-0.05, 1.25, 14)
    shaded = ax.contourf(x, times, signal, levels, cmap="viridis", extend="max")
    if signal.min() < 0.5 < signal.max():
        ax.contour(x, times, signal, [0.5], colors="white", linewidths=1.5)
    shown = wells.doses[:: -(-len(wells.doses) // 4)]
    ax.set_xticks(np.log10(shown), [tick_label(float(f"{dose:.2g}")) for dose in shown])
    ax.set_title(shortened(title, 28), parse_math=False)
    ax.set_xlabel(label(data, "concentration"), parse_math=False)
    ax.set_ylabel(label(data, "time"), parse_math=False)
    return shaded


def surfaces(name: str, entries: Sequence[Entry]) -> Figure:
    """Return the time-by-dose surfaces of some fits, under one colour bar."""
    columns = min(len(entries) + 1, 4)

    def draw(figure: matplotlib.figure.Figure) -> None:
        *axes, key = grid(figure, len(entries) + 1, columns)
        for entry, ax in zip(entries, axes):
            shaded = draw_surface(entry.fit, ax, entry.condition)
        key.set_axis_off()
        bar = key.inset_axes((0, 0, 0.08, 1))
        figure.colorbar(shaded, cax=bar, label=_SIGNAL, ticks=[0, 0.5, 1])

    caption = (
        "The best model between the first and last tested times and concentrations; nothing is "
        "extrapolated. The white line is the LC50."
    )
    return Figure(name, caption, draw, grid_size(len(entries) + 1, columns))


def heat_maps(plates: Sequence[Mapping[str, Any]]) -> Figure:
    """Return each plate's readings as they lay on the bench, with its controls marked."""

    def draw(figure: matplotlib.figure.Figure) -> None:
        for plate, ax in zip(plates, grid(figure, max(len(plates), 2), 2)):
            _draw_plate(plate, ax)
        if len(plates) == 1:
            figure.axes[1].remove()

    caption = (
        "Readings before blanks are subtracted. C marks untreated controls, L lysis controls and B "
        "blanks; × marks a well that was left out. Look for edges and gradients."
    )
    return Figure("plates", caption, draw, grid_size(len(plates), 2, 3.0))


def _draw_plate(plate: Mapping[str, Any], ax: Axes) -> None:
    row, column = np.array([(ROWS.index(w[0]), int(w[1:]) - 1) for w in plate["wells"]]).T
    height, width = (8, 12) if row.max() < 8 and column.max() < 12 else (16, 24)
    values, cells = np.array(plate["values"], dtype=float), np.full((height, width), np.nan)
    cells[row, column] = values
    mesh = ax.pcolormesh(
        np.arange(width + 1) - 0.5, np.arange(height + 1) - 0.5, cells, cmap="YlOrRd"
    )
    for r, c, value, role in zip(row, column, values, plate["roles"]):
        if mark := _MARKS.get(role, "") + "×" * bool(np.isnan(value)):
            dark = value > 0.6 * np.nanmax(values) + 0.4 * np.nanmin(values)
            ax.text(c, r, mark, ha="center", va="center", size=56 / height, c="w" if dark else INK)
    ax.set_xticks(range(0, width, width // 12), map(str, range(1, width + 1, width // 12)))
    ax.set_yticks(range(height), ROWS[:height])
    ax.set(ylim=(height - 0.5, -0.5), aspect="equal", anchor="W")
    ax.set_title(shortened(plate["name"] or "Plate", 40), parse_math=False)
    bar = ax.inset_axes((1.02, 0, 0.035, 1))
    ax.figure.colorbar(mesh, cax=bar, format=lambda value, _: number(value))


def plots(fit: Fit) -> dict[str, Callable[[Axes], None]]:
    """Return the ways to draw a fit to one condition."""
    condition = fit.data.conditions[0]
    found: dict[str, Callable[[Axes], None]] = {
        "response": lambda ax: response_panel(fit, condition).draw(ax)
    }
    if has_surface(fit):
        found["surface"] = lambda ax: draw_surface(fit, ax)
    return found
