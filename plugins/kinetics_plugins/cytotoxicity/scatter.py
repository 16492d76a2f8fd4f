"""How the variance between replicate wells grows with their signal."""

from typing import Any

import numpy as np

from kinetics_core.arrays import Array


def variance_line(
    sets: Array, observed: Array, signal: Array, known: Any = 0.0, floor: float = 1e-4
) -> tuple[float, float] | None:
    """Return A and B of the variance A·signal² + B + known; None if replicates do not scatter.

    `sets` numbers the sets of replicates. Their variances are regressed with the weights
    df / variance², where no variance counts as less than `floor` of the largest.
    """
    count = np.bincount(sets)
    columns = np.broadcast_arrays(observed, signal**2, known)
    mean, square, known = (np.bincount(sets, column) / count for column in columns)
    squares, freedom = np.bincount(sets, (observed - mean[sets]) ** 2), count - 1
    if freedom.sum() < 3 or squares.sum() <= 1e-24 * (observed**2).sum():
        return None
    excess = squares / np.maximum(freedom, 1) - known
    variance = square + 0.05 * square.max() + 1e-300
    for _ in range(6):
        a, b = _nonnegative_line(square, excess, freedom * (variance.max() / variance) ** 2)
        variance = floored(a * square + b + known, floor)
    return a, b


def floored(variance: Array, floor: float) -> Array:
    """Raise variances to a share of the largest, so that no well outweighs all the others."""
    return np.maximum(variance, floor * variance.max())


def _nonnegative_line(x: Array, y: Array, weight: Array) -> tuple[float, float]:
    """Fit y = a·x + b by weighted least squares, with neither negative."""
    weight = weight / weight.sum()
    mean_x, mean_y, xx, xy = (float(weight @ column) for column in (x, y, x * x, x * y))
    spread = xx - mean_x**2
    a = (xy - mean_x * mean_y) / spread if spread > 1e-9 * xx else 0.0
    if a <= 0:
        return 0.0, max(mean_y, 0.0)
    return (a, mean_y - a * mean_x) if mean_y >= a * mean_x else (max(xy / xx, 0.0), 0.0)
