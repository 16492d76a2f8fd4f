"""Plain statements about what a fit can and cannot say."""

import math
from typing import Any

import attrs
import numpy as np
from scipy.special import chdtrc, fdtrc

from kinetics_core import Doubt, Estimate, Fit, Flag
from kinetics_core.runtime.memo import remembered
from kinetics_core.text.wording import p_text, with_unit
from kinetics_core.treatments.sources.donors import donor_fits, donor_names

from .effects import effects_of
from .models.dose_chain import WAITING_TIMES
from .models.logistic import Logistic
from .unresolved import unresolved
from .wells import wells_of

#: Treated wells that average more than this share of the controls' signal have plainly risen.
_RISEN = 1.15
#: A curve that reaches this share of its untreated level shows that level.
_PLATEAU = 0.85
#: A concentration within this factor of a tested one is near it.
_NEAR = 1.2
#: The two steps can be swapped without changing the curve.
_OTHER_READING = {"time_healthy": "stressed", "time_stressed": "healthy"}
#: Waiting times are given between these multiples of the first and of the last tested time.
_RESOLVED = (1e-3, 100)

#: A part of a note, followed by its flags.
Remark = tuple[str, *tuple[Flag, ...]]
_BEYOND_TIMES = ("extrapolated beyond the tested times", Flag.EXTRAPOLATED)
_BEYOND_LIMIT = ("the upper limit is extrapolated", Flag.LIMIT_EXTRAPOLATED)


def doubts(fit: Fit) -> list[Doubt]:
    """Say if the response is flat, if it rises, or if donors differ."""
    wells, found = wells_of(fit.data), []
    design, mean, count = wells.means
    what = "concentration" if len(wells.doses) else "time"
    top = design[what] == design[what].max()
    risen = mean[top] @ count[top] > _RISEN * count[top].sum()
    if is_flat(fit):
        lost = "potency" if len(wells.doses) else "rate"
        text = f"The signal changes with {what} by no more than chance, so it gives no {lost}."
        # A lethal concentration keeps the highest dose as its lower limit.
        lethal = {name for name, effect in effects_of(fit.data).items() if effect.lethal}
        derived = (d.name for d in fit.model.derived(fit.values, fit.data))
        withheld = [*fit.problem.names, *(name for name in derived if name not in lethal)]
        found.append(Doubt("flat", ("" if risen else "The response is flat. ") + text, withheld))
    if (risen and mean[top].min() > 1) or (wells.rising.all() and not is_flat(fit)):
        text = (
            f"The signal rises with {what}, so there is no LC50. If it is LDH released into the "
            "medium, give the full-lysis wells the role lysis."
        )
        found.append(Doubt("rising", text))
    elif wells.uncontrolled.all() and fit.expected.max() < _PLATEAU and not wells.counted:
        text = (
            "There are no untreated wells, and the lowest concentration already has an effect, so "
            "the untreated signal is extrapolated. Add wells at concentration 0."
        )
        found.append(Doubt("no-plateau", text))
    peak, falls = mean.max(), wells.endpoint and not risen and not wells.logistic_only
    if falls and peak > _RISEN and peak > 1 + 5 * wells.error:
        text = (
            f"Low concentrations raise the signal, to {peak:.0%} of the controls'. Lethal "
            "concentrations are still measured against the controls."
        )
        found.append(Doubt("hormesis", text))
    if (donors := donor_fits(fit)) and not is_flat(fit):
        test = donors.test
        if test.p_f < 0.05:
            text = (
                f"Donors differ ({p_text(test.p_f)}). The intervals of lethal concentrations and "
                "waiting times allow for that; those of the parameters hold for these donors only."
            )
            found.append(Doubt("donors-differ", text))
    elif fit.problem.size and len(donor_names(fit.data)) > 1 and not is_flat(fit):
        text = (
            "Some donor has too few wells to be fitted alone, so donors are not compared, and the "
            "intervals hold for these donors only."
        )
        found.append(Doubt("donors-pooled", text))
    return found


@remembered
def is_flat(fit: Fit) -> bool:
    """Say whether the fit is no better than no effect at all, by an F test at 5%."""
    data, noise, size = fit.data, fit.problem.noise, fit.problem.size
    if not size:
        return False
    level = np.average(data.observed, weights=data["total"]) if wells_of(data).counted else 1.0
    unmoved = noise.residuals(data, np.full(len(data), level))
    flat, left = unmoved @ unmoved, fit.residuals @ fit.residuals
    freedom = len(data) - size - len(wells_of(data).first)
    if np.abs(fit.expected - level).max() < 1e-3 or flat <= left:
        return True
    if wells_of(data).counted:
        return bool(chdtrc(size, (flat - left) / max(left / max(freedom, 1), 1)) > 0.05)
    wells = wells_of(data)
    if wells.rises and wells.means[1][-1] <= max(wells.means[1][0], 0):
        return True
    # However ill the curve fits, wells that are plainly dead are not flat.
    if wells.exposed and not wells.rises and wells.means[1][-1] + 3 * wells.error < 0.5:
        return False
    # With no replicates to spare the test has no power, and a fall by half speaks for itself.
    if freedom < 1 or (freedom < 5 and fit.expected.min() < 0.5):
        return False
    return bool(fdtrc(size, freedom, (flat - left) / size / max(left / freedom, 1e-300)) > 0.05)


def qualified(estimate: Estimate, fit: Fit) -> Estimate:
    """Allow for donors, and mark a quantity that lies outside what was tested."""
    effect = effects_of(fit.data).get(estimate.name)
    if effect and isinstance(fit.model, Logistic):
        estimate = unresolved(estimate, effect, fit, fit.model)
    if effect and effect.lethal:
        estimate = _bracketed(estimate, fit, effect.remaining)
    if donors := donor_fits(fit):
        estimate = donors.widened(estimate)
    if effect:
        return within_range(estimate, fit)
    if Flag.WITHHELD in estimate.flags:
        return attrs.evolve(estimate, value=None)
    return _waiting(estimate, fit) if estimate.name in WAITING_TIMES else estimate


def _bracketed(estimate: Estimate, fit: Fit, level: float) -> Estimate:
    """Close an open end at a tested concentration whose wells are plainly on that side.

    A curve that falls between two tested concentrations can leave a profile nothing to follow.
    """
    value, low, high = estimate.value, estimate.low, estimate.high
    profiled = low is not None or high is not None or Flag.UNDETERMINED in estimate.flags
    if value is None or estimate.determined or not profiled:
        return estimate
    design, mean, _ = wells_of(fit.data).means
    at = (design["time"] == _time(estimate)) & (design["concentration"] > 0)
    if not at.any():
        return estimate
    dose = design["concentration"][at]
    if not ((low is None and dose[0] < value) or (not high and dose[-1] > value)):
        return estimate
    least, most = fit.uncertainty.band({name: column[at] for name, column in design.items()})
    alive = dose[(dose < value) & (np.minimum(least, mean[at]) > level)].tolist()
    dead = dose[(dose > value) & (np.maximum(most, mean[at]) < level)].tolist()
    ends = max(alive, default=None) if low is None else low, high or min(dead, default=None)
    if ends == (low, high):
        return estimate
    return _noted(estimate, [("bounded by tested concentrations",)], low=ends[0], high=ends[1])


def _noted(estimate: Estimate, remarks: list[Remark], **changes: Any) -> Estimate:
    """Replace an estimate's note and flags."""
    note = "; ".join(remark[0] for remark in remarks if remark[0])
    flags = tuple(flag for remark in remarks for flag in remark[1:])
    if not changes and (note, flags) == (estimate.note, estimate.flags):
        return estimate
    return attrs.evolve(estimate, note=note, flags=flags, **changes)


def _waiting(estimate: Estimate, fit: Fit) -> Estimate:
    """Withhold a waiting time that the tested times cannot resolve, and give its other reading."""
    times, value = wells_of(fit.data).times, estimate.value
    shortest, longest = _RESOLVED[0] * times[0], _RESOLVED[1] * times[-1]
    if value is None or not shortest <= value <= longest:
        note = f"too {'short' if value is not None and value < shortest else 'long'} to measure"
        return _noted(estimate, [(note,)], value=None, low=None, high=None)
    remarks: list[Remark] = [(estimate.note, *estimate.flags)]
    if value > times[-1]:
        remarks.append(_BEYOND_TIMES)
    if other := _OTHER_READING.get(estimate.name):
        remarks.append((f"or the time {other}, if the steps are swapped",))
    return _noted(estimate, remarks)


def _surplus(estimate: Estimate, fit: Fit) -> float:
    """Return how much more the wells at the highest dose keep than a lethal one leaves, or NaN."""
    effect, curve = (
        effects_of(fit.data)[estimate.name],
        wells_of(fit.data).curve_at(_time(estimate)),
    )
    return float(curve[1][-1]) - effect.remaining if effect.lethal and curve else math.nan


def _time(estimate: Estimate) -> float:
    return float(estimate.at.get("time", 1.0))


def within_range(estimate: Estimate, fit: Fit) -> Estimate:
    """Withhold a lethal concentration that was not reached, and mark one that is extrapolated."""
    wells, time, value = wells_of(fit.data), _time(estimate), estimate.value
    tested, remarks = wells.doses_at(time).tolist(), list[Remark]()
    lowest, highest = (with_unit(f"{dose:g}", estimate.unit) for dose in (tested[0], tested[-1]))
    above = (f"not reached: above the highest tested concentration, {highest}", Flag.ABOVE_RANGE)
    below = f"below the lowest tested concentration, {lowest}"
    if not wells.times[0] <= time <= wells.times[-1]:
        remarks.append(_BEYOND_TIMES)
        if len(wells.times) == 1 and value is None:
            return _noted(estimate, [("one tested time says nothing of another",)])
    # Wells that are plainly short of it make the highest dose a limit, whatever the curve.
    surplus = _surplus(estimate, fit)
    short = surplus > 2 * (0.05 if math.isnan(wells.error) else wells.error)
    least = tested[-1] if short and (wells.counted or wells.control.any()) else None
    if is_flat(fit):
        no_fall = (f"not estimable: no effect up to the highest tested concentration, {highest}",)
        remarks = [above if least else no_fall]
        return _noted(estimate, remarks, value=None, low=least, high=None)
    if value is not None and tested[-1] < value < _NEAR * tested[-1] and surplus <= 0:
        remarks.append(
            ("extrapolated just above the highest tested concentration", Flag.EXTRAPOLATED)
        )
        return _noted(estimate, remarks)
    if value is None or value > tested[-1]:
        remarks.append(above)
        if estimate.low is None or estimate.low > tested[-1]:
            low = least if estimate.low is None else float(tested[-1])
            estimate = attrs.evolve(estimate, low=low, high=None)
        elif estimate.high is not None:
            remarks.append(_BEYOND_LIMIT)
        return _noted(estimate, remarks, value=None)
    if value < tested[0] and estimate.low is None and (estimate.high or estimate.flags):
        high = estimate.high if (estimate.high or 0) >= tested[0] else None
        return _noted(estimate, [*remarks, (below, Flag.BELOW_RANGE)], value=None, high=high)
    if value < tested[0]:
        remarks.append((f"extrapolated {below}", Flag.EXTRAPOLATED))
    elif estimate.high is not None and estimate.high > tested[-1]:
        remarks.append(_BEYOND_LIMIT)
    return _noted(estimate, [(estimate.note, *estimate.flags), *remarks])
