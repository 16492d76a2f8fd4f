"""Gates that a user draws: thresholds and polygons."""

import re
from collections.abc import Mapping
from typing import Any, Protocol

import attrs
import numpy as np

from kinetics_core import InputError
from kinetics_core.arrays import Array

from ..events import Events

_FORMS = (
    'Write "auto", "none", thresholds such as "FSC-A > 20000 & SSC-A < 90000", a table of ranges '
    'such as { "FSC-A" = [20000, inf] }, or { x = "FSC-A", y = "SSC-A", polygon = [[x, y], …] }.'
)
OPEN = 3e38


class Gate(Protocol):
    @property
    def channels(self) -> tuple[str, ...]: ...

    def holds(self, events: Events) -> Array:
        """Mark the events inside the gate."""

    def spec(self) -> Any:
        """Return the gate as an option's value. A curved one is given as a polygon."""


@attrs.frozen
class Ranges:
    """Limits on channels, all of which an event must meet. With none, every event does."""

    limits: tuple[tuple[str, float, float], ...] = ()

    @property
    def channels(self) -> tuple[str, ...]:
        return tuple(name for name, _, _ in self.limits)

    def holds(self, events: Events) -> Array:
        inside = np.ones(len(next(iter(events.values()))), dtype=bool)
        for name, low, high in self.limits:
            inside &= (events[name] >= low) & (events[name] <= high)
        return inside

    def spec(self) -> Any:
        """An open end is the largest number that a file can hold, which JSON and TOML both take."""
        ends: dict[str, list[float]] = {}
        for name, low, high in self.limits:
            least, most = ends.get(name, (-OPEN, OPEN))
            ends[name] = [max(low, least), min(high, most)]
        return ends or "all"


@attrs.frozen(eq=False)
class Polygon:
    """Corners on two channels, joined by lines that are straight on the linear scale."""

    channels: tuple[str, ...]
    corners: Array

    def holds(self, events: Events) -> Array:
        x, y = (events[name] for name in self.channels)
        return in_polygon(x, y, self.corners)

    def spec(self) -> Any:
        x, y = self.channels
        return {"x": x, "y": y, "polygon": self.corners.tolist()}


@attrs.frozen
class Nothing:
    """The gate that holds no event."""

    channels: tuple[str, ...] = ()

    def holds(self, events: Events) -> Array:
        return ~Ranges().holds(events)

    def spec(self) -> Any:
        return "none"


def in_polygon(x: Array, y: Array, corners: Array) -> Array:
    """Mark the points inside or on an outline (corner, 2), by the even–odd rule."""
    odd, on = np.zeros(len(x), dtype=bool), np.zeros(len(x), dtype=bool)
    for (x0, y0), (x1, y1) in zip(corners.tolist(), np.roll(corners, -1, axis=0).tolist()):
        near = np.flatnonzero((y >= min(y0, y1)) & (y <= max(y0, y1)))
        xs, ys = x[near], y[near]
        side = (x1 - x0) * (ys - y0) - (y1 - y0) * (xs - x0)
        odd[near] ^= (ys < max(y0, y1)) & (side * (y1 - y0) > 0)
        on[near] |= (side == 0) & (xs >= min(x0, x1)) & (xs <= max(x0, x1))
    return odd | on


def parse_gate(spec: Any, option: str) -> Gate | None:
    """Return the gate that an option describes, or None if it is to be found automatically."""
    if spec is None or spec == "auto":
        return None
    if spec == "none":
        return Nothing()
    try:
        if isinstance(spec, str):
            return Ranges(tuple(map(_threshold, [] if spec == "all" else spec.split("&"))))
        if not isinstance(spec, Mapping) or not spec:
            raise ValueError
        if "polygon" not in spec:
            return Ranges(tuple(_range(name, *ends) for name, ends in spec.items()))
        corners = np.array(spec["polygon"], dtype=float)
        if len(spec) != 3 or corners.shape[1:] != (2,) or len(corners) < 3:
            raise ValueError
        return Polygon((str(spec["x"]), str(spec["y"])), np.asarray_chkfinite(corners))
    except (KeyError, TypeError, ValueError):
        raise InputError(
            f"The {option} gate, {spec!r}, is not understood. {_FORMS}", option=option
        ) from None


def _threshold(text: str) -> tuple[str, float, float]:
    if not (found := re.fullmatch(r"(.+)([<>])=?([^<>]+)", text.strip())):
        raise ValueError
    name, sign, limit = found.groups()
    return _range(name.strip(), *((limit, None) if sign == ">" else (None, limit)))


def _range(name: str, low: Any, high: Any) -> tuple[str, float, float]:
    ends = -np.inf if low is None else float(low), np.inf if high is None else float(high)
    if not ends[0] < ends[1]:
        raise ValueError
    return name, *ends
