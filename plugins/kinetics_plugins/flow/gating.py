"""An experiment's gates: the user's where given, and otherwise found from its events."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from kinetics_core import InputError
from kinetics_core.arrays import Array

from .events import Events
from .gates import Gate, Ranges
from .scatter import GRID, Plane, find_populations
from .sheet import Samples
from .viability import find_thresholds

DEBRIS, BEAD, LIVE, DEAD = range(4)
_DRAWN = 4000


@attrs.frozen
class Choices:
    """What is settled before any event is seen. A gate that is None is still to be found."""

    dye: str
    scatter: tuple[str, ...]
    viability: str | None
    cells: Gate | None
    beads: Gate | None
    dead: Gate | None

    @property
    def channels(self) -> list[str]:
        gated = [name for g in (self.cells, self.beads, self.dead) if g for name in g.channels]
        return [self.dye, *self.scatter, *filter(None, [self.viability]), *gated]


@attrs.frozen(eq=False)
class Gating:
    """Beads are set aside first. Cells are then kept, and split by each well's gate of the dead."""

    cells: Gate
    beads: Gate | None
    dead: Sequence[Gate] | None = None

    def sort(self, events: Events, well: int = 0) -> Array:
        """Label each event as DEBRIS, BEAD, LIVE or DEAD."""
        kind = self.cells.holds(events) * np.int8(LIVE)
        if self.dead:
            kind[(kind == LIVE) & self.dead[well].holds(events)] = DEAD
        if self.beads:
            kind[self.beads.holds(events)] = BEAD
        return kind


def find_gating(
    choices: Choices, samples: Samples, glimpses: Sequence[Events]
) -> tuple[Gating, dict[str, Any]]:
    """Settle the gates from a sample of each well. Also return what the report draws them from."""
    pooled = {name: np.concatenate([g[name] for g in glimpses]) for name in glimpses[0]}
    well = np.repeat(np.arange(len(glimpses)), [len(g[choices.dye]) for g in glimpses])
    counted = ~np.isnan(samples.beads_added)
    cells, beads, picture = choices.cells, choices.beads, dict[str, Any]()
    plane = Plane.covering(pooled, choices.scatter) if choices.scatter else None
    if plane and not (cells and beads):
        time = samples.time[well]
        found = find_populations(plane, pooled, pooled[choices.dye], time, bool(counted.any()))
        cells, beads = cells or found[0], beads or found[1]
    if not beads and (needed := counted & np.isnan(samples.total)).any():
        raise InputError(
            f"{samples.file[needed][0]}: no beads were found on forward and side scatter, in it or "
            "in any other file, though the sheet gives beads_added. Give a beads gate, or give "
            "each well's total instead."
        )
    gating = Gating(cells or Ranges(), beads)
    kind = gating.sort(pooled)
    if plane:
        picture["scatter"] = _scatter_picture(plane, pooled, kind, gating)
    if choices.dead:
        gating = attrs.evolve(gating, dead=[choices.dead] * len(glimpses))
    elif name := choices.viability:
        stained = [g[name][gating.sort(g) == LIVE] for g in glimpses]
        if (limits := find_thresholds(stained, samples.time)) is not None:
            gates = [Ranges(((name, limit, np.inf),)) for limit in limits.tolist()]
            gating, picture["thresholds"] = attrs.evolve(gating, dead=gates), limits
    if name := next(iter(choices.dead.channels), None) if choices.dead else choices.viability:
        kind = np.concatenate([gating.sort(g, i) for i, g in enumerate(glimpses)])
        picture["viability"] = _viability_picture(name, pooled[name], kind)
    return gating, picture


def _scatter_picture(plane: Plane, pooled: Events, kind: Array, gating: Gating) -> dict[str, Any]:
    some = np.random.default_rng(0).permutation(len(kind))[:_DRAWN]
    picture = {"channels": list(plane.channels), "kind": kind[some]}
    picture["points"] = np.exp(plane.logs({n: pooled[n][some] for n in plane.channels})).round(3)
    gates = [gate for gate in (gating.cells, gating.beads) if gate]
    if all(set(gate.channels) <= set(plane.channels) for gate in gates):
        axes = np.exp(plane.low[:, None] + plane.step[:, None] * (np.arange(GRID) + 0.5))
        mesh = dict(zip(plane.channels, (a.ravel() for a in np.meshgrid(*axes))))
        picture |= {"axes": axes, "regions": gating.sort(mesh).reshape(GRID, GRID)}
    return picture


def _viability_picture(name: str, values: Array, kind: Array) -> dict[str, Any]:
    knee = max(float(np.quantile(np.abs(values), 0.1)) * 3, float(values.max()) / 3000, 1e-9)
    scaled = np.arcsinh(values / knee)
    edges = np.histogram_bin_edges(scaled, 100, tuple(np.quantile(scaled, [0.001, 0.9995])))
    counts = [np.histogram(scaled[kind == which], edges)[0] for which in (LIVE, DEAD)]
    return {"channel": name, "knee": knee, "edges": edges, "counts": np.array(counts)}
