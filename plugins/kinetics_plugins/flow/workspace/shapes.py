"""Which events lie in one of FlowJo's gates."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element

import numpy as np

from kinetics_core.arrays import Array

from ..gating.gates import in_polygon
from .axes import Arcsinh, Axis

#: Ellipses and curly quadrants are stated on a plot with sides of this length.
_PLOT = 256


def dimensions(gate: Element) -> list[str]:
    """Return the names of a gate's channels."""
    return [element.attrib["name"] for element in gate.iter("fcs-dimension")]


def inside(gate: Element, columns: Sequence[Array], axes: Sequence[Axis | None]) -> Array:
    """Mark the events of a gate, given each dimension's values and axis."""
    known = [axis for axis in axes if axis]
    if gate.tag == "RectangleGate":
        held = _rectangle(gate, columns, axes)
    elif gate.tag not in _SHAPES:
        raise ValueError(f"its gate is a {gate.tag}, which cannot be read")
    elif len(known) != 2:
        raise ValueError("its gate is drawn on a kind of axis that cannot be read")
    else:
        held = _SHAPES[gate.tag](gate, columns, known)
    return ~held if gate.get("eventsInside") == "0" else held


def _rectangle(gate: Element, columns: Sequence[Array], axes: Sequence[Axis | None]) -> Array:
    """Ranges and quadrants too. Events beyond an axis count as being on its end."""
    held = np.ones(len(columns[0]), dtype=bool)
    for limits, values, axis in zip(gate.iter("dimension"), columns, axes, strict=True):
        low, high = float(limits.get("min", "-inf")), float(limits.get("max", "inf"))
        start, stop = axis.place(np.array([low, high])) if axis else (0.5, 0.5)
        if start > 0 or stop <= 0:
            held &= values >= low
        if stop < 1 or start >= 1:
            held &= values < high
    return held


def _vertices(parent: Element | None) -> Array:
    found = [] if parent is None else parent.findall("vertex")
    if len(found) < 2:
        raise ValueError("its gate has no corners")
    return np.array([[float(c.attrib["value"]) for c in vertex] for vertex in found]).T


def _polygon(gate: Element, columns: Sequence[Array], axes: Sequence[Axis]) -> Array:
    corners, resolution = _vertices(gate), int(gate.get("gateResolution", 0))
    if resolution > 0 and not any(isinstance(axis, Arcsinh) for axis in axes):
        x, y = (axis.squares(values, resolution, True) for axis, values in zip(axes, columns))
        ends = [axis.squares(values, resolution, False) for axis, values in zip(axes, corners)]
    else:
        x, y = (axis.place(values).clip(0, 1) for axis, values in zip(axes, columns))
        ends = [axis.place(values) for axis, values in zip(axes, corners)]
    return in_polygon(x, y, np.transpose(ends))


def _on_plot(columns: Sequence[Array], axes: Sequence[Axis]) -> Array:
    return np.array([_PLOT * axis.place(v).clip(0, 1) for axis, v in zip(axes, columns)])


def _ellipse(gate: Element, columns: Sequence[Array], axes: Sequence[Axis]) -> Array:
    """The stated `distance` need not match the outline, so the end of the long axis decides."""
    foci, edge = _vertices(gate.find("foci")), _vertices(gate.find("edge"))

    def distance(points: Array) -> Array:
        return np.hypot(*(points - foci[:, :1])) + np.hypot(*(points - foci[:, 1:]))

    furthest = np.hypot(*(edge - foci.mean(axis=1, keepdims=True))).argmax()
    return distance(_on_plot(columns, axes)) <= distance(edge)[furthest]


def _curly_quadrant(gate: Element, columns: Sequence[Array], axes: Sequence[Axis]) -> Array:
    """Only the centre is stored. The arms' bend is an approximation to FlowJo's."""
    limits = list(gate.iter("dimension"))
    centre = [np.array([float(own.get("min") or own.attrib["max"])]) for own in limits]
    away = _on_plot(columns, axes) - _on_plot(centre, axes)
    above = away >= 0.012 * np.maximum(away[::-1], 0) ** 1.5
    return np.all([side == ("min" in own.attrib) for side, own in zip(above, limits)], axis=0)


_SHAPES = {"PolygonGate": _polygon, "EllipsoidGate": _ellipse, "CurlyQuad": _curly_quadrant}
