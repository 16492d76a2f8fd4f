"""Pictures of gates, of numbered peaks, and of the undivided position."""

from __future__ import annotations

import numpy as np

from kinetics_core.arrays import Array
from kinetics_core.report import Panel, Scale
from kinetics_core.report.charts.colours import BLUE, INK, MUTED, RED, colour, ramp

from ..wells import AnalysedWells
from .gate_plots import STYLES


def histogram_panel(
    wells: AnalysedWells, title: str, counts: Array, components: Array, last: int
) -> Panel:
    """Draw events by bin over components (generation, bin), pooled from `last` on.

    Its x is the dye's linear value, as the option `undivided` takes it.
    """
    edges = wells.scaled(wells.edges)
    middles = np.append(edges, 2 * edges[-1] - edges[-2]) - (edges[1] - edges[0]) / 2
    x = wells.origin + wells.knee * np.sinh(middles)
    scale = Scale(wells.dye, low=x[0], high=x[-1], knee=wells.knee)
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
    when = f"{wells.time[well]:g} h, " * bool(wells.time.any())
    title = f"{'! ' * bool(wells.flag[well])}{when}{wells.replicate[well]}"
    panel = histogram_panel(wells, title, counts, components, wells.last[well])
    panel.x_rules.append(float(wells.peaks(status).brightness[well, 0] * wells.unit))
    return panel


def undivided_panel(wells: AnalysedWells, among: Array) -> Panel:
    """Draw the undivided position of every well, and where a miscount by one would put it."""
    timed = np.ptp(wells.time[among]) > 0
    across = wells.time if timed else np.arange(1, len(wells.time) + 1)
    panel = Panel(
        "", Scale("Time (h)" if timed else "Well"), Scale(f"Undivided {wells.dye}", log=True)
    )
    position = wells.peaks().dye[:, 0] * wells.unit

    def medians(own: Array) -> tuple[Array, Array]:
        places = np.unique(across[own])
        return places, np.array([np.median(position[own[across[own] == x]]) for x in places])

    names = list(dict.fromkeys(wells.condition[among].tolist()))
    for i, name in enumerate(names):
        own = among[wells.condition[among] == name]
        panel.line(*medians(own), colour(i), name * (len(names) <= 8), width=1)
        for doubted in (False, True):
            rows = own[(wells.flag[own] != "") == doubted]
            where = wells.where(rows)
            panel.points(across[rows], position[rows], colour(i), hollow=doubted, where=where)
    places, middle = medians(among)
    panel.line(places, middle / 2, MUTED, "One division lower", dashed=True, width=1)
    return panel


def scatter_panel(wells: AnalysedWells) -> Panel:
    """Draw a sample of all wells' events in their gates' colours."""
    picture = wells.picture["scatter"]
    across, up = picture["channels"]
    panel = Panel("", Scale(across, log=True), Scale(up, log=True))
    for kind, (name, shade) in STYLES.items():
        if (own := np.asarray(picture["kind"]) == kind).any():
            x, y = np.asarray(picture["points"])[:, own]
            panel.points(x, y, shade, name, size=1.2)
    return panel


def viability_panel(wells: AnalysedWells) -> Panel:
    """Draw the viability dye of live and dead cells, with each threshold that was found."""
    picture = wells.picture["viability"]
    edges, knee = np.asarray(picture["edges"]), picture["knee"]
    panel = Panel("", Scale(picture["channel"], knee=knee), Scale("Events", low=0))
    for counts, shade, name in zip(picture["counts"], (BLUE, RED), ("Live", "Dead")):
        panel.line(knee * np.sinh((edges[1:] + edges[:-1]) / 2), counts, shade, name)
    panel.x_rules += np.unique(wells.picture.get("thresholds", [])).tolist()
    return panel
