"""Taking doublets out by their dye, where no pulse shape was recorded to gate them by.

Undivided cells are one peak, so what stands at twice its brightness gives the share of doublets.
In every well, that share then carries the dye of two cells drawn at random.
"""

from collections.abc import Sequence

import numpy as np

from kinetics_core.arrays import Array

_STEP = 0.05
#: Fewer doublets than this are left alone, and more are not believed.
_LEAST, _MOST = 0.025, 0.25


def doublet_share(dyes: Sequence[Array], sizes: Sequence[Array], undivided: Array) -> float:
    """Go by the wells that are known to be undivided, or else by any that are one peak.

    There, a brighter peak is the generation before, unless its cells are larger.
    """
    shares = []
    for dye, size, known in zip(dyes, sizes, undivided):
        if known >= undivided.any() and len(dye) >= 500 and (middle := np.quantile(dye, 0.46)) > 0:
            zone = np.digitize(dye / middle, [0.36, 0.65, 1.55, 2.8])
            dim, main, bright = (zone == n for n in (1, 2, 3))
            if main.mean() > 0.65:  # The peak's own tail is as large on the dim side.
                larger = bright.any() and size[bright].mean() > 1.25 * size[main].mean()
                shares.append((bright.mean() - dim.mean()) * (known or larger))
    share = float(np.median(shares) if undivided.any() else min(shares)) if shares else 0.0
    return share if _LEAST < share < _MOST else 0.0


def without_doublets(ordered: Array, share: float) -> Array:
    """Thin out dye values, which are in rising order, to those of the single cells."""
    if len(ordered) < 100 or (knee := float(ordered[-len(ordered) // 50]) / 200) <= 0:
        return ordered
    scaled = np.arcsinh(ordered / knee).clip(-6, 8)
    place = ((scaled - scaled[0]) / _STEP).astype(int)
    seen = np.bincount(place).astype(float)
    dye = knee * np.sinh(scaled[0] + _STEP * (np.arange(len(seen)) + 0.5))
    pair = (np.arcsinh(np.add.outer(dye, dye) / knee) - scaled[0]) / _STEP
    pair, single = pair.clip(0, len(seen)).astype(int).ravel(), seen
    for _ in range(4):
        pairs = np.bincount(pair, np.outer(single, single).ravel(), len(seen) + 1)[:-1]
        single = np.maximum(seen - share * len(ordered) * pairs / single.sum() ** 2, 0)
    kept = np.floor(np.cumsum(single[place] / seen[place]) + 0.5)
    return ordered[np.diff(kept, prepend=0) > 0]
