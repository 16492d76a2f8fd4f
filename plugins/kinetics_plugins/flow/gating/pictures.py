"""What the report draws the gates from, as plain data that results can store."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kinetics_core.arrays import Array

from ..events import Events
from . import kinds as k
from .gates import Ranges
from .scatter import Plane
from .strategy import Choices, Gating, pooled

#: The events drawn for the whole experiment, and for all single wells together.
_DRAWN, _DRAWN_IN_WELLS = 4000, 24_000


def gate_pictures(
    choices: Choices, gatings: Sequence[Gating], glimpses: Sequence[Events]
) -> dict[str, Any]:
    """Return some events of each well with their kinds and its gates, and some of all wells."""
    kinds = [gating.sort(glimpse)[0] for gating, glimpse in zip(gatings, glimpses)]
    events, kind, rng = pooled(glimpses), np.concatenate(kinds), np.random.default_rng(0)
    size = int(np.clip(_DRAWN_IN_WELLS // len(glimpses), 250, _DRAWN))
    wells, specs = [], dict[int, Any]()
    for i, (gating, glimpse) in enumerate(zip(gatings, glimpses)):
        some = rng.permutation(len(kinds[i]))[:size]
        values = {name: _rounded(glimpse[name][some]) for name in choices.channels(i)}
        specs |= {id(g): g.spec() for g in gating.gates.values() if id(g) not in specs}
        gates = {name: specs[id(gate)] for name, gate in gating.gates.items()}
        wells.append({"kind": kinds[i][some].astype(int), "values": values, "gates": gates})
    picture = {"wells": wells, "light": choices.light}
    if choices.scatter:
        plane, some = Plane.covering(events, choices.scatter), rng.permutation(len(kind))[:_DRAWN]
        points = np.exp(plane.logs({name: events[name][some] for name in plane.channels}))
        own = {"channels": list(plane.channels), "kind": kind[some].astype(int)}
        picture["scatter"] = own | {"points": points.round(3)}
    dead = [gating.gates["dead"] for gating in gatings if "dead" in gating.gates]
    name = next((name for gate in dead for name in gate.channels), choices.viability)
    if name and name in events:
        picture["viability"] = _viability_picture(name, events[name], kind)
        limits = [g.limits[0][1] for g in dead if isinstance(g, Ranges) and g.channels == (name,)]
        picture["thresholds"] = np.array([limit for limit in limits if np.isfinite(limit)])
    return picture


def _rounded(values: Array) -> Array:
    """Keep what a plot can show, so that the stored numbers are short."""
    return values.round(4 - int(np.log10(np.abs(values).max() + 1e-9)))


def _viability_picture(name: str, values: Array, kind: Array) -> dict[str, Any]:
    knee = max(float(np.quantile(np.abs(values), 0.1)) * 3, float(values.max()) / 3000, 1e-9)
    scaled = np.arcsinh(values / knee)
    edges = np.histogram_bin_edges(scaled, 100, tuple(np.quantile(scaled, [0.001, 0.9995])))
    counts = [np.histogram(scaled[kind == which], edges)[0] for which in (k.LIVE, k.DEAD)]
    return {"channel": name, "knee": knee, "edges": edges, "counts": np.array(counts)}
