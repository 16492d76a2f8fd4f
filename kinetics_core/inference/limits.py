"""95% limits, shaped (2, quantity) on the scales of `Quantities`, and NaN where open."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri, stdtrit

from ..arrays import Array
from ..findings import Sampling
from .bootstrap import wells_freedom
from .lack_of_fit import is_unsampled
from .profile import Profiler
from .quantities import Quantities

if TYPE_CHECKING:
    from ..fit import Fit

#: A linear limit this far off, on its quantity's scale, is no limit.
_FAR = 2.0


def linear_limits(profiler: Profiler, quantities: Quantities) -> Array:
    """Return the limits of a model that is taken as linear, which need no refits."""
    half_width = profiler.half_width
    limits = profiler.centre + np.vstack([-half_width, half_width])
    far = ~profiler.usable | profiler.flat | (half_width > _FAR)
    limits[far | (limits <= quantities.lower) | (limits >= quantities.upper)] = np.nan
    return limits


def sampled_limits(
    fit: Fit, position: int, quantities: Quantities, profiler: Profiler | None, sought: Array | None
) -> Array:
    """Return percentiles of the fit's samples.

    Those of resampled wells come with a `profiler`. `sought` are the limits that the fit would have
    without samples; a posterior has none.
    """
    assert fit.samples is not None
    drawn = np.sort(quantities.at(fit.samples[:, fit.problem.index[position]]), axis=0)
    # On average, k / (n + 1) of a distribution lies below the kth of n sorted draws.
    k = max(round(0.025 * (len(drawn) + 1)), 1)
    limits = drawn[[k - 1, -k]] if not fit.too_few_draws else np.full((2, drawn.shape[1]), np.nan)
    if profiler is not None:
        # Percentiles take the scatter of these few wells as known; Student's t does not.
        pulls = profiler.gradients[0] @ fit.uncertainty.influence * fit.residuals
        freedom = wells_freedom(fit.data, pulls, fit.sampling is Sampling.WELLS)
        widening = np.fmax(profiler.quantile, stdtrit(freedom, 0.975)) / ndtri(0.975)
        with np.errstate(invalid="ignore"):
            limits = profiler.centre + widening * (limits - profiler.centre)
    if sought is not None and is_unsampled(fit, position):
        low, high = sought
        limits = np.array([np.fmin(limits[0], low), np.fmax(limits[1], high)])
    limits[(limits <= quantities.lower + 1e-6) | (limits >= quantities.upper - 1e-6)] = np.nan
    # Refits do not wander along a flat direction.
    if sought is not None:
        limits[np.isnan(sought)] = np.nan
    return limits


def natural_ends(fit: Fit, quantities: Quantities, limits: Array) -> list[list[float | None]]:
    """Return the lower and the upper limits in their own units, with None for an open end."""
    low, high = ([finite(end) for end in side] for side in quantities.natural(limits).tolist())
    box = fit.problem.coordinates
    # A probability or a rate that may well be 0, or 1, is not thereby unknown.
    for j, i in enumerate(box.free.tolist()):
        parameter, closed = fit.problem.parameters[i], (low[j] is not None, high[j] is not None)
        if closed == (False, True) and box.low[i] == parameter.lower == 0:
            low[j] = 0.0
        if closed == (True, False) and parameter.is_probability and box.high[i] == 1:
            high[j] = 1.0
    for i, (least, most) in enumerate(quantities.ranges, quantities.first_answer):
        if quantities.lower[i] > -np.inf and (low[i] is not None or high[i] is not None):
            low[i] = finite(least) if low[i] is None else low[i]
            high[i] = finite(most) if high[i] is None else high[i]
    return [low, high]


def finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
