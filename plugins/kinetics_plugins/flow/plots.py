"""Pictures of gates, of numbered peaks, and of the undivided position."""

from __future__ import annotations

import numpy as np

from kinetics_core.arrays import Array
from kinetics_core.report import Panel, Scale
from kinetics_core.report.colours import BLUE, GREEN, INK, MUTED, RED, colour, ramp
from kinetics_core.wording import tick_label

from .gating import BEAD, DEBRIS, LIVE
from .wells import AnalysedWells


def _ticks(knee: float, low: float, high: float, origin: float = 0.0) -> dict[float, str]:
    """Return zero and the powers of ten, placed on the scale asinh((x − origin) / knee)."""
    values = np.append(0, 10.0 ** (np.ceil(np.log10(2 * knee - origin)) + np.arange(9)))
    places = np.arcsinh((values - origin) / knee)
    return {p: tick_label(v) for p, v in zip(places.tolist(), values) if low <= p <= high}


def histogram_panel(
    wells: AnalysedWells, title: str, counts: Array, components: Array, last: int
) -> Panel:
    """Draw events by bin over components (generation, bin), pooled from `last` on."""
    edges = wells.scaled(wells.edges)
    x = np.append(edges, 2 * edges[-1] - edges[-2]) - (edges[1] - edges[0]) / 2
    scale = Scale(
        wells.dye, low=x[0], high=x[-1], ticks=_ticks(wells.knee, x[0], x[-1], wells.origin)
    )
    panel = Panel(title, scale, Scale("Events", low=0))
    panel.line(x, counts, "#aab3bd", "Events", width=0.9)
    pooled = np.add.reduceat(components, np.arange(last + 1))
    for generation, (shade, curve) in enumerate(zip(_shades(), pooled)):
        shown = np.where(curve > 0.003 * max(counts.max(), 1), curve, np.nan)
        name = f"{generation}{'+' * int(generation == last)}"
        panel.line(x, shown, shade, name if generation else f"Generation {name}", width=1.1)
    panel.line(x, pooled.sum(axis=0), INK, "Sum", width=0.5)
    return panel


def _shades() -> list[str]:
    # Neighbours must differ at a glance, which the steps of a ramp do not.
    return [*(colour(i) for i in range(7)), *ramp(5)[::-1]]


def well_panel(wells: AnalysedWells, well: int, status: int, shares: Array) -> Panel:
    """Draw one well's free mixture; `shares` are its peaks, and a rule marks the undivided one."""
    counts = wells.histograms[status, well]
    components = shares * wells.weights[status, well, :-1, None] * counts.sum()
    title = f"{'! ' * bool(wells.flag[well])}{wells.time[well]:g} h, {wells.replicate[well]}"
    panel = histogram_panel(wells, title, counts, components, wells.last[well])
    panel.x_rules.append(float(wells.scaled(wells.peaks(status).brightness[well, 0])))
    return panel


def undivided_panel(wells: AnalysedWells, among: Array) -> Panel:
    """Draw the undivided position of every well, and where a miscount by one would put it."""
    panel = Panel("", Scale("Time (h)"), Scale(f"Undivided {wells.dye}", log=True))
    position = wells.peaks().dye[:, 0] * wells.unit
    names = list(dict.fromkeys(wells.condition[among].tolist()))
    for i, name in enumerate(names):
        own = among[wells.condition[among] == name]
        doubted, times = wells.flag[own] != "", np.unique(wells.time[own])
        middle = [np.median(position[own[wells.time[own] == time]]) for time in times]
        panel.line(times, middle, colour(i), name * (len(names) <= 8), width=1)
        for rows, hollow in ((own[~doubted], False), (own[doubted], True)):
            where = {
                "condition": name,
                "time": wells.time[rows],
                "replicate": wells.replicate[rows],
            }
            panel.points(wells.time[rows], position[rows], colour(i), hollow=hollow, where=where)
    times = np.unique(wells.time[among])
    half = [np.median(position[among[wells.time[among] == time]]) / 2 for time in times]
    panel.line(times, half, MUTED, "One division lower", dashed=True, width=1)
    return panel


def scatter_panel(wells: AnalysedWells) -> Panel:
    """Draw a sample of all wells' events in their gates' colours, with the gates' outlines."""
    picture = wells.picture["scatter"]
    across, up = picture["channels"]
    panel = Panel("", Scale(across, log=True), Scale(up, log=True))
    kinds = {"Debris": (DEBRIS, MUTED), "Beads": (BEAD, GREEN), "Cells": (LIVE, BLUE)}
    for name, (kind, shade) in kinds.items():
        x, y = np.asarray(picture["points"])[:, np.asarray(picture["kind"]) == kind]
        panel.points(x, y, shade, name, size=1.2)
        if kind != DEBRIS and "regions" in picture:
            inside = (np.asarray(picture["regions"]) == kind).astype(float)
            panel.contour(picture["axes"][0], picture["axes"][1], inside, 0.5, shade, 0.8)
    return panel


def viability_panel(wells: AnalysedWells) -> Panel:
    """Draw the viability dye of live and dead cells, with each threshold that was found."""
    picture = wells.picture["viability"]
    edges, knee = np.asarray(picture["edges"]), picture["knee"]
    scale = Scale(picture["channel"], ticks=_ticks(knee, edges[0], edges[-1]))
    panel = Panel("", scale, Scale("Events", low=0))
    for counts, shade, name in zip(picture["counts"], (BLUE, RED), ("Live", "Dead")):
        panel.line((edges[1:] + edges[:-1]) / 2, counts, shade, name)
    panel.x_rules += np.arcsinh(np.unique(wells.picture.get("thresholds", [])) / knee).tolist()
    return panel
