"""Variance components by restricted maximum likelihood, for many conditions of one layout.

Every array here has a first axis that runs over the conditions.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array, label_rows

# Rows that are expected to be empty have almost no variance, and would otherwise dominate the
# estimate. While estimating, every row is given this share of the mean independent variance.
FLOOR = 0.02


class Layout:
    """Rows in blocks, which are independent of each other, and each source's groups of rows."""

    def __init__(self, groups: Sequence[Array], whole: Array) -> None:
        self.groups, self.whole = groups, whole
        self.block = min(groups, key=np.max)
        order, count = np.argsort(self.block, kind="stable"), np.bincount(self.block)
        place = np.empty(len(order), dtype=np.intp)
        place[order] = np.arange(len(order)) - np.repeat(np.cumsum(count) - count, count)
        self.shape = len(count), int(count.max())
        self.place = self.block * self.shape[1] + place

    def spread(self, rows: Array) -> Array:
        """Lay the last axis out block by block, padded with zeros."""
        blocks = np.zeros((*rows.shape[:-1], self.shape[0] * self.shape[1]))
        blocks[..., self.place] = rows
        return blocks

    def columns(self, spread: Array) -> Array:
        """Turn (…, k, spread rows) into (…, block, place in the block, k)."""
        return spread.swapaxes(-1, -2).reshape(*spread.shape[:-2], *self.shape, spread.shape[-2])

    def times(self, matrices: Array, spread: Array) -> Array:
        """Multiply vectors (condition, k, spread rows) by a matrix for each block."""
        if self.shape[1] == 1:
            return spread * matrices[:, None, :, 0, 0]
        return _rows(matrices @ self.columns(spread))

    def members(self, source: int) -> Array:
        """Mark the rows of each of a block's groups, as (group, spread rows)."""
        first, number = label_rows(self.block, self.groups[source])
        count = np.bincount(self.block[first])
        own = number - (np.cumsum(count) - count)[self.block]
        return self.spread(np.eye(count.max())[own].T)


class Components(NamedTuple):
    """The sources' sizes and their sampling covariance, with what was found on the way."""

    sizes: Array
    covariance: Array
    #: The inverse covariance of each block's rows, in which every variance is raised by `floor`.
    inverse: Array
    floor: Array
    #: The covariance of the coefficients of the basis, and the residuals once those are refitted.
    spread: Array
    misfit: Array


def components(
    layout: Layout, residuals: Array, basis: Array, scales: Array, spare: int, complete: bool
) -> Components:
    """Climb the restricted likelihood with average information, keeping sizes at or above 0.

    `basis` and `scales` have rows along their last axis, and `residuals` a mean square near 1.
    If the sources are `complete`, `FLOOR` only weights independent rows.
    """
    whole, count = layout.whole, len(layout.whole)
    uneven = np.ptp(scales[:, ~whole], axis=(1, 2)) > 0
    left, along, scales = map(layout.spread, (residuals[:, None], basis, scales))
    squares = scales**2 * ~whole[:, None]
    # A row for each group of a block, and the source that it belongs to.
    members = [layout.members(c) * scales[:, c, None] for c in whole.nonzero()[0].tolist()]
    shared = layout.columns(np.concatenate([scales[:, :0], *members], axis=1))
    source = np.repeat(np.eye(count)[whole], [m.shape[1] for m in members], axis=0)
    draws = np.where(whole, [groups.max() + 1 for groups in layout.groups], spare)
    padding = 1 - layout.spread(np.ones(residuals.shape[1]))
    going, sizes = np.arange(len(left)), np.full((len(left), count), 1 / count)
    ended: list[tuple[Array, ...]] = []
    for rounds_left in reversed(range(25)):
        floor = FLOOR * (sizes * ~whole).sum(axis=1) * uneven + 1e-9
        own = (sizes[:, None] @ squares)[:, 0] + floor[:, None] + padding
        if layout.shape[1] == 1 and not members:
            inverse = 1 / own[..., None, None]
        else:
            factors = shared * np.sqrt(sizes[:, None] @ source.T)[:, None]
            inverse = _inverse(own.reshape(-1, *layout.shape), factors)
        weighted = layout.times(inverse, along)
        spread = np.linalg.inv(along @ weighted.swapaxes(1, 2))
        fitted = left @ weighted.swapaxes(1, 2) @ spread
        projected = layout.times(inverse, left - fitted @ along)

        moved = squares * projected
        free = _diagonal(inverse) - ((spread @ weighted) * weighted).sum(axis=1)
        trace = (squares * free[:, None]).sum(axis=2)
        if complete and layout.shape[1] == 1 and not members:
            # Residuals that were expected to hold the floor would make every size too small.
            weights, lever = _diagonal(inverse), spread @ weighted
            twice = (weighted @ weighted.swapaxes(1, 2) @ lever * lever).sum(axis=1)
            twice += weights * (2 * free - weights)
            trace -= floor[:, None] * (squares * twice[:, None]).sum(axis=2)
        if members:
            pulls = (shared * layout.columns(projected)).sum(axis=2, keepdims=True)
            moved += _rows((shared * pulls) @ source)
            sums = shared.swapaxes(2, 3) @ layout.columns(weighted)
            kept = ((inverse @ shared) * shared).sum(axis=(1, 2))
            kept -= ((sums @ spread[:, None]) * sums).sum(axis=(1, 3))
            trace += (kept[:, None] @ source)[:, 0]
        absorbed = moved @ weighted.swapaxes(1, 2)
        information = layout.times(inverse, moved) @ moved.swapaxes(1, 2)
        information -= absorbed @ spread @ absorbed.swapaxes(1, 2)
        # Residuals that happen to be small would promise no information at all.
        expected, diagonal = trace**2 / draws, np.einsum("mii->mi", information)
        diagonal += np.maximum(0.5 * expected - diagonal, 0) + 1e-9 * expected
        score = (moved * projected).sum(axis=2) - trace
        step = _step(sizes, score, information + 1e-200 * np.eye(count))
        sizes = sizes + step
        done = ((step[:, None] @ information @ step[..., None])[:, 0, 0] < 1e-3) | (not rounds_left)
        if done.any():
            found = going, sizes, information, inverse, floor, spread, fitted
            ended.append(tuple(array[done] for array in found))
            if done.all():
                break
            going, sizes, uneven, left, along, squares, shared = (
                array[~done] for array in (going, sizes, uneven, left, along, squares, shared)
            )
    going, *joined = map(np.concatenate, zip(*ended))
    order = np.argsort(going)
    sizes, information, inverse, floor, spread, fitted = (array[order] for array in joined)
    covariance = 2 * np.linalg.pinv(information, hermitian=True, rcond=1e-15)
    misfit = residuals - (fitted @ basis)[:, 0]
    return Components(np.maximum(sizes, 0), covariance, inverse, floor, spread, misfit)


def mean_squares(
    layout: Layout, found: Components, point: Array, levels: Array
) -> tuple[Array, Array, Array, Array]:
    """Split the misfit into what replicates share and what they do not.

    Returns both sums of squares, and the degrees of freedom of each before the model's are taken.
    Replicates have the same `point`, and rows numbered −1 take no part.
    """
    if layout.shape[1] == 1:
        root = np.sqrt(np.maximum(found.inverse, 0))
    else:
        values, vectors = np.linalg.eigh(found.inverse)
        root = (vectors * np.sqrt(np.maximum(values, 0))[:, :, None]) @ vectors.swapaxes(2, 3)
    used = point >= 0
    white = layout.times(root, layout.spread(found.misfit[:, None]))[:, 0].take(layout.place, 1)
    weight = 1 - found.floor[:, None] * _diagonal(found.inverse).take(layout.place, 1)
    white, weight, levels = white * used, weight * used, levels * used[..., None]
    sets = point + 1 + (point.max() + 2) * np.arange(len(point))[:, None]
    count = np.bincount(sets.ravel())[sets]
    between = (white * np.bincount(sets.ravel(), white.ravel())[sets] / count).sum(axis=1)
    points = (weight / count).sum(axis=1)
    # A level that belongs to one well is fitted partly to the scatter between replicates.
    sums = np.zeros((sets.max() + 1, levels.shape[2]))
    np.add.at(sums, sets, levels)
    own = (levels * (levels - sums[sets] / count[..., None])).sum(axis=(1, 2))
    within = np.maximum((white**2).sum(axis=1) - between, np.maximum(1e-12 * between, 1e-300))
    return between, within, points + own, weight.sum(axis=1) - points - own


def _inverse(diagonal: Array, factors: Array) -> Array:
    """Invert a diagonal plus `factors` times their transpose, by Woodbury's identity."""
    scaled = factors / diagonal[..., None]
    core = np.eye(factors.shape[3]) + factors.swapaxes(2, 3) @ scaled
    inverse = (scaled @ -np.linalg.inv(core)) @ scaled.swapaxes(2, 3)
    np.einsum("muii->mui", inverse)[:] += 1 / diagonal
    return inverse


def _rows(columns: Array) -> Array:
    """Undo `Layout.columns`."""
    count, blocks, places, size = columns.shape
    return np.ascontiguousarray(columns.reshape(count, blocks * places, size).swapaxes(1, 2))


def _diagonal(matrices: Array) -> Array:
    return np.einsum("muii->mui", matrices).reshape(len(matrices), -1)


def _step(sizes: Array, score: Array, information: Array) -> Array:
    """Return Newton's step, with no size falling to less than a tenth."""
    step, free = np.linalg.solve(information, score[..., None])[..., 0], np.ones(sizes.shape, bool)
    while True:
        excess = np.where(free, step / np.maximum(sizes, 1e-100), 0)
        (own,) = np.nonzero(excess.min(axis=1) < -0.9)
        if not len(own):
            return step
        free[own, excess[own].argmin(axis=1)] = False
        held, left = -0.9 * sizes[own] * ~free[own], free[own]
        pull = score[own] - (information[own] @ held[..., None])[..., 0]
        matrix = np.where(left[:, None] & left[..., None], information[own], np.eye(len(sizes.T)))
        step[own] = np.linalg.solve(matrix, np.where(left, pull, held)[..., None])[..., 0]
