"""How large each source of scatter is, estimated from one condition's residuals."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc

from ..arrays import Array, label_rows, sums_by_label
from ..noise import Scatter
from ..runtime.batches import by_kind
from .components import FLOOR, Components, Inverse, Layout, components, mean_squares

# Units are taken to share noise if chance would make them so alike less often than this.
_SHARED = 0.05


class LackOfFit(NamedTuple):
    """The misfit's mean square over that between replicates, and the chance of so large a ratio."""

    ratio: float
    p_value: float


class Misses(NamedTuple):
    """One condition's residuals, with what is known of them.

    `columns` are their slopes along everything that was fitted, and `point` is `Assay.repeats`.
    `levels` are an orthonormal basis of those columns that the noise model fitted.
    """

    residuals: Array
    columns: Array
    sources: Sequence[Scatter]
    unit: Array
    point: Array
    levels: Array


def estimated_variances(conditions: Sequence[Misses]) -> list[Variance]:
    """Estimate the sources' sizes, with one that units share only if replicates show it."""
    bases = orthonormals([misses.columns for misses in conditions])
    own = [[source for source in misses.sources if source.groups is None] for misses in conditions]
    found = by_kind(list(map(Variance, conditions, bases, own)), Variance.kind, _estimated)
    found = list(map(_widened, found, conditions, own))
    for variance in found:
        del variance.working
    return found


def _widened(variance: Variance, misses: Misses, own: Sequence[Scatter]) -> Variance:
    for source in misses.sources:
        if source.groups is not None and variance.chance_of_sharing(source) < _SHARED:
            (wider,) = _estimated([Variance(misses, variance.basis, [*own, source])])
            size = wider.sizes[wider.names.index(source.name)] * wider.inflation
            if size <= source.most**2 * np.mean(source.scale**2):
                return wider
    return variance


def _estimated(variances: list[Variance]) -> list[Variance]:
    """Fill in the sizes and tests of some variances of one kind."""
    first, (rows, rank) = variances[0], variances[0].basis.shape
    layout = Layout(
        [np.arange(rows)] * len(first.whole) if first.plain else first.groups, first.whole
    )
    residuals, basis, scales, point, levels = map(
        np.array, zip(*((v.residuals, v.basis.T, v.scales, v.point, v.levels) for v in variances))
    )
    scale = np.maximum((residuals**2).sum(axis=1) / first.spare, 1e-200)[:, None]
    scaled = residuals / np.sqrt(scale)
    found = components(layout, scaled, basis, scales, first.spare, first.complete)
    sizes, covariance = found.sizes * scale, found.covariance * scale[..., None] ** 2

    between, within, points, left = mean_squares(layout, found, point, levels)
    points, tested = points - rank, np.minimum(points - rank, left) >= 1
    with np.errstate(all="ignore"):
        ratio = between / points / (within / left)
        chance = fdtrc(points, left, ratio)
        overall = (between + within) / (points + left)
        inflation = np.where(tested & (chance < 0.01), between / points / overall, 1.0)

    spare = first.spare
    if first.known:
        norms = np.array([variance.norms for variance in variances])
        squares = ((residuals / (scales[:, 0] * norms)) ** 2).sum(axis=1, keepdims=True)
        sizes = np.where(chdtrc(spare, squares) < 0.05, squares / spare, 1.0) * norms**2
        covariance, spare = np.full_like(covariance, 1e-12), 10**6
    # Replicates count for less only in what they do not already share.
    shrunk = np.where([labels is not None for labels in first.labels], 1 / inflation[:, None], 1.0)
    sizes, covariance = sizes * shrunk, covariance * shrunk[:, None] * shrunk[..., None]
    independent = (sizes * ~first.whole).sum(axis=1).tolist()
    tests = zip(tested.tolist(), ratio.tolist(), chance.tolist(), inflation.tolist())
    for i, (v, (test, *statistics, inflated)) in enumerate(zip(variances, tests)):
        v.inflation = inflated
        v.sizes, v.covariance, v.spare, v.independent = (
            sizes[i],
            covariance[i],
            spare,
            independent[i],
        )
        v.lack_of_fit, v.working = LackOfFit(*statistics) if test else None, (layout, found, i)
    return variances


class Variance:
    """Variance components by restricted maximum likelihood, with the model linearised.

    The residuals' covariance is the sum of `sizes[c]` times that of source c.
    `estimated_variances` makes them.
    """

    sizes: Array
    #: The sampling covariance of `sizes`.
    covariance: Array
    #: The mean variance of a row, less what its unit shares.
    independent: float
    #: None without replicates.
    lack_of_fit: LackOfFit | None
    #: Replicates share a model's misfit, so where there is some they count for less.
    inflation: float
    #: While it is being estimated: the working, and this condition's place in it.
    working: tuple[Layout, Components, int]

    def __init__(self, misses: Misses, basis: Array, sources: Sequence[Scatter]) -> None:
        self.residuals, self.point, self.levels = misses.residuals, misses.point, misses.levels
        self.basis, self._unit, rows = basis, misses.unit, len(basis)
        self.spare = max(rows - basis.shape[1], 1)
        usable = [(s, math.sqrt(np.dot(s.scale, s.scale) / rows)) for s in sources]
        usable = [(source, norm) for source, norm in usable if 0 < norm < math.inf]
        if all(source.whole_unit for source, _ in usable):
            usable.append((Scatter("constant", np.ones(rows)), 1.0))
        sources, self.norms = zip(*usable)
        self.names = [source.name for source in sources]
        self.whole = np.array([source.whole_unit for source in sources])
        #: Each source's own `groups`, if it has any.
        self.labels = [source.groups for source in sources]
        self.scales = np.array([source.scale / norm for source, norm in usable])
        self.known = len(usable) == 1 and sources[0].known
        self.complete = all(source.complete for source in sources)
        #: Whether each row is a unit, and units share nothing.
        self.plain = len(set(self._unit.tolist())) == rows
        self.plain &= all(labels is None for labels in self.labels)
        most = [
            (s.most * norm) ** 2 for s, norm in usable if not s.whole_unit and s.most < math.inf
        ]
        self._most = sum(most) or math.inf
        #: A factor of the covariance, if that is known and replaces the sources.
        self._factor: Array | None = None

    @cached_property
    def unit(self) -> Array:
        return label_rows(self._unit)[1]

    @cached_property
    def groups(self) -> list[Array]:
        """For each source, the rows that one of its draws may move together."""
        return [self.unit if own is None else label_rows(own)[1] for own in self.labels]

    def kind(self) -> Hashable:
        """Return what conditions must have in common to be estimated together."""
        sources = *self.whole.tolist(), *(labels is None for labels in self.labels)
        groups = None if self.plain else np.array(self.groups).tobytes()
        return self.basis.shape, self.levels.shape, sources, self.known, self.complete, groups

    def chance_of_sharing(self, source: Scatter) -> float:
        """Return the p-value of an F test that a group's units move together along a source."""
        assert source.groups is not None
        layout, found, i = self.working
        first = label_rows(layout.block)[0]
        scale, misfit, basis = map(
            layout.spread, (source.scale[None], found.misfit[i, None], self.basis.T)
        )
        weighted = Inverse(*(part[i, None] for part in found.inverse)).times(scale[None])[0]
        pull, weight, along = (
            layout.blocks(weighted * v).sum(axis=2) for v in (misfit, scale, basis)
        )
        pull, weight = pull[:, 0], weight[:, 0]
        if (used := weight > 0).sum() < 2:
            return 1.0
        group = label_rows(source.groups[first][used])[1]
        totals = np.bincount(group, weight[used])
        between = np.bincount(group, pull[used]) ** 2 @ (1 / totals)
        within = pull[used] ** 2 @ (1 / weight[used]) - between
        # The fit itself follows the groups in part, which costs degrees of freedom.
        along = np.eye(len(totals))[group].T @ along[used]
        freedom = len(totals) - ((along @ found.spread[i]) * along).sum(axis=1) @ (1 / totals)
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
        floor = FLOOR * np.diag(fitted).mean() * np.eye(len(known))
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
        for c in self.whole.nonzero()[0]:
            sums = sums_by_label(self.groups[c], weighted[c])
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
    def excess(self) -> float:
        """The rows' independent variance, over the most that noise could give."""
        return 0.0 if self._factor is not None else self.independent / self._most


def orthonormals(matrices: Sequence[Array]) -> list[Array]:
    """Return an orthonormal basis of each one's columns, less directions that barely move."""
    return by_kind(matrices, np.shape, _orthonormal)


def _orthonormal(matrices: list[Array]) -> list[Array]:
    if not matrices[0].size:
        return matrices
    columns = np.array(matrices)
    sizes = np.linalg.norm(columns, axis=1, keepdims=True)
    scaled = columns / np.maximum(sizes, 1e-3 * sizes.max(axis=2, keepdims=True) + 1e-300)
    vectors, strengths, _ = np.linalg.svd(scaled, full_matrices=False)
    return [
        basis[:, :rank] for basis, rank in zip(vectors, (strengths > 1e-5).sum(axis=1).tolist())
    ]
