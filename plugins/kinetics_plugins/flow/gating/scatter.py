"""Telling cells, beads and debris apart on forward and side scatter.

The experiment's events are pooled into a density on log scales, which is cut along its valleys.
Beads are the hill that is far tighter than cells can be. Debris is where events are small and
carry little dye, or run down to the trigger. Everything else is cells, so that files which are
already gated lose nothing.
"""

from typing import Any, NamedTuple

import attrs
import numpy as np

from kinetics_core.arrays import Array

from ..events import Events
from .gates import Gate, Polygon
from .kinds import FORWARD_OFF_SCALE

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

    def spec(self) -> Any:
        from contourpy import contour_generator

        if not self.inside.any():
            return "none"
        x, y = np.exp(
            self.plane.low[:, None] + self.plane.step[:, None] * np.arange(-0.5, GRID + 1)
        )
        for axis in (x, y):  # The outer squares reach well beyond the plot.
            axis[0], axis[-1] = -axis[-1] / 10, 2 * axis[-1]
        grid = np.pad(self.inside.reshape(GRID, GRID).T.astype(float), 1)
        rings = contour_generator(x, y, grid, line_type="Separate").lines(0.5)
        ring = max(map(np.asarray, rings), key=np.size)[:-1]
        before, after = ring - np.roll(ring, 1, axis=0), np.roll(ring, -1, axis=0) - ring
        corners = ring[(np.sign(before) != np.sign(after)).any(axis=1)]
        return Polygon(self.channels, corners).spec()


@attrs.frozen(eq=False)
class Ellipse:
    """Events within 4.5 standard deviations of a centre, on log scales."""

    channels: tuple[str, ...]
    centre: Array
    spread: Array

    def holds(self, events: Events) -> Array:
        (x, y), reach = (events[name] for name in self.channels), 4.5 * self.spread
        low, high = np.exp(self.centre - reach), np.exp(self.centre + reach)
        held = (x > low[0]) & (x < high[0]) & (y > low[1]) & (y < high[1])
        away = (np.log([x[held], y[held]]).T - self.centre) / reach
        held[held] = (away**2).sum(axis=1) < 1
        return held

    def spec(self) -> Any:
        turn = np.linspace(0, 2 * np.pi, 16, endpoint=False)
        ring = 4.5 * self.spread * np.column_stack([np.cos(turn), np.sin(turn)])
        return Polygon(self.channels, np.exp(self.centre + ring)).spec()


@attrs.frozen(eq=False)
class Clumps:
    """Beads that stick together: k of them scatter and shine k times as much as one."""

    beads: Ellipse
    #: The log of the greatest side scatter that is recorded.
    ceiling: float
    dye: str | None
    #: The least and the most that single beads read in the dye's channel.
    shine: tuple[float, float]

    def sizes(self, events: Events) -> Array:
        """Return the number of beads in each event that is a clump, and 0 for the others."""
        sizes = np.zeros(len(events[self.beads.channels[0]]), dtype=np.int8)
        for k in (4, 3, 2):
            centre = np.minimum(self.beads.centre + np.log(k), [np.inf, self.ceiling])
            held = attrs.evolve(self.beads, centre=centre).holds(events)
            if self.dye:
                dye = events[self.dye][held]
                held[held] = (dye >= self.shine[0]) & (dye <= k * self.shine[1])
            sizes[held] = k
        return sizes


@attrs.frozen(eq=False)
class Without:
    """The events outside a gate. It has no outline of its own to offer."""

    gate: Gate

    @property
    def channels(self) -> tuple[str, ...]:
        return self.gate.channels

    def holds(self, events: Events) -> Array:
        return ~self.gate.holds(events)

    def spec(self) -> Any:
        return "auto"


class Populations(NamedTuple):
    """`singlets` is for files with no pulse shape, where doublets may be a hill of their own."""

    debris: Region
    beads: Ellipse | None
    clumps: Clumps | None
    singlets: Without | None


class _Hill(NamedTuple):
    label: int
    share: float
    centre: Array
    spread: Array
    dye: float
    mean_dye: float
    off_scale: float


def _largest(hills: list[_Hill]) -> _Hill:
    enough = 0.1 * max(hill.share for hill in hills)
    return max((hill for hill in hills if hill.share >= enough), key=lambda h: h.centre[0])


def find_populations(
    plane: Plane,
    events: Events,
    dye: str | None,
    time: Array,
    expect_beads: bool,
    viability: bool = False,
) -> Populations:
    """Return the gates that an experiment's pooled events show. `time` is each event's harvest.

    With no `viability` dye to count them by, dead cells go with the debris.
    """
    square, logs = plane.squares(events), plane.logs(events)
    stain = events[dye] if dye else np.ones(len(square))
    labels = _hills(np.bincount(square, minlength=GRID**2))
    hills, early, hill_of = [], time == time.min(), labels[square]
    for label in np.unique(labels).tolist():
        own = hill_of == label
        if own.sum() >= 20:
            low, centre, high = np.quantile(logs[:, own], [0.25, 0.5, 0.75], axis=1)
            # Later, cells that have divided often are as dim as debris.
            telling = stain[own & early if (own & early).sum() >= 20 else own]
            dyes = float(np.quantile(telling, 0.75)), stain[own].mean()
            off_scale = events[FORWARD_OFF_SCALE][own].mean()
            hills.append(_Hill(label, own.mean(), centre, (high - low) / 1.349, *dyes, off_scale))

    rest, clumps = ~events[FORWARD_OFF_SCALE], None
    if beads := _find_beads(plane, hills, expect_beads):
        single = beads.holds(events)
        low, middle, high = np.quantile(stain[single], [0.02, 0.5, 0.98])
        shine = float(low - abs(middle - low)), float(high + abs(high - middle))
        clumps = Clumps(beads, float(logs[1].max()), dye, shine)
        clumped = clumps.sizes(events) > 0
        if clumped.sum() > single.sum() / 2:  # Then they are cells.
            clumps, clumped = None, single
        rest &= ~single & ~clumped
    hills = [hill for hill in hills if rest[hill_of == hill.label].mean() > 0.5]

    doublets = [
        hill.label
        for hill in hills
        if any(
            abs(hill.centre - one.centre - np.log(2)).max() < 0.25
            and hill.share < 0.4 * one.share
            and 1.5 * one.mean_dye < hill.mean_dye < 2.6 * one.mean_dye
            for one in hills
        )
    ]
    singlets = Without(Region(plane, np.isin(labels, doublets))) if doublets else None
    hills = [hill for hill in hills if hill.label not in doublets]
    dead = _shrunken(hills) if dye and hills and not viability else []
    seen = square[rest], stain[rest], time[rest]
    debris = _find_debris(plane, labels, hills, dead, *seen, bool(dye))
    return Populations(Region(plane, debris), beads, clumps, singlets)


def _shrunken(hills: list[_Hill]) -> list[int]:
    """Dead cells are smaller than labelled live ones, and far more granular for their size.

    Resting cells are smaller than blasts too, but their side scatter falls in proportion.
    """
    enough = 0.15 * max(hill.share for hill in hills)
    return [
        hill.label
        for hill in hills
        if any(
            hill.centre[0] < live.centre[0] - 0.3
            and np.diff(hill.centre - live.centre)[0] > np.log(1.7)
            and live.mean_dye > 0.1 * hill.mean_dye
            for live in hills
            if live.share >= enough and live.centre[0] > _largest(hills).centre[0] - 1
        )
    ]


def _find_beads(plane: Plane, hills: list[_Hill], expected: bool) -> Ellipse | None:
    """Clumps of cells pile up at the end of forward scatter; beads only at that of side scatter."""
    tight = [
        hill
        for hill in sorted(hills, key=lambda hill: hill.spread.sum())
        if hill.spread.max() < (_TIGHT if expected else _VERY_TIGHT)
        and hill.spread[0] > 1e-3
        and hill.off_scale < 0.05
        and (hill.centre > plane.low + 1e-6).all()
    ]

    def is_multiple(hill: _Hill, one: _Hill) -> bool:
        times = np.exp(hill.centre[0] - one.centre[0])
        alike = hill.spread.sum() > one.spread.sum() / 3 and hill.centre[1] >= one.centre[1]
        return bool(
            alike and one.share > hill.share and times > 1.7 and abs(times - round(times)) < 0.2
        )

    for hill in tight:
        others = [other for other in hills if other is not hill and not is_multiple(other, hill)]
        if not others or any(is_multiple(hill, one) for one in tight):
            continue
        # If all that is left is far smaller and dimmer, then this hill is the cells.
        rest = _largest(others)
        if (rest.centre > hill.centre - 0.9).any() or rest.dye > 0.25 * hill.dye:
            return Ellipse(plane.channels, hill.centre, np.maximum(hill.spread, 0.015))
    return None


def _find_debris(
    plane: Plane,
    labels: Array,
    hills: list[_Hill],
    dead: list[int],
    square: Array,
    dye: Array,
    time: Array,
    stained: bool,
) -> Array:
    """Mark the squares of debris, given the hills and events that are not beads or doublets."""
    debris = np.zeros(GRID**2, dtype=bool)
    if not hills:
        return debris
    largest, cells = _largest(hills), []
    bright = max(hill.dye for hill in hills if hill.centre[0] > largest.centre[0] - 1)
    for hill in hills:
        size = np.exp(hill.centre[0] - largest.centre[0])
        unlike = not stained or hill.dye < 0.7 * bright
        small = size < 0.15 or (size < 0.3 and unlike) or (size < 0.6 and hill.dye < 0.25 * bright)
        if small or (hill.label in dead and hill is not largest):
            debris |= labels == hill.label
        elif hill.share >= 0.05 * largest.share:
            cells.append(hill.centre[0])
    # Sparse debris makes no hill of its own, but lies on the slope of the smallest cells.
    size = np.exp(plane.low[0] + plane.step[0] * (np.arange(GRID**2) // GRID + 0.5) - min(cells))
    kept, tiny = ~debris[square], size[square] < 0.25
    sparse = (size < 0.5) & _unstained(square[kept], dye[kept], time[kept])
    debris |= sparse & (sparse[square[kept]].mean() > 0.005)
    if tiny.mean() > 0.01:  # No one has gated these files.
        labelled = (dye > 0.3 * bright) & (bright > 10 * abs(np.median(dye[tiny])))
        debris |= (size < 0.5) & ~(_smoothed(np.bincount(square, labelled - 0.6, GRID**2), 2.0) > 0)
    # Whatever is smaller than debris is debris too, which makes the gate one simple shape.
    grid = (debris & (size < 1)).reshape(GRID, GRID)
    return np.logical_or.accumulate(grid[::-1])[::-1].ravel()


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
