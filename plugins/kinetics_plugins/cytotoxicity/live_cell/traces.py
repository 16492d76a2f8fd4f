"""Single wells over time: the time to half killing, and the area under the curve."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kinetics_core import Dataset
from kinetics_core.answers import Answer, Measurement
from kinetics_core.arrays import Array
from kinetics_core.runtime.memo import remembered

from ..plates.labels import ratio_of
from ..wells import wells_of
from .growth import LEAST_GROWTH, growth_of, set_means

#: Cells are lost if the signal falls this far below an earlier one.
_LOSS = 0.15
#: A dip that lasts less than this share of the reads is a disturbance, not killing.
_BRIEF = 0.04


class Traces(NamedTuple):
    """One condition's wells, as rows over `times`. `share` is `signal` over the controls' mean."""

    condition: str
    times: Array
    dose: Array
    unit: Array
    names: Array
    signal: Array
    share: Array

    @property
    def doses(self) -> list[float]:
        return np.unique(self.dose[self.dose > 0]).tolist()

    def mean(self, dose: float) -> Array:
        return self.signal[self.dose == dose].mean(axis=0)

    def only_slowed(self, dose: float) -> bool:
        """Say whether the controls grew, and these wells never lost much of their signal."""
        own, control = self.mean(dose), self.mean(0.0) if (self.dose == 0).any() else np.ones(1)
        grew = control.max() >= LEAST_GROWTH * max(control[0], 0)
        later = np.maximum.accumulate(own) > 0.25 * own.max()
        return bool(grew and (own >= (1 - _LOSS) * np.maximum.accumulate(own))[later].all())


@remembered
def traces_of(course: Dataset) -> list[Traces]:
    """Lay out the wells that were followed. Reads that are missing are interpolated."""
    growth, wells, found = growth_of(course), wells_of(course), []
    control = set_means(growth.signal, wells.group, wells.control)
    share = growth.signal / np.where(control > 0, control, np.nan)
    for name in course.conditions if growth.followed else ():
        rows = course.rows_of(name)
        times, column = np.unique(course["time"][rows], return_inverse=True)
        unit, first, row = np.unique(course.unit[rows], return_index=True, return_inverse=True)
        tables = np.full((2, len(unit), len(times)), np.nan)
        tables[:, row, column] = growth.signal[rows], share[rows]
        # A well that ends early, or has no baseline, has no whole curve.
        whole = ~np.isnan(tables[0][:, [0, -1]]).any(axis=1)
        for trace in tables.reshape(-1, len(times)):
            if (known := ~np.isnan(trace)).any() and not known.all():
                trace[:] = np.interp(times, times[known], trace[known])
        dose, names = (
            course[n][rows[first]][whole]
            for n in ("concentration", "well" if "well" in course.columns else "replicate")
        )
        found.append(Traces(name, times, dose, unit[whole], names, *tables[:, whole]))
    return found


def _dose(course: Dataset, dose: float) -> float | None:
    return None if course.meta.get("undosed") else dose


def areas(course: Dataset) -> Iterator[Measurement]:
    """Give each well's area by the trapezoid rule."""
    found: dict[float, list[tuple[Array, Array, Array]]] = {}
    for traces in traces_of(course):
        area = (traces.signal[:, 1:] + traces.signal[:, :-1]) @ np.diff(traces.times) / 2
        for dose in [0.0, *traces.doses][bool(course.meta.get("undosed")) :]:
            rows = traces.dose == dose
            found.setdefault(dose, []).append(
                (np.full(rows.sum(), traces.condition), traces.unit[rows], area[rows])
            )
    for dose, parts in sorted(found.items()):
        conditions, wells, values = map(np.concatenate, zip(*parts))
        yield Measurement("auc", conditions, wells, values, None, _dose(course, dose))


def half_killing(course: Dataset) -> Iterator[Answer]:
    """Find when the wells of each dose fall to half of their controls' signal.

    The interval holds the times at which Welch's test, on single wells, cannot tell them from half.
    """
    from scipy.special import stdtrit

    unit = course.meta.get("time_unit", "")
    for traces in traces_of(course):
        controls, times = traces.share[traces.dose == 0], traces.times
        effectors = "concentration_label" in course.meta or ratio_of(traces.condition)
        for dose in traces.doses if len(controls) and not np.isnan(controls).all() else ():
            own = traces.share[traces.dose == dose]
            gap, at = own.mean(axis=0) - 0.5, _dose(course, dose)
            half = np.full(len(times), np.nan)
            if min(len(own), len(controls)) > 1:
                a, b = (w.var(axis=0, ddof=1) / len(w) + 1e-30 for w in (own, controls / 2))
                freedom = (a + b) ** 2 / (a**2 / (len(own) - 1) + b**2 / (len(controls) - 1))
                half = stdtrit(freedom, 0.975) * np.sqrt(a + b)
            value, low, high, note = _crossing(times, gap, half)
            if gap.min() < 0 and not effectors and traces.only_slowed(dose):
                value, low, high, note = None, None, None, "growth is slowed, but no cells are lost"
            yield Answer(traces.condition, "kt50", None, at, value, low, high, unit, (), note)


def _crossing(
    times: Array, gap: Array, half: Array
) -> tuple[float | None, float | None, float | None, str]:
    def between(curve: Array, i: int) -> float:
        return float(times[i] + (times[i + 1] - times[i]) * curve[i] / (curve[i] - curve[i + 1]))

    stay = 1 + int(_BRIEF * len(times))
    below = np.convolve(np.append(gap > 0, [False] * (stay - 1)), np.ones(stay), "valid") == 0
    at = int(below.argmax()) if below.any() else len(times)
    if at == 0:
        return None, None, float(times[0]), "half were dead by the first read"
    before, after = (
        np.flatnonzero((gap - half > 0)[:at]),
        at + np.flatnonzero((gap + half < 0)[at:]),
    )
    low = None
    if len(before):
        low = between(gap - half, before[-1]) if before[-1] + 1 < len(times) else float(times[-1])
    if at == len(times):
        return None, low, None, "not reached by the last read"
    high = between(gap + half, after[0] - 1) if len(after) else None
    return between(gap, at - 1), low, high, ""
