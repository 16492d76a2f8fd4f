"""Elementary functions for kernels, good to about 14 digits.

A loop that calls the C library's takes one number at a time. These are plain arithmetic, so a loop
over them takes as many as the processor's vectors hold, and is several times as fast.
"""

import math

import numpy as np

from ..arrays import Array
from .jit import inlined, merged

_LOG_2 = math.log(2)
_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
# Taylor series, from their last terms. The last three are in the square of the argument.
_EXP = np.array([1 / math.factorial(n) for n in reversed(range(12))])
_ATANH = np.array([1 / n for n in reversed(range(1, 20, 2))])
_COS = np.array([1 / math.factorial(n) for n in reversed(range(0, 16, 2))])
_SIN = np.array([1 / math.factorial(n) for n in reversed(range(1, 16, 2))])


@inlined
def polynomial(coefficients: Array, x: float) -> float:
    """Evaluate an even number of constant coefficients, the highest power's first."""
    # Horner's rule in two interleaved parts, which a processor works on at once.
    odd, even, square = coefficients[0], coefficients[1], x * x
    for i in range(1, len(coefficients) // 2):
        odd, even = odd * square + coefficients[2 * i], even * square + coefficients[2 * i + 1]
    return odd * x + even


@merged
def exp(x: float) -> float:
    """Return exp(x) for x up to 709, and 0 where that is below 1e-300."""
    twos = np.rint((x if x > -691.0 else 0.0) / _LOG_2)
    total = polynomial(_EXP, x - twos * _LOG_2)
    # Adding 2⁵² leaves a whole number in the last bits, from where it moves to the exponent's.
    bits = np.float64(twos + (2.0**52 + 1023)).view(np.int64) << 52
    return 0.0 if x <= -691.0 else total * np.int64(bits).view(np.float64)


@merged
def log(x: float, excess: float) -> float:
    """Return log(x) for finite x above 1e-300. `excess` is x − 1, and near 0 it is what counts."""
    bits = np.float64(x).view(np.int64)
    twos = (bits - _ROOT_HALF) >> 52
    rest = np.int64(bits - (twos << 52)).view(np.float64)
    ratio = (rest - 1 if twos else excess) / (rest + 1)
    return np.int32(twos) * _LOG_2 + 2 * ratio * polynomial(_ATANH, ratio * ratio)


@merged
def angle(real: float, imaginary: float) -> float:
    """Return the angle of a complex number whose real part is positive."""
    for _ in range(3):  # Adding its modulus to a number halves its angle.
        real += math.sqrt(real * real + imaginary * imaginary)
    tangent = imaginary / real
    return 8 * tangent * polynomial(_ATANH, -tangent * tangent)


@merged
def cos_sin(x: float) -> tuple[float, float]:
    """Return the cosine and the sine."""
    quarter = (x - math.tau * np.rint(x / math.tau)) / 4
    square = -quarter * quarter
    cosine, sine = polynomial(_COS, square), quarter * polynomial(_SIN, square)
    for _ in range(2):
        cosine, sine = cosine * cosine - sine * sine, 2 * cosine * sine
    return cosine, sine
