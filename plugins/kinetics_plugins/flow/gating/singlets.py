"""Telling single cells from pairs, by the shape of the forward-scatter pulse.

Two cells in a row double a pulse's area, but hardly raise it. Its width, or its area over its
height, therefore stands above the ridge that single cells of that area lie on.
"""

from typing import Any

import attrs
import numpy as np

from kinetics_core.arrays import Array

from ..events import Events
from .gates import Polygon

#: Doublets are at least this much wider than the ridge, on the log scale; no blast is the second.
_WIDER, _FAR_WIDER = 0.2, 0.4
_FEWEST = 50


@attrs.frozen
class Singlets:
    """All but events above `least` in area whose log width is over intercept + slope·log area."""

    channels: tuple[str, ...]
    is_width: bool
    intercept: float
    slope: float
    least: float
    #: How far the outline reaches on each channel.
    extent: tuple[float, ...]

    def holds(self, events: Events) -> Array:
        area, other = (events[name] for name in self.channels)
        held, large = np.ones(len(area), dtype=bool), np.flatnonzero(area > self.least)
        limit = self._limit(area[large])
        held[large] = other[large] <= limit if self.is_width else other[large] >= limit
        return held

    def _limit(self, area: Array) -> Array:
        width = np.exp(self.intercept + self.slope * np.log(area))
        return width if self.is_width else area / width

    def spec(self) -> Any:
        right, top = self.extent
        area = np.geomspace(self.least, right, 5)
        near, far = (top, 0.0) if self.is_width else (0.0, top)
        edge = zip(area, self._limit(area))
        corners = [(0.0, near), (self.least, near), *edge, (right, far), (0.0, far)]
        return Polygon(self.channels, np.array(corners)).spec()


def find_singlets(
    events: Events, channels: tuple[str, str], is_width: bool, dye: str | None
) -> Singlets | None:
    """Return the gate for one well's cells, or None if they show no doublets."""
    area, other = (events[name] for name in channels)
    if (known := (area > 0) & (other > 0)).sum() < _FEWEST:
        return None
    size = np.log(area[known])
    width = np.log(other[known]) if is_width else size - np.log(other[known])
    slope = 0.0
    for _ in range(4):
        # Doublets lie above the ridge, so its lower side gives its spread.
        low, middle = np.quantile(above := width - slope * size, [0.16, 0.5])
        if (ridge := above < middle + max(2.5 * (middle - low), 0.08)).sum() > 2:
            centred = size[ridge] - size[ridge].mean()
            slope = float(np.clip(centred @ width[ridge] / (centred @ centred + 1e-9), 0, 0.35))
    low, middle = np.quantile(above := width - slope * size, [0.16, 0.5])
    least, extent = 1.3 * float(np.exp(np.quantile(size, 0.2))), (area.max(), other.max())
    for wider in (_WIDER, _FAR_WIDER):
        limit = float(middle + max(3.5 * (middle - low), wider))
        wide = above > limit
        # Long or ragged cells are wide too, but no larger. Blasts are larger, but have less dye.
        if wide.sum() < 3 or np.median(size[wide]) < np.median(size[~wide]) + 0.25:
            continue
        stain = events[dye][known] if dye and wider == _WIDER else None
        if stain is None or stain[wide].mean() > 1.15 * stain[~wide].mean():
            reach = tuple(1.5 * float(end) for end in extent)
            return Singlets(channels, is_width, limit, slope, least, reach)
    return None
