"""The gamma family."""

from typing import Any

import attrs
import numpy as np
from scipy import special

from kinetics_core import Lifetime
from kinetics_core.arrays import Array, WithJacobian
from kinetics_core.runtime.elementary import angle, cos_sin, exp, log
from kinetics_core.runtime.jit import compiled

# So many ages are worked on at once.
_RUN = 32


@attrs.frozen
class Gamma(Lifetime):
    """Gamma-distributed waiting times."""

    def quantile(self, share: Array, /, *shape: Any) -> Array:
        mean, sd = shape
        return special.gammaincinv((mean / sd) ** 2, share) * (sd * sd / mean)

    def sample(self, rng: np.random.Generator, size: int, /, *shape: Any) -> Array:
        mean, sd = shape
        return rng.gamma((mean / sd) ** 2, sd * sd / mean, size)

    def density(self, age: Array, shape: Array, slopes: bool) -> WithJacobian:
        return _evaluated(age, shape, False, slopes)

    def probability(self, age: Array, shape: Array, slopes: bool) -> WithJacobian:
        return _evaluated(age, shape, True, slopes)

    def transform(self, s: Array, shape: Array) -> WithJacobian:
        out = np.empty((3, s.size), complex)
        _transform(s.ravel(), shape.T.repeat(s.shape[1], axis=1), np.empty((6, s.size)), out)
        return out.reshape(3, *s.shape).swapaxes(0, 1)


@attrs.frozen
class ShiftedGamma(Gamma):
    """A fixed wait, then a gamma-distributed one."""

    shifted = True


def _evaluated(age: Array, shape: Array, cumulative: bool, slopes: bool) -> WithJacobian:
    order = (shape[:, 0] / shape[:, 1]) ** 2
    out = np.zeros((len(age), 3 if slopes else 1, age.shape[1]))
    work = np.empty((5, _RUN))
    _evaluate(age, shape, special.gammaln(order), special.psi(order), cumulative, work, out)
    return out


@compiled
def _evaluate(
    age: Array,
    shape: Array,
    log_gamma: Array,
    digamma: Array,
    cumulative: bool,
    work: Array,
    out: Array,
) -> None:
    """SciPy has no slope of the incomplete gamma function along its order, so sum both here."""
    xs, fronts, tilts, sums, sum_slopes = work[0], work[1], work[2], work[3], work[4]
    for b in range(len(age)):
        mean, sd = shape[b, 0], shape[b, 1]
        order, rate, ages = (mean / sd) ** 2, mean / (sd * sd), age[b]
        for first in range(0, len(ages), _RUN):
            count, largest = min(len(ages) - first, _RUN), 0.0
            for j in range(_RUN):
                x = ages[first + j] * rate if j < count else 0.0
                xs[j] = x if x > 1e-300 else 1.0
            scale, centre = log_gamma[b], digamma[b]
            for j in range(_RUN):
                log_x = log(xs[j], xs[j] - 1)
                fronts[j], tilts[j] = exp(order * log_x - xs[j] - scale), log_x - centre
                sums[j], sum_slopes[j] = 1.0, 0.0
            for j in range(count if cumulative else 0):
                if xs[j] > largest and (fronts[j] >= 1e-18 or order <= 1e-9):
                    largest = xs[j]
            term, total, terms = 1.0, 1.0, 0
            while term > 1e-14 * total and largest > 0:
                terms += 1
                term *= largest / (order + terms)
                total += term
            for n in range(terms):  # Horner's rule, from the last term.
                inverse = 1 / (order + terms - n)
                for j in range(_RUN):
                    factor = xs[j] * inverse
                    sum_slopes[j] = factor * (sum_slopes[j] - sums[j] * inverse)
                    sums[j] = 1 + factor * sums[j]
            for j in range(count):
                x, front, hours = xs[j], fronts[j], ages[first + j]
                if not hours * rate > 1e-300:
                    continue
                # `by_order` and `by_rate` are slopes along the order and the rate's logarithm.
                if not cumulative:
                    value = front / hours
                    by_order, by_rate = value * tilts[j], value * (order - x)
                elif front < 1e-18 and order > 1e-9:
                    value, by_order, by_rate = 1.0 if x > order else 0.0, 0.0, 0.0
                else:
                    value, by_rate = front * sums[j] / order, front
                    by_order = value * (tilts[j] - 1 / order) + front * sum_slopes[j] / order
                out[b, 0, first + j] = value
                if out.shape[1] > 1:
                    out[b, 1, first + j] = (2 * order * by_order + by_rate) / mean
                    out[b, 2, first + j] = -2 * (order * by_order + by_rate) / sd


@compiled
def _transform(s: Array, shape: Array, parts: Array, out: Array) -> None:
    """The real and imaginary `parts` come first, since writing complex numbers stops vectors."""
    for k in range(len(s)):
        mean, sd = shape[0, k], shape[1, k]
        order, scale = (mean / sd) ** 2, sd * sd / mean
        x, y = s[k].real * scale, s[k].imag * scale
        excess = x * (2 + x) + y * y
        log_size, turn = 0.5 * log(1 + excess, excess), angle(1 + x, y)
        size = exp(-order * log_size) * (order * log_size < 200)
        cosine, sine = cos_sin(order * turn)
        real, imaginary = size * cosine, -size * sine
        parts[0, k], parts[1, k] = real, imaginary
        # Each slope is the value times a sum of log(1 + z) and z / (1 + z), for z = x + iy.
        along, across = (x + x * x + y * y) / (1 + excess), y / (1 + excess)
        a, b = (along - 2 * log_size) * order / mean, (across - 2 * turn) * order / mean
        parts[2, k], parts[3, k] = real * a - imaginary * b, real * b + imaginary * a
        a, b = (log_size - along) * 2 * order / sd, (turn - across) * 2 * order / sd
        parts[4, k], parts[5, k] = real * a - imaginary * b, real * b + imaginary * a
    for i in range(3):
        for k in range(len(s)):
            out[i, k] = complex(parts[2 * i, k], parts[2 * i + 1, k])
