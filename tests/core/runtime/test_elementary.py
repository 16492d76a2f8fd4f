import math

import numpy as np
import pytest

from kinetics_core.runtime import elementary
from kinetics_core.runtime.jit import compiled

exp, log, angle, cos_sin = elementary.exp, elementary.log, elementary.angle, elementary.cos_sin


@compiled
def evaluate(x, out):
    for i in range(len(x)):
        size = abs(x[i])
        out[0, i], out[1, i], out[2, i] = exp(x[i]), log(size, size - 1), log(1 + size, size)
        out[3, i] = angle(1.5, x[i])
        out[4, i], out[5, i] = cos_sin(x[i])


def found(x):
    evaluate(x, out := np.empty((6, len(x))))
    return out


@pytest.fixture
def numbers():
    rng = np.random.default_rng(5)
    return rng.choice([-1, 1], 5000) * np.exp(rng.uniform(-40, math.log(690), 5000))


def test_the_functions_agree_with_numpy(numbers):
    size = np.abs(numbers)
    wanted = [np.exp(numbers), np.log(size), np.log1p(size), np.arctan2(numbers, 1.5)]
    np.testing.assert_allclose(found(numbers)[:4], wanted, rtol=1e-13)
    np.testing.assert_allclose(found(numbers)[4:], [np.cos(numbers), np.sin(numbers)], atol=1e-12)


def test_small_sines_keep_their_digits(numbers):
    small = numbers[np.abs(numbers) < 1]
    np.testing.assert_allclose(found(small)[5], np.sin(small), rtol=1e-13)


def test_far_tails_are_zero_and_nothing_is_made_of_nan():
    assert found(np.array([-700.0, -1e9, -1e300, -np.inf]))[0].tolist() == [0, 0, 0, 0]
    assert np.isnan(found(np.array([np.nan]))[[0, 3, 4, 5]]).all()
    wide = np.geomspace(1e-299, 1e299, 999)
    np.testing.assert_allclose(found(wide)[1], np.log(wide), rtol=1e-14, atol=1e-13)
