"""The default estimator."""

from typing import Any

import attrs
import numpy as np
from numpy.random import Generator

from kinetics_core import Accuracy, Estimator, Fit, FitError, Problem, option
from kinetics_core.arrays import Array
from kinetics_core.fitting.descent import Descent, descend

# With no more free parameters than this, one race finds the optimum.
_EASY = 8
# Data with few more values than the model has parameters leave many optima, most of them far from
# any guess. Models with no more parameters than `_SMALL` have few optima whatever the data.
_SPARE, _SMALL = 10, 5


@attrs.frozen
class LeastSquares(Estimator):
    """Levenberg–Marquardt from many starts near values taken from the data.

    The starts race at low accuracy, the worse ones dropping out, and the leaders are polished.
    """

    starts: int | None = option(
        None,
        "How many starting points to try; by default, more for more parameters.",
        minimum=1,
        maximum=10_000,
    )

    def fit(self, problem: Problem, rng: Generator) -> Fit:
        search = _Search(problem)
        if len(problem.blocks) > 1:
            return search.polish(self._joined(problem, rng), self)
        if _is_sparse(problem):
            return search.survey(problem.starts(self.starts or 96, rng, width=1.5), self)
        count = self.starts or int(
            np.clip(problem.size**2 / (4 if problem.size > _EASY else 6), 8, 36)
        )
        starts = problem.starts(count, rng)
        found = search.race(starts)
        if problem.size > _EASY:
            found = search.race(search.crossed(found, starts, rng))
        return search.polish(search.finalists(found), self)

    def refit(self, problem: Problem, start: Array, rng: Generator) -> Fit:
        return _Search(problem).polish(start[None], self)

    def _joined(self, problem: Problem, rng: Generator) -> Array:
        """Start a joint fit from the separate ones, and from the data's own guesses."""
        alone = [self.fit(problem.part(name), rng).matrix[0] for name in problem.data.conditions]
        start = problem.point(np.array(alone))
        if not problem.coordinates.n_shared:
            return start[None]
        starts = np.vstack([start, problem.guesses()[:3]])
        return _leaders(_Search(problem).run(starts, Accuracy.SEARCH, 40, 1e-4), 2, 1.02)


class _Search:
    """Descents on one problem, with a count of their evaluations."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.evaluations = problem, 0

    def run(
        self,
        starts: Array,
        accuracy: Accuracy,
        iterations: int,
        tolerance: float,
        damping: Any = 0.03,
    ) -> Descent:
        problem = self.problem
        found = descend(
            lambda x, _: problem.gram(x, accuracy),
            starts,
            problem.lower,
            problem.upper,
            iterations=iterations,
            tolerance=tolerance,
            damping=damping,
        )
        self.evaluations += found.evaluations
        return found

    def race(self, starts: Array) -> Descent:
        found = self.run(starts, Accuracy.SEARCH, 8 if self.problem.size > _EASY else 4, 1e-3)
        return self.run(_leaders(found, max(len(starts) // 3, 2)), Accuracy.SEARCH, 30, 1e-4, 1e-3)

    def crossed(self, found: Descent, starts: Array, rng: Generator) -> Array:
        """Return the leaders, and copies with a few parameters started afresh.

        Other optima tend to differ in one timer, or in one timer and its share.
        """
        leaders = _leaders(found, 3, 1.6, apart=1e-3)
        fresh = starts[: 2 * len(starts) // 3] + 0.7 * self.problem.jitter(
            2 * len(starts) // 3, rng
        )
        chosen = rng.random(fresh.shape) < 0.25
        chosen |= np.roll(chosen, 1, axis=1)
        return np.vstack([leaders, np.where(chosen, fresh, leaders[0])])

    def finalists(self, found: Descent) -> Array:
        """Choose the points to polish. Sharp timers mislead the race, and then more get a trial."""
        leaders = _leaders(found, 4, 1.6, apart=1e-3)
        if len(leaders) == 1:
            return leaders
        raced, exact = (self.problem.objective(leaders, a) for a in (Accuracy.SEARCH, Accuracy.FIT))
        doubt = 0.01 + 10 * np.abs(exact / np.maximum(raced, 1e-300) - 1).max()
        leaders = leaders[~(raced > raced[0] * (1 + doubt))]
        if len(leaders) == 1:
            return leaders
        return _leaders(self.run(leaders, Accuracy.FIT, 12, 1e-4, 1e-4), 2, 1.02, apart=1e-4)

    def survey(self, starts: Array, estimator: Estimator) -> Fit:
        """Follow every start a long way, and keep the many ends that may fit as well."""
        found = self.run(starts, Accuracy.SEARCH, 20, 1e-3)
        found = self.run(_leaders(found, len(starts) // 3), Accuracy.SEARCH, 40, 1e-4, 1e-3)
        leaders = _leaders(found, len(found.x), 1.5)
        # Of ends that fit equally well, the one nearest the first guess is the least extreme.
        tied = found.x[found.cost <= 1.002 * found.cost.min()]
        plainest = tied[np.argsort(np.linalg.norm(tied - starts[0], axis=1))[:1]]
        found = self.run(np.vstack([plainest, leaders[:11]]), Accuracy.FIT, 20, 1e-4, 1e-4)
        best = found.x[:1] if found.cost[0] <= 1.002 * found.cost.min() else _leaders(found, 2)
        fit = self.polish(best, estimator)
        others = [*fit.other_optima, *_leaders(found, 12, 1.5).tolist()]
        return attrs.evolve(fit, other_optima=others)

    def polish(self, starts: Array, estimator: Estimator) -> Fit:
        """Descend to the end from some points, and from any others that the model knows of."""
        found = self.run(starts, Accuracy.FIT, 100, 1e-7, 1e-5)
        best, problem = int(np.argmin(found.cost)), self.problem
        if len(problem.blocks) == 1:
            values = dict(zip(problem.names, problem.values(found.x[best])[0].tolist()))
            changed = [
                list({**values, **other}.values()) for other in problem.model.other_starts(values)
            ]
            if changed:
                starts = np.vstack([found.x[best], problem.coordinates.encode(np.array(changed))])
                found = self.run(starts, Accuracy.FIT, 40, 1e-7, 1e-4)
                best = int(np.argmin(found.cost))
        if not np.isfinite(found.cost[best]):
            raise FitError(
                f"Model {self.problem.model.name!r} gave no finite prediction from any start; "
                "check its fixed values and bounds."
            )
        return Fit(
            problem,
            found.x[best],
            estimator,
            bool(found.converged[best]),
            {"evaluations": self.evaluations},
            other_optima=_leaders(found, 4, 1.5)[1:].tolist(),
        )


def _is_sparse(problem: Problem) -> bool:
    """Say whether few design points have anything in them, as with one or two harvests."""
    data = problem.data
    filled = np.count_nonzero(np.bincount(data.points[1], data.observed != 0))
    return problem.size > _SMALL and filled <= problem.size + _SPARE


def _leaders(found: Descent, count: int, within: float = np.inf, apart: float = 0.0) -> Array:
    """Return the best distinct points, whose cost is within a factor of the lowest.

    Points whose costs differ by less than the share `apart` count as one, as in a flat valley.
    """
    order = np.argsort(found.cost)
    x, cost = found.x[order], found.cost[order]
    twin = np.abs(x[:, None] - x).max(axis=2, initial=0) < 0.1
    twin |= cost[:, None] < cost * (1 + apart)
    keep = ~np.tril(twin, -1).any(axis=1) & ~(cost > within * (cost[0] + 1e-300))
    return x[keep][:count]
