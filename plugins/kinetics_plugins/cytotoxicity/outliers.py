"""Wells that are plainly wrong, found with no model."""

import attrs
import numpy as np
from scipy.special import stdtrit

from kinetics_core import Dataset
from kinetics_core.arrays import Array
from kinetics_core.text.wording import number, with_unit

from .wells import PLACE, wells_of

#: An outlying well misses by this share of its curve's height (the second where there are several
#: times, as one well then decides less),
_LEAST_MISS = (0.25, 0.5)
#: and by so much that normal scatter would do it in this share of curves.
_CHANCE = 1e-3
#: Real scatter has long tails, so no miss of fewer standard deviations counts.
_LEAST_DEVIATIONS = 5.5
#: Replicates of fewer degrees of freedom say too little of the scatter.
_LEAST_FREEDOM = 4


def without_outliers(data: Dataset) -> Dataset:
    """Leave out and name the wells that lie far from their replicates and neighbouring doses.

    `meta["outliers"]` lists each one's place, its `ratio` to its controls, and a `text` about it.
    """
    while True:
        rows, usual = _outlying(data)
        if not len(rows):
            return data
        named = [_described(data, row, value) for row, value in zip(rows, usual)]
        reason = f"Left out as outlying: {'; '.join(named)}."
        places = [name for name in PLACE if name in data.columns]
        found = [
            {name: data[name][row].item() for name in places}
            | {"ratio": float(wells_of(data).ratio[row]), "text": text}
            for row, text in zip(rows, named)
        ]
        meta = {**data.meta, "outliers": [*data.meta.get("outliers", ()), *found]}
        data = attrs.evolve(data.without(np.isin(np.arange(len(data)), rows), reason), meta=meta)


def _described(data: Dataset, row: int, usual: float) -> str:
    wells, unit = wells_of(data), data.meta.get("concentration_unit", "")
    name = f"well {data['well'][row]}" if "well" in data.columns else "the well"
    of = f" of {data['condition'][row]}" * (len(data.conditions) > 1)
    place = [f"time {data['time'][row]:g}"] * (len(wells.times) > 1)
    place += [f"{n} {data[n][row]}" for n in ("donor", "group") if n in data.columns]
    dose = with_unit(f"{data['concentration'][row]:g}", unit)
    # Released LDH was read as the lysis mean less the value.
    reads, near = (
        data["maximum"][row] - value if "maximum" in data.columns else value
        for value in (data.observed[row], usual)
    )
    where = f" ({', '.join(place)})" * bool(place)
    return f"{name}{of} at {dose}{where} reads {reads:.4g}, where {number(near)} was expected"


def _outlying(data: Dataset) -> tuple[Array, Array]:
    """Return the outlying rows, at most one of each set of replicates, and their usual values."""
    wells, value = wells_of(data), data.observed
    sets, count = wells.replicates, np.bincount(wells.replicates)
    ordered, first = np.lexsort((value, sets)), np.cumsum(count) - count
    median = (value[ordered[first + count // 2]] + value[ordered[first + (count - 1) // 2]]) / 2
    # Sets are numbered by group and then by dose, so a set's neighbours are the next doses.
    curve = wells.group[ordered[first]]
    starts = np.flatnonzero(np.diff(curve, prepend=-1))
    before = np.where(np.diff(curve, prepend=-1) == 0, np.roll(median, 1), np.nan)
    after = np.where(np.diff(curve, append=-1) == 0, np.roll(median, -1), np.nan)
    low, high = np.fmin(before, after), np.fmax(before, after)
    height = np.maximum.reduceat(np.abs(median), starts)[curve]

    # Each set has one suspect. Of two wells, it is the one further from the neighbouring doses.
    centre = np.where(count > 2, median, np.nan_to_num((low + high) / 2))
    ends = ordered[first], ordered[first + count - 1]
    suspect = np.where(centre - value[ends[0]] > value[ends[1]] - centre, *ends)
    others = (np.bincount(sets, value) - value[suspect]) / np.maximum(count - 1, 1)
    usual = np.where(count > 1, others, centre)
    beyond = np.fmax(low - value[suspect], value[suspect] - high)
    inner = ~np.isnan(before + after)
    miss = np.abs(value[suspect] - usual)
    # At the end of a curve, the neighbour can vouch only for a replicate that agrees with it.
    vouched = inner | ((count == 2) & (np.abs(others - centre) < 0.1 * height))
    # Among many wells it must stand alone: a cluster is another donor or plate, not a mishap.
    next_in = np.where(suspect == ends[0], first + (count > 1), first + count - 1 - (count > 1))
    gap = np.abs(value[suspect] - value[ordered[next_in]])
    miss = np.where(count > 2, miss * (gap > miss / 2), np.where(vouched, np.fmin(miss, beyond), 0))
    far = (miss > _LEAST_MISS[len(wells.times) > 1] * height) & wells.dosed[suspect]
    if not far.any():
        return suspect[far], usual[far]

    kept = ~np.isin(np.arange(len(value)), suspect[far])
    freedom = np.maximum(count - far - 1, 0)
    mean = np.bincount(sets, value * kept) / np.maximum(count - far, 1)
    squares = np.bincount(sets, kept * (value - mean[sets]) ** 2)
    # With too few replicates, the scatter is how far doses stray from between their neighbours.
    lone = (np.bincount(curve, freedom) < _LEAST_FREEDOM)[curve]
    judged = inner & ~far & ~np.roll(far, 1) & ~np.roll(far, -1)
    stray = np.where(judged, np.clip(median, low, high) - median, 0)
    freedom, squares = np.where(lone, judged, freedom), np.where(lone, 4 * stray**2, squares)
    # Bright wells often scatter more, so their scatter counts wherever it is the larger.
    bright = np.abs(median) > height / 2
    total, of_bright = np.bincount(curve, freedom), np.bincount(curve, freedom * bright)
    variance = np.maximum(
        np.bincount(curve, squares) / np.maximum(total, 1),
        np.bincount(curve, squares * bright) / np.maximum(of_bright, 1),
    )[curve]
    limit = stdtrit(np.maximum(total, 1), 1 - _CHANCE / 2 / np.bincount(wells.group))[curve]
    limit = np.maximum(limit, _LEAST_DEVIATIONS)
    far &= (miss**2 > limit**2 * variance * (1 + 1 / np.maximum(count - 1, 1))) & (total > 1)[curve]
    # A lone well makes its neighbours look wrong too.
    worst = np.where(far, miss, 0)
    far &= (count > 2) | ((worst >= np.roll(worst, 1)) & (worst >= np.roll(worst, -1)))
    return suspect[far], usual[far]
