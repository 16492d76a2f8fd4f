"""The generation recursion on Laplace transforms, where convolutions are products.

A term is one way for a cell to end: the columns of `terms` are its fate, whether it dies, its
passage and the passage that it waits for first, or −1. `shares` is (batch, slopes, fate,
generation), and its last generation stands for all later ones.
"""

import numpy as np

from ..arrays import Array
from ..runtime.jit import compiled, inlined

_FATE, _DIES, _PASSAGE, _AFTER = range(4)


@compiled
def damping_for(
    discounted: Array, terms: Array, shares: Array, rates: Array, period: float, margin: float
) -> Array:
    """Return damping that keeps later periods `exp(−margin)` below the counts of this one.

    Chernoff's bound on the cells ever born, from `discounted` (passage, batch, rate), says how
    fast the population can grow.
    """
    damping, logs = np.empty(len(shares)), np.empty(len(rates))
    last = shares.shape[3] - 1
    for b in range(len(shares)):
        for k in range(len(rates)):
            born, total = 1.0, 0.0
            for g in range(last + 1):
                daughters = 0.0
                for t in range(len(terms)):
                    if not terms[t, _DIES]:
                        chance = discounted[terms[t, _PASSAGE], b, k]
                        if terms[t, _AFTER] >= 0:
                            chance *= discounted[terms[t, _AFTER], b, k]
                        daughters += 2 * shares[b, 0, terms[t, _FATE], g] * chance
                if g == last and born > 0:
                    born = born / (1 - daughters) if daughters < 1 else np.inf
                total += born
                born *= daughters
            logs[k] = np.log(total)
        growth = 0.0
        for time in (period / 20, period / 2):
            now = later = np.inf
            for k in range(len(rates)):
                now = min(now, logs[k] + rates[k] * time)
                later = min(later, logs[k] + rates[k] * (time + period))
            growth = max(growth, later - now) if np.isfinite(now) else np.inf
        damping[b] = (margin + growth) / period
    return damping


@inlined
def _add_product(
    out: Array, i: int, first: Array, j: int, second: Array, k: int, by: float
) -> None:
    """Add `by · first[j] · second[k]` to `out[i]`; a row is a real part and an imaginary part."""
    for n in range(out.shape[2]):
        a, b, c, d = by * first[j, 0, n], by * first[j, 1, n], second[k, 0, n], second[k, 1, n]
        out[i, 0, n] += a * c - b * d
        out[i, 1, n] += a * d + b * c


@inlined
def _add(out: Array, i: int, source: Array, j: int, by: float) -> None:
    for part in range(2):
        for n in range(out.shape[2]):
            out[i, part, n] += by * source[j, part, n]


@inlined
def _multiply(out: Array, first: Array, second: Array, used: Array) -> None:
    """Set `out` to a product and its slopes; `used` marks the nonzero rows of `second`."""
    out.fill(0.0)
    for i in range(len(out)):
        _add_product(out, i, first, i, second, 0, 1.0)
        if i and used[i]:
            _add_product(out, i, first, 0, second, i, 1.0)


@inlined
def _endings(
    out: Array,
    used: Array,
    dies: int,
    terms: Array,
    shares: Array,
    g: int,
    share_rows: Array,
    passages: Array,
    passage_rows: Array,
) -> None:
    """Set `out` to the transform of generation g's age at division, or at death."""
    out.fill(0.0)
    used.fill(False)
    width = passage_rows.shape[1]
    for t in range(len(terms)):
        if terms[t, _DIES] != dies:
            continue
        fate, main, after = terms[t, _FATE], terms[t, _PASSAGE], terms[t, _AFTER]
        # By the product rule, each slope moves one factor: the share, the passage or the wait.
        for factor in range(3 if after >= 0 else 2):
            for i in range(0 if factor == 0 else 1, len(share_rows) if factor == 0 else width):
                row = share_rows[i] if factor == 0 else passage_rows[terms[t, 1 + factor], i]
                share = shares[i if factor == 0 else 0, fate, g]
                if row < 0 or share == 0:
                    continue
                used[row] = True
                source = main * width + (i if factor == 1 else 0)
                if after < 0:
                    _add(out, row, passages, source, share)
                else:
                    wait = after * width + (i if factor == 2 else 0)
                    _add_product(out, row, passages, source, passages, wait, share)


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
    negligible: Array,
    out: Array,
) -> None:
    """Fill `out` (batch, slopes, status, generation, wave) with damped counts.

    `passages` is (batch, passage × slopes, 2, frequency). The `rows` arrays say which row of slopes
    each of theirs adds to, or −1. Founders still alive are left for the caller to add. The pooled
    generation stops growing once births fall below `negligible`.
    """
    _, rows, statuses, kept, _ = out.shape
    size, width, last = s.shape[1], passage_rows.shape[1], shares.shape[3] - 1
    born, divided, died = (
        np.empty((rows, 2, size)),
        np.empty((rows, 2, size)),
        np.empty((rows, 2, size)),
    )
    divides, dies = np.empty((rows, 2, size)), np.empty((rows, 2, size))
    lasting, inverse = np.empty((rows, 2, size)), np.empty((1, 2, size))
    used = np.zeros((3, rows), np.bool_)
    spectra = np.empty((rows * statuses * kept, 2, size))
    for b in range(len(out)):
        spectra.fill(0.0)
        born.fill(0.0)
        lasting.fill(0.0)
        for n in range(size):
            norm = 1 / (s[b, n].real ** 2 + s[b, n].imag ** 2)
            inverse[0, 0, n], inverse[0, 1, n] = s[b, n].real * norm, -s[b, n].imag * norm
            born[0, 0, n] = 1.0
        _add(lasting, 0, inverse, 0, 1.0)
        for i in range(width if decay >= 0 else 0):
            if passage_rows[decay, i] >= 0:
                used[2, passage_rows[decay, i]] = True
                _add_product(
                    lasting,
                    passage_rows[decay, i],
                    passages[b],
                    decay * width + i,
                    inverse,
                    0,
                    -1.0,
                )
        for g in range(last + 1):
            changed = g == 0
            for i in range(shares.shape[1]):
                for fate in range(shares.shape[2]):
                    changed = changed or shares[b, i, fate, g] != shares[b, i, fate, g - 1]
            for death in range(2 if changed else 0):
                ending = dies if death else divides
                _endings(
                    ending,
                    used[death],
                    death,
                    terms,
                    shares[b],
                    g,
                    share_rows,
                    passages[b],
                    passage_rows,
                )
            if g == last:
                _sum_descendants(born, divides, divided, died)
            _multiply(divided, born, divides, used[0])
            _multiply(died, born, dies, used[1])
            slot = min(g, kept - 1)
            for i in range(rows):
                for part in range(2):
                    for n in range(size):
                        entered = born[i, part, n] if g else 0.0
                        born[i, part, n] = entered - divided[i, part, n] - died[i, part, n]
                _add_product(spectra, i * statuses * kept + slot, born, i, inverse, 0, 1.0)
            if statuses == 2:
                _multiply(born, died, lasting, used[2])
                for i in range(rows):
                    _add(spectra, (2 * i + 1) * kept + slot, born, i, 1.0)
            born.fill(0.0)
            for i in range(rows):
                _add(born, i, divided, i, 2.0)
            if g >= kept - 1 and born[0, 0, 0] < negligible[b]:
                break
        np.dot(spectra.reshape(len(spectra), -1), waves, out[b].reshape(len(spectra), -1))


@inlined
def _sum_descendants(born: Array, divides: Array, series: Array, work: Array) -> None:
    """Replace `born` by the births of this and every later generation: born / (1 − 2·divides)."""
    for n in range(born.shape[2]):
        real, imaginary = 1 - 2 * divides[0, 0, n], -2 * divides[0, 1, n]
        norm = 1 / (real * real + imaginary * imaginary)
        series[0, 0, n], series[0, 1, n] = real * norm, -imaginary * norm
    work.fill(0.0)
    _add_product(work, 0, born, 0, series, 0, 1.0)
    for i in range(1, len(born)):
        _add_product(born, i, work, 0, divides, i, 2.0)
        _add_product(work, i, born, i, series, 0, 1.0)
    born.fill(0.0)
    for i in range(len(born)):
        _add(born, i, work, i, 1.0)
