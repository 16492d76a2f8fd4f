"""The quantities that get intervals."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Array
from ..findings import Derived

if TYPE_CHECKING:
    from ..fit import Fit


class Quantities:
    """One condition's free parameters, derived quantities and the assay's readout, in that order.

    Each is on a scale where 1 is far.
    """

    def __init__(self, fit: Fit, position: int) -> None:
        self.box, self.names, self.model = fit.problem.coordinates, fit.problem.names, fit.model
        self.data = fit.problem.blocks[position].data
        with np.errstate(all="ignore"):
            self.derived = self._derived(fit.matrix[position])
        self.readout = fit.readouts[position]
        self.answers = list(self.readout.derived) if self.readout else []
        #: Where the readout's quantities start.
        self.first_answer = len(self.box.free) + len(self.derived)
        further = [*self.derived, *self.answers]
        values = np.array([float(quantity.value) for quantity in further])
        self.logged = np.array([quantity.positive for quantity in further], bool) & (values > 0)
        self.sizes = np.maximum(np.abs(np.nan_to_num(values, posinf=1)), [d.size for d in further])
        self.ranges = list(self.readout.ranges) if self.readout else []
        ranges = [(-np.inf, np.inf)] * len(self.derived) + self.ranges
        ends = self._scaled(np.reshape(ranges, (-1, 2)).T, np.arange(len(further)))
        ends = np.where(np.isnan(ends), -np.inf, ends)
        self.lower = np.append(self.box.scaled(self.box.low)[self.box.free], ends[0])
        self.upper = np.append(self.box.scaled(self.box.high)[self.box.free], ends[1])

    def _scaled(self, values: Array, further: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.where(self.logged[further], np.log(values), values / self.sizes[further])

    def at(self, x: Array) -> Array:
        """Return the quantities (batch, quantity) at the condition's coordinates."""
        which = np.tile(np.arange(self.first_answer, len(self.lower)), len(x))
        answers = self._answered(np.repeat(x, len(self.answers), axis=0), which, False)
        return np.hstack([self._own(x), answers.reshape(len(x), len(self.answers))])

    def _answered(self, x: Array, which: Array, slopes: bool) -> Array:
        """Return the readout's quantity `which[i]` at `x[i]`, and then perhaps its gradient."""
        found = np.full((len(x), 1 + x.shape[1] * slopes), np.nan)
        given = np.isfinite([quantity.value for quantity in self.answers])
        rows = given[which - self.first_answer]
        if not self.readout or not rows.any():
            return found
        values, chain = self.box.decode(np.ascontiguousarray(x[rows]))
        further = which[rows] - len(self.box.free)
        with np.errstate(all="ignore"):
            varied = self.box.varied if slopes else None
            read = self.readout(values, which[rows] - self.first_answer, varied)
            if slopes:
                per = np.where(self.logged[further], read[:, 0], self.sizes[further])
                found[rows] = (chain @ read[..., None])[..., 0] / per[:, None]
        found[rows, 0] = self._scaled(read[:, 0], further)
        return found

    def _own(self, x: Array) -> Array:
        values = self.box.decode(np.ascontiguousarray(x))[0]
        found = self.box.scaled(values)[:, self.box.free]
        if not self.derived:
            return found
        more = np.empty((len(x), len(self.derived)))
        with np.errstate(all="ignore"):
            for i, quantity in enumerate(self._derived(values.T)):
                more[:, i] = quantity.value
        return np.hstack([found, self._scaled(more, np.arange(len(self.derived)))])

    def _derived(self, values: Array) -> list[Derived]:
        """Return the model's quantities, and then its tied parameters."""
        tied = [Derived(self.names[i], values[i]) for i in self.box.tied]
        return [*self.model.derived(dict(zip(self.names, values)), self.data), *tied]

    def with_gradient(self, x: Array, which: Array) -> Array:
        """Return quantity `which[i]` at `x[i]`, followed by its gradient."""
        found, read = np.empty((len(x), 1 + x.shape[1])), which >= self.first_answer
        if read.any():
            found[read] = self._answered(x[read], which[read], True)
        if not read.all():
            found[~read] = self._differenced(x[~read], which[~read])
        return found

    def _differenced(self, x: Array, which: Array) -> Array:
        size = x.shape[1]
        steps = np.where(x + 1e-6 > self.box.upper, -1e-6, 1e-6)
        moved = x[:, None] + steps[:, None] * np.eye(1 + size, size, -1)
        found = self._each(moved.reshape(-1, size), np.repeat(which, 1 + size))
        found = found.reshape(len(x), 1 + size)
        with np.errstate(invalid="ignore"):
            found[:, 1:] = (found[:, 1:] - found[:, :1]) / steps
        return found

    def _each(self, x: Array, which: Array) -> Array:
        """Return quantity `which[i]` at `x[i]`."""
        size, rows = x.shape[1], np.arange(len(x))
        if self.box.tied:
            return self._own(x)[rows, which]
        values = self.box.decode(np.ascontiguousarray(x))[0]
        found = self.box.scaled(values)[rows, self.box.free[np.minimum(which, size - 1)]]
        if (derived := which >= size).any():
            named, quantity = dict(zip(self.names, values[derived].T)), which[derived] - size
            with np.errstate(all="ignore"):
                more = self.model.derived_each(named, self.data, quantity)
            found[derived] = self._scaled(more, quantity)
        return found

    def natural(self, scaled: Array) -> Array:
        """Undo the scales, along the last axis."""
        size = len(self.box.free)
        values = np.zeros((*scaled.shape[:-1], len(self.names)))
        values[..., self.box.free] = scaled[..., :size]
        with np.errstate(over="ignore"):
            more = np.where(
                self.logged, np.exp(scaled[..., size:]), scaled[..., size:] * self.sizes
            )
        return np.concatenate([self.box.unscaled(values)[..., self.box.free], more], axis=-1)
