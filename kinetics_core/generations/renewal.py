"""The generation recursion on Laplace transforms, where convolutions are products.

A term is one way for a cell to end: the columns of `terms` are its fate, whether it dies, its
passage and the passage that it waits for first, or −1. `shares` is (batch, slopes, fate,
generation), and its last generation stands for all later ones.
"""

import math
from ctypes import addressof, c_char

import numpy as np

from ..arrays import Array
from ..runtime.jit import compiled, inlined, subroutine

_FATE, _DIES, _PASSAGE, _AFTER = range(4)
#: Frequencies are worked on in blocks of this many, which fill whole vectors of any processor.
BLOCK = 48
# A row of working holds a block's real parts, its imaginary parts, and whether it holds anything.
# Most slopes are zero in most generations, and such rows are skipped.
_FILLED = 2 * BLOCK
_ROW = _FILLED + 8


def aligned(*shape: int) -> Array:
    """Return an empty array that starts a line of the processor's cache, as vectors load best."""
    room = np.empty(math.prod(shape) + 7)
    return np.ndarray(shape, float, room, -addressof(c_char.from_buffer(room.data)) % 64)


def damping_for(
    discounted: Array, terms: Array, shares: Array, rates: Array, period: float, margin: float
) -> Array:
    """Return damping that keeps later periods `exp(−margin)` below the counts of this one.

    Chernoff's bound on the cells ever born, from `discounted` (batch, passage, rate), says how
    fast the population can grow.
    """
    damping = np.empty(len(shares))
    _bound(discounted, terms, shares, rates, period, np.empty(len(rates)), damping)
    return (margin + damping) / period


@compiled
def _bound(
    discounted: Array,
    terms: Array,
    shares: Array,
    rates: Array,
    period: float,
    logs: Array,
    out: Array,
) -> None:
    """Fill `out` with the log of the most that each population can grow in a period."""
    last = shares.shape[3] - 1
    for b in range(len(shares)):
        for k in range(len(rates)):
            born, total = 1.0, 0.0
            for g in range(last + 1):
                daughters = 0.0
                for t in range(len(terms)):
                    if not terms[t, _DIES]:
                        chance = discounted[b, terms[t, _PASSAGE], k]
                        if terms[t, _AFTER] >= 0:
                            chance *= discounted[b, terms[t, _AFTER], k]
                        daughters += 2 * shares[b, 0, terms[t, _FATE], g] * chance
                if g == last and born > 0:
                    born = born / (1 - daughters) if daughters < 1 else np.inf
                total += born
                born *= daughters
            logs[k] = math.log(total)
        growth = 0.0
        for time in (period / 20, period / 2):
            now = later = np.inf
            for k in range(len(rates)):
                now = min(now, logs[k] + rates[k] * time)
                later = min(later, logs[k] + rates[k] * (time + period))
            growth = max(growth, later - now) if math.isfinite(now) else np.inf
        out[b] = growth


def working(passages: Array, out: Array) -> Array:
    """Return the room that `counts_per_founder` needs to work in."""
    return aligned(passages.shape[1] + 2 + 8 * out.shape[1], _ROW)


@compiled
def counts_per_founder(
    terms: Array,
    shares: Array,
    share_rows: Array,
    passages: Array,
    passage_rows: Array,
    decay: int,
    s: Array,
    waves: Array,
    growth: Array,
    negligible: Array,
    work: Array,
    out: Array,
) -> None:
    """Add counts to `out` (batch, slopes, status, generation, wave); `growth` undoes the damping.

    `passages` is (batch, passage × slopes, frequency), and `waves` is (block, wave, 2 × `BLOCK`).
    The `rows` arrays say which row of slopes each of theirs adds to, or −1. Founders still alive
    are left for the caller to add. The pooled generation stops growing once births fall below
    `negligible`.
    """
    _, rows, statuses, kept, _ = out.shape
    width, last = passage_rows.shape[1], shares.shape[3] - 1
    # The passages come first in `work`. From `born` on, each name starts a value and its slopes.
    one = passages.shape[1]
    series, born = one + 1, one + 2
    later, divides, stays, dies = born + rows, born + 2 * rows, born + 3 * rows, born + 4 * rows
    lasting, counted = born + 5 * rows, born + 6 * rows
    for n in range(_ROW):
        work[one, n] = n < BLOCK or n == _FILLED
    for b in range(len(out)):
        end = last
        for block in range(len(waves)):
            _clear(work, series, len(work) - series)
            for i in range(one):
                _load(work[i], passages[b, i], block)
            # Counts are integrals over time of births and endings, which divides them by `s`.
            _load(work[born], s[b], block)
            _invert(work[born])
            least = negligible[b] * work[born, 0]
            _add_product(work, lasting, one, one, 1.0)
            for i in range(width if decay >= 0 else 0):
                if passage_rows[decay, i] >= 0:
                    _add_product(
                        work, lasting + passage_rows[decay, i], decay * width + i, one, -1.0
                    )
            for g in range(last + 1):
                if _changes(shares[b], g):
                    # A cell joins its generation at birth, and leaves it by division or by death.
                    _clear(work, divides, 3 * rows)
                    _add_endings(
                        work, divides, stays, one, terms, shares[b], g, share_rows, passage_rows
                    )
                    _multiply(work, dies, stays, lasting, -1.0, rows * (statuses - 1))
                    for i in range(rows):
                        _add_product(work, stays + i, divides + i, one, -1.0)
                    _add_product(work, stays, one, one, 1.0 if g else 0.0)
                if g == last:
                    _sum_descendants(work, later, born, divides, series, one, rows)
                    born, later = later, born
                for status in range(statuses):
                    _multiply(work, counted + status * rows, born, stays + status * rows, 1.0, rows)
                _clear(work, later, rows)
                _multiply(work, later, born, divides, 2.0, rows)
                born, later = later, born
                if not block and g >= kept - 1 and work[born, 0] * work[born, _FILLED] < least:
                    end = g
                if g < kept - 1 or g == end:
                    _integrate(work, counted, waves[block], growth[b], out[b], min(g, kept - 1))
                if g == end:
                    break


@subroutine
def _add_product(work: Array, out: int, first: int, second: int, by: float) -> None:
    """Add `by` times the product of two rows to a third."""
    target, one, other = work[out], work[first], work[second]
    if by != 0 and one[_FILLED] != 0 and other[_FILLED] != 0:
        kept = target[_FILLED] != 0
        for n in range(BLOCK):
            a, b, c, d = by * one[n], by * one[BLOCK + n], other[n], other[BLOCK + n]
            real, imaginary = target[n], target[BLOCK + n]
            target[n] = (real if kept else 0.0) + a * c - b * d
            target[BLOCK + n] = (imaginary if kept else 0.0) + a * d + b * c
        target[_FILLED] = 1.0


@subroutine
def _multiply(work: Array, out: int, first: int, second: int, by: float, rows: int) -> None:
    """Add `by` times a product, and its slopes, to the rows from `out` on."""
    for i in range(rows):
        _add_product(work, out + i, first + i, second, by)
        if i:
            _add_product(work, out + i, first, second + i, by)


@subroutine
def _clear(work: Array, first: int, rows: int) -> None:
    for i in range(first, first + rows):
        work[i, _FILLED] = 0.0


@subroutine
def _load(row: Array, transform: Array, block: int) -> None:
    for n in range(BLOCK):
        value = transform[np.uint64(block * BLOCK + n)]
        row[n], row[BLOCK + n] = value.real, value.imag
    row[_FILLED] = 1.0


@subroutine
def _invert(row: Array) -> None:
    for n in range(BLOCK):
        real, imaginary = row[n], row[BLOCK + n]
        norm = 1 / (real * real + imaginary * imaginary)
        row[n], row[BLOCK + n] = real * norm, -imaginary * norm


@inlined
def _changes(shares: Array, g: int) -> bool:
    changed = g < 2
    for i in range(len(shares)):
        for fate in range(shares.shape[1]):
            changed |= shares[i, fate, g] != shares[i, fate, g - 1]
    return changed


@inlined
def _add_endings(
    work: Array,
    divides: int,
    stays: int,
    one: int,
    terms: Array,
    shares: Array,
    g: int,
    share_rows: Array,
    passage_rows: Array,
) -> None:
    """Add the transform of generation g's age at division, and subtract its age at death's."""
    width = passage_rows.shape[1]
    for t in range(len(terms)):
        fate, main, after = terms[t, _FATE], terms[t, _PASSAGE], terms[t, _AFTER]
        out, sign = (stays, -1.0) if terms[t, _DIES] else (divides, 1.0)
        # By the product rule, each slope moves one factor: the share, the passage or the wait.
        for factor in range(3 if after >= 0 else 2):
            for i in range(0 if factor == 0 else 1, len(share_rows) if factor == 0 else width):
                row = share_rows[i] if factor == 0 else passage_rows[terms[t, 1 + factor], i]
                share = sign * shares[i if factor == 0 else 0, fate, g]
                if row >= 0 and share != 0:
                    source = main * width + (i if factor == 1 else 0)
                    wait = one if after < 0 else after * width + (i if factor == 2 else 0)
                    _add_product(work, out + row, source, wait, share)


@inlined
def _sum_descendants(
    work: Array, total: int, born: int, divides: int, series: int, one: int, rows: int
) -> None:
    """Give `total` the births of this and every later generation, born / (1 − 2·divides)."""
    _clear(work, total, rows)
    _add_product(work, series, one, one, 1.0)
    _add_product(work, series, divides, one, -2.0)
    _invert(work[series])
    for i in range(rows):
        _add_product(work, born + i, total, divides + i, 2.0)
        _add_product(work, total + i, born + i, series, 1.0)


@inlined
def _integrate(work: Array, counted: int, waves: Array, growth: Array, out: Array, g: int) -> None:
    """Add what the rows from `counted` on give at each time to generation g, and clear them."""
    rows, statuses, _, count = out.shape
    for status in range(statuses):
        for i in range(rows):
            row, totals = work[counted + status * rows + i], out[i, status, g]
            if row[_FILLED] == 0:
                continue
            row[_FILLED] = 0.0
            for t in range(count):
                total = 0.0
                for n in range(2 * BLOCK):
                    total += row[n] * waves[t, n]
                totals[t] += total * growth[t]
