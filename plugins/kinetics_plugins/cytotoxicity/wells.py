"""How the wells of a cytotoxicity dataset hang together: groups, controls and tested ranges."""

import math
from functools import cached_property
from itertools import pairwise

import attrs
import numpy as np

from kinetics_core import Dataset
from kinetics_core.arrays import Array, Design, label_rows
from kinetics_core.runtime.memo import remembered
from kinetics_core.tables.problems import some

DESIGN = ("time", "concentration")
#: The columns that say which well a row is.
PLACE = ("condition", *DESIGN, "group", "donor", "replicate", "well")
#: The columns that give a value's standard errors: its own, then those of the lysis mean and of the
#: blank (signed), which its group shares.
ERRORS = ("well_error", "lysis_error", "blank_error")
#: So many concentrations can show a plateau, and so do without controls.
_SERIES = 4


class ControlGroups:
    """The control groups of a dataset.

    Treated wells share controls with those of the same condition, time, `group` and `donor`. A
    condition with no compound is a time course, whose controls are the wells of time 0.
    """

    def __init__(self, data: Dataset) -> None:
        self.time, self.dose, self.observed = data["time"], data["concentration"], data.observed
        names = [name for name in ("donor", "group") if name in data.columns]
        alone = len(data.conditions) == 1
        condition = np.zeros(len(data), np.intp) if alone else label_rows(data["condition"])[1]
        #: Whether each row's condition was tested at some concentration above 0.
        self.dosed = (np.bincount(condition, self.dose) > 0)[condition]
        self.control = np.where(self.dosed, self.dose == 0, self.time == 0)
        keys = [condition, self.time * self.dosed, *(data[name] for name in names)]
        if "group" in names and not self.dosed.all():
            # Groups that are each read at one time would absorb the whole time course.
            first, group = label_rows(*keys)
            spans = np.bincount(group, self.time != self.time[first][group]) > 0
            kept = self.dosed | (np.bincount(condition, spans[group]) > 0)[condition]
            keys[-1] = np.where(kept, keys[-1], "")
        #: The first row of each control group, and each row's group.
        self.first, self.group = label_rows(*keys)
        self.controls = np.bincount(self.group, self.control)
        #: Whether each value is the share of a counted `total` that survived.
        self.counted = "total" in data.columns
        self._condition, self._has_unit = condition, bool(data.meta.get("time_unit"))
        self._from_zero = bool(data.meta.get("from_zero"))

    @cached_property
    def exposed(self) -> bool:
        """True if some well had a compound for some time."""
        return bool((self.dose * self.time > 0).any())

    @cached_property
    def endpoint(self) -> bool:
        """True if each condition's doses were read at one time only."""
        return self.exposed and (len(self.times) == 1 or bool(self.times_read.max() == 1))

    @cached_property
    def times_read(self) -> Array:
        """For each condition, at how many times after 0 it was read."""
        later = self.time > 0
        first = label_rows(self._condition[later], self.time[later])[0]
        return np.bincount(self._condition[later][first])

    @cached_property
    def timed(self) -> bool:
        """False if no time was given, so that the exposure counts as 1."""
        return self._has_unit or self.times.tolist() != [1]

    @property
    def logistic_only(self) -> bool:
        """True for counts and rising signals, which the other models cannot follow."""
        return self.counted or self.rises

    @cached_property
    def rises(self) -> bool:
        """True if most rows are `rising`."""
        return bool(2 * np.count_nonzero(self.rising) > len(self.rising))

    @cached_property
    def uncontrolled(self) -> Array:
        """Whether each row's condition was dosed, and has no untreated wells at all."""
        return self.dosed & (np.bincount(self._condition, self.control) == 0)[self._condition]

    def _mean(self, chosen: Array, sets: Array) -> Array:
        count = np.bincount(sets, chosen)
        count[count == 0] = np.nan
        return np.bincount(sets, np.where(chosen, self.observed, 0)) / count

    @cached_property
    def _extremes(self) -> tuple[Array, Array]:
        """Mark the wells at each group's lowest concentration above 0, and at its highest."""
        lowest, highest = np.full(len(self.first), np.inf), np.zeros(len(self.first))
        np.minimum.at(lowest, self.group, np.where(self.dose > 0, self.dose, np.inf))
        np.maximum.at(highest, self.group, self.dose)
        return self.dose == lowest[self.group], (self.dose == highest[self.group]) & (self.dose > 0)

    @cached_property
    def rising(self) -> Array:
        """Whether each row's condition has a signal that the top dose more than doubles.

        Where effects are measured from 0, as in percent inhibition, every compound counts as one.
        """
        if self._from_zero:
            return self.dosed
        low, high, control = (
            self._mean(chosen, self._condition) for chosen in (*self._extremes, self.control)
        )
        start = np.where(np.isnan(control), low, control)
        return ((high > 2 * np.abs(start)) & (high > low))[self._condition]

    @cached_property
    def reference(self) -> Array:
        """What each group's values are divided by; NaN if it has nothing of the kind.

        That is its mean control. With no controls it is the mean at the lowest dose, and for a
        rising signal that at the highest. Counts are shares already.
        """
        if self.counted:
            return np.ones(len(self.first))
        lowest, highest = self._extremes
        chosen = np.where(self.rising, highest, np.where(self.uncontrolled, lowest, self.control))
        if self.uncontrolled.any():
            doses = np.bincount(self._condition[label_rows(self._condition, self.dose)[0]])
            chosen &= ~self.uncontrolled | (doses >= _SERIES)[self._condition]
        mean = self._mean(chosen, self.group)
        if not self._from_zero:
            return mean
        # An inactive compound's top dose may read 0 or less.
        size = np.sqrt(np.bincount(self.group, self.observed**2) / np.bincount(self.group))
        return np.maximum(mean, np.where(size > 0, size, 1.0))

    @property
    def starts_at_zero(self) -> bool:
        """True if the controls cannot be told from 0, and some compound plainly rises from them."""
        if self.counted or not (self.rising & ~self.uncontrolled).any():
            return False
        middle = np.median(controls := self.observed[self.control])
        scatter = 1.5 * np.median(np.abs(controls - middle))
        highest = np.nanmax(self._mean(self._extremes[1], self._condition))
        return bool(abs(middle) <= 2 * scatter and highest > middle + 5 * scatter)

    @cached_property
    def ratio(self) -> Array:
        """Each value over its group's reference."""
        return self.observed / self.reference[self.group]

    @cached_property
    def replicates(self) -> Array:
        """Number the sets of wells that were treated alike and share controls."""
        return label_rows(self.group, self.time, self.dose)[1]

    @cached_property
    def times(self) -> Array:
        """The tested times after 0."""
        return _above_zero(self.time)

    @cached_property
    def doses(self) -> Array:
        """The tested concentrations above 0."""
        return _above_zero(self.dose)

    @cached_property
    def means(self) -> tuple[Design, Array, Array]:
        """The distinct times and concentrations, with each one's mean ratio and number of wells."""
        first, point = label_rows(self.time, self.dose)
        count = np.bincount(point)
        design = {"time": self.time[first], "concentration": self.dose[first]}
        ratio = np.where(np.isfinite(self.ratio), self.ratio, 1.0)
        return design, np.bincount(point, ratio) / count, count

    @cached_property
    def error(self) -> float:
        """The standard error of a typical mean ratio; NaN without replicates."""
        count = np.bincount(sets := self.replicates)
        squares = np.square(self.ratio - (np.bincount(sets, self.ratio) / count)[sets]).sum()
        freedom = len(sets) - len(count)
        return math.sqrt(squares / freedom * len(count) / len(sets)) if freedom else np.nan

    @cached_property
    def steepest(self) -> float:
        """The greatest Hill slope that these doses can tell from a step.

        With one dose at the midpoint, a steeper curve moves the next by a fifth of its error.
        """
        doses = self.doses.tolist()
        step = math.log(min([10, *(high / low for low, high in pairwise(doses))]))
        error = 0.02 if math.isnan(self.error) else max(self.error, 1e-12)
        return round(min(max(math.log(5 / error) / max(step, 1e-12), 3.0), 20.0), 1)

    def levels(self, expected: Array) -> Array:
        """Give each well the level of its group that best fits a curve, by least squares."""
        along = np.bincount(self.group, expected * self.observed)
        return (along / np.bincount(self.group, expected**2))[self.group]

    @cached_property
    def _by_time(self) -> dict[float, tuple[Array, Array, Array]]:
        design, mean, count = self.means
        curves = design["concentration"], mean, count
        if design["time"][0] == design["time"][-1]:
            return {float(design["time"][0]): curves}
        return {
            time: (curves[0][at], curves[1][at], curves[2][at])
            for time in dict.fromkeys(design["time"].tolist())
            for at in [design["time"] == time]
        }

    def curve_at(self, time: float) -> tuple[Array, Array, Array] | None:
        """Return the doses tested at a time, 0 included, with their mean ratios and well counts."""
        return self._by_time.get(time)

    def doses_at(self, time: float) -> Array:
        """Return the concentrations tested at a time; at an untested time, all of them."""
        if (curve := self.curve_at(time)) is None or not curve[0][-1]:
            return self.doses
        return curve[0][0 if curve[0][0] else 1 :]

    @cached_property
    def middle_dose(self) -> float:
        """The `half_dose` of the middle time."""
        return self.half_dose(self.times[len(self.times) // 2])

    def half_dose(self, time: float) -> float:
        """Read roughly where the response at a time crosses half, as a starting value."""
        if (curve := self.curve_at(time)) is None or not curve[0][-1]:
            return float(self.doses.max(initial=1.0))
        doses, mean = (column[0 if curve[0][0] else 1 :] for column in curve[:2])
        falling = np.maximum.accumulate(mean[::-1])  # From the top dose down, so it only rises.
        if falling[0] > 0.5:
            return float(doses[-1] * 2 * min(falling[0], 1.0))
        return float(np.exp(np.interp(0.5, falling, np.log(doses[::-1]))))


def _above_zero(values: Array) -> Array:
    return np.array(sorted(value for value in set(values.tolist()) if value > 0), float)


wells_of = remembered(ControlGroups)


def with_controls(data: Dataset) -> Dataset:
    """Leave out the groups that have nothing to be divided by, and name them."""
    if len(data.conditions) > 1 and wells_of(data).starts_at_zero:
        data = attrs.evolve(data, meta={**data.meta, "from_zero": True})
    wells = wells_of(data)
    causes = (
        (np.isnan(wells.reference), "No controls"),
        (wells.reference <= 0, "Failed controls, with a mean of 0 or less,"),
    )
    reasons = [
        f"{cause} in {some(wells.first[faulty].tolist(), lambda row: _group_name(data, row))}."
        for faulty, cause in causes
        if faulty.any()
    ]
    lost = ~(wells.reference > 0)[wells.group]
    if not lost.any():
        return data
    advice = (
        "Survival is measured against untreated wells of the same time and group: rows with "
        "concentration 0, or with time 0 if no well was treated. A compound with none needs "
        f"{_SERIES} concentrations, and one whose controls read 0 needs a signal that rises."
    )
    return data.without(lost, " ".join([*reasons, advice, f"{lost.sum()} wells cannot be fitted."]))


def _group_name(data: Dataset, row: int) -> str:
    names = [f"{name} {data[name][row]}" for name in ("donor", "group") if name in data.columns]
    place = ", ".join([f"time {data['time'][row]:g}"] * wells_of(data).timed + names)
    return f"{data['condition'][row]}" + f" ({place})" * bool(place)
