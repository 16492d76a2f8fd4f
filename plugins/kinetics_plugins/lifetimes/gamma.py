"""The gamma family."""

from typing import Any

import attrs
import numpy as np
from scipy import special

from kinetics_core import Lifetime
from kinetics_core.arrays import Array, WithJacobian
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
        order = (shape[:, 0] / shape[:, 1]) ** 2
        return _evaluate(age, shape, special.gammaln(order), special.psi(order), False, slopes)

    def probability(self, age: Array, shape: Array, slopes: bool) -> WithJacobian:
        order = (shape[:, 0] / shape[:, 1]) ** 2
        return _evaluate(age, shape, special.gammaln(order), special.psi(order), True, slopes)

    def transform(self, s: Array, shape: Array) -> WithJacobian:
        out = np.zeros((len(s), 3, s.shape[1]), complex)
        _transform(s, shape, out)
        return out


@attrs.frozen
class ShiftedGamma(Gamma):
    """A fixed wait, then a gamma-distributed one."""

    shifted = True


@compiled
def _evaluate(
    age: Array, shape: Array, log_gamma: Array, digamma: Array, cumulative: bool, slopes: bool
) -> Array:
    """SciPy has no slope of the incomplete gamma function along its order, so sum both here."""
    out = np.zeros((len(age), 3 if slopes else 1, age.shape[1]))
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
            if slopes:
                out[b, 1, j] = (2 * order * by_order + by_rate) / mean
                out[b, 2, j] = -2 * (order * by_order + by_rate) / sd
    return out


@compiled
def _transform(s: Array, shape: Array, out: Array) -> None:
    for b in range(len(s)):
        mean, sd = shape[b, 0], shape[b, 1]
        order, scale = (mean / sd) ** 2, sd * sd / mean
        for k in range(s.shape[1]):
            x, y = s[b, k].real * scale, s[b, k].imag * scale
            excess = x * (2 + x) + y * y
            log_size = 0.5 * np.log1p(excess)
            if order * log_size > 200:
                continue
            angle, size = np.arctan(y / (1 + x)), np.exp(-order * log_size)
            value = complex(size * np.cos(order * angle), -size * np.sin(order * angle))
            logarithm = complex(log_size, angle)
            ratio = complex((x + x * x + y * y) / (1 + excess), y / (1 + excess))
            out[b, 0, k] = value
            out[b, 1, k] = value * (ratio - 2 * logarithm) * (order / mean)
            out[b, 2, k] = value * (logarithm - ratio) * (2 * order / sd)
