"""Laplace transforms of the time at which a clock rings, alone or ahead of a competitor."""

import math
from functools import cache

import numpy as np

from ..arrays import Array, WithJacobian
from ..model import Accuracy
from ..runtime.jit import compiled
from .clock import Columns
from .race import Race, race

# For each accuracy: the radians of the highest frequency that a panel may span, and the order of
# the B-splines that carry the nodes to a lattice.
_RADIANS = (8.0, 9.0, 10.0)
_SPLINE = (4, 8, 10)


class Passages:
    """Some clocks of one kind, each with a competitor or none with one.

    `columns` (passage, slope) are the parameters behind their slopes. Results have a row for each
    passage of each row of values.
    """

    def __init__(self, owner: Columns, competitor: Columns | None) -> None:
        self.owner, self.competitor, self.count = owner, competitor, owner.count
        self.clocks = [owner, competitor] if competitor else [owner]
        probe = np.ones((1, 1), complex), np.ones((1, len(owner.powers)))
        self.closed = competitor is None and owner.family.transform(*probe) is not None
        shifts = [clock.shift[:, None] for clock in self.clocks if clock.shifted]
        self.columns = np.hstack([*(clock.shape for clock in self.clocks), *shifts])

    def nodes(
        self, values: Array, period: float, size: int, accuracy: Accuracy, slopes: bool
    ) -> Race | None:
        """Return a quadrature fine enough for `size` frequencies, unless none is needed."""
        if self.closed:
            return None
        # Times past the last harvest matter only through the filter's reach.
        end = np.array([period / 2 * (1 + (8 + 12 * accuracy) / size)])
        width = _RADIANS[accuracy] * period / (2 * np.pi * size)
        return race(self.owner, self.competitor, values, end, accuracy, slopes, width=width)

    def discounted(self, values: Array, nodes: Race | None, rates: Array) -> Array:
        """Return the transform at real rates: 0, then a series that doubles every second term."""
        if nodes:
            found = np.zeros((len(nodes.time), len(rates)))
            _discount(nodes.time, nodes.mass, rates, found)
            return found
        s = np.empty((len(values) * self.count, len(rates)), complex)
        s[:] = rates
        return self._closed(values, s)[:, 0].real

    def transform(
        self, values: Array, nodes: Race | None, s: Array, period: float, accuracy: Accuracy
    ) -> WithJacobian:
        """Return the transform at `s`, whose imaginary parts are the period's harmonics."""
        s = s.repeat(self.count, axis=0)
        if not nodes:
            return self._closed(values, s)
        size, order = s.shape[1], _SPLINE[accuracy]
        shapes = 1 + sum(len(clock.powers) for clock in self.clocks)
        shifted = self.columns.shape[1] >= shapes
        rows = min(shapes + shifted, nodes.mass.shape[1])
        lattice, damping = np.zeros((len(s), rows, 4 * size)), s[:, 0].real.copy()
        _spread(nodes.time, nodes.mass, damping, period, np.empty(order), lattice)
        found = np.fft.rfft(lattice)[..., :size] * _sharpening(size, order)
        if rows <= shapes:
            return found
        parts, ageing = [found[:, :-1]], found[:, -1:]
        if self.owner.shifted:
            parts.append(ageing - s[:, None] * found[:, :1])
        if self.competitor and self.competitor.shifted:
            parts.append(-ageing)
        return np.concatenate(parts, axis=1)

    def _closed(self, values: Array, s: Array) -> WithJacobian:
        found = self.owner.family.transform(s, self.owner.shapes(values))
        assert found is not None
        if not self.owner.shifted:
            return found
        found = np.concatenate([found, -s[:, None] * found[:, :1]], axis=1)
        return found * np.exp(-s * self.owner.shifts(values)[:, None])[:, None]


@cache
def _sharpening(size: int, order: int) -> Array:
    """Undo the smoothing and the delay of `_spread`."""
    cycles = np.arange(size) / (4 * size)
    return np.exp(1j * np.pi * cycles * order) / np.sinc(cycles) ** order


@compiled
def _spread(
    time: Array, mass: Array, damping: Array, period: float, spline: Array, lattice: Array
) -> None:
    """Share each node's damped mass among the next points of a periodic lattice."""
    (_, rows, size), order = lattice.shape, len(spline)
    for b in range(len(time)):
        for j in range(time.shape[1]):
            if mass[b, 0, j] == 0:
                continue
            place = time[b, j] * size / period
            first = math.floor(place)
            left = first + 1 - place
            spline[0] = np.exp(-damping[b] * time[b, j])
            for degree in range(1, order):  # Cox and de Boor's recurrence.
                carried, inverse = 0.0, 1.0 / degree
                for i in range(degree):
                    part = spline[i] * inverse
                    spline[i] = carried + (left + i) * part
                    carried = (degree - left - i) * part
                spline[degree] = carried
            for row in range(rows):
                for i in range(order):
                    lattice[b, row, np.uint64(first + 1 + i)] += mass[b, row, j] * spline[i]


@compiled
def _discount(time: Array, mass: Array, rates: Array, found: Array) -> None:
    for b in range(len(time)):
        for j in range(time.shape[1]):
            if mass[b, 0, j] == 0:
                continue
            found[b, 0] += mass[b, 0, j]
            for first in (1, 2):
                factor = np.exp(-rates[first] * time[b, j])
                for k in range(first, len(rates), 2):
                    found[b, k] += mass[b, 0, j] * factor
                    factor *= factor
                    if factor < 1e-100:
                        break
