"""Correcting many tests when some of them say nearly the same thing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .contrasts import LEVEL

#: Simulated rejections of each test. They are the same in every run.
_DRAWS = 256


class Test(NamedTuple):
    """A t test. Within a `group`, the cosine of two tests' directions is their correlation."""

    p_value: float
    group: Hashable
    direction: Array | None
    degrees_of_freedom: float


def step_down(tests: Sequence[Test]) -> Array:
    """Adjust p-values as Holm and Šidák do, but count a test only for the risk that it adds.

    That is the chance that it rejects while none of the less significant tests in its group does.
    A copy of another test counts 0, and an unrelated one about 1.
    """
    p_values = np.array([test.p_value for test in tests])
    order = np.argsort(-p_values, kind="stable")
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for i in order.tolist():
        if (direction := tests[i].direction) is not None and direction.any():
            groups[tests[i].group].append(i)
    shares = np.ones(len(tests))
    for members in groups.values():
        if len(members) > 1:
            shares[members] = _added([tests[i] for i in members], LEVEL / len(tests))
    counts = np.cumsum(shares[order])
    with np.errstate(divide="ignore"):
        stepped = -np.expm1(counts * np.log1p(-p_values[order]))
    adjusted = np.empty(len(tests))
    adjusted[order[::-1]] = np.maximum.accumulate(stepped[::-1])
    return np.maximum(adjusted, p_values)


def _added(tests: Sequence[Test], level: float) -> Array:
    """Return the share of each test's false rejections that no earlier test makes too.

    With no true effect the data point anywhere on a sphere, and each test rejects within a cap of
    it. Points are drawn in each cap, and looked for in the others.
    """
    directions = np.array([test.direction for test in tests])
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    correlations = directions @ directions.T
    sizes, axes = np.linalg.eigh(correlations)
    noise = _normals(len(tests)) @ (axes * np.sqrt(np.maximum(sizes, 0))) @ axes.T
    shares = np.ones(len(tests))
    for j, test in enumerate(tests[1:], 1):
        t, edge = _rejections(round(min(max(test.degrees_of_freedom, 2), 200)), level)
        earlier = noise[:, :j] + np.outer(t - noise[:, j], correlations[j, :j])
        shares[j] = np.count_nonzero(np.abs(earlier).max(axis=1) < edge) / _DRAWS
    return shares


@lru_cache(64)
def _normals(count: int) -> Array:
    half = np.random.default_rng(0).standard_normal((_DRAWS // 2, count))
    return np.stack([half, -half], axis=1).reshape(_DRAWS, count)


@lru_cache(1024)
def _rejections(freedom: int, level: float) -> tuple[Array, Array]:
    """Return values of t beyond the critical one, and another cap's edge as seen from each."""
    from scipy.special import stdtrit

    t = -stdtrit(freedom, level / 2 * (np.arange(_DRAWS) + 0.5) / _DRAWS)
    critical = -stdtrit(freedom, level / 2)
    return t, critical * np.sqrt((freedom + t**2) / (freedom + critical**2))
