"""A panel at its place in a drawing: from data to pixels, and from a click back to the data.

Pixels are the units of the SVG's `viewBox`, 72 to the inch, from its top left corner.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from ...arrays import Array
from ...text.wording import tick_label
from .marks import where_at

if TYPE_CHECKING:
    from ...dataset import Dataset
    from .panel import Panel, Scale


class Ruler:
    """A scale with its limits settled: it places values between 0 and 1."""

    def __init__(self, scale: Scale, values: Sequence[Any], length: float) -> None:
        self.log, self.knee = scale.log, scale.knee
        found = self._scaled(np.concatenate([[], *values]))
        found = found[np.isfinite(found)]
        low, high = (found.min(), found.max()) if len(found) else (0.0, 1.0)
        low = low if scale.low is None else float(self._scaled(scale.low))
        high = high if scale.high is None else float(self._scaled(scale.high))
        if high - low <= max(1e-9 * abs(low), 1e-300):
            room = 0.5 if self.log else 0.1 * abs(low) or 1.0
            low, high = low - room * (scale.low is None), low + room
        margin = 0.05 * (high - low)
        self.low = low - margin * (scale.low is None)
        self.high = high + margin * (scale.high is None)
        self.ticks = self._round_ticks(length) if scale.ticks is None else scale.ticks

    def __call__(self, values: Any) -> Array:
        return (self._scaled(values) - self.low) / (self.high - self.low)

    def value_at(self, places: Any) -> Array:
        scaled = self.low + np.asarray(places, float) * (self.high - self.low)
        if self.knee:
            return self.knee * np.sinh(scaled)
        return 10**scaled if self.log else scaled

    def _scaled(self, values: Any) -> Array:
        if self.knee:
            return np.arcsinh(np.asarray(values, float) / self.knee)
        with np.errstate(divide="ignore"):
            return np.log10(np.maximum(values, 0.0)) if self.log else np.asarray(values, float)

    def _round_ticks(self, length: float) -> dict[float, str]:
        bins, decades = int(np.clip(length / 24, 4, 8)), self.high - self.low
        if self.knee and decades > 2.5:
            places = np.append(0, 10.0 ** (math.ceil(math.log10(2 * self.knee)) + np.arange(12)))
        elif self.log and decades > 0.8:
            stride = math.ceil(decades / (bins + 0.5))
            powers = np.arange(math.floor(self.low / stride) * stride, self.high + 1, stride)
            steps = [1] if decades > 2.5 else [1, 3] if decades > 1.2 else [1, 2, 5]
            places = np.outer(10.0 ** powers.clip(-300, 300), steps).ravel()
        else:
            low, high = self.value_at([0, 1]).tolist()
            least = (high - low) / bins
            rounds = 10.0 ** math.floor(math.log10(least)) * np.array([1, 2, 2.5, 4, 5, 10, 20])
            step = rounds[rounds >= least * (1 - 1e-9)][0]
            places = step * (np.floor(low / step) + np.arange(bins + 2))
        return {p: tick_label(p) for p in places[abs(self(places) - 0.5) < 0.5001].tolist()}


@attrs.frozen
class Selection:
    """The rows behind one point, bar or cell, by the values of their columns."""

    where: Mapping[str, Any]

    def rows(self, data: Dataset) -> Array:
        """Return their numbers in a dataset. Columns that it lacks play no part."""
        same = [data[name] == value for name, value in self.where.items() if name in data.columns]
        return np.flatnonzero(np.all(same, axis=0))

    def wells(self, data: Dataset) -> dict[str, Any]:
        """Return the rule, for `exclude`, that leaves out the whole of their wells."""
        rows = np.isin(data.unit, data.unit[self.rows(data)])
        return {
            name: value
            for name, value in self.where.items()
            if name in data.columns and (data[name][rows] == value).all()
        }


@attrs.frozen(eq=False)
class PlacedPanel:
    """A panel with settled scales, in a box of pixels."""

    panel: Panel
    x: Ruler
    y: Ruler
    left: float
    bottom: float
    width: float
    height: float

    def to_pixels(self, x: Any, y: Any) -> tuple[Array, Array]:
        """What lies beyond a scale, such as zero on a log scale, is put on its edge."""
        across, up = self.x(x).clip(0, 1), self.y(y).clip(0, 1)
        return self.left + self.width * across, self.bottom - self.height * up

    def to_data(self, x: Any, y: Any) -> tuple[Array, Array]:
        across, up = (np.subtract(x, self.left), np.subtract(self.bottom, y))
        return self.x.value_at(across / self.width), self.y.value_at(up / self.height)

    def contains(self, x: float, y: float, margin: float = 0.0) -> bool:
        inside = -margin <= x - self.left <= self.width + margin
        return inside and -margin <= self.bottom - y <= self.height + margin

    def select(self, x: float, y: float, radius: float = 5.0) -> Selection | None:
        """Find the nearest point within `radius` pixels, or else the shape or cell at a pixel.

        Only marks that know their rows are found.
        """
        nearest = None
        for mark in self.panel.marks:
            if mark.where and len(mark.x):
                xs, ys = self.to_pixels(mark.x, mark.y)
                distance = np.nan_to_num(np.hypot(xs - x, ys - y), nan=np.inf)
                if distance.min() <= radius:
                    radius, nearest = distance.min(), where_at(mark.where, distance.argmin())
        if nearest:
            return Selection(nearest)
        for area in reversed(self.panel.areas):
            if area.where and _encloses(*self.to_pixels(area.x, area.y), x, y):
                return Selection(area.where)
        if (cells := self.panel.cells) and cells.where:
            at = self.to_data(x, y)
            row, column = np.digitize(at[1], cells.y) - 1, np.digitize(at[0], cells.x) - 1
            inside = 0 <= row < len(cells.y) - 1 and 0 <= column < len(cells.x) - 1
            if inside and not np.isnan(cells.values[row, column]):
                return Selection(where_at(cells.where, (row, column)))
        return None


def _encloses(xs: Array, ys: Array, x: float, y: float) -> bool:
    """Say whether one ring winds around a place."""
    corners = (xs - x + 1j * (ys - y))[~np.isnan(xs + ys)]
    return bool(abs(np.angle(np.roll(corners, 1) * corners.conj()).sum()) > np.pi)
