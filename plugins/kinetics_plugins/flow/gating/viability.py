"""Finding where a viability dye parts live cells from dead ones."""

from collections.abc import Sequence

import numpy as np

from kinetics_core.arrays import Array

_BINS = 80
#: Dead cells are at least this much brighter than live ones, on the log scale.
_APART = np.log(4)


def find_thresholds(samples: Sequence[Array], time: Array) -> Array | None:
    """Return each well's threshold, or None if the cells are one population.

    Staining differs from day to day, so a valley counts only if it shows within one well. Wells
    without one take their day's threshold, or else the experiment's.
    """
    found = np.array([_valley(values) for values in samples])
    seen = ~np.isnan(found)
    if seen.mean() < 0.15:
        return None
    days = [seen & (time == day) if (seen & (time == day)).any() else seen for day in time]
    return np.array([np.median(found[wells]) for wells in days])


def _valley(values: Array) -> float:
    """Return the bottom of the clearest valley between two modes, or NaN."""
    from scipy.ndimage import gaussian_filter1d

    if len(values) < 50 or (top := np.quantile(values, 0.999)) <= 0:
        return np.nan
    # Live cells may straddle zero, where a logarithm would tear them in two.
    negative = -values[values < 0]
    noise = 3 * np.median(negative) if len(negative) > 0.002 * len(values) else 0.0
    knee = max(noise, top / 3000)
    scaled = np.arcsinh(values / knee)
    counts, edges = np.histogram(scaled, _BINS, tuple(np.quantile(scaled, [0.002, 0.999])))
    counts[0] = min(counts[:2])  # Values clipped at the detector's floor are no mode.
    centres, height = (edges[1:] + edges[:-1]) / 2, gaussian_filter1d(counts.astype(float), 2)
    left, right = np.maximum.accumulate(height), np.maximum.accumulate(height[::-1])[::-1]
    rim, below = np.minimum(left, right), np.cumsum(counts) / max(counts.sum(), 1)
    depth = np.where((height < 0.5 * rim) & (abs(below - 0.5) < 0.495), rim**0.5 - height**0.5, 0)
    if depth.max() < 0.9:
        return np.nan
    floor = np.flatnonzero(depth > depth.max() - 0.15)
    cut = floor[len(floor) // 2]
    live, dead = centres[height[:cut].argmax()], centres[cut + height[cut:].argmax()]
    return float(knee * np.sinh(centres[cut])) if dead - max(live, 0) > _APART else np.nan
