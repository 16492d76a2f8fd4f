"""Each well against its start: baselines, and the growth-rate values of Hafner et al. (2016)."""

from functools import cached_property

import numpy as np

from kinetics_core import Dataset
from kinetics_core.arrays import Array, label_rows, means_among
from kinetics_core.runtime.memo import remembered

from ..wells import wells_of

#: Controls must grow this many times over for a growth rate to be compared with theirs.
LEAST_GROWTH = 1.3
#: A first read this early in the course stands for time 0.
_START = 0.03
#: Baselines are too faint to divide by if a tenth of them are under this share of the median.
_FAINT = 0.4


def set_means(values: Array, sets: Array, among: Array) -> Array:
    """Give each row the mean of those of its set that are `among`; NaN if there are none."""
    return means_among(sets, values, among)[sets]


class Growth:
    """All the reads of an experiment, with each one's signal at time 0."""

    def __init__(self, data: Dataset) -> None:
        time, value, wells = data["time"], data.observed, wells_of(data)
        condition = label_rows(data["condition"])[1]
        well = label_rows(condition, data.unit)[1]
        #: Whether wells were read more than once.
        self.followed = bool(np.bincount(well).max() > 1)
        self.first = time == (
            time.min() if self.followed and time.min() <= _START * time.max() else 0
        )
        final = data.take(time == time.max())
        #: Whether the signal is that of dead cells, which no growth rate describes.
        self.rising = bool(wells_of(final).rising.mean() > 0.5)
        if self.followed:
            start = set_means(value, well, self.first)
        else:
            places = [data[name] for name in ("donor", "group") if name in data.columns]
            start = np.full(len(data), np.nan)
            for keys in (places, places[:1] * ("donor" in data.columns), []):
                sets = label_rows(condition, *keys)[1]
                start = np.where(np.isnan(start), set_means(value, sets, self.first), start)
        typical = set_means(
            start,
            label_rows(condition, *(data[n] for n in ("group",) if n in data.columns))[1],
            start > 0,
        )
        faint = np.mean(~(start > _FAINT * typical)) > 0.1
        unusable = self.rising or faint or (self.followed and "maximum" in data.columns)
        #: Each read over its baseline; NaN if it has none.
        self.fold = value / np.where((start > 0) & ~unusable, start, np.nan)
        #: The same of its untreated wells.
        self.control_fold = set_means(self.fold, wells.group, wells.control)
        #: Whether each well is scaled by a baseline of its own.
        self.scaled = self.followed and not unusable
        #: What is drawn, and compared with untreated wells.
        self.signal = self.fold if self.scaled else value

    @property
    def grown(self) -> Array:
        return self.control_fold >= LEAST_GROWTH

    @cached_property
    def values(self) -> Array:
        """GR: 1 for growth like the controls', 0 for none, and −1 if every cell is lost."""
        doublings = np.log2(np.where(self.grown, self.control_fold, np.nan))
        return np.maximum(self.fold, 0) ** (1 / doublings) - 1


growth_of = remembered(Growth)


def has_grown(data: Dataset) -> bool:
    """Say whether there is a time 0, since which the untreated wells have plainly grown."""
    if not (data["time"] == 0).any() or wells_of(data).counted:
        return False
    return bool(growth_of(data).grown[data["time"] == data["time"].max()].any())
