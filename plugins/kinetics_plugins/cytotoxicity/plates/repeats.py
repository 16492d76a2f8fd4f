"""Telling wells that were read again and again from wells that were used up by their reading."""

import numpy as np

from kinetics_core.arrays import Array, label_rows

from .controls import Plate

#: Nobody harvests this many plates, so wells with so many reads were followed.
_MANY_READS = 12
#: How many standard errors of correlation between one read and the next show the same wells.
_CORRELATED = 3.0
#: More reads than this add nothing to a curve, and are thinned.
MOST_READS = 200


def well_numbers(plate: Plate) -> Array | None:
    """Number the physical wells, if they have names."""
    wells = plate.columns.get("well", plate.columns.get("well_id"))
    if wells is None:
        return None
    dose = np.nan_to_num(plate["concentration"], nan=-1)
    places = [plate[name] for name in plate.place if name != "time"]
    return label_rows(wells, plate["condition"], dose, *places, *plate.levels.values())[1]


def is_followed(plate: Plate) -> bool:
    """Say whether the rows of one well are reads of the same cells, as the readings show."""
    if "time" not in plate.columns or (well := well_numbers(plate)) is None:
        return False
    rows = np.flatnonzero(~np.isnan(plate.value + plate["time"]))
    rows = rows[np.lexsort((plate["time"][rows], well[rows]))]
    again = np.diff(well[rows]) == 0
    if not again.any() or (np.diff(plate["time"][rows])[again] == 0).any():
        return False
    if np.median(np.bincount(well[rows])) >= _MANY_READS:
        return True
    sets = np.unique(plate.replicates[rows], return_inverse=True)[1]
    count = np.bincount(sets)[sets]
    away = plate.value[rows] - np.bincount(sets, plate.value[rows])[sets] / count
    away /= np.sqrt(np.bincount(sets, away**2)[sets] / count) + 1e-300
    if not (
        products := (away[1:] * away[:-1] * np.sqrt(1 - 1 / count[1:]))[again & (count[1:] > 1)]
    ).size:
        return False
    return bool(products.sum() / np.sqrt(len(products)) > _CORRELATED)


def treatment_time(time: Array, well: Array, value: Array) -> float | None:
    """Find when cells were treated, in a course that began before they had attached.

    An impedance course starts from a cell index of 0. Taking the plate out to treat it breaks the
    rhythm of the sweeps and jolts the readings; the last sweep before that is the baseline.
    Returns the first time if the course began with cells, and None if there is no such break.
    """
    (times, column), row = (
        np.unique(time, return_inverse=True),
        np.unique(well, return_inverse=True)[1],
    )
    reads = np.full((row.max() + 1, len(times)), np.nan)
    reads[row, column] = value
    reads = np.nan_to_num(reads)
    level, gaps = np.median(reads, axis=0), np.diff(times)
    if len(times) < 8 or not (
        level[0] <= 0.01 * level.max() and level[: len(times) // 3].max() > 0.05 * level.max()
    ):
        return float(times[0])
    jolt = np.median(np.abs(np.diff(reads, axis=1)), axis=0)
    usual = np.append(gaps[0], gaps[:-1])
    broken = (
        (np.abs(gaps - usual) > 0.1 * usual) & (times[:-1] > 2) & (times[:-1] < 0.8 * times[-1])
    )
    return float(times[np.argmax(jolt * broken)]) if (jolt * broken).any() else None


def thinned(time: Array) -> Array:
    """Mark evenly spread reads, with the first, the last and those nearest to whole hours."""
    times = np.unique(time)
    if len(times) <= MOST_READS:
        return np.ones(len(time), dtype=bool)
    step = next(
        s for s in (1 / 12, 0.25, 0.5, 1, 2, 4, 12, np.inf) if np.ptp(times) / s < MOST_READS
    )
    wanted = np.arange(0, times[-1], min(step, 24))
    nearest = np.abs(times - wanted[:, None]).argmin(axis=1)
    return np.isin(time, times[[0, *nearest.tolist(), -1]])
