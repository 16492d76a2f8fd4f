"""A workspace's gates as FlowJo shows them, as plain data that results can store."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from kinetics_core import InputError
from kinetics_core.arrays import Array

from .axes import Axis, Linear, Logarithmic
from .shapes import outline
from .tree import GateTree

_BINS = 64


def gate_drawings(tree: GateTree, paths: Iterable[str], size: int) -> Iterator[dict[str, Any]]:
    """Yield each gate's outline over `size` events of its parent, on axes that run from 0 to 1.

    A gate on one channel has the parent's histogram instead. Boolean gates have no outline.
    """
    rng = np.random.default_rng(0)
    for path in paths:
        population = tree.sample.populations[path]
        with suppress(InputError):  # Counting has said why.
            held, names = tree.holds(path), population.channels
            axes = [axis for name in names if (axis := tree.axis(name))]
            if population.gate is None or not 0 < len(axes) == len(names) < 3:
                continue
            above = tree.holds(population.parent) if population.parent else np.ones_like(held)
            rows = np.flatnonzero(above)
            some = rng.choice(rows, min(len(rows), size if len(names) > 1 else 10_000), False)
            places = [a.place(tree.column(n)[some]).clip(0, 1) for n, a in zip(names, axes)]
            if len(names) > 1:
                events = {"points": np.round(places, 3), "held": held[some].astype(int)}
            else:
                events = {"counts": np.histogram(places[0], _BINS, (0, 1))[0]}
            yield events | {
                "name": path.removeprefix(f"{population.parent}/"),
                "share": float(held.sum() / max(len(rows), 1)),
                "channels": names,
                "ticks": [_ticks(axis) for axis in axes],
                "outline": outline(population.gate, axes).round(3),
            }


def _ticks(axis: Axis) -> Array:
    """Return places and their values: round ones, or those powers of ten that stand apart."""
    values = np.append([] if isinstance(axis, Logarithmic) else 0, 10.0 ** np.arange(9))
    if isinstance(axis, Linear):
        step = 10 ** np.floor(np.log10(axis.high - axis.low))
        values = step * (np.floor(axis.low / step) + np.arange(12))
    kept: list[tuple[float, float]] = []
    for place, value in zip(axis.place(values).tolist(), values.tolist()):
        if 0 <= place < 1 and (not kept or place - kept[-1][0] > 0.19):
            kept.append((round(place, 3), value))
    return np.array(kept).reshape(-1, 2)
