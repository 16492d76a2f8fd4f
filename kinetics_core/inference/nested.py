"""Tests of a model against a larger one that contains it."""

from __future__ import annotations

from collections.abc import Sequence
from math import comb
from typing import TYPE_CHECKING, NamedTuple

import attrs
import numpy as np
from scipy.special import chdtrc, fdtrc

from ..arrays import Array
from ..errors import InputError
from ..runtime.batches import padded
from .linear import BlockSlopes
from .variance import orthonormals

if TYPE_CHECKING:
    from ..fit import Fit


class NestedTest(NamedTuple):
    """The F test, with its denominator's degrees of freedom, and the likelihood-ratio test."""

    restrictions: int
    f: float
    degrees_of_freedom: float
    p_f: float
    likelihood_ratio: float
    p_likelihood_ratio: float


def nested_test(restricted: Fit, full: Fit, boundary: int = 0) -> NestedTest:
    """Test whether `full` fits better than `restricted` by more than chance.

    `boundary` of the restrictions put a parameter at the edge of its range, so the null
    distribution is a mixture. The statistics are those of the estimator that made `full`.
    """
    count = full.problem.size - restricted.problem.size
    if not np.array_equal(restricted.data.observed, full.data.observed):
        raise InputError("Nested models can be tested only on the same observations.")
    if not 0 <= boundary <= count or count < 1:
        raise InputError(
            f"The full model has {count} more free parameters than the restricted one, {boundary} "
            "of them on a boundary; give the smaller model first."
        )
    return full.estimator.inference().test(restricted, full, boundary)


def rao_scott_test(restricted: Fit, full: Fit, boundary: int) -> NestedTest:
    """Scale both statistics by the variance along the restricted directions.

    With independent, equal errors they are the textbook ones.
    """
    count = full.problem.size - restricted.problem.size
    if restricted.problem.noise != full.problem.noise:  # Both must use one set of weights.
        problem = attrs.evolve(restricted.problem, noise=full.problem.noise)
        restricted = restricted.estimator.refit(problem, restricted.x, np.random.default_rng(0))

    linear = full.uncertainty.linear
    narrow = restricted.uncertainty.slopes
    # A condition's rows move in a few ways only, so a basis of those stands in for the rows.
    bases = [
        np.linalg.qr(np.hstack([a.slopes, b.slopes]))[0] for a, b in zip(linear.blocks, narrow)
    ]
    larger, smaller = _span(full, linear.blocks, bases), _span(restricted, narrow, bases)
    extra = larger - smaller @ (smaller.T @ larger)
    directions = np.linalg.svd(extra, full_matrices=False)[0][:, :count]
    pieces = np.split(directions, np.cumsum([basis.shape[1] for basis in bases])[:-1])
    parts = [
        piece.T @ slopes.variance.parts(basis) @ piece * slopes.variance.inflation
        for slopes, basis, piece in zip(linear.blocks, bases, pieces)
    ]
    covariance = sum(np.tensordot(s.variance.sizes, p, 1) for s, p in zip(linear.blocks, parts))
    traces = padded([np.einsum("cii->c", part)[:, None] for part in parts])
    total, freedom = (v[0] for v in linear.pooled(traces))
    variance = max(total / max(directions.shape[1], 1), 0.5 * linear.least.min())
    # Unequal variances along the directions act as fewer restrictions.
    evenness = total**2 / max(np.sum(covariance**2) * directions.shape[1], 1e-300) or 1.0

    gain, least = max(restricted.objective - full.objective, 0.0), max(full.objective, 1e-300)
    spare = sum(slopes.variance.spare for slopes in linear.blocks)
    ratio = len(full.data) * np.log1p(gain / least) * least / spare / variance
    return mixture_test(count, boundary, gain / variance / count, freedom, ratio, evenness)


def mixture_test(
    count: int, boundary: int, f: float, freedom: float, ratio: float, evenness: float = 1.0
) -> NestedTest:
    """Refer the F statistic and the likelihood ratio of `count` restrictions to their mixtures."""
    p_f = p_ratio = 0.0
    for held in range(boundary + 1):
        weight, free = comb(boundary, held) / 2**boundary, count - held
        if free:
            effective = max(free * evenness, 1.0)
            p_f += weight * fdtrc(effective, freedom, f * count / free)
            p_ratio += weight * chdtrc(effective, ratio * effective / free)
    p_f, p_ratio = (p if size >= 1e-6 else 1.0 for p, size in ((p_f, f * count), (p_ratio, ratio)))
    return NestedTest(count, *map(float, (f, freedom, p_f, ratio, p_ratio)))


def _span(fit: Fit, blocks: Sequence[BlockSlopes], bases: list[Array]) -> Array:
    """Return the ways in which a fit can move its residuals, in terms of each block's basis."""
    rows = []
    for found, basis, index in zip(blocks, bases, fit.problem.index):
        rows.append(np.zeros((basis.shape[1], fit.problem.size)))
        rows[-1][:, index] = basis.T @ found.slopes
    return orthonormals([np.vstack(rows)])[0]
