"""Each well's gates. A panel's coordinates are the channels' linear values, as a gate's are."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from kinetics_core.arrays import Array
from kinetics_core.report import Chart, Panel, Scale
from kinetics_core.report.charts.colours import BLUE, GREEN, INK, MUTED, RED

from ..gating import kinds as k
from ..gating.gates import OPEN

STYLES = {
    k.OUTSIDE: ("Other cells", "#c6dbef"),
    k.LIVE: ("Cells", BLUE),
    k.DEBRIS: ("Debris", MUTED),
    k.UNLABELLED: ("Unlabelled", "#8e6bbf"),
    k.DEAD: ("Dead", RED),
    k.DOUBLET: ("Doublets", "#e69f00"),
    k.SATURATED: ("Off scale", INK),
    k.BEAD: ("Beads", GREEN),
    k.CLUMP: ("Bead clumps", "#8fd19e"),
}


def well_gates(
    picture: Mapping[str, Any], well: int, name: str, events: Array, dye: str | None
) -> list[Chart]:
    """Return the charts of one well's gates: its workspace's, and its own on two channels."""
    own, light = picture["wells"][well], list(picture["light"])
    drawn = workspace_gates(name, own.get("workspace", ()))
    if not (pairs := _pairs(own, light, dye)):
        return drawn
    shares = (
        f"{label.lower()} {events[kind] / events.sum():.1%}"
        for kind, (label, _) in STYLES.items()
        if events[kind]
    )
    caption = f"{name}: of {events.sum():,} events, {', '.join(shares)}."
    panels = partial(_panels, own, pairs, light)
    columns, height = (2, 2.6) if len(picture["wells"]) == 1 else (4, 1.7)
    chart = Chart(f"gates-{name}", caption, panels, min(len(pairs), columns), height, aspect=1.4)
    return [chart, *drawn]


def workspace_gates(name: str, drawings: Sequence[Mapping[str, Any]]) -> list[Chart]:
    """Return the chart of a workspace's gates. Its coordinates are FlowJo's, from 0 to 1."""
    caption = f"{name}: the workspace's gates, each on its parent's events and with its share."
    chart = Chart(f"workspace-{name}", caption, lambda: list(map(_drawn, drawings)), 4, 1.7)
    return [chart] if drawings else []


def _drawn(own: Mapping[str, Any]) -> Panel:
    scales = [
        Scale(name, low=0, high=1, ticks={place: _short(value) for place, value in ticks})
        for name, ticks in zip(own["channels"], own["ticks"])
    ]
    title, edge = f"{own['name']} {own['share']:.1%}", np.asarray(own["outline"], dtype=float)
    if "counts" in own:
        panel, size = Panel(title, scales[0], Scale("Events", low=0)), len(own["counts"])
        panel.line((np.arange(size) + 0.5) / size, own["counts"], BLUE)
        panel.x_rules += edge[0].tolist()
        return panel
    panel, (x, y) = Panel(title, scales[0], scales[1]), np.asarray(own["points"], dtype=float)
    for held, kind in enumerate((k.OUTSIDE, k.LIVE)):
        shown = np.asarray(own["held"]) == held
        panel.points(x[shown], y[shown], STYLES[kind][1], size=1.6)
    panel.line(edge[0], edge[1], INK, width=0.7)
    return panel


def _short(value: float) -> str:
    size, letter = next((s, c) for s, c in ((1e6, "M"), (1e3, "k"), (0, "")) if abs(value) >= s)
    return f"{value / (size or 1):g}{letter}"


def gate_channels(gate: Any) -> list[str]:
    if not isinstance(gate, Mapping):
        return []
    return [gate["x"], gate["y"]] if "polygon" in gate else list(gate)


def _pairs(own: Mapping[str, Any], light: Sequence[str], dye: str | None) -> list[tuple[str, str]]:
    """Choose planes so that every channel, and every gate, is seen in one."""
    drawn = [gate_channels(gate) for gate in own["gates"].values()]
    pairs = [(light[0], other) for other in light[1:]]
    pairs += [(names[0], names[1]) for names in drawn if len(names) == 2]
    across = next(iter(light), dye)
    seen = {name for pair in pairs for name in pair} | {across}
    return list(
        dict.fromkeys(pairs + [(across, n) for n in own["values"] if across and n not in seen])
    )


def channel_scale(name: str, values: Array, linear: bool) -> Scale:
    low, high = np.quantile(values, [0.001, 0.998]).tolist()
    if linear:
        return Scale(name, low=0, high=1.08 * max(high, 1e-9))
    knee = max(abs(min(low, 0.0)), abs(high) / 1000, 1e-9)
    return Scale(name, low=min(low, 0) - knee / 2, high=2 * max(high, knee), knee=knee)


def _panels(
    own: Mapping[str, Any], pairs: Sequence[tuple[str, str]], light: Sequence[str]
) -> list[Panel]:
    kind, panels = np.asarray(own["kind"]), []
    for pair in pairs:
        x, y = (np.asarray(own["values"][name], dtype=float) for name in pair)
        across, up = (channel_scale(n, v, n in light) for n, v in zip(pair, (x, y)))
        panel = Panel("", across, up)
        for which, (label, shade) in STYLES.items():
            if (shown := kind == which).any():
                panel.points(x[shown], y[shown], shade, label, size=1.6 if len(x) < 1000 else 1.0)
        for gate in own["gates"].values():
            _outline(panel, gate, pair)
        panels.append(panel)
    return panels


def _outline(panel: Panel, gate: Any, pair: tuple[str, str]) -> None:
    if gate_channels(gate) == list(pair) and "polygon" in gate:
        corners = np.asarray(gate["polygon"], dtype=float)
        ring = np.vstack([corners, corners[:1]])
        # Edges are straight on the linear scale, so they bend on any other, and at a panel's edge.
        steps = np.linspace(0, len(corners), len(corners) * (1 if len(corners) > 12 else 16) + 1)
        x, y = (np.interp(steps, np.arange(len(ring)), ends) for ends in ring.T)
        panel.line(x, y, INK, width=0.7)
    elif gate_channels(gate) and "polygon" not in gate:
        for name, rules in zip(pair, (panel.x_rules, panel.y_rules)):
            rules += [end for end in gate.get(name, ()) if abs(end) < OPEN]
