"""How large each source of scatter is, estimated from one condition's residuals."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc

from ..arrays import Array, label_rows
from ..noise import Scatter

# Rows that are expected to be empty have almost no variance, and would otherwise dominate the
# estimate. While estimating, every row is given this share of the mean independent variance.
_FLOOR = 0.02


class LackOfFit(NamedTuple):
    """The misfit's mean square over that between replicates, and the chance of so large a ratio."""

    ratio: float
    p_value: float


class Variance:
    """Variance components by restricted maximum likelihood, with the model linearised.

    The residuals' covariance is the sum of `sizes[c]` times that of source c. `columns` are the
    residuals' slopes along everything that was fitted, and `point` is `Assay.repeats`.
    """

    def __init__(
        self,
        residuals: Array,
        columns: Array,
        sources: Sequence[Scatter],
        unit: Array,
        point: Array,
    ) -> None:
        self.residuals, self.point = residuals, point
        self.unit = label_rows(unit)[1]
        self.basis = orthonormal(columns)
        self.spare = max(len(residuals) - self.basis.shape[1], 1)
        usable = [s for s in sources if np.isfinite(s.scale).all() and s.scale.any()]
        if all(source.whole_unit for source in usable):
            usable.append(Scatter("constant", np.ones(len(residuals))))
        self.names = [source.name for source in usable]
        self.whole = np.array([source.whole_unit for source in usable])
        norms = np.array([np.sqrt(np.mean(source.scale**2)) for source in usable])
        self.scales = np.array([source.scale for source in usable]) / norms[:, None]

        order, count = np.argsort(self.unit, kind="stable"), np.bincount(self.unit)
        self._place = np.empty(len(unit), dtype=np.intp)
        self._place[order] = np.arange(len(unit)) - np.repeat(np.cumsum(count) - count, count)
        self._shape = len(count), int(count.max())
        self._scale = max(residuals @ residuals / self.spare, 1e-200)
        self._estimate()
        if len(usable) == 1 and usable[0].known:
            squares = np.sum((residuals / usable[0].scale) ** 2)
            if chdtrc(self.spare, squares) > 0.05:
                self.sizes, self.covariance, self.spare = norms**2, np.full((1, 1), 1e-12), 10**6

    def parts(self, directions: Array) -> Array:
        """Return DᵀV D for each source's covariance V, for directions D shaped (rows, k)."""
        weighted = self.scales[..., None] * directions
        parts = weighted.transpose(0, 2, 1) @ weighted
        for c in np.flatnonzero(self.whole):
            sums = self._by_unit(weighted[c]).sum(axis=1)
            parts[c] = sums.T @ sums
        return parts

    def draw(self, rng: np.random.Generator) -> Array:
        """Draw residuals. The sizes are drawn too, since they are only estimates."""
        residuals = np.zeros(len(self.unit))
        for whole in (False, True):
            sizes = self.sizes * (self.whole == whole)
            if sizes.any():
                mask = (self.whole == whole) * 1.0
                freedom = max(2 * sizes.sum() ** 2 / (mask @ self.covariance @ mask), 2.0)
                sizes = sizes * self.inflation * freedom / rng.chisquare(freedom)
                for size, scale in zip(sizes[sizes > 0], self.scales[sizes > 0]):
                    normal = rng.standard_normal(self._shape[0] if whole else len(scale))
                    residuals += np.sqrt(size) * scale * (normal[self.unit] if whole else normal)
        return residuals

    @property
    def independent(self) -> float:
        """The mean variance of a row, less what its unit shares."""
        return float(self.sizes[~self.whole].sum())

    @property
    def lack_of_fit(self) -> LackOfFit | None:
        """None without replicates."""
        return self._replicates[0]

    @property
    def inflation(self) -> float:
        """Replicates share a model's misfit, so where there is some they count for less."""
        return self._replicates[1]

    @cached_property
    def _replicates(self) -> tuple[LackOfFit | None, float]:
        values, vectors = np.linalg.eigh(self._inverse)
        root = (vectors * np.sqrt(np.maximum(values, 0))[:, None]) @ vectors.transpose(0, 2, 1)
        white = (root @ self._by_unit(self._misfit[:, None]))[self.unit, self._place, 0]
        weight = 1 - self._floor * np.einsum("uii->ui", self._inverse)[self.unit, self._place]
        used = self.point >= 0
        white, weight, point = white[used], weight[used], label_rows(self.point[used])[1]
        count = np.bincount(point)
        between = float(np.bincount(point, white) ** 2 @ (1 / count))
        points = float(np.bincount(point, weight) @ (1 / count))
        freedom = points - self.basis.shape[1], float(weight.sum()) - points
        if min(freedom) < 1:
            return None, 1.0
        within = max(white @ white - between, 1e-12 * between, 1e-300)
        ratio = between / freedom[0] / (within / freedom[1])
        test = LackOfFit(ratio, float(fdtrc(*freedom, ratio)))
        overall = (between + within) / sum(freedom)
        return test, between / freedom[0] / overall if test.p_value < 0.01 else 1.0

    def _by_unit(self, columns: Array) -> Array:
        """Lay rows out as (unit, place in the unit, column), padded with zeros."""
        blocks = np.zeros((*self._shape, columns.shape[1]))
        blocks[self.unit, self._place] = columns
        return blocks

    def _estimate(self) -> None:
        """Climb the restricted likelihood with average information, keeping sizes at or above 0."""
        scales, basis = self._by_unit(self.scales.T), self._by_unit(self.basis)
        residuals = self._by_unit(self.residuals[:, None]) / np.sqrt(self._scale)
        flat_basis = (
            basis.reshape(-1, basis.shape[2]) if basis.size else np.zeros((scales[..., 0].size, 0))
        )
        squares, shared = scales**2 * ~self.whole, scales[..., self.whole]
        padding = 1 - self._by_unit(np.ones((len(self.unit), 1)))[..., 0]
        sizes = np.full(len(self.whole), 1 / len(self.whole))
        for _ in range(25):
            floor = _FLOOR * sizes[~self.whole].sum() if np.ptp(self.scales[~self.whole]) else 0.0
            floor += 1e-9
            covariance = (shared * sizes[self.whole]) @ shared.transpose(0, 2, 1)
            np.einsum("uii->ui", covariance)[:] += squares @ sizes + floor + padding
            inverse = np.linalg.inv(covariance)
            weighted = inverse @ basis
            flat = weighted.reshape(flat_basis.shape)
            spread = np.linalg.inv(flat_basis.T @ flat)
            fitted = spread @ (flat.T @ residuals.ravel())
            projected = inverse @ (residuals - basis @ fitted[:, None])

            moved = squares * projected
            moved[..., self.whole] = shared * (shared * projected).sum(axis=1, keepdims=True)
            leverage = ((weighted @ spread) * weighted).sum(axis=2)
            trace = np.einsum("ui,uic->c", np.einsum("uii->ui", inverse) - leverage, squares)
            sums = shared.transpose(0, 2, 1) @ weighted
            trace[self.whole] = ((inverse @ shared) * shared).sum(axis=(0, 1))
            trace[self.whole] -= ((sums @ spread) * sums).sum(axis=(0, 2))
            quadratic = (moved * projected).sum(axis=(0, 1))
            rows = moved.reshape(-1, len(sizes))
            absorbed = flat.T @ rows
            information = (
                rows.T @ (inverse @ moved).reshape(rows.shape) - absorbed.T @ spread @ absorbed
            )
            # Residuals that happen to be small would promise no information at all.
            expected = trace**2 / np.where(self.whole, self._shape[0], self.spare)
            information += np.diag(
                np.maximum(0.5 * expected - np.diag(information), 0) + 1e-9 * expected
            )
            step = _step(sizes, quadratic - trace, information + 1e-200 * np.eye(len(sizes)))
            sizes = sizes + step
            if step @ information @ step < 1e-3:
                break
        self.sizes = np.maximum(sizes, 0) * self._scale
        #: The sampling covariance of `sizes`.
        self.covariance = (
            2 * np.linalg.pinv(information, hermitian=True, rcond=1e-15) * self._scale**2
        )
        self._inverse, self._floor = inverse, floor
        self._misfit = self.residuals / np.sqrt(self._scale) - self.basis @ fitted


def _step(sizes: Array, score: Array, information: Array) -> Array:
    """Return Newton's step, with no size falling to less than a tenth."""
    step, free = np.zeros(len(sizes)), np.ones(len(sizes), dtype=bool)
    while free.any():
        pull = score[free] - information[free][:, ~free] @ step[~free]
        step[free] = np.linalg.solve(information[free][:, free], pull)
        excess = np.where(free, step / np.maximum(sizes, 1e-100), 0)
        if excess.min() >= -0.9:
            break
        worst = excess.argmin()
        step[worst], free[worst] = -0.9 * sizes[worst], False
    return step


def orthonormal(columns: Array) -> Array:
    """Return an orthonormal basis of the columns' span, less directions that barely move."""
    if not columns.size:
        return columns
    sizes = np.linalg.norm(columns, axis=0)
    scaled = columns / np.maximum(sizes, 1e-3 * sizes.max() + 1e-300)
    vectors, strengths, _ = np.linalg.svd(scaled, full_matrices=False)
    return vectors[:, strengths > 1e-5]
