"""Telling cells, beads and debris apart on forward and side scatter.

The experiment's events are pooled into a density on log scales, which is cut along its valleys.
Beads are the hill that is far tighter than cells can be. Debris is where events are small and
carry little dye. Everything else is cells, so that files which are already gated lose nothing.
"""

from typing import NamedTuple

import attrs
import numpy as np

from kinetics_core.arrays import Array

from .events import Events

GRID = 96
#: Two hills are one unless the density between them falls below this share of the lower top.
_VALLEY = 0.6
#: The greatest spread of beads on the log scale, if the sheet says that there are some, and if not.
_TIGHT, _VERY_TIGHT = 0.14, 0.06


@attrs.frozen(eq=False)
class Plane:
    """A grid over the logarithms of two channels, whose outer squares reach to infinity."""

    channels: tuple[str, ...]
    low: Array
    step: Array

    @classmethod
    def covering(cls, events: Events, channels: tuple[str, ...]) -> "Plane":
        low, high = np.array([np.quantile(events[name], [0.002, 0.9995]) for name in channels]).T
        high = np.log(np.maximum(high, 1e-9)) + 0.1
        low = np.maximum(np.log(np.maximum(low, 1e-12)) - 0.1, high - 6.5)
        return cls(channels, low, np.maximum(high - low, 1.0) / GRID)

    def logs(self, events: Events) -> Array:
        """Return (2, events), with values that are too low for the grid on its edge."""
        floors = np.exp(self.low)
        return np.log([np.maximum(events[name], f) for name, f in zip(self.channels, floors)])

    def squares(self, events: Events) -> Array:
        place = (self.logs(events) - self.low[:, None]) / self.step[:, None]
        row, column = np.minimum(place, GRID - 1).astype(np.intp)
        return row * GRID + column


@attrs.frozen(eq=False)
class Region:
    """Some squares of a plane."""

    plane: Plane
    inside: Array

    @property
    def channels(self) -> tuple[str, ...]:
        return self.plane.channels

    def holds(self, events: Events) -> Array:
        return self.inside[self.plane.squares(events)]


@attrs.frozen(eq=False)
class Ellipse:
    """Events within 4.5 standard deviations of a centre, on log scales."""

    channels: tuple[str, ...]
    centre: Array
    spread: Array

    def holds(self, events: Events) -> Array:
        pairs = zip(self.channels, self.centre, self.spread)
        away = [(np.log(np.maximum(events[name], 1e-300)) - c) / s for name, c, s in pairs]
        return away[0] ** 2 + away[1] ** 2 < 4.5**2


class _Hill(NamedTuple):
    label: int
    share: float
    centre: Array
    spread: Array
    dye: float


def find_populations(
    plane: Plane, events: Events, dye: Array, time: Array, expect_beads: bool
) -> tuple[Region, Ellipse | None]:
    """Return the gates of cells and of beads. `time` is each event's harvest."""
    square, logs = plane.squares(events), plane.logs(events)
    labels = _hills(np.bincount(square, minlength=GRID**2))
    hills, early = [], time == time.min()
    for label in np.unique(labels).tolist():
        own = labels[square] == label
        if own.sum() >= 20:
            low, centre, high = np.quantile(logs[:, own], [0.25, 0.5, 0.75], axis=1)
            # Later, cells that have divided often are as dim as debris.
            telling = own & early if (own & early).sum() >= 20 else own
            brightness = float(np.quantile(dye[telling], 0.75))
            hills.append(_Hill(label, own.mean(), centre, (high - low) / 1.349, brightness))

    def largest(among: list[_Hill]) -> _Hill:
        enough = 0.1 * max(hill.share for hill in among)
        return max((hill for hill in among if hill.share >= enough), key=lambda h: h.centre[0])

    beads = None
    for hill in sorted(hills, key=lambda hill: hill.spread.sum()):
        others = [other for other in hills if other is not hill]
        tight = hill.spread.max() < (_TIGHT if expect_beads else _VERY_TIGHT)
        piled = (hill.spread < 1e-3).all() or (hill.centre <= plane.low + 1e-6).any()
        if not tight or piled or not others:
            continue
        # If all that is left is far smaller and dimmer, then this hill is the cells.
        rest = largest(others)
        if (rest.centre > hill.centre - 0.9).any() or rest.dye > 0.25 * hill.dye:
            beads = Ellipse(plane.channels, hill.centre, np.maximum(hill.spread, 0.015))
            hills = others
            break
    debris = np.zeros(GRID**2, dtype=bool)
    if hills:
        cells = largest(hills)
        bright = max(hill.dye for hill in hills if hill.centre[0] > cells.centre[0] - 1)
        for hill in hills:
            size = np.exp(hill.centre[0] - cells.centre[0])
            if size < 0.15 or (size < 0.6 and hill.dye < 0.25 * bright):
                debris |= labels == hill.label
        # Sparse debris makes no hill of its own, but lies on the cells' slope.
        kept = ~debris[square] & (~beads.holds(events) if beads else True)
        small = plane.low[0] + plane.step[0] * (np.arange(GRID**2) // GRID) < cells.centre[0] - 0.7
        sparse = small & _unstained(square[kept], dye[kept], time[kept])
        debris |= sparse & (sparse[square[kept]].mean() > 0.005)
    return Region(plane, ~debris), beads


def _unstained(square: Array, dye: Array, time: Array) -> Array:
    """Mark the squares where many events are far dimmer than most of their harvest."""
    dim = np.zeros(len(dye))
    for harvest in np.unique(time):
        low, middle = np.quantile(dye[time == harvest], [0.35, 0.5])
        dim[time == harvest] = dye[time == harvest] < low - 0.5 * abs(middle)
    return _smoothed(np.bincount(square, dim - 0.4, GRID**2), 2.0) > 0


def _smoothed(counts: Array, width: float) -> Array:
    """Blur a grid. A faint, wide term gives empty squares a slope toward the nearest events."""
    from scipy.ndimage import gaussian_filter

    grid = counts.reshape(GRID, GRID).astype(float)
    near, far = (gaussian_filter(grid, sigma, truncate=6) for sigma in (width, 8))
    return (near + 1e-3 * far).ravel()


def _hills(counts: Array) -> Array:
    """Label each square with its hill, flooding from the top and joining hills at high saddles."""
    height = _smoothed(counts, 1.3).tolist()
    parent = [-1] * len(height)

    def top(square: int) -> int:
        while parent[square] != square:
            parent[square] = parent[parent[square]]
            square = parent[square]
        return square

    for square in np.argsort(height)[::-1].tolist():
        row, column = divmod(square, GRID)
        around = [
            r * GRID + c
            for r in range(max(row - 1, 0), min(row + 2, GRID))
            for c in range(max(column - 1, 0), min(column + 2, GRID))
            if parent[r * GRID + c] >= 0
        ]
        parent[square] = top(max(around, key=height.__getitem__)) if around else square
        highest, *lower = sorted({top(s) for s in (square, *around)}, key=lambda s: -height[s])
        for summit in lower:
            # After smoothing, a height h has a sampling error of about 0.22·√h.
            if height[square] > _VALLEY * height[summit] - 0.7 * height[summit] ** 0.5:
                parent[summit] = highest
    return np.array([top(square) for square in range(len(height))])
