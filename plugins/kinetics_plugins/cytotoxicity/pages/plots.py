"""Plots of survival, waiting times and plates."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from kinetics_core import Dataset, Entry, Fit, Results
from kinetics_core.arrays import Array
from kinetics_core.report import Chart, ColourScale, Panel, Scale
from kinetics_core.report.charts.colours import BLUE, MUTED, PALETTE, RED, WHITE, colour, ramp
from kinetics_core.report.curves import stacked
from kinetics_core.text.wording import tick_label

from ..models.curves import CytotoxicityModel
from ..models.logistic import Logistic
from ..noises.levels import GroupLevels
from ..verdicts import is_flat
from ..wells import PLACE, wells_of

_MOST_TIMES, _MOST_POINTS = 8, 1000
#: So many compounds of a screen are named, and no more get bands.
_LEADERS = 4
_SIGNAL = "Signal / control"
_SURFACE = ColourScale(_SIGNAL, -0.05, 1.25, steps=13)


def label(data: Dataset, name: str) -> str:
    """Return `Time (d)`, or `Time` if the file gave no unit."""
    unit = data.meta.get(f"{name}_unit")
    text = data.meta.get(f"{name}_label") or name.capitalize()
    return f"{text} ({unit})" if unit else text


def _signal(datasets: Sequence[Dataset]) -> Scale:
    groups = list(map(wells_of, datasets))
    if all(wells.counted for wells in groups):
        return Scale("Share surviving")
    if any(wells.rising.any() for wells in groups):
        return Scale("Relative signal")
    return Scale("Signal / plateau" if any(w.uncontrolled.any() for w in groups) else _SIGNAL)


def _dose_scale(datasets: Sequence[Dataset]) -> tuple[Scale, float]:
    """Return a log scale, and the place on it, below the lowest dose, that stands for 0."""
    doses = np.concatenate([wells_of(data).doses for data in datasets])
    low, high = float(doses.min()), float(doses.max())
    first, last = np.ceil(np.log10(low) - 0.1), np.floor(np.log10(high) + 0.1)
    places = 10 ** np.arange(first, last + 1, (last - first) // 6 + 1)
    if len(places) < 2:
        places = np.array([float(f"{dose:.2g}") for dose in np.geomspace(low, high, 3)])
    ticks, zero = {p: tick_label(p) for p in places.tolist()}, low / max(high / low, 3000) ** 0.2
    if any(wells_of(data).control.any() for data in datasets):
        ticks[zero] = "0"
    return Scale(label(datasets[0], "concentration"), True, ticks=ticks), zero


def _add_wells(panel: Panel, fit: Fit, time: float | None, zero: float, shade: str) -> None:
    """Draw one time's wells and their means against dose, or all wells against time."""
    data, wells, along = fit.data, wells_of(fit.data), "time" if time is None else "concentration"
    ratio = wells.ratio
    if isinstance(fit.problem.noise, GroupLevels):
        ratio = data.observed / wells.levels(fit.expected)
    own = (data["time"] == time) | (time is None)
    x = np.maximum(data[along][own], zero)
    places, point, count = np.unique(x, return_inverse=True, return_counts=True)
    if len(data) <= _MOST_POINTS:
        where = {name: data[name][own] for name in PLACE if name in data.columns}
        panel.points(x, ratio[own], shade, size=2.4 if count.max() > 1 else 4.2, where=where)
    if count.max() > 1 or len(data) > _MOST_POINTS:
        where = {"condition": data.conditions[0], along: np.unique(data[along][own])}
        where |= {} if time is None else {"time": time}
        means = np.bincount(point, ratio[own]) / count
        panel.points(places, means, shade, hollow=True, size=5, where=where)
    for well in data.meta.get("outliers", ()):
        if (well["condition"], well["time"]) == (data.conditions[0], time):
            place, height = max(well["concentration"], zero), min(well["ratio"], 2.0)
            panel.text(place, height, "×", shade, 12)
            panel.points(place, height, shade, size=0.1)


def _curve(whole: Fit, condition: str, time: float | None, bands: bool) -> dict[str, Array]:
    """Return the curve against concentration at one time, or else against time."""
    fit = whole.part(condition)
    wells = wells_of(fit.data)
    if time is None:
        design = {"time": np.linspace(0, wells.times[-1], 60), "concentration": np.zeros(60)}
    else:
        doses = wells.doses_at(time)
        x = np.union1d(np.geomspace(0.4 * doses[0], doses[-1], 60), doses)
        design = {"time": np.full(len(x), time), "concentration": x}
    value = np.asarray(fit.predict(design))
    low = high = np.full(len(value), np.nan)
    if bands and not is_flat(fit):
        low, high = whole.uncertainty.band(design, condition)
        if isinstance(fit.model, CytotoxicityModel) and not fit.model.rises:
            # A falling curve stays below its limits to the left, and above those to the right.
            high = np.minimum.accumulate(high.clip(max=1))
            low = np.maximum.accumulate(low[::-1])[::-1]
        elif isinstance(fit.model, Logistic) and time is not None:
            # It runs one way, so between two doses it stays within its limits at those.
            tested = np.searchsorted(x, doses)
            for between in map(slice, tested[:-1], tested[1:] + 1):
                low[between] = low[between].clip(min=low[between][[0, -1]].min())
                high[between] = high[between].clip(max=high[between][[0, -1]].max())
    return design | {"value": value, "low": low, "high": high}


def spaced_times(data: Dataset, most: int | None) -> list[float]:
    """Choose at most so many of the tested times, the first and last among them."""
    times = wells_of(data).times
    chosen = np.linspace(0, len(times) - 1, most or len(times)).round().astype(int)
    return list(times[np.unique(chosen)].tolist())


def _smooth(whole: Fit, condition: str, bands: bool, most: int | None) -> list[dict[str, Array]]:
    """Return a curve against concentration for each of at `most` times, or one against time."""
    data = whole.part(condition).data
    times = spaced_times(data, most) if len(wells_of(data).doses) else [None]
    return [_curve(whole, condition, time, bands) for time in times]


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
    wells, found = wells_of(data), _smooth(whole, condition, bands, _MOST_TIMES)
    x, zero = _dose_scale([data]) if len(wells.doses) else (Scale(label(data, "time")), 0.0)
    panel = Panel(title, x, _signal([data]), y_rules=[0.5])
    shades = ramp(len(found)) if len(found) > 4 else [colour(i) for i in range(len(found))]
    for curve, shade in zip(found, shades):
        time, along = float(curve["time"][0]), curve["concentration" if zero else "time"]
        panel.band(along, curve["low"], curve["high"], shade)
        _add_wells(panel, whole.part(condition), time if zero else None, zero, shade)
        panel.line(along, curve["value"], shade, when(data, time) if zero else "")
    return panel


def when(data: Dataset, time: float) -> str:
    """Write a time, or nothing if the file gave none."""
    unit = data.meta.get("time_unit")
    return f"{time:g} {unit}" if unit else f"time {time:g}" * wells_of(data).timed


def overlay_panel(entries: Sequence[Entry], time: float, bands: bool) -> Panel:
    """Draw compounds together at one time. Beyond the palette, the later ones are grey lines."""
    entries = [e for e in entries if time in wells_of(e.fit.data).times]
    datasets = [entry.fit.data for entry in entries]
    x, zero = _dose_scale(datasets)
    panel = Panel(when(datasets[0], time), x, _signal(datasets), y_rules=[0.5])
    named = entries if len(entries) <= len(PALETTE) else entries[:_LEADERS]
    for entry in entries[len(named) :]:
        curve = _curve(entry.whole, entry.condition, time, False)
        panel.line(curve["concentration"], curve["value"], MUTED, width=0.3)
    for i, entry in enumerate(named):
        curve = _curve(entry.whole, entry.condition, time, bands and len(entries) <= _LEADERS)
        panel.band(curve["concentration"], curve["low"], curve["high"], colour(i))
        _add_wells(panel, entry.fit, time, zero, colour(i))
        panel.line(curve["concentration"], curve["value"], colour(i), entry.condition)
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


def panels(fit: Fit, entry: Entry | None = None) -> dict[str, Callable[[], Panel]]:
    """Return the ways to plot a fit to one condition."""
    response = {"response": lambda: response_panel(fit, fit.data.conditions[0])}
    return response | ({"surface": lambda: surface_panel(fit)} if has_surface(fit) else {})
