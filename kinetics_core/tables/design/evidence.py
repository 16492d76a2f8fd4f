"""What the wells show about a column of numbers: whether it was planned, and whether it matters."""

from __future__ import annotations

from functools import cached_property

import attrs
import numpy as np

from ...arrays import Array
from ..columns import codes_of, distinct
from ..table import occurrence

#: Unnamed replicates differ by less than this share of the values' size.
_ALIKE = 0.15
#: A layout is judged on about this many wells, against this many shuffles of them.
_WELLS, _SHUFFLES = 2000, 400


@attrs.frozen(eq=False, slots=False)
class Evidence:
    """Each row's `level` in the column, its condition so far, its time or dose, and its readings.

    `part` tells the rows of one well apart.
    """

    level: Array
    condition: Array
    point: Array
    part: Array
    values: Array | None

    @cached_property
    def _well(self) -> Array:
        place = self.condition, self.point, self.level
        return codes_of(*place, occurrence(*place, self.part))

    @cached_property
    def _wells(self) -> tuple[Array, Array, Array]:
        """Each well's level, condition, and cell (a condition at a point), in the file's order."""
        first = np.sort(np.unique(self._well, return_index=True)[1])
        cell = codes_of(self.condition, self.point)[first]
        kept = cell <= np.searchsorted(np.cumsum(np.bincount(cell)), _WELLS)
        first, cell = first[kept][: 2 * _WELLS], cell[kept][: 2 * _WELLS]
        return codes_of(self.level[first]), self.condition[first], codes_of(cell)

    @cached_property
    def chance_of_layout(self) -> float:
        """How often shuffled levels are spread as evenly, or follow as strict an order."""
        level, condition, cell = self._wells
        rng = np.random.default_rng(0)

        def shuffled(within: Array) -> Array:
            places = np.argsort(within + rng.random((_SHUFFLES, len(level))), axis=1)
            return np.vstack([level, level[places][:, np.argsort(np.argsort(within))]])

        crowding = np.array(
            [
                np.square(np.bincount(cell * (level.max() + 1) + own)).sum()
                for own in shuffled(condition)
            ]
        )
        changes = np.count_nonzero(np.diff(shuffled(cell)), axis=1)
        return min(float((own[1:] <= own[0]).mean()) for own in (crowding, changes, -changes))

    @cached_property
    def is_orderly(self) -> bool:
        """Whether each condition's levels stand in blocks, or have as many wells at every point."""
        level, condition, cell = self._wells
        group = codes_of(condition, level)
        sizes = np.bincount(codes_of(cell, level))
        levels = np.bincount(condition[np.unique(group, return_index=True)[1]])
        full = len(sizes) == levels[condition[np.unique(cell, return_index=True)[1]]].sum()
        ordered = group[np.argsort(condition, kind="stable")]
        blocks = np.count_nonzero(np.diff(ordered)) + 1 == distinct(group)
        crossed = distinct(level) == levels.max()
        return bool((full and crossed and np.ptp(sizes) == 0) or (blocks and sizes.min() > 1))

    @cached_property
    def _readings(self) -> Array:
        values = np.zeros(len(self.level)) if self.values is None else self.values
        return np.nan_to_num(values).reshape(len(self.level), -1)

    @property
    def is_close(self) -> bool:
        """Whether every level's readings stay close to the mean of all levels."""
        key, values = codes_of(self.condition, self.point, self.part), self._readings
        means = np.column_stack([_means(key, v)[key] for v in values.T])
        apart, size = (np.bincount(self.level, abs(v).sum(axis=1)) for v in (values - means, means))
        return bool((apart <= _ALIKE * size).all())

    @cached_property
    def chance_of_shift(self) -> float:
        """The p-value of a steady shift between levels, in the wells' sums or their profiles."""
        values, well = self._readings, self._well
        first = np.unique(well, return_index=True)[1]
        cell, level = codes_of(self.condition, self.point)[first], self.level[first]
        measures = [total := np.bincount(well, values.sum(axis=1))]
        if (position := self.part[:, None] + np.arange(values.shape[1])).any():
            total = np.maximum(total, 1e-9)
            measures = [np.log(total), np.bincount(well, (values * position).sum(axis=1)) / total]
        return min(1.0, len(measures) * min(_chance(m, cell, level) for m in measures))


def _means(group: Array, values: Array) -> Array:
    return np.bincount(group, values) / np.bincount(group)


def _chance(measure: Array, cell: Array, level: Array) -> float:
    """Test the variance between levels against that within them, with each cell's mean removed."""
    from scipy.special import fdtrc

    residuals = measure - _means(cell, measure)[cell]
    shifts = _means(level, residuals)
    spare = len(cell) - distinct(cell) - len(shifts) + 1
    if spare < 1 or np.abs(residuals).max() <= 1e-9 * np.abs(measure).max():
        return 1.0
    between = np.square(shifts[level]).sum() / (len(shifts) - 1)
    within = np.square(residuals - shifts[level]).sum() / spare
    return float(fdtrc(len(shifts) - 1, spare, between / max(within, 1e-12 * between)))
