"""The quantities that get intervals."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Array
from ..findings import Derived

if TYPE_CHECKING:
    from ..fit import Fit


class Quantities:
    """One condition's free parameters and derived quantities, each on a scale where 1 is far."""

    def __init__(self, fit: Fit, position: int) -> None:
        self.box, self.names, self.model = fit.problem.coordinates, fit.problem.names, fit.model
        self.data = fit.problem.blocks[position].data
        with np.errstate(all="ignore"):
            self.derived = self._derived(fit.matrix[position])
        values = np.array([float(quantity.value) for quantity in self.derived])
        self.logged = np.array([quantity.positive for quantity in self.derived], bool) & (
            values > 0
        )
        self.sizes = np.maximum(
            np.abs(np.nan_to_num(values, posinf=1)), [d.size for d in self.derived]
        )
        unbounded = np.full(len(values), np.inf)
        self.lower = np.append(self.box.scaled(self.box.low)[self.box.free], -unbounded)
        self.upper = np.append(self.box.scaled(self.box.high)[self.box.free], unbounded)

    def at(self, x: Array) -> Array:
        """Return the quantities (batch, quantity) at the condition's coordinates."""
        values = self.box.decode(np.ascontiguousarray(x))[0]
        found = self.box.scaled(values)[:, self.box.free]
        if not self.derived:
            return found
        more = np.empty((len(x), len(self.derived)))
        with np.errstate(all="ignore"):
            for i, quantity in enumerate(self._derived(values.T)):
                more[:, i] = quantity.value
            return np.hstack([found, np.where(self.logged, np.log(more), more / self.sizes)])

    def _derived(self, values: Array) -> list[Derived]:
        """Return the model's quantities, and then its tied parameters."""
        tied = [Derived(self.names[i], values[i]) for i in self.box.tied]
        return [*self.model.derived(dict(zip(self.names, values)), self.data), *tied]

    def with_gradient(self, x: Array, which: Array) -> Array:
        """Return quantity `which[i]` at `x[i]`, followed by its gradient."""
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
            return self.at(x)[rows, which]
        values = self.box.decode(np.ascontiguousarray(x))[0]
        found = self.box.scaled(values)[rows, self.box.free[np.minimum(which, size - 1)]]
        if (derived := which >= size).any():
            named, quantity = dict(zip(self.names, values[derived].T)), which[derived] - size
            with np.errstate(all="ignore"):
                more = self.model.derived_each(named, self.data, quantity)
                scaled = more / self.sizes[quantity]
                found[derived] = np.where(self.logged[quantity], np.log(more), scaled)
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
