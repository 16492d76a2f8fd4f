"""Gates that a user draws: thresholds and polygons."""

import re
from collections.abc import Mapping
from typing import Any, Protocol

import attrs
import numpy as np

from kinetics_core import InputError
from kinetics_core.arrays import Array

from .events import Events

_FORMS = (
    'Write "auto", thresholds such as "FSC-A > 20000 & SSC-A < 90000", a table of ranges such as '
    '{ "FSC-A" = [20000, inf] }, or { x = "FSC-A", y = "SSC-A", polygon = [[x, y], …] }.'
)


class Gate(Protocol):
    @property
    def channels(self) -> tuple[str, ...]: ...

    def holds(self, events: Events) -> Array:
        """Mark the events inside the gate."""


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


@attrs.frozen(eq=False)
class Polygon:
    """Corners on two channels, joined by lines that are straight on the linear scale."""

    channels: tuple[str, ...]
    corners: Array

    def holds(self, events: Events) -> Array:
        from matplotlib.path import Path

        points = np.column_stack([events[name] for name in self.channels])
        return Path(self.corners).contains_points(points)


def parse_gate(spec: Any, option: str) -> Gate | None:
    """Return the gate that an option describes, or None if it is to be found automatically."""
    if spec is None or spec == "auto":
        return None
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
