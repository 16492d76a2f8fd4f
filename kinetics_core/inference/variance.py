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
# Units are taken to share noise if chance would make them so alike less often than this.
_SHARED = 0.05


class LackOfFit(NamedTuple):
    """The misfit's mean square over that between replicates, and the chance of so large a ratio."""

    ratio: float
    p_value: float


def estimated_variance(
    residuals: Array,
    columns: Array,
    sources: Sequence[Scatter],
    unit: Array,
    point: Array,
    levels: Array,
) -> Variance:
    """Estimate the sources' sizes, with one that units share only if replicates show it."""
    own = [source for source in sources if source.groups is None]
    variance = Variance(residuals, columns, own, unit, point, levels)
    for source in sources:
        if source.groups is not None and variance.chance_of_sharing(source) < _SHARED:
            wider = Variance(residuals, columns, [*own, source], unit, point, levels)
            size = wider.sizes[wider.names.index(source.name)] * wider.inflation
            if size <= source.most**2 * np.mean(source.scale**2):
                return wider
    return variance


class Variance:
    """Variance components by restricted maximum likelihood, with the model linearised.

    The residuals' covariance is the sum of `sizes[c]` times that of source c. `columns` are the
    residuals' slopes along everything that was fitted, and `point` is `Assay.repeats`. `levels`
    are an orthonormal basis of those columns that the noise model fitted.
    """

    def __init__(
        self,
        residuals: Array,
        columns: Array,
        sources: Sequence[Scatter],
        unit: Array,
        point: Array,
        levels: Array | None = None,
    ) -> None:
        self.residuals, self.point = residuals, point
        self.levels = np.zeros((len(residuals), 0)) if levels is None else levels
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

        most = np.array([source.most for source in usable]) * norms
        self._most = float(np.square(most[~self.whole & np.isfinite(most)]).sum()) or np.inf
        self.groups = [self.unit if s.groups is None else label_rows(s.groups)[1] for s in usable]
        #: Rows in different blocks are independent.
        self._block = min(self.groups, key=np.max)
        #: A factor of the covariance, if that is known and replaces the sources.
        self._factor: Array | None = None

        order, count = np.argsort(self._block, kind="stable"), np.bincount(self._block)
        self._place = np.empty(len(unit), dtype=np.intp)
        self._place[order] = np.arange(len(unit)) - np.repeat(np.cumsum(count) - count, count)
        self._shape = len(count), int(count.max())
        self._scale = max(residuals @ residuals / self.spare, 1e-200)
        self._estimate()
        if len(usable) == 1 and usable[0].known:
            squares = np.sum((residuals / usable[0].scale) ** 2)
            heterogeneity = squares / self.spare if chdtrc(self.spare, squares) < 0.05 else 1.0
            self.sizes, self.spare = heterogeneity * norms**2, 10**6
            self.covariance = np.full((1, 1), 1e-12)
        # Replicates count for less only in what they do not already share.
        if any(wide := [source.groups is not None for source in usable]):
            shrunk = np.where(wide, 1 / self.inflation, 1.0)
            self.sizes, self.covariance = (
                self.sizes * shrunk,
                self.covariance * np.outer(*[shrunk] * 2),
            )

    def chance_of_sharing(self, source: Scatter) -> float:
        """Return the p-value of an F test that a group's units move together along a source."""
        assert source.groups is not None
        first = label_rows(self.unit)[0]
        scale = self._by_block(source.scale[:, None])
        weighted = self._inverse @ scale
        pull = (weighted * self._by_block(self._misfit[:, None])).sum(axis=(1, 2))
        weight = (weighted * scale).sum(axis=(1, 2))
        if (used := weight > 0).sum() < 2:
            return 1.0
        group = label_rows(source.groups[first][used])[1]
        totals = np.bincount(group, weight[used])
        between = np.bincount(group, pull[used]) ** 2 @ (1 / totals)
        within = pull[used] ** 2 @ (1 / weight[used]) - between
        # The fit itself follows the groups in part, which costs degrees of freedom.
        along = (weighted * self._by_block(self.basis)).sum(axis=1)[used]
        along = np.eye(len(totals))[group].T @ along
        freedom = len(totals) - ((along @ self._spread) * along).sum(axis=1) @ (1 / totals)
        if (spare := used.sum() - len(totals)) < 1 or freedom < 0.5:
            return 1.0
        ratio = between / freedom / max(within / spare, 1e-12 * between, 1e-300)
        return float(fdtrc(freedom, spare, ratio))

    def consider(self, factor: Array) -> None:
        """Adopt the covariance `factor @ factor.T` if the residuals are likelier under it."""
        fitted = np.diag(self.sizes[~self.whole] @ self.scales[~self.whole] ** 2)
        for c in np.flatnonzero(self.whole):
            together = self.groups[c][:, None] == self.groups[c]
            fitted += self.sizes[c] * np.outer(self.scales[c], self.scales[c]) * together
        known = factor @ factor.T
        # Nearly empty rows are far from normal, so neither may gain by them.
        floor = _FLOOR * np.diag(fitted).mean() * np.eye(len(known))
        spare = np.linalg.svd(self.basis)[0][:, self.basis.shape[1] :]
        left, costs = spare.T @ self.residuals, []
        for covariance in (known, fitted):
            reduced = spare.T @ (covariance + floor) @ spare
            costs.append(np.linalg.slogdet(reduced)[1] + left @ np.linalg.solve(reduced, left))
        if costs[0] < costs[1] + 2 * np.count_nonzero(self.sizes > 0.01 * self.sizes.max()):
            self._factor, self.covariance = factor, np.zeros_like(self.covariance)

    def parts(self, directions: Array) -> Array:
        """Return DᵀV D for each source's covariance V, for directions D shaped (rows, k)."""
        if self._factor is not None:
            along = self._factor.T @ directions
            return np.array([along.T @ along / self.sizes.sum()] * len(self.sizes))
        weighted = self.scales[..., None] * directions
        parts = weighted.transpose(0, 2, 1) @ weighted
        for c in np.flatnonzero(self.whole):
            sums = np.zeros((self.groups[c].max() + 1, directions.shape[1]))
            np.add.at(sums, self.groups[c], weighted[c])
            parts[c] = sums.T @ sums
        return parts

    def draw(self, rng: np.random.Generator) -> Array:
        """Draw residuals. The sizes are drawn too, since they are only estimates."""
        if self._factor is not None:
            return self._factor @ rng.standard_normal(self._factor.shape[1])
        residuals = np.zeros(len(self.unit))
        for whole in (False, True):
            sizes = self.sizes * (self.whole == whole)
            if sizes.any():
                mask = (self.whole == whole) * 1.0
                freedom = max(2 * sizes.sum() ** 2 / (mask @ self.covariance @ mask), 2.0)
                sizes = sizes * self.inflation * freedom / rng.chisquare(freedom)
                for c in np.flatnonzero(sizes):
                    draws = self.groups[c] if whole else np.arange(len(residuals))
                    normal = rng.standard_normal(draws.max() + 1)[draws]
                    residuals += np.sqrt(sizes[c]) * self.scales[c] * normal
        return residuals

    @property
    def independent(self) -> float:
        """The mean variance of a row, less what its unit shares."""
        return float(self.sizes[~self.whole].sum())

    @property
    def excess(self) -> float:
        """The rows' independent variance, over the most that noise could give."""
        return 0.0 if self._factor is not None else self.independent / self._most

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
        white = (root @ self._by_block(self._misfit[:, None]))[self._block, self._place, 0]
        weight = 1 - self._floor * np.einsum("uii->ui", self._inverse)[self._block, self._place]
        used = self.point >= 0
        white, weight, point = white[used], weight[used], label_rows(self.point[used])[1]
        count = np.bincount(point)
        between = float(np.bincount(point, white) ** 2 @ (1 / count))
        points = float(np.bincount(point, weight) @ (1 / count))
        # A level that belongs to one well is fitted partly to the scatter between replicates.
        sums = np.zeros((len(count), self.levels.shape[1]))
        np.add.at(sums, point, self.levels[used])
        own = float(np.square(self.levels[used]).sum() - np.square(sums).sum(axis=1) @ (1 / count))
        freedom = points - self.basis.shape[1] + own, float(weight.sum()) - points - own
        if min(freedom) < 1:
            return None, 1.0
        within = max(white @ white - between, 1e-12 * between, 1e-300)
        ratio = between / freedom[0] / (within / freedom[1])
        test = LackOfFit(ratio, float(fdtrc(*freedom, ratio)))
        overall = (between + within) / sum(freedom)
        return test, between / freedom[0] / overall if test.p_value < 0.01 else 1.0

    def _by_block(self, columns: Array) -> Array:
        """Lay rows out as (block, place in the block, column), padded with zeros."""
        blocks = np.zeros((*self._shape, columns.shape[1]))
        blocks[self._block, self._place] = columns
        return blocks

    def _members(self, groups: Array) -> Array:
        """Mark the rows of each of a block's groups, as (block, place in the block, group)."""
        first, number = label_rows(self._block, groups)
        count = np.bincount(self._block[first])
        own = number - (np.cumsum(count) - count)[self._block]
        return self._by_block(np.eye(count.max())[own])

    def _estimate(self) -> None:
        """Climb the restricted likelihood with average information, keeping sizes at or above 0."""
        scales, basis = self._by_block(self.scales.T), self._by_block(self.basis)
        residuals = self._by_block(self.residuals[:, None]) / np.sqrt(self._scale)
        flat_basis = (
            basis.reshape(-1, basis.shape[2]) if basis.size else np.zeros((scales[..., 0].size, 0))
        )
        squares, (whole,) = scales**2 * ~self.whole, np.nonzero(self.whole)
        # A column for each group of a block, and the source that it belongs to.
        members = [self._members(self.groups[c]) * scales[..., c, None] for c in whole]
        shared = np.concatenate([scales[..., :0], *members], axis=2)
        owner = np.repeat(np.eye(len(self.whole))[whole], [m.shape[2] for m in members], axis=0)
        draws = np.where(self.whole, [groups.max() + 1 for groups in self.groups], self.spare)
        padding = 1 - self._by_block(np.ones((len(self.unit), 1)))[..., 0]
        sizes = np.full(len(self.whole), 1 / len(self.whole))
        for _ in range(25):
            floor = _FLOOR * sizes[~self.whole].sum() if np.ptp(self.scales[~self.whole]) else 0.0
            floor += 1e-9
            covariance = (shared * (owner @ sizes)) @ shared.transpose(0, 2, 1)
            np.einsum("uii->ui", covariance)[:] += squares @ sizes + floor + padding
            inverse = np.linalg.inv(covariance)
            weighted = inverse @ basis
            flat = weighted.reshape(flat_basis.shape)
            spread = np.linalg.inv(flat_basis.T @ flat)
            fitted = spread @ (flat.T @ residuals.ravel())
            projected = inverse @ (residuals - basis @ fitted[:, None])

            moved = squares * projected
            moved += (shared * (shared * projected).sum(axis=1, keepdims=True)) @ owner
            leverage = ((weighted @ spread) * weighted).sum(axis=2)
            trace = np.einsum("ui,uic->c", np.einsum("uii->ui", inverse) - leverage, squares)
            sums = shared.transpose(0, 2, 1) @ weighted
            trace += ((inverse @ shared) * shared).sum(axis=(0, 1)) @ owner
            trace -= ((sums @ spread) * sums).sum(axis=(0, 2)) @ owner
            quadratic = (moved * projected).sum(axis=(0, 1))
            rows = moved.reshape(-1, len(sizes))
            absorbed = flat.T @ rows
            information = (
                rows.T @ (inverse @ moved).reshape(rows.shape) - absorbed.T @ spread @ absorbed
            )
            # Residuals that happen to be small would promise no information at all.
            expected = trace**2 / draws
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
        self._inverse, self._floor, self._spread = inverse, floor, spread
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
