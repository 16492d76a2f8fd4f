"""The healthy–stressed–dead chain of Renner, Zurich and Kopp-Schneider (2013).

Rates are a (healthy to stressed), b (recovery), e (healthy to dead) and d (stressed to dead).
The eigenvalues are −p ± w, and m = p − w. Nothing here divides by their gap, so equal rates
lose no digits.
"""

from typing import Any

import numpy as np

from kinetics_core.arrays import Array
from kinetics_core.runtime.jit import compiled, subroutine


def log_alive(time: Any, a: Any, d: Any, b: Any = 0.0, e: Any = 0.0) -> Array:
    """Return the logarithm of the share of cells alive. The arguments broadcast together."""
    rows, shape = _stacked(time, a, b, e, d)
    _log_alive_each(rows, found := np.empty(rows.shape[1]))
    return found.reshape(shape)


def states(time: Any, a: Any, d: Any, b: Any = 0.0, e: Any = 0.0) -> tuple[Array, Array]:
    """Return the shares of cells that are healthy and stressed."""
    rows, shape = _stacked(time, a, b, e, d)
    _states_each(rows, found := np.empty((2, rows.shape[1])))
    return found[0].reshape(shape), found[1].reshape(shape)


def lethal_exposure(time: Any, surviving: Any, a0: Any, a1: Any, d0: Any, d1: Any) -> Array:
    """Return the f at which rates a0 + a1·f and d0 + d1·f leave this share of the control alive.

    It is infinite if no exposure does.
    """
    rows, shape = _stacked(time, surviving, a0, a1, d0, d1)
    _lethal_each(rows, found := np.empty(rows.shape[1]))
    return found.reshape(shape)


def _stacked(*columns: Any) -> tuple[Array, tuple[int, ...]]:
    shape = np.broadcast(*columns).shape
    rows = np.empty((len(columns), *shape))
    for i, column in enumerate(columns):
        rows[i] = column
    return rows.reshape(len(columns), -1), shape


@subroutine
def _terms(t: float, a: float, b: float, e: float, d: float) -> tuple[float, float]:
    """Return m, and g = (1 − exp(−2wt)) / 2w."""
    p, w = (a + e + b + d) / 2, np.sqrt((a + e - b - d) ** 2 + 4 * a * b) / 2
    m = (a * d + b * e + d * e) / (p + w) if p > 0 else 0.0
    return m, -np.expm1(-2 * w * t) / (2 * w) if w * t > 1e-18 else t


@subroutine
def _log_alive(t: float, a: float, b: float, e: float, d: float) -> float:
    m, g = _terms(t, a, b, e, d)
    return min(np.log1p(max((m - e) * g, -1.0)) - m * t, 0.0)


@compiled
def _log_alive_each(rows: Array, result: Array) -> None:
    for i in range(len(result)):
        result[i] = _log_alive(rows[0, i], rows[1, i], rows[2, i], rows[3, i], rows[4, i])


@subroutine
def _log_alive_slopes(t: float, a: float, d: float) -> tuple[float, float, float]:
    """With b = e = 0, return log S and its slopes along a and d."""
    m, g = _terms(t, a, 0.0, 0.0, d)
    gap = abs(a - d)
    bend = (t * (1 - gap * g) - g) / gap if gap * t > 1e-5 else t * t * (gap * t / 3 - 0.5)
    faster, slower = m * bend / (1 + m * g), (g - m * bend) / (1 + m * g) - t
    value = np.log1p(m * g) - m * t
    return (value, slower, faster) if a < d else (value, faster, slower)


def ratio_slopes(terms: Array, exposure: Array, time: Array) -> Array:
    """Return survival over the controls', then its slopes along a0, a1, d0, d1 and log f.

    `terms` holds those four rates for each of a batch, and `exposure` its f at each point.
    """
    _ratio_slopes(terms, exposure, time, found := np.empty((len(terms), 6, len(time))))
    return found


@compiled
def _ratio_slopes(terms: Array, exposure: Array, time: Array, result: Array) -> None:
    for i in range(len(terms)):
        a0, a1, d0, d1 = terms[i, 0], terms[i, 1], terms[i, 2], terms[i, 3]
        base = base_a = base_d = 0.0
        for j, t in enumerate(time):
            if j == 0 or t != time[j - 1]:
                base, base_a, base_d = _log_alive_slopes(t, a0, d0)
            f = exposure[i, j]
            value, along_a, along_d = _log_alive_slopes(t, a0 + a1 * f, d0 + d1 * f)
            result[i, 0, j] = ratio = np.exp(value - base)
            result[i, 1, j], result[i, 2, j] = ratio * (along_a - base_a), ratio * along_a * f
            result[i, 3, j], result[i, 4, j] = ratio * (along_d - base_d), ratio * along_d * f
            result[i, 5, j] = ratio * f * (along_a * a1 + along_d * d1)


@compiled
def _states_each(rows: Array, result: Array) -> None:
    for i in range(rows.shape[1]):
        t, a, e = rows[0, i], rows[1, i], rows[3, i]
        m, g = _terms(t, a, rows[2, i], e, rows[4, i])
        result[0, i] = np.exp(-m * t) * (1 + (m - a - e) * g)
        result[1, i] = np.exp(-m * t) * a * g


@compiled
def _lethal_each(rows: Array, result: Array) -> None:
    for i in range(len(result)):
        t, a0, a1, d0, d1 = rows[0, i], rows[2, i], rows[3, i], rows[4, i], rows[5, i]
        loss = -np.log(rows[1, i])
        target = _log_alive(t, a0, 0.0, 0.0, d0) - loss
        # A step that the compound does not speed up limits how many cells can die.
        floor = -np.inf if min(a1, d1) > 0 else -t * (a0 if d1 > 0 else d0)
        if not (a1 + d1) * t > 0 or floor >= target:
            result[i] = np.inf
            continue
        # No cell's hazard rises by more than (a1 + d1)·f, which gives a lower bracket.
        low, high, above, below = 0.0, loss / ((a1 + d1) * t), loss, 0.0
        while high < 1e100:
            below = _log_alive(t, a0 + a1 * high, 0.0, 0.0, d0 + d1 * high) - target
            if not below > 0:
                break
            low, above, high = high, below, 4 * high
        if below > 0:
            result[i] = np.inf
            continue
        f, side = high, 0
        for _ in range(100):  # The Illinois method.
            f = (low * below - high * above) / (below - above)
            miss = _log_alive(t, a0 + a1 * f, 0.0, 0.0, d0 + d1 * f) - target
            if abs(miss) < 1e-14 * (loss - target) or not high - low > 1e-14 * high:
                break
            if miss > 0:
                low, above, below, side = f, miss, below / (2 if side > 0 else 1), 1
            else:
                high, below, above, side = f, miss, above / (2 if side < 0 else 1), -1
        result[i] = f
