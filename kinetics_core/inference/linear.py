"""A fit's precision where the model is taken as linear: the sandwich covariance."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING

import attrs
import numpy as np

from ..arrays import Array
from ..fitting.stack import predicted_each
from ..model import Accuracy
from ..runtime.batches import Stackable, by_kind, padded
from .variance import Misses, Variance, estimated_variances, orthonormals

if TYPE_CHECKING:
    from ..fit import Fit
    from ..problem import Block

# A direction that the data leave flat is given this standard deviation, in coordinates.
FLAT = 30.0


@attrs.define(eq=False)
class BlockSlopes:
    """One condition's residuals and their slopes (rows, coordinates), with any levels refitted.

    Only the blocks of a `Linear` have a `variance`.
    """

    residuals: Array
    levels: Array
    slopes: Array
    curvature: Array
    #: The length of the longest column of `slopes`.
    size: float
    variance: Variance = attrs.field(init=False)


def block_slopes(pairs: Sequence[tuple[Fit, Block]]) -> list[BlockSlopes]:
    """Linearise some conditions' residuals at their fits."""
    points = [(fit.problem, block, fit.x) for fit, block in pairs]
    found, nuisance = [], []
    with np.errstate(all="ignore"):
        for (fit, block), linearised in zip(pairs, predicted_each(points, Accuracy.FIT, True)):
            data, noise = block.data, fit.problem.noise
            rows = linearised.take(data.points[1], axis=1)
            rows[~np.isfinite(rows)] = 0
            rows[0] = expected = fit.unscaled[block.rows]
            found.append(noise.by_row(data)(rows[None])[0])
            nuisance.append(noise.nuisance(data, expected))
    both = list(zip(found, orthonormals(nuisance)))
    return by_kind(both, lambda pair: (pair[0].shape, pair[1].shape), _refitted)


def _refitted(pairs: Sequence[tuple[Array, Array]]) -> list[BlockSlopes]:
    rows, levels = map(np.array, zip(*pairs))
    slopes = rows[:, 1:].swapaxes(1, 2)
    slopes = slopes - levels @ (levels.swapaxes(1, 2) @ slopes)
    size = np.linalg.norm(slopes, axis=1).max(axis=1, initial=1e-150)
    curvature = slopes.swapaxes(1, 2) @ slopes
    return list(map(BlockSlopes, rows[:, 0].copy(), levels, slopes, curvature, size.tolist()))


def linears(fits: Sequence[Fit]) -> list[Linear]:
    """Linearise some fits, and estimate the variance of each one's residuals."""
    pairs = [(fit, block) for fit in fits for block in fit.problem.blocks]
    blocks, misses = block_slopes(pairs), []
    for (fit, block), found in zip(pairs, blocks):
        data = block.data
        sources = fit.problem.noise.scatter(data, fit.unscaled[block.rows])
        repeats = data.assay.repeats(data)
        columns = np.concatenate([found.slopes, found.size * found.levels], axis=1)
        misses.append(Misses(found.residuals, columns, sources, data.unit, repeats, found.levels))
    for (fit, block), found, variance in zip(pairs, blocks, estimated_variances(misses)):
        found.variance, data = variance, block.data
        part = fit.part(data.conditions[0])
        if (known := data.assay.covariance(part)) is not None:
            strengths, ways = np.linalg.eigh(known)
            moves = np.vstack([part.unscaled, (ways * np.sqrt(np.maximum(strengths, 0))).T])
            variance.consider(part.problem.noise.by_row(data)(moves[None])[0, 1:].T)
    each = iter(blocks)
    members = [(fit.problem.index, list(islice(each, len(fit.problem.blocks)))) for fit in fits]

    def kind(member: tuple[Array, list[BlockSlopes]]) -> object:
        index, blocks = member
        return index.shape, index.tobytes(), *(len(block.variance.sizes) for block in blocks)

    return by_kind(members, kind, _joined)


def _joined(members: Sequence[tuple[Array, list[BlockSlopes]]]) -> list[Linear]:
    whole = Linear(members[0][0], [blocks for _, blocks in members])
    found = list(map(whole.member, range(len(members))))
    for linear, (_, blocks) in zip(found, members):
        linear.blocks = blocks
    return found


class Linear(Stackable):
    """Standard errors of any smooth function of a fit's point. `linears` makes them."""

    own = (
        "inverse",
        "least",
        "covariance",
        "_flat",
        "_stiffness",
        "_spare",
        "_curvatures",
        "_meats",
        "_sizes",
        "_size_covariances",
    )
    blocks: Sequence[BlockSlopes]

    def __init__(self, index: Array, fits: Sequence[Sequence[BlockSlopes]]) -> None:
        """Make the stack of some fits of one kind."""
        blocks, size = [b for own in fits for b in own], int(index.max(initial=-1)) + 1
        variances = [block.variance for block in blocks]

        def gathered(arrays: Sequence[Array]) -> Array:
            whole = padded(arrays)  # With zeros for the sources that some conditions lack.
            return whole.reshape(len(fits), len(index), *whole.shape[1:])

        inflation = np.reshape([v.inflation for v in variances], (len(fits), -1))
        self.index, self._curvatures = index, gathered([block.curvature for block in blocks])
        self._meats = gathered([block.variance.parts(block.slopes) for block in blocks])
        self._meats *= inflation[..., None, None, None]
        self._sizes = gathered([variance.sizes for variance in variances])
        self._size_covariances = gathered([variance.covariance for variance in variances])
        self._spare = np.reshape([v.spare for v in variances], inflation.shape).sum(axis=1)[:, None]
        self.kind = index.shape, index.tobytes(), self._sizes.shape[1:]

        least = np.reshape([v.independent for v in variances], inflation.shape) * inflation
        meats = (self._sizes[..., None, None] * self._meats).sum(axis=2)
        curvature, meat = np.zeros((2, len(fits), size, size))
        #: For each coordinate, the least variance that a row moved by it can be thought to have.
        self.least = np.full((len(fits), size), np.inf)
        for b, own in enumerate(index):
            curvature[:, own[:, None], own] += self._curvatures[:, b]
            meat[:, own[:, None], own] += meats[:, b]
            self.least[:, own] = np.minimum(self.least[:, own], least[:, b, None])
        self.least = np.maximum(self.least, 1e-200)
        self._stiffness = np.einsum("mii->mi", curvature).copy()
        ridge = np.maximum(self.least / FLAT**2, 1e-13 * self._stiffness)
        self._flat = ridge * np.maximum(self.least, ridge * FLAT**2)
        np.einsum("mii->mi", curvature)[:] += ridge
        np.einsum("mii->mi", meat)[:] += self._flat
        self.inverse = np.linalg.inv(curvature)
        self.covariance = self.inverse @ meat @ self.inverse

    def contrasts(self, gradients: Array) -> tuple[Array, Array, Array]:
        """Describe linear functions of the point, given as rows.

        Returns their standard errors, Satterthwaite's degrees of freedom, and the rise in the
        objective that one standard error's move brings.
        """
        moves = self._moves(gradients)
        own = moves.take(self.index, axis=-1).swapaxes(-2, -3)
        each = own[..., None, :, :]
        variance, freedom = self.pooled(((each @ self._meats) * each).sum(axis=-1))
        curvature = ((own @ self._curvatures) * own).sum(axis=-1).sum(axis=-2)
        weights = np.abs(moves) + 1e-300
        least = 0.5 * _along(weights, self.least) / weights.sum(axis=-1)
        # Along a direction that is exactly flat, the curvature is only rounding error.
        rounding = 1e-13 * _along(moves**2, self._stiffness) + 1e-300
        rise = np.maximum(variance / np.maximum(curvature, rounding), least)
        return np.sqrt(rise * np.abs((moves * gradients).sum(axis=-1))), freedom, rise

    def flatness(self, gradients: Array) -> Array:
        """Return the part of each function's standard error that flat directions alone give."""
        return np.sqrt(_along(self._moves(gradients) ** 2, self._flat))

    def _moves(self, gradients: Array) -> Array:
        # In a joint fit, they use one condition's coordinates as a rule.
        used = gradients.any(axis=tuple(range(gradients.ndim - 1))) | (len(self.index) == 1)
        return gradients.compress(used, axis=-1) @ self.inverse.compress(used, axis=-2)

    def pooled(self, parts: Array) -> tuple[Array, Array]:
        """Sum `parts` (condition, source, k) by the sources' sizes; give the freedom too."""
        total = (self._sizes[..., None] * parts).sum(axis=(-3, -2))
        whole = total[..., None, None, :]
        shares = np.divide(parts, whole, out=np.zeros_like(parts), where=whole > 1e-150)
        spread = ((self._size_covariances @ shares) * shares).sum(axis=(-3, -2))
        return total, np.minimum(np.maximum(2 / np.maximum(spread, 1e-300), 2), self._spare)


def _along(rows: Array, vector: Array) -> Array:
    return (rows @ vector[..., None])[..., 0]
