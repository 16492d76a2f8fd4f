"""The plots on which gates are drawn, peaks are numbered and the dye is chosen."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from kinetics_core.arrays import Array
from kinetics_core.report import Chart, Panel, Scale, Table
from kinetics_core.report.charts.colours import INK, RED, WHITE, blend, colour

from ..events import Events
from ..files.channels import Channel
from ..gating import kinds as k
from ..gating.gates import Ranges
from ..pages.gate_plots import channel_scale, gate_channels
from ..pages.plots import well_panel
from .shapes import Plane, Shape
from .survey import Survey, fluorescence


class Step(NamedTuple):
    """A gate: its name on the screen, what it does, and the kinds of event that it sets aside."""

    title: str
    does: str
    aside: tuple[int, ...]
    #: The gate that sets nothing aside.
    off: str | None = "none"


#: In the order in which they are applied.
STEPS = {
    "beads": Step("Beads", "Events inside are counted as beads.", (k.BEAD, k.CLUMP)),
    "debris": Step("Debris", "Events inside are left out.", (k.DEBRIS,)),
    "singlets": Step("Singlets", "Events inside are kept.", (k.DOUBLET,), "all"),
    "cells": Step("Cells", "Events inside are kept. Any two channels will do.", (k.OUTSIDE,), None),
    "unlabelled": Step("Unlabelled", "Cells inside never had the dye.", (k.UNLABELLED,)),
    "dead": Step("Dead", "Cells inside are counted as dead.", (k.DEAD,)),
}
_DENSITY = ("#2b3f9e", "#1d8fd1", "#2fb67c", "#e8d22b", "#e8452c")
_ASIDE = "#aab3bd"


def first_gate(survey: Survey) -> str:
    """Name the gate to show first: one that is in use, or else the one most often drawn."""
    gates = survey.gates[survey.order[0]]
    return next((n for n in ("debris", "singlets", "dead") if gate_channels(gates.get(n))), "cells")


def set_aside(survey: Survey, well: int) -> dict[str, float]:
    """Return the share of a well's events that each of its gates takes out."""
    if (tally := survey.tally.get(well)) is None:
        return {}
    gates = {n: on for n, gate in survey.gates[well].items() if (on := gate_channels(gate))}
    kinds = {name: STEPS[name].aside for name in gates}
    if "cells" in gates and set(gates["cells"]) <= set(survey.choices.light):
        kinds |= {"cells": kinds.pop("debris", (k.DEBRIS,))}  # What it leaves out is debris too.
    return {name: tally[list(own)].sum() / max(tally.sum(), 1) for name, own in kinds.items()}


def usual_channels(survey: Survey, well: int, name: str) -> tuple[str, str]:
    """Choose the plane on which a gate lies, or would be drawn."""
    choices, file = survey.choices, survey.samples.wells[well].file
    own = gate_channels(survey.gates[well].get(name))
    usual: Sequence[str | None] = {
        "singlets": choices.light[::2],
        "dead": [*choices.scatter[:1], choices.viability],
        "unlabelled": [*choices.scatter[:1], choices.dye],
    }.get(name, choices.scatter)  # type: ignore[assignment]
    wanted = [*choices.scatter[:1], *own] if len(own) == 1 else own or usual
    spare = [*choices.scatter, choices.dye, *(channel.name for channel in file.channels)]
    names = {file.find(n): n for n in reversed([*own, *wanted, *spare]) if n}
    places = list(dict.fromkeys(file.find(n) for n in [*wanted, *spare] if n))
    return names[places[0]], names[places[min(1, len(places) - 1)]]


class GateView(NamedTuple):
    """The events that reach a gate, on a plane, and which of them it lets through."""

    plane: Plane
    x: Array
    y: Array
    passed: Array

    @classmethod
    def of(cls, survey: Survey, well: int, name: str, channels: tuple[str, str]) -> "GateView":
        events, gating = survey.events(well, channels), survey.gating(well)
        file = survey.samples.wells[well].file
        glowing = fluorescence(file.channels)
        scales = []
        for own in channels:
            channel = file.channels[file.find(own)]
            # Wells share their scales, so that a gate drawn on one suits the others.
            values = pooled if len(pooled := survey.everywhere(own)) > 3000 else events[own]
            scale = channel_scale(str(channel), values, channel not in glowing)
            if not scale.knee:  # A few huge events would squeeze all the rest into a corner.
                scale.high = max(1.2 * float(np.quantile(values, 0.99)), 1e-9)
            scales.append(scale)

        def live(names: Sequence[str]) -> Array:
            gates = {n: gate for n, gate in gating.gates.items() if n in names}
            gates = {n: g for n, g in gates.items() if n != "cells" or g != Ranges()}
            return np.isin(attrs.evolve(gating, gates=gates).sort(events)[0], (k.LIVE, k.SATURATED))

        earlier = list(STEPS)[: list(STEPS).index(name)]
        # What is off scale is sorted as such whatever the gates say, and would only mislead.
        reached = live(earlier) & ~events[k.OFF_SCALE]
        x, y = (events[own][reached] for own in channels)
        return cls(Plane(channels, *scales), x, y, live([*earlier, name])[reached])

    def panel(self, title: str, shape: Shape | None, chosen: int | None = None) -> Panel:
        """Colour what passes by its density, and give the gate its handles."""
        from scipy.ndimage import gaussian_filter, map_coordinates

        panel, size = Panel(title, *self.plane.scales), 1.5 if len(self.x) > 1500 else 2.2
        panel.points(self.x[~self.passed], self.y[~self.passed], _ASIDE, size=size)
        x, y = self.x[self.passed], self.y[self.passed]
        cells, counts = 127 * self.plane.place(x, y).T, np.zeros((128, 128))
        np.add.at(counts, tuple(cells.round().astype(int)), 1)
        density = map_coordinates(gaussian_filter(counts, 2.2), cells, order=1)
        level = (9.99 * np.sqrt(density / density.max(initial=1e-9))).astype(int)
        for i, shade in enumerate(blend(_DENSITY, np.linspace(0, 1, 10))):
            panel.points(x[level == i], y[level == i], shade, size=size)
        if shape:
            panel.polygon(*self.plane.values(shape.corners), INK, opacity=0.05)
            panel.points(*self.plane.values(shape.corners), INK, marker="s", hollow=True, size=5)
            if chosen is not None:
                panel.points(*self.plane.values(shape.corners[chosen]), RED, marker="s", size=7)
        return panel


def undivided(survey: Survey, well: int) -> float:
    assert survey.analysed
    return float(survey.analysed.peaks().brightness[survey.rows[well], 0] * survey.analysed.unit)


def peaks_panel(survey: Survey, well: int, title: str, handle: bool = True) -> Panel:
    """Draw a well's live cells, with each generation's number over its peak."""
    wells, row = survey.analysed, survey.rows[well]
    assert wells
    panel = well_panel(wells, row, 0, wells.peaks().take(np.array([row])).shares[0])
    counts, *peaks, total = panel.marks
    shares = 100 * np.nan_to_num(wells.counts(row)[0]) / max(wells.cells[0, row], 1e-300)
    top = max(float(counts.y.max()), 1.0)
    panel.title, panel.marks = title, [mark._replace(label="") for mark in panel.marks]
    panel.y.high, last = 1.25 * top, len(peaks) - 1
    for generation, peak in enumerate(peaks):
        if np.nan_to_num(peak.y).max() > 0.02 * top:
            seen = ~np.isnan(peak.y)
            panel.band(peak.x[seen], 0, peak.y[seen], peak.style.colour)
            at = int(np.nanargmax(peak.y))
            height = np.maximum(counts.y, total.y)[max(at - 2, 0) : at + 3].max()
            name, shade = f"{generation}{'+' * (generation == last)}", peak.style.colour
            panel.text(peak.x[at], height + 0.09 * top, name, shade, 10 if handle else 7.5)
            if handle and wells.usable[row]:
                panel.text(peak.x[at], height + 0.035 * top, f"{shares[generation]:.0f}%", INK, 7)
    if handle:
        panel.x.high = max(panel.x.high or 0, 2.3 * panel.x_rules[0])  # Room to number it anew.
        panel.points(panel.x_rules[0], 1.2 * top, INK, marker="D", size=8)
        panel.points(panel.x_rules[0], 1.2 * top, WHITE, marker="|", size=5)
    return panel


def gallery(survey: Survey, wells: Sequence[int]) -> Chart:
    titles = (f"{'! ' * bool(survey.flags(well))}{survey.title(well)}" for well in wells)
    panels = [peaks_panel(survey, well, title, False) for well, title in zip(wells, titles)]
    return Chart("peaks", "Click a well to open it. ! marks a doubtful one.", panels, 4, 1.05)


def generations(survey: Survey, well: int) -> Table:
    """List the share of a well's live cells in each generation."""
    assert survey.analysed
    counts = survey.analysed.counts(survey.rows[well])[0]
    columns: dict[str, Any] = {"Generation": ["% of live cells"]}
    for generation, share in enumerate(100 * counts / max(counts.sum(), 1e-300)):
        columns[f"{generation}{'+' * (generation == len(counts) - 1)}"] = [f"{share:.1f}"]
    return Table(columns, name="generations")


def dye_chart(wells: Mapping[str, Events], channels: Sequence[Channel]) -> Chart:
    """Draw every channel's histogram in a few wells."""
    panels = []
    for channel in channels:
        seen = {label: own[channel.name] for label, own in wells.items() if channel.name in own}
        every = np.concatenate(list(seen.values()))
        scale = channel_scale("", every.clip(np.quantile(every, 0.02)), False)
        knee = scale.knee or 1.0
        low, high = np.arcsinh(np.array([scale.low, scale.high]) / knee)
        edges = np.linspace(low, high, 110)
        panels.append(panel := Panel(str(channel), scale, Scale(low=0, ticks={})))
        for i, (label, values) in enumerate(seen.items()):
            counts = np.convolve(
                np.histogram(np.arcsinh(values / knee), edges)[0], [1, 2, 1], "same"
            )
            middles = knee * np.sinh((edges[1:] + edges[:-1]) / 2)
            panel.line(middles, counts / max(counts.max(), 1), colour(i), label, width=0.9)
    return Chart("channels", "Each channel in a few of the wells.", panels, 4, 1.15, aspect=2.2)
