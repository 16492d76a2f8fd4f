"""Finding cells that were never labelled, such as feeders and suppressors.

They are as dim as cells that have divided very often, so dimness alone shows nothing. They show
where no cell can have divided, or beyond a gap at which the labelled cells' generations end.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kinetics_core.arrays import Array

_STEP = 0.1
#: How many times dimmer than the brightest cells a group must be to count as unlabelled: in an
#: undivided well, beyond the last generation, and with no more than a gap to go by.
_UNDIVIDED, _BEYOND, _FAR = 8, 25, 80


class Split(NamedTuple):
    """A well's dimmest group of cells, and the valley above it."""

    cut: float
    #: The valley's height, as a share of the lower of the two sides' tops.
    depth: float
    share: float
    centre: float
    #: The dye below which nine tenths of the group lie, by which its `dimness` is judged.
    upper: float
    #: Where nearly all of the group has ended.
    end: float
    dimness: float
    #: Whether the cells above the valley span several generations.
    divided: bool


class Unlabelled(NamedTuple):
    """By well: the dye below which cells are unlabelled, or NaN, and whether it is in doubt."""

    threshold: Array
    doubtful: Array


def find_unlabelled(
    wells: Sequence[Array], undivided: Array, suppressed: Array, unstained: Array
) -> Unlabelled:
    """Judge each well's dye values, knowing which wells cannot have divided or hold suppressors."""
    splits = [None if blank else _split(values) for values, blank in zip(wells, unstained)]
    cut, depth, share, centre, upper, end, dimness, divided = np.array(
        [split or [np.nan] * len(Split._fields) for split in splits], dtype=float
    ).T

    def below(limit: float) -> Array:
        return np.array([(values < limit).mean() if len(values) else 0.0 for values in wells])

    at_rest = undivided & (depth < 0.3) & (dimness > _UNDIVIDED)
    # Beside a control without them, such cells may be a few clones that have divided very often.
    far = (depth < 0.12) & (dimness > _FAR)
    refuted = (undivided & ~at_rest).any()
    # One peak and a dim group is a control that was not named, if wells that divided have it too.
    lone = far & (divided == 0)
    others = ~lone & ~unstained & lone.any() & ~undivided.any()
    if others.any() and np.median(below(np.median(end[lone]))[others]) > 0.4 * np.median(
        share[lone]
    ):
        at_rest = lone
    beyond = (depth < 0.12) & ((divided == 1) | suppressed) & (dimness > _BEYOND)
    blanks = [values for values, blank in zip(wells, unstained) if blank and len(values) >= 20]
    groups = np.column_stack([centre, end])
    known = np.vstack([groups[at_rest], *(np.quantile(v, [0.5, 0.995]) for v in blanks)])
    if len(known):  # A group that is brighter than the background has dye.
        beyond &= upper < 3 * np.median(known, axis=0)[1]
    shown = at_rest | beyond | (far & ~refuted)
    if not (shown.any() or (blanks and suppressed.any())):
        return Unlabelled(np.full(len(wells), np.nan), far)

    middle, limit = np.median(known if len(known) else groups[shown], axis=0).tolist()
    dim, usual = below(limit), float(np.median(share[at_rest])) if at_rest.any() else 0.0
    # A trace of them in the controls does not explain a crowd at the background elsewhere.
    expected = (suppressed | (at_rest.any() & (dim < 2 * usual + 0.02))) & ~unstained
    own = shown | ((depth < np.where(expected, 0.6, 0.3)) & (upper < limit + abs(limit) / 4))
    # With no valley, there are twice as many of them as lie below their median.
    balanced = [
        min(np.quantile(values, min(2 * lower, 1.0)), limit) if len(values) else limit
        for values, lower in zip(wells, below(middle))
    ]
    threshold = np.where(own, cut, np.where(expected, balanced, np.nan))
    near = (below(limit + abs(limit)) - dim) / np.maximum(1 - dim, 1e-9)
    merged = ~(own & (depth < 0.3)) & (dim > 0.05) & (expected | (usual > 0.05) | (usual == 0))
    merged &= (near > 0.04) | np.isnan(threshold)
    guessed = (far & ~(at_rest | beyond).any()) | (beyond & ~at_rest.any() & refuted)
    guessed &= ~suppressed & (not blanks)
    return Unlabelled(threshold, (merged | guessed) & ~unstained)


def _split(values: Array) -> Split | None:
    from scipy.ndimage import gaussian_filter1d

    if len(values) < 50 or (top := float(np.quantile(values, 0.98))) <= 0:
        return None
    negative = -values[values < 0]
    noise = 2 * float(np.median(negative)) if len(negative) > 0.002 * len(values) else 0.0
    knee = max(noise, top / 1000)
    scaled = np.arcsinh(values / knee)
    low, high = np.quantile(scaled, [0.002, 0.998])
    edges = np.arange(low - 0.6, high + 0.6, _STEP)
    counts = np.histogram(scaled, edges)[0]
    # The blur is wide enough to join the peaks of neighbouring generations.
    height, passed = gaussian_filter1d(counts.astype(float), 2.2), np.cumsum(counts) / len(values)
    left, right = np.maximum.accumulate(height), np.maximum.accumulate(height[::-1])[::-1]
    rim = np.minimum(left, right) + 1e-9
    valley = (height < 0.6 * rim - 0.5 * rim**0.5) & (passed > 0.01) & (passed < 0.98)
    if not valley.any():
        return None
    start = int(valley.argmax())
    stop = start + int(np.append(valley[start:], False).argmin())
    own = height[start:stop] / rim[start:stop]
    floor = np.flatnonzero(own <= own.min() + 0.02)
    cut = edges[start + floor[len(floor) // 2]] + _STEP / 2
    dim, bright = scaled[scaled < cut], values[scaled >= cut]
    centre, upper, end = np.quantile(dim, [0.5, 0.9, 0.99])
    end = min(end, centre + 2 * (upper - centre))
    faint, strong = np.quantile(bright, [0.1, 0.97])
    cut, centre, upper, end = (knee * float(np.sinh(x)) for x in (cut, centre, upper, end))
    dimness = top / max(upper, upper - centre, top * 1e-6)
    share = len(dim) / len(values)
    return Split(
        cut, float(own.min()), share, centre, upper, end, dimness, bool(strong > 3.5 * faint)
    )
