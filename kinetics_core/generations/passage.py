"""Laplace transforms of the time at which a clock rings, alone or ahead of a competitor."""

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


class Passage:
    """A clock and its competitor, if it has one. `columns` are the parameters behind its slopes."""

    def __init__(self, owner: Columns, competitor: Columns | None) -> None:
        self.owner, self.competitor = owner, competitor
        self.clocks = [owner, competitor] if competitor else [owner]
        probe = owner.family.transform(np.ones((1, 1), complex), np.ones((1, len(owner.shape))))
        self.closed = competitor is None and probe is not None
        self.columns = [i for clock in self.clocks for i in clock.shape]
        self.columns += [clock.shift for clock in self.clocks if clock.shift >= 0]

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
            return _discount(nodes.time, nodes.mass, rates)
        s = np.empty((len(values), len(rates)), complex)
        s[:] = rates
        return self._closed(values, s)[:, 0].real

    def transform(
        self, values: Array, nodes: Race | None, s: Array, period: float, accuracy: Accuracy
    ) -> WithJacobian:
        """Return the transform at `s`, whose imaginary parts are the period's harmonics."""
        if not nodes:
            return self._closed(values, s)
        size, order = s.shape[1], _SPLINE[accuracy]
        shapes = 1 + sum(len(clock.shape) for clock in self.clocks)
        shifted = len(self.columns) >= shapes
        rows = min(shapes + shifted, nodes.mass.shape[1])
        damping = s[:, 0].real.copy()
        lattice = _spread(nodes.time, nodes.mass, rows, damping, period, 4 * size, order)
        found = np.fft.rfft(lattice)[..., :size] * _sharpening(size, order)
        if rows <= shapes:
            return found
        parts, ageing = [found[:, :-1]], found[:, -1:]
        if self.owner.shift >= 0:
            parts.append(ageing - s[:, None] * found[:, :1])
        if self.competitor and self.competitor.shift >= 0:
            parts.append(-ageing)
        return np.concatenate(parts, axis=1)

    def _closed(self, values: Array, s: Array) -> WithJacobian:
        found = self.owner.family.transform(s, self.owner.shapes(values))
        assert found is not None
        if self.owner.shift < 0:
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
    time: Array, mass: Array, rows: int, damping: Array, period: float, size: int, order: int
) -> Array:
    """Share each node's damped mass among the next points of a periodic lattice."""
    lattice, spline = np.zeros((len(time), rows, size)), np.zeros(order)
    for b in range(len(time)):
        for j in range(time.shape[1]):
            if mass[b, 0, j] == 0:
                continue
            place = time[b, j] * size / period
            first = int(place)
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
    return lattice


@compiled
def _discount(time: Array, mass: Array, rates: Array) -> Array:
    found = np.zeros((len(time), len(rates)))
    for b in range(len(time)):
        for j in range(time.shape[1]):
            found[b, 0] += mass[b, 0, j]
            for first in (1, 2):
                factor = np.exp(-rates[first] * time[b, j])
                for k in range(first, len(rates), 2):
                    found[b, k] += mass[b, 0, j] * factor
                    factor *= factor
                    if factor < 1e-100:
                        break
    return found
