"""Quadrature over the times at which one clock rings before another.

Gauss–Legendre panels end at quantiles of both clocks, so they follow a distribution however sharp
it is, and are taken in log age near zero, where a density may be infinite.
"""

from math import erfc, sqrt
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Values, WithJacobian
from ..model import Accuracy
from ..runtime.jit import compiled
from .clock import Clock, Columns


def _shares(limit: float, count: int) -> Array:
    return np.array([erfc(-z / sqrt(2)) / 2 for z in np.linspace(-limit, limit, count)])


# For each accuracy: the quantiles at which panels end, and the nodes in a full panel.
_MARKS = (_shares(3.9, 4), _shares(6.0, 7), _shares(8.0, 9))
_ORDER = (4, 6, 8)

_GAUSS = np.zeros((max(_ORDER) + 1, 2, max(_ORDER)))
for _n in range(1, len(_GAUSS)):
    _x, _w = np.polynomial.legendre.leggauss(_n)
    _GAUSS[_n, :, :_n] = (_x + 1) / 2, _w / 2

# Ages below this are lumped into one node, which very skewed distributions need.
_YOUNGEST = 1e-60
_AGE, _COMPETITOR_AGE, _TIME, _WEIGHT = range(4)
_EDGE, _LUMP = -1.0, -2.0
# Ends for panels that must follow a third clock, wherever it rings. The last stands for never.
_LADDER = np.append(np.geomspace(10, 300, 18), 1e6)


class Race(NamedTuple):
    """Nodes (batch, n) with the chance that the owner rings there, its competitor not having rung.

    `mass` holds that chance. With slopes, there follow those along the owner's shape, and the
    competitor's shape and age; then, at weightless nodes on the ends, the density there. `cell` is
    `repeat * len(ends) +` the first end at or after the node, or −1 for padding.
    """

    time: Array
    mass: WithJacobian
    cell: Array


def race(
    owner: Columns,
    competitor: Columns | None,
    values: Array,
    ends: Array,
    accuracy: Accuracy,
    slopes: bool,
    *,
    width: float = np.inf,
    step: Array | None = None,
) -> Race:
    """Integrate up to each of `ends`, in panels no wider than `width`.

    With `step`, repeat with the owner delayed by 0, 1, 2, … steps, for as long as it can still win.
    """
    shape, other = owner.shapes(values), competitor or owner
    competitor_shape = other.shapes(values)
    marks = owner.family.quantile(_MARKS[accuracy], *shape.T[..., None])
    if competitor:
        competitor_marks = competitor.family.quantile(
            _MARKS[accuracy], *competitor_shape.T[..., None]
        )
    else:
        competitor_marks = np.empty((len(values), 0))
    nodes, cell, lumped = _nodes(
        np.ascontiguousarray(marks),
        np.ascontiguousarray(competitor_marks),
        owner.shifts(values),
        other.shifts(values),
        np.full(len(values), np.inf) if step is None else step,
        ends,
        width,
        _ORDER[accuracy],
        _GAUSS,
    )
    density = owner.family.density(nodes[_AGE], shape, slopes)
    if lumped:
        lumps = nodes[_WEIGHT] == _LUMP
        density *= ~lumps[:, None]
        density += owner.family.probability(nodes[_AGE] * lumps, shape, slopes)
    if competitor:
        rung = competitor.family.probability(nodes[_COMPETITOR_AGE], competitor_shape, slopes)
    else:
        rung = np.zeros((len(values), 1, cell.shape[1]))
    return Race(
        nodes[_TIME], _masses(nodes, density, rung, competitor_shape, other.powers, slopes), cell
    )


def wins(
    owner: Clock, competitor: Clock | None, values: Values, third: Clock | None = None
) -> tuple[Array, Array]:
    """Return the chance that a clock rings before its competitors, and its mean time if it does."""
    clocks = [clock for clock in (owner, competitor, third) if clock]
    names = [name for clock in clocks for name in clock.names]
    rows = np.column_stack(np.broadcast_arrays(*(values[name] for name in names))).astype(float)
    own, other, last = (Columns(c, names) if c else None for c in (owner, competitor, third))
    assert own
    if len(clocks) == 1:  # A transform's slope at 0 is the mean.
        found = owner.family.transform(np.full((len(rows), 1), 1e-9j), own.shapes(rows))
        if found is not None:
            return np.ones(len(rows)), own.shifts(rows) - 1e9 * found[:, 0, 0].imag
    time, mass, _ = race(own, other, rows, _LADDER if last else _LADDER[-1:], Accuracy.FIT, False)
    mass = mass[:, 0]
    if last:
        age = time - last.shifts(rows)[:, None]
        mass = mass * (1 - last.family.probability(age, last.shapes(rows), False)[:, 0])
    chance = mass.sum(axis=1)
    return chance, (mass * time).sum(axis=1) / np.maximum(chance, 1e-300)


@compiled
def _nodes(
    marks: Array,
    competitor_marks: Array,
    shift: Array,
    competitor_shift: Array,
    step: Array,
    ends: Array,
    width: float,
    order: int,
    gauss: Array,
) -> tuple[Array, Array, bool]:
    # The first pass counts the nodes, and the second places them.
    nodes, cell = np.zeros((4, len(marks), 0)), np.zeros((len(marks), 0), np.int64)
    most, lumped = 0, False
    for fill in (False, True):
        if fill:
            nodes, cell = np.zeros((4, len(marks), most)), np.full((len(marks), most), -1)
        for b in range(len(marks)):
            n, start = 0, shift[b]
            youngest = marks[b, 0] if marks[b, 0] > _YOUNGEST else _YOUNGEST
            for repeat in range(1000):
                lead = start - competitor_shift[b]
                top = min(max(marks[b, -1], 2 * _YOUNGEST), ends[-1] - start)
                if competitor_marks.shape[1]:
                    top = min(top, max(competitor_marks[b, -1], 2 * _YOUNGEST) - lead)
                if not top > youngest:
                    break
                low, end, own, theirs, first = youngest, 0, 0, 0, n
                while ends[end] - start <= low:
                    end += 1
                if youngest == _YOUNGEST:
                    if fill:
                        nodes[_AGE, b, n], nodes[_WEIGHT, b, n] = low, _LUMP
                        cell[b, n] = repeat * len(ends) + end
                    n, lumped = n + 1, True
                while low < top:
                    # The panel runs to the next mark; `scale` is the gap between marks there.
                    while own < marks.shape[1] - 1 and marks[b, own] <= low:
                        own += 1
                    high = min(top, ends[end] - start, low + width)
                    if marks[b, own] > low:
                        high = min(high, marks[b, own])
                    scale = min(width, marks[b, own] - marks[b, own - 1])
                    while (
                        theirs < competitor_marks.shape[1]
                        and competitor_marks[b, theirs] - lead <= low
                    ):
                        theirs += 1
                    if theirs < competitor_marks.shape[1]:
                        high = min(high, competitor_marks[b, theirs] - lead)
                        if theirs:
                            scale = min(
                                scale, competitor_marks[b, theirs] - competitor_marks[b, theirs - 1]
                            )
                    # Near zero, span few powers of the age wherever the integrand bends.
                    near = min(top, width) * 10.0 ** (2 - order)
                    high = min(high, max(near, low * max(4.0, np.sqrt(min(top, width) / low))))
                    span = np.log(high / low) if high > 2 * low else 0.0
                    size = min(max((high - low) / scale, (high - low) / (4 * low)), 1.0)
                    count = order if span else int(np.ceil(order * (0.2 + 0.79 * np.sqrt(size))))
                    count = min(max(count, 1), order)
                    if fill:
                        for i in range(count):
                            x, weight = gauss[count, 0, i], gauss[count, 1, i]
                            age = low * np.exp(span * x) if span else low + (high - low) * x
                            nodes[_AGE, b, n + i] = age
                            nodes[_WEIGHT, b, n + i] = weight * (age * span if span else high - low)
                            cell[b, n + i] = repeat * len(ends) + end
                    n += count
                    if not high > low:
                        break
                    low = high
                    if low == ends[end] - start:
                        if fill:
                            nodes[_AGE, b, n], nodes[_WEIGHT, b, n] = low, _EDGE
                            cell[b, n] = repeat * len(ends) + end
                        n, end = n + 1, min(end + 1, len(ends) - 1)
                if fill:
                    for i in range(first, n):
                        nodes[_TIME, b, i] = nodes[_AGE, b, i] + start
                        nodes[_COMPETITOR_AGE, b, i] = nodes[_AGE, b, i] + lead
                start += step[b]
            most = max(most, n)
    return nodes, cell, lumped


@compiled
def _masses(
    nodes: Array, density: Array, rung: Array, competitor_shape: Array, powers: Array, slopes: bool
) -> Array:
    own, theirs = density.shape[1], rung.shape[1] - 1
    mass = np.zeros((len(density), own + theirs + 2 if slopes else 1, density.shape[2]))
    for b in range(len(density)):
        for j in range(density.shape[2]):
            weight, age, part = nodes[_WEIGHT, b, j], nodes[_COMPETITOR_AGE, b, j], 1.0
            if weight == _EDGE and slopes:
                mass[b, -1, j] = density[b, 0, j] * (1 - rung[b, 0, j])
            if weight == _LUMP:  # If both clocks ring within the lump, each wins half the time.
                weight, part = 1.0, 0.5 if age == _YOUNGEST else 1.0
            if weight <= 0:
                continue
            for i in range(own):
                mass[b, i, j] = weight * density[b, i, j] * (1 - part * rung[b, 0, j])
            for i in range(theirs):
                slope = -weight * density[b, 0, j] * part * rung[b, 1 + i, j]
                mass[b, own + i, j] = slope
                # Rescaling the age and the parameters together changes no probability, which
                # gives the slope along the age from those along the parameters.
                if age > _YOUNGEST:
                    mass[b, -2, j] -= slope * powers[i] * competitor_shape[b, i] / age
    return mass
