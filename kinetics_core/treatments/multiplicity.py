"""Correcting many tests when some of them say nearly the same thing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .statistics import LEVEL

_STEPS = 64


class Test(NamedTuple):
    """A t test. Within a `group`, the cosine of two tests' directions is their correlation."""

    p_value: float
    group: Hashable
    direction: Array | None
    degrees_of_freedom: float


def step_down(tests: Sequence[Test]) -> Array:
    """Adjust p-values as Holm and Šidák do, but count a test only for the risk that it adds.

    That is the chance that it rejects while the most similar of the less significant tests does
    not (Hunter's bound on a union). A copy of another test counts 0, and an unrelated one about 1.
    """
    p_values = np.array([test.p_value for test in tests])
    order = np.argsort(-p_values, kind="stable")
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for i in order.tolist():
        if (direction := tests[i].direction) is not None and direction.any():
            groups[tests[i].group].append(i)
    likeness = np.zeros(len(tests))
    for members in groups.values():
        directions = np.array([tests[i].direction for i in members])
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        likeness[members] = np.tril(np.abs(directions @ directions.T), -1).max(axis=1)
    freedoms = np.array([test.degrees_of_freedom for test in tests])
    counts = np.cumsum(_added(likeness, freedoms, LEVEL / len(tests))[order])
    with np.errstate(divide="ignore"):
        stepped = -np.expm1(counts * np.log1p(-p_values[order]))
    adjusted = np.empty(len(tests))
    adjusted[order[::-1]] = np.maximum.accumulate(stepped[::-1])
    return np.maximum(adjusted, p_values)


def _added(correlations: Array, freedoms: Array, level: float) -> Array:
    """Return the share of a t test's rejections that a correlated test does not make too.

    With no true effect the data point anywhere on a sphere, and each test rejects within a cap.
    """
    from scipy.special import stdtrit

    freedoms = np.clip(freedoms, 2, 1e4)
    critical = stdtrit(freedoms, level / 2) ** 2
    radius = np.sqrt(critical / (critical + freedoms))

    def beyond(angle: Array) -> Array:
        points = angle[:, None] * (np.arange(_STEPS) + 0.5) / _STEPS
        inside = np.maximum(1 - (radius[:, None] / np.cos(points)) ** 2, 0)
        return angle * (inside ** ((freedoms[:, None] - 1) / 2)).mean(axis=1)

    edge = np.arccos(radius)
    half = np.minimum(np.arccos(np.minimum(correlations, 1)) / 2, edge)
    return np.where(correlations > 0, np.minimum(beyond(half) / beyond(edge), 1), 1.0)
