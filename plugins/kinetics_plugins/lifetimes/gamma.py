"""The gamma family."""

from typing import Any

import attrs
import numpy as np
from scipy import special

from kinetics_core import Lifetime
from kinetics_core.arrays import Array, WithJacobian
from kinetics_core.runtime.elementary import angle, cos_sin, exp, log
from kinetics_core.runtime.jit import compiled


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
    _evaluate(age, shape, special.gammaln(order), special.psi(order), cumulative, out)
    return out


@compiled
def _evaluate(
    age: Array, shape: Array, log_gamma: Array, digamma: Array, cumulative: bool, out: Array
) -> None:
    """SciPy has no slope of the incomplete gamma function along its order, so sum both here."""
    for b in range(len(age)):
        mean, sd = shape[b, 0], shape[b, 1]
        order, rate = (mean / sd) ** 2, mean / (sd * sd)
        for j in range(age.shape[1]):
            x = age[b, j] * rate
            if not x > 0:
                continue
            log_x = np.log(x)
            front, tilt = np.exp(order * log_x - x - log_gamma[b]), log_x - digamma[b]
            # `by_order` and `by_rate` are slopes along the order and along the rate's logarithm.
            if not cumulative:
                value = front / age[b, j]
                by_order, by_rate = value * tilt, value * (order - x)
            elif front < 1e-18 and order > 1e-9:
                value, by_order, by_rate = 1.0 if x > order else 0.0, 0.0, 0.0
            else:
                term = total = 1 / order
                harmonic, weighted, n = term, term * term, order
                while term > 1e-14 * total:
                    n += 1
                    inverse = 1 / n
                    term *= x * inverse
                    harmonic += inverse
                    total += term
                    weighted += term * harmonic
                value, by_order, by_rate = front * total, front * (total * tilt - weighted), front
            out[b, 0, j] = value
            if out.shape[1] > 1:
                out[b, 1, j] = (2 * order * by_order + by_rate) / mean
                out[b, 2, j] = -2 * (order * by_order + by_rate) / sd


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
