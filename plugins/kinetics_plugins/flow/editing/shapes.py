"""A gate as it lies on a plot, where it can be grabbed, moved and drawn.

Corners run from 0 to 1 along both axes. One on the plot's edge stands for all that lies beyond it.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from kinetics_core import InputError
from kinetics_core.arrays import Array
from kinetics_core.report import Chart, Panel, Scale, lay_out

from ..gating.gates import OPEN, in_polygon

#: Shares of the plot: within which a corner or a side is grabbed, is on the edge, or is needless.
REACH, _EDGE, _STRAIGHT = 0.035, 0.008, 0.004
#: Where an axis is not linear, a side is cut into pieces this long, so as to look straight.
_PIECE = 0.04


class Shape(NamedTuple):
    """Corners (corner, 2). A `box` has four, and stays a rectangle."""

    corners: Array
    box: bool = False

    @classmethod
    def rectangle(cls, first: Any, last: Any) -> Shape:
        (left, bottom), (right, top) = np.sort([first, last], axis=0)
        return cls(np.array([[left, bottom], [right, bottom], [right, top], [left, top]]), True)

    @classmethod
    def traced(cls, path: Any) -> Shape:
        """Close a path that was drawn by hand, with as few corners as follow it."""
        return cls(_simplified(np.asarray(path, dtype=float), 3 * _STRAIGHT))

    @property
    def area(self) -> float:
        x, y = self.corners.T
        return float(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2)

    def grabbed(self, at: Array) -> list[int]:
        """Return the corners that a press takes hold of: one, a side's two, all or none."""
        corners, size = self.corners, len(self.corners)
        if (away := np.hypot(*(corners - at).T)).min() < REACH:
            return [int(away.argmin())]
        away = _distance(at, corners, np.roll(corners, -1, axis=0))
        away[_along_edge(corners)] = np.inf
        if away.min() < 0.7 * REACH:
            return [int(away.argmin()), (int(away.argmin()) + 1) % size]
        return list(range(size)) if in_polygon(at[:1], at[1:], corners)[0] else []

    def moved(self, held: list[int], step: Any) -> Shape:
        """Move some corners. Several that move together slide along any edge that they are on."""
        corners, step = self.corners.copy(), np.asarray(step, dtype=float)
        free = ~_on_edge(corners[held]) | (len(held) == 1)
        if self.box and len(held) == 2:
            # Bottom and top sides start at even corners. A side moves only across itself.
            free &= np.arange(2) == 1 - held[0] % 2
        corners[held] = (corners[held] + step * free).clip(0, 1)
        if self.box and len(held) == 1:
            return Shape.rectangle(corners[held[0]], corners[held[0] - 2])
        return Shape.rectangle(corners[0], corners[2]) if self.box else Shape(corners)

    def dragged(self, start: Array, end: Array, new_corner: bool = False) -> Shape | None:
        if not (held := self.grabbed(start)):
            return None
        if new_corner and len(held) == 2:
            return Shape(np.insert(self.corners, held[0] + 1, end, axis=0))
        return self.moved(held, end - (self.corners[held[0]] if len(held) == 1 else start))


class Plane:
    """Two channels on their scales."""

    def __init__(self, channels: tuple[str, str], x: Scale, y: Scale) -> None:
        self.channels, self.scales = channels, (x, y)
        placed = lay_out(Chart("", "", [Panel("", x, y)])).panels[0]
        self._rulers = placed.x, placed.y

    def place(self, x: Any, y: Any) -> Array:
        return np.stack([ruler(v) for ruler, v in zip(self._rulers, (x, y))], axis=-1).clip(0, 1)

    def values(self, places: Array) -> tuple[Array, Array]:
        return self._rulers[0].value_at(places[..., 0]), self._rulers[1].value_at(places[..., 1])

    def shape(self, gate: Any) -> Shape | None:
        """Return a gate's shape, if it has one on these channels."""
        if not isinstance(gate, Mapping):
            return None
        if "polygon" not in gate:
            ends = [gate.get(name, (-OPEN, OPEN)) for name in self.channels]
            return Shape.rectangle(*self.place(*ends)) if gate.keys() & self.channels else None
        if {gate["x"], gate["y"]} != set(self.channels):
            return None
        corners = np.asarray(gate["polygon"], dtype=float)
        corners = corners if gate["x"] == self.channels[0] else corners[:, ::-1]
        # Steps crowd towards both ends, since a side may run from the plot to far beyond it.
        near = np.geomspace(1e-6, 0.01, 40)
        steps = np.concatenate([[0], near, np.linspace(0.01, 0.99, 200), 1 - near[::-1]])
        sides = (np.roll(corners, -1, axis=0) - corners)[:, None] * steps[:, None]
        ring = self.place(*(corners[:, None] + sides).reshape(-1, 2).T)
        corners = _snapped(_simplified(ring, _STRAIGHT))
        return Shape(corners) if len(corners) > 2 else None

    def gate(self, shape: Shape, before: Any = None) -> Any:
        """Return a shape as an option's value. A box keeps a gate's limits on other channels."""
        corners = _snapped(shape.corners)
        if len(corners) < 3 or Shape(corners).area < 1e-4:
            raise InputError("That gate would have no area. Draw a larger one.")
        if shape.box:
            ranges = isinstance(before, Mapping) and "polygon" not in before
            limits = {k: v for k, v in before.items() if k not in self.channels} if ranges else {}
            for name, places, ends in zip(self.channels, corners[::2].T, self.values(corners[::2])):
                if not _on_edge(places).all():
                    limits[name] = np.where(
                        _on_edge(places), [-OPEN, OPEN], _rounded(ends)
                    ).tolist()
            return limits or {self.channels[0]: [-OPEN, OPEN]}
        ends = np.transpose(self.values(np.array([[0.0, 0.0], [1.0, 1.0]])))
        bent, ring = any(scale.knee for scale in self.scales), []
        following, along = np.roll(corners, -1, axis=0), _along_edge(corners)
        for i, corner in enumerate(corners):
            value = np.array(self.values(corner))
            ring += [value] * (not along[i - 1])
            if (edge := _on_edge(corner)).any():
                ring.append(value + edge * np.sign(corner - 0.5) * 100 * (ends[1] - ends[0]))
                ring += [value] * (not along[i])
            if bent and not along[i]:
                pieces = int(np.hypot(*(following[i] - corner)) / _PIECE) + 2
                ring += list(
                    np.transpose(self.values(np.linspace(corner, following[i], pieces)[1:-1]))
                )
        x, y = self.channels
        return {"x": x, "y": y, "polygon": [_rounded(corner) for corner in ring]}


def _rounded(values: Array) -> list[float]:
    return [float(f"{value:.5g}") for value in values]


def _on_edge(places: Array) -> Array:
    return abs(places - 0.5) >= 0.5


def _along_edge(corners: Array) -> Array:
    """Mark the sides, each by its first corner, that run along an edge of the plot."""
    return (_on_edge(corners) & (corners == np.roll(corners, -1, axis=0))).any(axis=1)


def _snapped(places: Array) -> Array:
    return np.where(abs(places - 0.5) > 0.5 - _EDGE, places.round(), places)


def _distance(points: Array, start: Array, end: Array) -> Array:
    """Return how far points are from sides."""
    side = end - start
    share = ((points - start) * side).sum(axis=-1) / np.maximum((side**2).sum(axis=-1), 1e-18)
    return np.hypot(*(points - start - share.clip(0, 1)[..., None] * side).T)


def _simplified(ring: Array, tolerance: float) -> Array:
    """Drop needless corners, by Douglas and Peucker's method, starting from an extreme one."""
    ring = np.roll(ring, -int(np.hypot(*(ring - ring.mean(axis=0)).T).argmax()), axis=0)
    ring = np.vstack([ring, ring[:1]])
    kept, waiting = [0], [(0, len(ring) - 1)]
    while waiting:
        first, last = waiting.pop()
        away = _distance(ring[first:last], ring[first], ring[last])
        if away.max() > tolerance:
            kept.append(middle := first + int(away.argmax()))
            waiting += [(first, middle), (middle, last)]
    return ring[sorted(kept)]
