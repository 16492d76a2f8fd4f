"""The quantities that get intervals."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Array
from ..findings import Derived
from ..fitting.coordinates import Coordinates
from ..runtime.batches import in_turn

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
        values = [float(quantity.value) for quantity in further]
        self.logged = np.array([d.positive and v > 0 for d, v in zip(further, values)], bool)
        self.sizes = np.array([max(_size(v), d.size) for d, v in zip(further, values)])
        self.ranges = list(self.readout.ranges) if self.readout else []
        ends = np.empty((2, len(self.box.free) + len(further)))
        self.lower, self.upper = ends
        self.lower[:], self.upper[:], size = -np.inf, np.inf, len(self.box.free)
        self.lower[:size], self.upper[:size] = self.box.least, self.box.most
        if self.ranges:
            read = self._scaled(
                np.transpose(self.ranges), np.arange(len(self.derived), len(values))
            )
            ends[:, self.first_answer :] = np.where(np.isnan(read), -np.inf, read)

    @property
    def kind(self) -> Hashable:
        """What it must have in common with others in one `Gradients`."""
        model = self.model
        return self.first_answer, len(self.lower), type(model), model.derives_like(self.data)

    def _scaled(self, values: Array, further: Array) -> Array:
        return _scaled(values, self.logged[further], self.sizes[further])

    def at(self, x: Array) -> Array:
        """Return the quantities (batch, quantity) at the condition's coordinates."""
        which = np.tile(np.arange(self.first_answer, len(self.lower)), len(x))
        answers = self.answered(np.repeat(x, len(self.answers), axis=0), which, False)
        return np.hstack([self.own(x), answers.reshape(len(x), len(self.answers))])

    def answered(self, x: Array, which: Array, slopes: bool) -> Array:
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

    def own(self, x: Array) -> Array:
        """As `at`, without the readout's quantities."""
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


def _size(value: float) -> float:
    return abs(value) if math.isfinite(value) else float(value > 0)


def _scaled(values: Array, logged: Array, sizes: Array) -> Array:
    with np.errstate(all="ignore"):
        return np.where(logged, np.log(values), values / sizes)


class Gradients:
    """The quantities of some conditions of one kind, with their slopes along the coordinates."""

    def __init__(self, members: Sequence[Quantities]) -> None:
        self.members, self.first = members, members[0]
        boxes = [member.box for member in members]
        self.box, self.upper = Coordinates.stack(boxes), np.array([box.upper for box in boxes])
        self.logged = np.array([member.logged for member in members])
        self.sizes = np.array([member.sizes for member in members])
        self.alike = len(members) == 1 or self.first.model.derives_like(self.first.data) is not None
        #: Which quantities are coordinates themselves.
        self.plain = np.zeros(len(self.first.lower), bool)
        self.plain[: len(self.box.free)] = ~self.box.fractions

    def __call__(self, x: Array, which: Array, owner: Array) -> Array:
        """Return quantity `which[i]` of condition `owner[i]` at `x[i]`, and then its gradient."""
        found = np.zeros((len(x), 1 + x.shape[1]))
        plain, read = self.plain[which], which >= self.first.first_answer
        (rows,) = plain.nonzero()
        found[rows, 0], found[rows, 1 + which[rows]] = x[rows, which[rows]], 1.0
        for chosen, work in ((read, self._answered), (~(read | plain), self._differenced)):
            if len(rows := chosen.nonzero()[0]):
                found[rows] = work(x.take(rows, axis=0), which[rows], owner[rows])
        return found

    def _answered(self, x: Array, which: Array, owner: Array) -> Array:
        return in_turn(owner, lambda i, run: self.members[i].answered(x[run], which[run], True))

    def _differenced(self, x: Array, which: Array, owner: Array) -> Array:
        size = x.shape[1]
        steps = np.where(x + 1e-6 > self.upper.take(owner, axis=0), -1e-6, 1e-6)
        moved = np.repeat(x, 1 + size, axis=0)
        np.einsum("bii->bi", moved.reshape(len(x), 1 + size, size)[:, 1:])[:] += steps
        with np.errstate(all="ignore"):
            found = self._each(moved, which.repeat(1 + size), owner.repeat(1 + size))
            found = found.reshape(len(x), 1 + size)
            found[:, 1:] = (found[:, 1:] - found[:, :1]) / steps
        return found

    def _each(self, x: Array, which: Array, owner: Array) -> Array:
        """Return quantity `which[i]` at `x[i]`."""
        size, box = x.shape[1], self.box if len(self.members) == 1 else self.box.rows(owner)
        if box.tied:
            every = in_turn(owner, lambda i, run: self.members[i].own(x[run]))
            return every[np.arange(len(x)), which]
        values, further = box.decode(x)[0], which - size
        if further.min() >= 0:
            return self._derived(values, further, owner)
        found = box.scaled(values)[np.arange(len(x)), box.free[np.minimum(which, size - 1)]]
        if (derived := further >= 0).any():
            found[derived] = self._derived(values[derived], further[derived], owner[derived])
        return found

    def _derived(self, values: Array, which: Array, owner: Array) -> Array:
        def derived(i: int, run: slice) -> Array:
            member = self.members[i]
            named = dict(zip(member.names, values[run].T))
            return member.model.derived_each(named, member.data, which[run])[:, None]

        found = derived(0, slice(None)) if self.alike else in_turn(owner, derived)
        at = owner * self.logged.shape[1] + which
        return _scaled(found[:, 0], self.logged.take(at), self.sizes.take(at))
