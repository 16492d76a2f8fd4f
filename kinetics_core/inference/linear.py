"""A fit's precision where the model is taken as linear: the sandwich covariance."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Array
from ..model import Accuracy
from .variance import Variance, estimated_variance, orthonormal

if TYPE_CHECKING:
    from ..fit import Fit
    from ..problem import Block

# A direction that the data leave flat is given this standard deviation, in coordinates.
FLAT = 30.0


class BlockSlopes:
    """One condition's residuals and their slopes (rows, coordinates), with any levels refitted."""

    def __init__(self, fit: Fit, block: Block) -> None:
        data, noise = block.data, fit.problem.noise
        with np.errstate(all="ignore"):
            linearised = fit.problem.expected(block, fit.x[None], Accuracy.FIT)
            linearised = np.nan_to_num(linearised[..., data.points[1]], posinf=0, neginf=0)
            linearised[0, 0] = expected = fit.unscaled[block.rows]
            rows = noise.bind(data, np.arange(len(data)))(linearised)[0]
        self.residuals, self.levels = rows[0], orthonormal(noise.nuisance(data, expected))
        self.slopes = rows[1:].T - self.levels @ (self.levels.T @ rows[1:].T)
        self.curvature = self.slopes.T @ self.slopes
        self._fit, self._block = fit, block

    @cached_property
    def variance(self) -> Variance:
        data = self._block.data
        sources = self._fit.problem.noise.scatter(data, self._fit.unscaled[self._block.rows])
        size = np.linalg.norm(self.slopes, axis=0).max(initial=1e-150)
        columns = np.hstack([self.slopes, size * self.levels])
        repeats = data.assay.repeats(data)
        variance = estimated_variance(
            self.residuals, columns, sources, data.unit, repeats, self.levels
        )
        part = self._fit.part(data.conditions[0])
        if (known := data.assay.covariance(part)) is not None:
            strengths, ways = np.linalg.eigh(known)
            moves = np.vstack([part.unscaled, (ways * np.sqrt(np.maximum(strengths, 0))).T])
            factor = part.problem.noise.bind(data, np.arange(len(data)))(moves[None])[0, 1:].T
            variance.consider(factor)
        return variance

    @cached_property
    def meats(self) -> Array:
        return self.variance.parts(self.slopes) * self.variance.inflation


class Linear:
    """Standard errors of any smooth function of a fit's point."""

    def __init__(self, fit: Fit) -> None:
        problem = fit.problem
        self.blocks = [BlockSlopes(fit, block) for block in problem.blocks]
        self.index = problem.index
        self.curvature, self.meat = np.zeros((2, problem.size, problem.size))
        #: For each coordinate, the least variance that a row moved by it can be thought to have.
        self.least = np.full(problem.size, np.inf)
        for block, index in zip(self.blocks, self.index):
            variance, at = block.variance, np.ix_(index, index)
            self.curvature[at] += block.curvature
            self.meat[at] += np.tensordot(variance.sizes, block.meats, 1)
            least = max(variance.independent * variance.inflation, 1e-200)
            self.least[index] = np.minimum(self.least[index], least)
        ridge = np.maximum(self.least / FLAT**2, 1e-13 * np.diag(self.curvature))
        self.inverse = np.linalg.inv(self.curvature + np.diag(ridge))
        self._flat = ridge * np.maximum(self.least, ridge * FLAT**2)
        self._curvatures = np.array([block.curvature for block in self.blocks])
        self._meats = stacked([block.meats for block in self.blocks])
        self._sizes = stacked([block.variance.sizes for block in self.blocks])
        self._size_covariances = stacked([block.variance.covariance for block in self.blocks])
        self._spare = sum(block.variance.spare for block in self.blocks)

    @cached_property
    def covariance(self) -> Array:
        return self.inverse @ (self.meat + np.diag(self._flat)) @ self.inverse

    def contrasts(self, gradients: Array) -> tuple[Array, Array, Array]:
        """Describe linear functions of the point, given as rows.

        Returns their standard errors, Satterthwaite's degrees of freedom, and the rise in the
        objective that one standard error's move brings.
        """
        moves = self._moves(gradients)
        own = moves[:, self.index].transpose(1, 0, 2)
        parts = np.einsum("bcki,bki->bck", own[:, None] @ self._meats, own)
        variance, freedom = self.pooled(parts)
        curvature = ((own @ self._curvatures) * own).sum(axis=(0, 2))
        weights = np.abs(moves) + 1e-300
        least = 0.5 * (weights @ self.least) / weights.sum(axis=1)
        # Along a direction that is exactly flat, the curvature is only rounding error.
        rounding = 1e-13 * moves**2 @ np.diag(self.curvature) + 1e-300
        rise = np.maximum(variance / np.maximum(curvature, rounding), least)
        return np.sqrt(rise * np.abs((moves * gradients).sum(axis=1))), freedom, rise

    def flatness(self, gradients: Array) -> Array:
        """Return the part of each function's standard error that flat directions alone give."""
        return np.sqrt(self._moves(gradients) ** 2 @ self._flat)

    def _moves(self, gradients: Array) -> Array:
        used = gradients.any(axis=0)  # In a joint fit, one condition's coordinates as a rule.
        return gradients[:, used] @ self.inverse[used]

    def pooled(self, parts: Array) -> tuple[Array, Array]:
        """Sum `parts` (condition, source, k) by the sources' sizes; give the freedom too."""
        total = np.tensordot(self._sizes, parts, 2)
        shares = np.divide(parts, total, out=np.zeros_like(parts), where=total > 1e-150)
        spread = ((self._size_covariances @ shares) * shares).sum(axis=(0, 1))
        most = self._spare
        return total, np.clip(2 / np.maximum(spread, 1e-300), min(2, most), most)


def stacked(arrays: list[Array]) -> Array:
    """Stack the conditions' arrays, with zeros for the sources that some lack."""
    whole = np.zeros((len(arrays), *np.max([array.shape for array in arrays], axis=0)))
    for padded, array in zip(whole, arrays):
        padded[tuple(map(slice, array.shape))] = array
    return whole
