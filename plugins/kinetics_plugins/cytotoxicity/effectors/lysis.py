"""Specific lysis at each ratio, and lytic units."""

from collections.abc import Iterator

import numpy as np

from kinetics_core import Dataset, Results
from kinetics_core.answers import Answer, Measurement, Quantity
from kinetics_core.arrays import Array
from kinetics_core.inference.contrasts import critical_t, satterthwaite

from ..scatter import floored, variance_line
from ..wells import ERRORS, wells_of

PERCENT = Quantity(
    "percent_cytotoxicity",
    "specific lysis",
    "the share of target cells that are killed, beyond those that die untreated",
    "%",
    ratio=False,
)
LYTIC_UNITS = Quantity(
    "lytic_units",
    "lytic activity",
    "how many times 10⁷ effector cells hold the number that lyses 20% of the targets",
    "LU/10⁷ cells",
)
#: A lytic unit is the number of effector cells that lyses this percentage of the targets.
UNIT_LYSIS = 20


def percent_of(data: Dataset) -> Array:
    """Return each well's specific lysis."""
    return 100 * (1 - wells_of(data).ratio)


def place(data: Dataset, time: float | None, dose: float) -> tuple[float | None, float | None]:
    """Return the time and concentration of an answer, where the experiment has them."""
    return time if wells_of(data).timed else None, None if data.meta.get("undosed") else dose


def percent_measurements(data: Dataset) -> Iterator[Measurement]:
    """Give the wells at each time and ratio."""
    percent, (design, point) = percent_of(data), data.points
    for i, (time, dose) in enumerate(
        zip(design["time"].tolist(), design["concentration"].tolist())
    ):
        if dose > 0:
            rows = point == i
            wells = data["condition"][rows], data.unit[rows], percent[rows]
            yield Measurement(PERCENT.name, *wells, *place(data, time, dose))


def percent_answers(data: Dataset) -> Iterator[Answer]:
    """Give each percentage an interval that includes the error of its controls.

    Where a condition has several plates or donors, the scatter between their wells shows that.
    """
    for name in () if data.meta.get("normalised") else data.conditions:
        whole = data.select(name)
        for time in np.unique(whole["time"]).tolist():
            own = whole.take(whole["time"] == time)
            if len(wells_of(own).first) == 1 and wells_of(own).control.any():
                yield from _with_controls(own, name, time)


def _with_controls(data: Dataset, name: str, time: float) -> Iterator[Answer]:
    wells = wells_of(data)
    sets, count = wells.replicates, np.bincount(wells.replicates)
    alive = np.bincount(sets, wells.ratio) / count
    # The lysis wells, where nothing is alive, come last.
    released = "maximum" in data.columns
    top = data["maximum"][0] / wells.reference[0] if released else 0.0
    signal = np.abs(top - np.append(alive, 0.0))
    if not (line := variance_line(sets, wells.ratio, signal[sets])):
        return
    sizes = np.append(count, data["lysis_wells"][0] if released else np.inf)
    errors = floored(line[0] * signal**2 + line[1], 0.1) / sizes
    blank = np.zeros(len(count))
    if ERRORS[0] in data.columns:
        own, lysed, blank = (
            np.bincount(sets, data[column]) / count / wells.reference[0] for column in ERRORS
        )
        errors = np.append(own**2 / count, lysed[0] ** 2)
    # The variance has two terms, so each of its ends is known from about half of the wells.
    freedom = max((len(sets) - len(count)) / 2, 1)
    for i, dose in enumerate(wells.doses.tolist(), 1):
        parts = [errors[i] + (1 - alive[i]) ** 2 * errors[-1], alive[i] ** 2 * errors[0]]
        parts[1] += (blank[i] - alive[i] * blank[0]) ** 2
        half = 100 * critical_t(satterthwaite(parts, [freedom] * 2)) * sum(parts) ** 0.5
        value = float(100 * (1 - alive[i]))
        yield Answer(
            name, PERCENT.name, *place(data, time, dose), value, value - half, value + half, "%"
        )


def lytic_units(results: Results, targets: float) -> Iterator[Answer]:
    """Turn the ratio that lyses 20% into lytic units per 10⁷ effector cells."""
    for name, (best, *_) in results.by_condition.items():
        for ratio in (d for d in best.derived if d.name == f"lc{UNIT_LYSIS}"):
            ends = ratio.value, ratio.high, ratio.low
            value, low, high = (1e7 / (targets * end) if end else None for end in ends)
            note = ratio.note and f"the ratio that lyses {UNIT_LYSIS}% is {ratio.note}"
            yield Answer(
                name,
                LYTIC_UNITS.name,
                ratio.at.get("time"),
                None,
                value,
                low,
                high,
                LYTIC_UNITS.unit,
                (best.model,),
                note,
            )
