"""Quadrature over the times at which one clock rings before another.

Gauss–Legendre panels end at quantiles of both clocks, so they follow a distribution however sharp
it is, and are taken in log age near zero, where a density may be infinite.
"""

from functools import lru_cache
from itertools import chain
from math import ceil, erfc, sqrt
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, Values, WithJacobian
from ..model import Accuracy
from ..runtime.jit import compiled, subroutine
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
_AGE, _COMPETITOR_AGE, _TIME, _WEIGHT, _CELL = range(5)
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

    marks, competitor_marks = _marks(owner, competitor, values, _MARKS[accuracy])
    panels = (
        marks,
        competitor_marks,
        owner.shifts(values),
        other.shifts(values),
        np.full(len(shape), np.inf) if step is None else step,
        ends,
        width,
        _ORDER[accuracy],
        _GAUSS,
        np.empty(len(shape), np.int64),
    )
    room, needed = 0, 400
    while needed > room:
        nodes = np.empty((5, len(shape), room := needed))
        needed, lumped = _nodes(*panels, nodes)
    nodes = nodes[..., : needed - _ORDER[accuracy] - 2].copy()
    cell = nodes[_CELL].astype(np.int64)
    density = owner.family.density(nodes[_AGE], shape, slopes)
    if competitor:
        rung = competitor.family.probability(nodes[_COMPETITOR_AGE], competitor_shape, slopes)
    else:
        rung = np.zeros((len(shape), 1, cell.shape[1]))
    if lumped:
        lumps = nodes[_WEIGHT] == _LUMP
        nodes[_WEIGHT, lumps] = 1.0
        density *= ~lumps[:, None]
        density += owner.family.probability(nodes[_AGE] * lumps, shape, slopes)
        # If both clocks ring within the lump, each wins half the time.
        rung /= 1 + (lumps & (nodes[_COMPETITOR_AGE] == _YOUNGEST))[:, None]
    rows = density.shape[1] + rung.shape[1] + 1 if slopes else 1
    mass = np.zeros((len(shape), rows, cell.shape[1]))
    _masses(nodes, density, rung, competitor_shape, other.powers, mass)
    return Race(nodes[_TIME], mass, cell)


def _marks(owner: Columns, competitor: Columns | None, values: Array, shares: Array) -> list[Array]:
    """Return the ages at which the owner's panels end, and then the competitor's."""
    rows = len(values) * owner.count
    if not competitor or competitor.family is not owner.family:
        return [
            np.ascontiguousarray(clock.family.quantile(shares, *clock.shapes(values).T[..., None]))
            if clock
            else np.empty((rows, 0))
            for clock in (owner, competitor)
        ]
    columns, *places = _distinct(owner.key, competitor.key)
    both = owner.family.quantile(shares, *(values.take(column, axis=1) for column in columns))
    return [both.take(place, axis=1).reshape(rows, len(shares)) for place in places]


@lru_cache(maxsize=256)
def _distinct(*clocks: tuple[tuple[int, ...], ...]) -> list[Any]:
    """Return the distinct columns of some clocks, and then where among those each group's lie."""
    distinct = list(dict.fromkeys(chain(*clocks)))
    columns = [np.array(column)[:, None] for column in zip(*distinct)]
    return [columns, *(np.array(list(map(distinct.index, own))) for own in clocks)]


def wins(
    owner: Clock, competitor: Clock | None, values: Values, third: Clock | None = None
) -> tuple[Array, Array]:
    """Return the chance that a clock rings before its competitors, and its mean time if it does."""
    clocks = [clock for clock in (owner, competitor, third) if clock]
    names = [name for clock in clocks for name in clock.names]
    rows = np.column_stack(np.broadcast_arrays(*(values[name] for name in names))).astype(float)
    own, other, last = (Columns(names, c) if c else None for c in (owner, competitor, third))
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
    filled: Array,
    nodes: Array,
) -> tuple[int, bool]:
    """Fill `nodes` as far as it has room; return the room needed, and whether any is a lump."""
    most, lumped, room, tiny = 0, False, nodes.shape[2] - order - 2, 10.0 ** (2 - order)
    for b in range(len(marks)):
        n: Any = np.int64(0)  # For a plain 0, `_place` would be compiled once more.
        start = shift[b]
        youngest = marks[b, 0] if marks[b, 0] > _YOUNGEST else _YOUNGEST
        for repeat in range(1000):
            lead = start - competitor_shift[b]
            top = min(max(marks[b, -1], 2 * _YOUNGEST), ends[-1] - start)
            if competitor_marks.shape[1]:
                top = min(top, max(competitor_marks[b, -1], 2 * _YOUNGEST) - lead)
            if not top > youngest:
                break
            low, end, own, theirs, first, reach = youngest, 0, 0, 0, n, min(top, width)
            while ends[end] - start <= low:
                end += 1
            if youngest == _YOUNGEST:
                _place(nodes, b, min(n, room), low, _LUMP, repeat * len(ends) + end)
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
                    theirs < competitor_marks.shape[1] and competitor_marks[b, theirs] - lead <= low
                ):
                    theirs += 1
                if theirs < competitor_marks.shape[1]:
                    high = min(high, competitor_marks[b, theirs] - lead)
                    if theirs:
                        gap = competitor_marks[b, theirs] - competitor_marks[b, theirs - 1]
                        scale = min(scale, gap)
                if (
                    high > 4 * low
                ):  # Near zero, span few powers of the age where the integrand bends.
                    high = min(high, max(reach * tiny, low * max(4.0, np.sqrt(reach / low))))
                span, count = 0.0, order
                if high > 2 * low:
                    span = np.log(high / low)
                else:
                    size = min(max((high - low) / scale, (high - low) / (4 * low)), 1.0)
                    count = min(max(ceil(order * (0.2 + 0.79 * np.sqrt(size))), 1), order)
                cell = repeat * len(ends) + end
                for i in range(count):
                    x, weight = gauss[count, 0, i], gauss[count, 1, i]
                    age = low * np.exp(span * x) if span else low + (high - low) * x
                    weight *= age * span if span else high - low
                    _place(nodes, b, min(n, room) + i, age, weight, cell)
                n += count
                if not high > low:
                    break
                low = high
                if low == ends[end] - start:
                    _place(nodes, b, min(n, room), low, _EDGE, cell)
                    n, end = n + 1, min(end + 1, len(ends) - 1)
            for i in range(first, min(n, room)):
                nodes[_TIME, b, i] = nodes[_AGE, b, i] + start
                nodes[_COMPETITOR_AGE, b, i] = nodes[_AGE, b, i] + lead
            start += step[b]
        most, filled[b] = max(most, n), n
    for b in range(len(marks)):
        for i in range(filled[b], min(most, room)):
            for row in range(len(nodes)):
                nodes[row, b, i] = -1.0 if row == _CELL else 0.0
    return most + order + 2, lumped


@subroutine
def _place(nodes: Array, b: int, i: int, age: float, weight: float, cell: int) -> None:
    nodes[_AGE, b, i], nodes[_WEIGHT, b, i], nodes[_CELL, b, i] = age, weight, cell


@compiled
def _masses(
    nodes: Array, density: Array, rung: Array, competitor_shape: Array, powers: Array, mass: Array
) -> None:
    own, theirs, slopes = density.shape[1], rung.shape[1] - 1, mass.shape[1] > 1
    for b in range(len(density)):
        weight, age, rate, lost = (
            nodes[_WEIGHT, b],
            nodes[_COMPETITOR_AGE, b],
            density[b, 0],
            rung[b, 0],
        )
        for i in range(own):
            for j in range(len(age)):
                mass[b, i, j] = max(weight[j], 0.0) * density[b, i, j] * (1 - lost[j])
        for i in range(theirs):
            for j in range(len(age)):
                mass[b, own + i, j] = -max(weight[j], 0.0) * rate[j] * rung[b, 1 + i, j]
            # Rescaling the age and the parameters together changes no probability, which gives the
            # slope along the age from those along the parameters.
            slope, ageing, size = mass[b, own + i], mass[b, -2], powers[i] * competitor_shape[b, i]
            for j in range(len(age)):
                ageing[j] -= slope[j] * size / age[j] if age[j] > _YOUNGEST else 0.0
        for j in range(len(age) if slopes else 0):
            mass[b, -1, j] = rate[j] * (1 - lost[j]) if weight[j] == _EDGE else 0.0
