"""The generation recursion on Laplace transforms, where convolutions are products.

A term is one way for a cell to end: the columns of `terms` are its fate, whether it dies, its
passage and the passage that it waits for first, or −1. `shares` is (batch, slopes, fate,
generation), and its last generation stands for all later ones.
"""

from typing import Any

import numpy as np

from ..arrays import Array
from ..runtime.jit import compiled, inlined, subroutine

_FATE, _DIES, _PASSAGE, _AFTER = range(4)
# The first row. For a plain 0, a subroutine would be compiled once more.
_TOP: Any = np.int64(0)
# `used` holds the first generation in which each row of slopes is not zero, and until then this.
_UNUSED = 10**6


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


@subroutine
def _add_product(
    out: Array, i: int, first: Array, j: int, second: Array, k: int, by: float
) -> None:
    """Add `by · first[j] · second[k]` to `out[i]`; a row is a real part and an imaginary part."""
    for n in range(out.shape[2]):
        a, b, c, d = by * first[j, 0, n], by * first[j, 1, n], second[k, 0, n], second[k, 1, n]
        out[i, 0, n] += a * c - b * d
        out[i, 1, n] += a * d + b * c


@subroutine
def _add(out: Array, i: int, source: Array, j: int, by: float) -> None:
    for n in range(out.shape[2]):
        out[i, 0, n] += by * source[j, 0, n]
        out[i, 1, n] += by * source[j, 1, n]


@subroutine
def _multiply(out: Array, at: int, first: Array, second: Array, by: float, used: Array) -> None:
    """Add `by` times a product, and its slopes, to the rows of `out` from `at` on."""
    for i in range(len(first)):
        # The product rule would count the product itself twice.
        row, weight = np.uint64(at + i), by if i else by / 2
        for n in range(out.shape[2] if used[i] < _UNUSED else 0):
            a, b, c, d = first[i, 0, n], first[i, 1, n], second[0, 0, n], second[0, 1, n]
            e, f, g, h = first[0, 0, n], first[0, 1, n], second[i, 0, n], second[i, 1, n]
            out[row, 0, n] += weight * (a * c - b * d + e * g - f * h)
            out[row, 1, n] += weight * (a * d + b * c + e * h + f * g)


@inlined
def _add_endings(
    out: Array,
    by: float,
    dies: int,
    terms: Array,
    shares: Array,
    g: int,
    share_rows: Array,
    passages: Array,
    passage_rows: Array,
    used: Array,
) -> None:
    """Add `by` times the transform of generation g's age at division, or at death."""
    width = passage_rows.shape[1]
    for t in range(len(terms)):
        fate, main, after = terms[t, _FATE], terms[t, _PASSAGE], terms[t, _AFTER]
        # By the product rule, each slope moves one factor: the share, the passage or the wait.
        for factor in range(0 if terms[t, _DIES] != dies else 3 if after >= 0 else 2):
            for i in range(0 if factor == 0 else 1, len(share_rows) if factor == 0 else width):
                row = share_rows[i] if factor == 0 else passage_rows[terms[t, 1 + factor], i]
                share = by * shares[i if factor == 0 else 0, fate, g]
                if row < 0 or share == 0:
                    continue
                used[row] = min(used[row], g)
                source = main * width + (i if factor == 1 else 0)
                if after < 0:
                    _add(out, row, passages, source, share)
                else:
                    wait = after * width + (i if factor == 2 else 0)
                    _add_product(out, row, passages, source, passages, wait, share)


@inlined
def _sum_descendants(born: Array, divides: Array, series: Array, total: Array) -> None:
    """Add the births of this and every later generation, born / (1 − 2·divides), to `total`."""
    for n in range(born.shape[2]):
        real, imaginary = 1 - 2 * divides[0, 0, n], -2 * divides[0, 1, n]
        norm = 1 / (real * real + imaginary * imaginary)
        series[0, 0, n], series[0, 1, n] = real * norm, -imaginary * norm
    for i in range(len(born)):
        if i:
            _add_product(born, i, total, _TOP, divides, i, 2.0)
        _add_product(total, i, born, i, series, _TOP, 1.0)


@inlined
def _integrate(
    spectra: Array, used: Array, s: Array, waves: Array, wave: Array, out: Array
) -> None:
    """Fill `out` with the integrals over time of some transforms, which divides them by `s`."""
    rows, statuses, kept, _ = out.shape
    size = len(s)
    for t in range(len(waves)):
        for n in range(size):
            real, imaginary = s[n].real, s[n].imag
            norm, cosine, sine = 1 / (real**2 + imaginary**2), waves[t, 0, n], waves[t, 1, n]
            wave[0, 0, n] = norm * (real * cosine - imaginary * sine)
            wave[0, 1, n] = norm * (real * sine + imaginary * cosine)
        for slot in range(statuses * kept):
            status, g = divmod(slot, kept)
            for i in range(rows):
                row, total = np.uint64(slot * rows + i), 0.0
                for n in range(size if min(used[i], kept - 1) <= g else 0):
                    total += spectra[row, 0, n] * wave[0, 0, n] + spectra[row, 1, n] * wave[0, 1, n]
                out[i, status, g, t] = total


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
    shape = rows, 2, size
    born, later, divides, dies = np.empty(shape), np.empty(shape), np.empty(shape), np.empty(shape)
    stays, lasting, work = np.empty(shape), np.empty(shape), np.empty(shape)
    spectra, used = np.empty((statuses * kept * rows, 2, size)), np.empty(rows, np.int64)
    for b in range(len(out)):
        spectra.fill(0.0)
        born.fill(0.0)
        lasting.fill(0.0)
        for i in range(rows):
            used[i] = _UNUSED if i else 0
        for n in range(size):
            born[0, 0, n] = lasting[0, 0, n] = 1.0
        for i in range(width if decay >= 0 else 0):
            if passage_rows[decay, i] >= 0:
                used[passage_rows[decay, i]] = 0
                _add(lasting, passage_rows[decay, i], passages[b], decay * width + i, -1.0)
        for g in range(last + 1):
            changed = g < 2
            for i in range(shares.shape[1]):
                for fate in range(shares.shape[2]):
                    changed |= shares[b, i, fate, g] != shares[b, i, fate, g - 1]
            if changed:
                # A cell joins its generation at birth, and leaves it by division or by death.
                for death in range(2):
                    ending = stays if death else divides
                    ending.fill(0.0)
                    _add_endings(
                        ending,
                        -1.0 if death else 1.0,
                        death,
                        terms,
                        shares[b],
                        g,
                        share_rows,
                        passages[b],
                        passage_rows,
                        used,
                    )
                if statuses == 2:
                    dies.fill(0.0)
                    _multiply(dies, _TOP, stays, lasting, -1.0, used)
                for i in range(rows):
                    if used[i] < _UNUSED:
                        _add(stays, i, divides, i, -1.0)
                for n in range(size if g else 0):
                    stays[0, 0, n] += 1.0
            if g == last:
                later.fill(0.0)
                _sum_descendants(born, divides, work, later)
                born, later = later, born
            slot = min(g, kept - 1)
            for status in range(statuses):
                at = (status * kept + slot) * rows
                _multiply(spectra, at, born, dies if status else stays, 1.0, used)
            later.fill(0.0)
            _multiply(later, _TOP, born, divides, 2.0, used)
            born, later = later, born
            if g >= kept - 1 and born[0, 0, 0] < negligible[b]:
                break
        _integrate(spectra, used, s[b], waves, work, out[b])
