"""Variance components by restricted maximum likelihood, for many conditions of one layout.

Every array here has a first axis that runs over the conditions.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array, label_rows, sums_by_label

# Rows that are expected to be empty have almost no variance, and would otherwise dominate the
# estimate. While estimating, every row is given this share of the mean independent variance.
FLOOR = 0.02


def _in_blocks(spread: Array, shape: tuple[int, ...]) -> Array:
    """Turn (…, k, spread rows) into (…, block, k, place in the block)."""
    return spread.reshape(*spread.shape[:-1], *shape).swapaxes(-2, -3)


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

    def blocks(self, spread: Array) -> Array:
        return _in_blocks(spread, self.shape)

    def members(self, source: int) -> Array:
        """Mark the rows of each of a block's groups, as (group, spread rows)."""
        first, number = label_rows(self.block, self.groups[source])
        count = np.bincount(self.block[first])
        own = number - (np.cumsum(count) - count)[self.block]
        return self.spread(np.eye(count.max())[own].T)


class Inverse(NamedTuple):
    """An inverse covariance, by Woodbury's identity: a diagonal, less a few products in each block.

    `factors` (condition, block, k, place) are what a block's rows share, over their own variance.
    """

    weights: Array
    factors: Array
    core: Array

    @classmethod
    def of(cls, diagonal: Array, factors: Array) -> Inverse:
        """Invert a diagonal (condition, spread rows) plus the products of some `factors`."""
        count, blocks, size, _ = factors.shape
        scaled = factors / diagonal.reshape(count, blocks, 1, -1)
        core = scaled @ factors.swapaxes(2, 3) + np.eye(size)
        return cls(1 / diagonal, scaled, 1 / core if size < 2 else np.linalg.inv(core))

    def times(self, spread: Array) -> Array:
        """Multiply vectors shaped (condition, k, spread rows)."""
        found = spread * self.weights[:, None]
        if self.factors.size:
            shared = self._blocks(spread) @ self.factors.swapaxes(2, 3) @ self.core @ self.factors
            self._blocks(found)[:] -= shared
        return found

    def diagonal(self) -> Array:
        if not self.factors.size:
            return self.weights
        shared = (self.core @ self.factors * self.factors).sum(axis=2)
        return self.weights - shared.reshape(len(shared), -1)

    def whitened(self, spread: Array) -> Array:
        """Multiply by a square root, which treats all of a block's rows alike."""
        root = np.sqrt(self.weights[:, None])
        found = spread * root
        if self.factors.size:
            ways = self.factors / self._blocks(root)
            values, vectors = np.linalg.eigh(ways @ ways.swapaxes(2, 3))
            ways, grown = vectors.swapaxes(2, 3) @ ways, np.sqrt(1 + np.maximum(values, 0))
            along = self._blocks(found) @ ways.swapaxes(2, 3) / (grown * (1 + grown))[:, :, None]
            self._blocks(found)[:] -= along @ ways
        return found

    def _blocks(self, spread: Array) -> Array:
        return _in_blocks(spread, self.factors.shape[1::2])


class Components(NamedTuple):
    """The sources' sizes and their sampling covariance, with what was found on the way."""

    sizes: Array
    covariance: Array
    #: The inverse covariance of the rows, in which every variance is raised by `floor`.
    inverse: Inverse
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
    shared = layout.blocks(np.concatenate([scales[:, :0], *members], axis=1)).copy()
    source = np.repeat(np.eye(count)[whole], [m.shape[1] for m in members], axis=0)
    draws = np.where(whole, [groups.max() + 1 for groups in layout.groups], spare)
    padding = 1 - layout.spread(np.ones(residuals.shape[1]))
    going, sizes = np.arange(len(left)), np.full((len(left), count), 1 / count)
    ended: list[tuple[Array, ...]] = []
    # A source that the fit absorbs whole has only rounding errors for information.
    lone, least = ~whole * FLOOR, 1e-10 * np.eye(count)
    for rounds_left in reversed(range(25)):
        floor = (sizes * lone).sum(axis=1) * uneven + 1e-9
        own = (sizes[:, None] @ squares)[:, 0] + floor[:, None] + padding
        inverse = Inverse.of(own, shared * np.sqrt(sizes[:, None] @ source.T)[..., None])
        weighted = inverse.times(along)
        across = weighted.swapaxes(1, 2)
        spread = np.linalg.inv(along @ across)
        fitted = left @ across @ spread
        projected = inverse.times(left - fitted @ along)

        moved, weights, lever = squares * projected, inverse.diagonal(), spread @ weighted
        free = weights - (lever * weighted).sum(axis=1)
        trace = (squares @ free[..., None])[..., 0]
        if complete and layout.shape[1] == 1 and not members:
            # Residuals that were expected to hold the floor would make every size too small.
            twice = (weighted @ across @ lever * lever).sum(axis=1) + weights * (2 * free - weights)
            trace -= floor[:, None] * (squares @ twice[..., None])[..., 0]
        if members:
            pulls = shared @ layout.blocks(projected).swapaxes(2, 3)
            layout.blocks(moved)[:] += source.T @ (shared * pulls)
            sums = shared @ layout.blocks(weighted).swapaxes(2, 3)
            through = shared @ inverse.factors.swapaxes(2, 3)
            kept = (shared * shared * layout.blocks(inverse.weights[:, None])).sum(axis=(1, 3))
            kept -= (through @ inverse.core * through).sum(axis=(1, 3))
            kept -= (sums @ spread[:, None] * sums).sum(axis=(1, 3))
            trace += (kept[:, None] @ source)[:, 0]
        absorbed = moved @ across
        information = inverse.times(moved) @ moved.swapaxes(1, 2)
        information -= absorbed @ spread @ absorbed.swapaxes(1, 2)
        # Residuals that happen to be small would promise no information at all.
        expected, diagonal = trace**2 / draws, information.reshape(len(sizes), -1)[:, :: count + 1]
        diagonal += np.maximum(0.5 * expected - diagonal, 0) + 1e-9 * expected
        score = (moved @ projected.swapaxes(1, 2))[..., 0] - trace
        step = _step(sizes, score, information + least)
        sizes = sizes + step
        done = ((step[:, None] @ information @ step[..., None])[:, 0, 0] < 1e-3) | (not rounds_left)
        if done.any():
            found = going, sizes, information, floor, spread, fitted, *inverse
            ended.append(tuple(array[done] for array in found))
            if done.all():
                break
            going, sizes, uneven, left, along, squares, shared = (
                array[~done] for array in (going, sizes, uneven, left, along, squares, shared)
            )
    going, *joined = map(np.concatenate, zip(*ended))
    order = np.argsort(going)
    sizes, information, floor, spread, fitted, *parts = (array[order] for array in joined)
    covariance = 2 * np.linalg.pinv(information, hermitian=True, rcond=1e-15)
    misfit = residuals - (fitted @ basis)[:, 0]
    return Components(np.maximum(sizes, 0), covariance, Inverse(*parts), floor, spread, misfit)


def mean_squares(
    layout: Layout, found: Components, point: Array, levels: Array
) -> tuple[Array, Array, Array, Array]:
    """Split the misfit into what replicates share and what they do not.

    Returns both sums of squares, and the degrees of freedom of each before the model's are taken.
    Replicates have the same `point`, and rows numbered −1 take no part.
    """
    used = point >= 0
    white = found.inverse.whitened(layout.spread(found.misfit[:, None]))[:, 0].take(layout.place, 1)
    weight = 1 - found.floor[:, None] * found.inverse.diagonal().take(layout.place, 1)
    white, weight, levels = white * used, weight * used, levels * used[..., None]
    sets = point + 1 + (point.max() + 2) * np.arange(len(point))[:, None]
    count = np.bincount(sets.ravel())[sets]
    between = (white * np.bincount(sets.ravel(), white.ravel())[sets] / count).sum(axis=1)
    points = (weight / count).sum(axis=1)
    # A level that belongs to one well is fitted partly to the scatter between replicates.
    sums = sums_by_label(sets, levels)
    own = (levels * (levels - sums[sets] / count[..., None])).sum(axis=(1, 2))
    within = np.maximum((white**2).sum(axis=1) - between, np.maximum(1e-12 * between, 1e-300))
    return between, within, points + own, weight.sum(axis=1) - points - own


def _step(sizes: Array, score: Array, information: Array) -> Array:
    """Return Newton's step, with no size falling below a tenth. `information` is overwritten."""
    each, unit, least = np.arange(len(sizes)), np.eye(sizes.shape[1]), -0.9 * sizes
    scale, pull = 1 / np.maximum(sizes, 1e-100), score[..., None].copy()
    while True:
        step = np.linalg.solve(information, pull)[..., 0]
        excess = step * scale
        worst = excess.argmin(axis=1)
        if not len(own := each[excess[each, worst] < -0.9]):
            return step
        # That size's equation now only holds it at its least, so it must leave the others' too.
        held = own, worst[own]
        pull[own, :, 0] -= information[held] * least[held][:, None]
        information[held] = information[own, :, held[1]] = unit[held[1]]
        pull[..., 0][held], scale[held] = least[held], 0.0
