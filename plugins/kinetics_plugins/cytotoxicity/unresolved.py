"""Limits that a logistic curve owes to its bounds, and not to the wells."""

import attrs
import numpy as np

from kinetics_core import Estimate, Fit

from .effects import Effect
from .models.logistic import Logistic
from .wells import wells_of

#: Within this share of a plateau, a dose says nothing of where the fall is.
_LEVEL = 0.1
#: With its floor this near the level, a lethal concentration is too sensitive to be profiled.
_BRINK = 0.02


def unresolved(estimate: Estimate, effect: Effect, fit: Fit, model: Logistic) -> Estimate:
    """Widen an interval to what a steeper curve, or a lower floor, would give."""
    time, low, high = estimate.at.get("time", 1.0), estimate.low, estimate.high
    if estimate.value is None or (low is None and high is None) or time not in model.tested:
        return estimate
    names = model.names_at(time)
    ec50, h, floor = (fit.values[name] for name in names[:3])
    if not effect.lethal and model.shape == "falling" and floor < model.lowest + 1e-6:
        return attrs.evolve(estimate, high=None, note="the lower plateau was not reached")
    if effect.lethal and high and _may_stop_short(fit, names[2], effect.remaining):
        return attrs.evolve(estimate, high=None)
    if names[1] in fit.problem.settings or h < 0.95 * model.scales.steepest:
        return estimate
    # A steeper curve through the same wells draws everything towards the dose nearest its middle.
    doses = wells_of(fit.data).doses_at(time)
    nearest = doses[np.abs(np.log(doses / ec50)).argmin()]
    if _LEVEL < 1 / (1 + (nearest / ec50) ** h) < 1 - _LEVEL:
        ends = [nearest]
    else:
        ends = [*doses[doses < ec50][-1:], *doses[doses > ec50][:1]]
    return attrs.evolve(
        estimate,
        low=low and float(min(low, *ends)),
        high=high and float(max(high, *ends)),
        note="the curve is steeper than these doses can resolve",
    )


def _may_stop_short(fit: Fit, floor: str, level: float) -> bool:
    """Say whether the floor could well lie above a level that it is just below."""
    free = fit.problem.names.index(floor) in fit.problem.coordinates.free
    if not free or not 0 <= level - fit.values[floor] < _BRINK:
        return False
    return (fit.uncertainty.interval(floor)[1] or np.inf) > level
