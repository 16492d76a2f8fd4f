"""A saturating dose curve through a few estimates whose covariance is known."""

from __future__ import annotations

import attrs
import numpy as np

from ..arrays import Array
from ..inference.contrasts import critical_t, satterthwaite

#: Half-effect doses are searched to this factor beyond the tested ones; past it a limit is open.
_BEYOND = 100.0
_SLOPES = 2.0 ** np.linspace(-1, 2, 25)
#: Distinct doses, the control included, that a curve needs; with one more its slope is fitted.
LEVELS = 4


@attrs.frozen
class HillCurve:
    """value = base + span·dʰ/(dʰ + halfʰ), with 95% limits for `half`; None where there is none.

    `p_flat` tests that all doses have one value, and `p_shape` that the curve describes them.
    """

    base: float
    span: float
    half: float
    slope: float
    low: float | None
    high: float | None
    p_flat: float
    p_shape: float

    def at(self, doses: Array) -> Array:
        return self.base + self.span * occupancy(doses, self.half, self.slope)


def occupancy(doses: Array, half: Array | float, slope: Array | float) -> Array:
    """Return the share of the full effect that each dose has."""
    power = (doses / half) ** slope
    return power / (1 + power)


def fit_hill(doses: Array, values: Array, covariance: Array, freedoms: Array) -> HillCurve:
    """Fit by generalised least squares, and profile the half-effect dose over a grid.

    `base` and `span` enter linearly, so each grid point is solved exactly. Scatter about the curve
    beyond what `covariance` allows widens the limits.
    """
    from scipy.special import fdtrc

    given = doses[doses > 0]
    halves = np.geomspace(given.min() / _BEYOND, given.max() * _BEYOND, 601)
    slopes = _SLOPES if len(np.unique(doses)) > LEVELS else np.ones(1)
    shapes = occupancy(doses, halves[:, None, None], slopes[:, None])

    # Whiten, then project out the base.
    sizes, axes = np.linalg.eigh(covariance)
    whiten = axes / np.sqrt(np.maximum(sizes, 1e-10 * sizes.max()))
    level = whiten.sum(axis=0)
    centre = whiten @ level / (level @ level)
    whiten = whiten - np.outer(centre, level)
    target, columns = values @ whiten, shapes @ whiten
    along = columns @ target
    spans = along / np.maximum(np.square(columns).sum(axis=2), 1e-300)
    squares = target @ target - spans * along

    best = np.unravel_index(squares.argmin(), squares.shape)
    least, spare = max(squares[best], 0.0), len(doses) - 3 - (len(slopes) > 1)
    freedom = satterthwaite(np.diag(covariance).tolist(), freedoms.tolist())
    p_shape = float(fdtrc(spare, min(freedom, 1e6), least / spare))
    widening = max(least / spare, 1.0)
    inside = halves[squares.min(axis=1) - least <= critical_t(freedom) ** 2 * widening]
    step, others = np.sqrt(halves[1] / halves[0]), len(doses) - 1
    return HillCurve(
        base=float(centre @ (values - spans[best] * shapes[best])),
        span=float(spans[best]),
        half=float(halves[best[0]]),
        slope=float(slopes[best[1]]),
        low=float(inside[0] / step) if inside[0] > halves[0] else None,
        high=float(inside[-1] * step) if inside[-1] < halves[-1] else None,
        p_flat=float(fdtrc(others, min(freedom, 1e6), target @ target / others)),
        p_shape=p_shape,
    )
