"""Which events lie in one of FlowJo's gates."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element

import numpy as np

from kinetics_core.arrays import Array

from ..gating.gates import in_polygon
from .axes import Arcsinh, Axis, Linear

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


def _limits(dimension: Element) -> tuple[float, float]:
    return float(dimension.get("min") or "-inf"), float(dimension.get("max") or "inf")


def outline(gate: Element, axes: Sequence[Axis]) -> Array:
    """Return a gate's edge (dimension, point) as places on its axes. A range has its two ends."""
    if gate.tag == "PolygonGate":
        edge = np.array([axis.place(values) for axis, values in zip(axes, _vertices(gate))])
        return np.hstack([edge, edge[:, :1]])
    if gate.tag == "EllipsoidGate":
        foci, reach = _foci(gate)
        half, turn = complex(*(foci[:, 1] - foci[:, 0])) / 2, np.linspace(0, 2 * np.pi, 49)
        short = np.sqrt(max(reach**2 / 4 - abs(half) ** 2, 0))
        ring = (reach / 2 * np.cos(turn) + 1j * short * np.sin(turn)) * np.exp(1j * np.angle(half))
        return (np.array([ring.real, ring.imag]) + foci.mean(axis=1, keepdims=True)) / _PLOT
    limits = (np.array(_limits(own)) for own in gate.iter("dimension"))
    ends = np.array([axis.place(own).clip(0, 1) for axis, own in zip(axes, limits)])
    return (
        ends if len(ends) == 1 else np.array([ends[0, [0, 1, 1, 0, 0]], ends[1, [0, 0, 1, 1, 0]]])
    )


def _rectangle(gate: Element, columns: Sequence[Array], axes: Sequence[Axis | None]) -> Array:
    """Ranges and quadrants too. Events pile up below any axis, but above only a linear one."""
    held = np.ones(len(columns[0]), dtype=bool)
    for limits, values, axis in zip(gate.iter("dimension"), columns, axes, strict=True):
        low, high = _limits(limits)
        start, stop = axis.place(np.array([low, high])) if axis else (0.5, 0.5)
        if start > 0 or stop <= 0:
            held &= values >= low
        if stop < 1 or start >= 1 or not isinstance(axis, Linear):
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


def _distance(points: Array, foci: Array) -> Array:
    return np.hypot(*(points - foci[:, :1])) + np.hypot(*(points - foci[:, 1:]))


def _foci(gate: Element) -> tuple[Array, float]:
    """Return an ellipse's foci and its length. The stated `distance` may be its breadth."""
    foci, edge = _vertices(gate.find("foci")), _vertices(gate.find("edge"))
    furthest = np.hypot(*(edge - foci.mean(axis=1, keepdims=True))).argmax()
    return foci, float(_distance(edge, foci)[furthest])


def _ellipse(gate: Element, columns: Sequence[Array], axes: Sequence[Axis]) -> Array:
    foci, length = _foci(gate)
    return _distance(_on_plot(columns, axes), foci) <= length


def _curly_quadrant(gate: Element, columns: Sequence[Array], axes: Sequence[Axis]) -> Array:
    """Only the centre is stored. The arms' bend is an approximation to FlowJo's."""
    limits = list(gate.iter("dimension"))
    centre = [np.array([float(own.get("min") or own.attrib["max"])]) for own in limits]
    away = _on_plot(columns, axes) - _on_plot(centre, axes)
    above = away >= 0.012 * np.maximum(away[::-1], 0) ** 1.5
    return np.all([side == ("min" in own.attrib) for side, own in zip(above, limits)], axis=0)


_SHAPES = {"PolygonGate": _polygon, "EllipsoidGate": _ellipse, "CurlyQuad": _curly_quadrant}
