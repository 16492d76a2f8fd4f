"""The default estimator."""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import NamedTuple

import attrs
import numpy as np
from numpy.random import Generator

from kinetics_core import Accuracy, Estimator, Fit, FitError, Problem, option
from kinetics_core.arrays import Array
from kinetics_core.fitting.descent import descend
from kinetics_core.fitting.stack import Objectives, products
from kinetics_core.runtime.batches import by_kind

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
        return self._fit([(problem, rng)])[0]

    def fit_each(self, problems: Sequence[Problem], rngs: Sequence[Generator]) -> list[Fit]:
        return by_kind(list(zip(problems, rngs)), lambda task: _kind(task[0]), self._fit)

    def refit(self, problem: Problem, start: Array, rng: Generator) -> Fit:
        return self._refit([(problem, start)])[0]

    def refit_each(
        self, problems: Sequence[Problem], starts: Sequence[Array], rngs: Sequence[Generator]
    ) -> list[Fit]:
        return by_kind(list(zip(problems, starts)), lambda task: task[0].kind, self._refit)

    def reweighted(self, fit: Fit, counts: Array) -> list[Array] | None:
        problem, roots = fit.problem, np.sqrt(counts)
        (block,) = problem.blocks

        def gram(x: Array, members: Array) -> Array:
            distinct = x[:1] if (x == x[0]).all() else x  # They all start at the fit.
            residuals = block.residuals(problem.predicted(block, distinct, Accuracy.FIT))
            return products(residuals * roots[members, None], 0.0)

        starts, box = np.tile(fit.x, (len(counts), 1)), (problem.lower, problem.upper)
        # A gain of one row's share of the objective is a move of about one standard error.
        tolerance = 0.002 / counts.shape[1]
        with np.errstate(all="ignore"):
            found = descend(gram, starts, *box, iterations=50, tolerance=tolerance, damping=1e-5)
        return list(found.x[np.isfinite(found.cost)])

    def _fit(self, tasks: Sequence[tuple[Problem, Generator]]) -> list[Fit]:
        search, (problem, rng) = _Search([task[0] for task in tasks]), tasks[0]
        if len(problem.blocks) > 1:
            return search.polish(self._joined(problem, rng), self)
        if _is_sparse(problem):
            return [search.survey(problem.starts(self.starts or 96, rng, width=1.5), self)]
        usual = problem.size**2 / (4 if problem.size > _EASY else 6)
        count = self.starts or int(min(max(usual, 8), 36))
        starts = np.array([problem.starts(count, rng) for problem, rng in tasks])
        found = search.race(starts)
        if problem.size > _EASY:
            found = search.race(search.crossed(found, starts[0], rng))
        return search.polish(search.finalists(found), self)

    def _refit(self, tasks: Sequence[tuple[Problem, Array]]) -> list[Fit]:
        problems, starts = zip(*tasks)
        return _Search(problems).polish(np.array(starts)[:, None], self)

    def _joined(self, problem: Problem, rng: Generator) -> Array:
        """Start a joint fit from the separate ones, and from the data's own guesses."""
        parts = [problem.part(name) for name in problem.data.conditions]
        alone = [fit.matrix[0] for fit in self.fit_each(parts, [rng] * len(parts))]
        start = problem.point(np.array(alone))
        if not problem.coordinates.n_shared:
            return start[None, None]
        starts = np.vstack([start, problem.guesses()[:3]])[None]
        return _leaders(_Search([problem]).run(starts, Accuracy.SEARCH, 40, 1e-4), 2, 1.02)


def _kind(problem: Problem) -> Hashable:
    """Joint problems and hard ones are searched alone."""
    if len(problem.blocks) > 1 or problem.size > _EASY or _is_sparse(problem):
        return id(problem)
    return problem.kind


class _Ends(NamedTuple):
    """Where descents ended, by problem and start. The cost is NaN where there was no start."""

    x: Array
    cost: Array
    converged: Array


class _Search:
    """Descents on problems of one kind, with a count of each one's evaluations.

    Points are shaped (problem, start, size), and NaN where a problem has fewer than another.
    """

    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems, self.problem = problems, problems[0]
        self.evaluations = np.zeros(len(problems), int)
        self.lower = np.array([problem.lower for problem in problems])
        self.upper = np.array([problem.upper for problem in problems])
        self.objectives = Objectives(problems)

    def run(
        self,
        starts: Array,
        accuracy: Accuracy,
        iterations: int,
        tolerance: float,
        damping: float = 0.03,
    ) -> _Ends:
        given = _given(starts)
        owner, tried = given.nonzero()[0], []

        def gram(x: Array, members: Array) -> Array:
            tried.append(own := owner[members])
            return self.objectives.gram(x, own, accuracy)

        with np.errstate(all="ignore"):
            found = descend(
                gram,
                starts[given],
                self.lower[owner],
                self.upper[owner],
                iterations=iterations,
                tolerance=tolerance,
                damping=damping,
            )
        self.evaluations += np.bincount(np.concatenate([owner[:0], *tried]), None, len(starts))
        ends = _Ends(starts.copy(), np.full(given.shape, np.nan), np.zeros(given.shape, bool))
        ends.x[given], ends.cost[given], ends.converged[given] = (
            found.x,
            found.cost,
            found.converged,
        )
        return ends

    def race(self, starts: Array) -> _Ends:
        found = self.run(starts, Accuracy.SEARCH, 8 if self.problem.size > _EASY else 4, 1e-3)
        leaders = _leaders(found, max(starts.shape[1] // 3, 2))
        return self.run(leaders, Accuracy.SEARCH, 30, 1e-4, 1e-3)

    def crossed(self, found: _Ends, starts: Array, rng: Generator) -> Array:
        """Return one problem's leaders, and copies with a few parameters started afresh.

        Other optima tend to differ in one timer, or in one timer and its share.
        """
        (leaders,), count = _leaders(found, 3, 1.6, apart=1e-3), 2 * len(starts) // 3
        fresh = starts[:count] + 0.7 * self.problem.jitter(count, rng)
        chosen = rng.random(fresh.shape) < 0.25
        chosen |= np.roll(chosen, 1, axis=1)
        return np.vstack([leaders, np.where(chosen, fresh, leaders[0])])[None]

    def finalists(self, found: _Ends) -> Array:
        """Choose the points to polish. Sharp timers mislead the race, and then more get a trial."""
        leaders = _leaders(found, 4, 1.6, apart=1e-3)
        if leaders.shape[1] == 1:
            return leaders
        for i in _given(leaders)[:, 1].nonzero()[0].tolist():
            own, objective = leaders[i, _given(leaders[i])], self.problems[i].objective
            raced, exact = objective(own, Accuracy.SEARCH), objective(own, Accuracy.FIT)
            with np.errstate(all="ignore"):
                doubt = 0.01 + 10 * np.abs(exact / np.maximum(raced, 1e-300) - 1).max()
            leaders[i, np.flatnonzero(raced > raced[0] * (1 + doubt))] = np.nan
        if (open_ := _given(leaders).sum(axis=1) > 1).any():
            rivals = np.where(open_[:, None, None], leaders, np.nan)
            best = _leaders(self.run(rivals, Accuracy.FIT, 12, 1e-4, 1e-4), 2, 1.02, apart=1e-4)
            leaders[open_] = np.nan
            leaders[open_, : best.shape[1]] = best[open_]
        return leaders

    def survey(self, starts: Array, estimator: Estimator) -> Fit:
        """Follow one problem's every start a long way, and keep the ends that may fit as well."""
        found = self.run(starts[None], Accuracy.SEARCH, 20, 1e-3)
        found = self.run(_leaders(found, len(starts) // 3), Accuracy.SEARCH, 40, 1e-4, 1e-3)
        (leaders,) = _leaders(found, found.x.shape[1], 1.5)
        # Of ends that fit equally well, the one nearest the first guess is the least extreme.
        tied = found.x[found.cost <= 1.002 * found.cost.min()]
        plainest = tied[np.argsort(np.linalg.norm(tied - starts[0], axis=1))[:1]]
        found = self.run(np.vstack([plainest, leaders[:11]])[None], Accuracy.FIT, 20, 1e-4, 1e-4)
        as_good = found.cost[0, 0] <= 1.002 * found.cost.min()
        (fit,) = self.polish(found.x[:, :1] if as_good else _leaders(found, 2), estimator)
        others = [*fit.other_optima, *_leaders(found, 12, 1.5)[0].tolist()]
        return attrs.evolve(fit, other_optima=others)

    def polish(self, starts: Array, estimator: Estimator) -> list[Fit]:
        """Descend to the end from some points, and from any others that the model knows of."""
        found = self.run(starts, Accuracy.FIT, 100, 1e-7, 1e-5)
        ends = _outcomes(found)
        others = list(map(_other_starts, self.problems, (end[0] for end in ends)))
        if most := max(map(len, others)):
            starts = np.full((len(others), most, starts.shape[2]), np.nan)
            for place, points in zip(starts, others):
                place[: len(points)] = points
            again = _outcomes(self.run(starts, Accuracy.FIT, 40, 1e-7, 1e-4))
            ends = [new if len(points) else old for old, new, points in zip(ends, again, others)]
        fits = []
        for problem, (x, cost, converged, near), count in zip(
            self.problems, ends, self.evaluations.tolist()
        ):
            if not cost < np.inf:
                raise FitError(
                    f"Model {problem.model.name!r} gave no finite prediction from any start; "
                    "check its fixed values and bounds."
                )
            fits.append(
                Fit(problem, x, estimator, converged, {"evaluations": count}, other_optima=near)
            )
        return fits


def _other_starts(problem: Problem, x: Array) -> Array:
    """Return a point and those that the model derives from it, or none if it knows of none."""
    if len(problem.blocks) == 1:
        values = dict(zip(problem.names, problem.values(x)[0].tolist()))
        if changed := [list((values | {**o}).values()) for o in problem.model.other_starts(values)]:
            return np.vstack([x, problem.coordinates.encode(np.array(changed))])
    return np.empty((0, len(x)))


def _outcomes(found: _Ends) -> list[tuple[Array, float, bool, list[list[float]]]]:
    """Give each problem's best point, its cost, whether it converged, and the next best points."""
    best = np.arange(len(found.x)), np.argsort(found.cost, kind="stable")[:, 0]
    others = _leaders(found, 4, 1.5)[:, 1:]
    near = [[x for x, k in zip(*own) if k] for own in zip(others.tolist(), _given(others).tolist())]
    return list(zip(found.x[best], found.cost[best].tolist(), found.converged[best].tolist(), near))


def _given(points: Array) -> Array:
    return np.asarray(~np.isnan(points).any(axis=-1))


def _is_sparse(problem: Problem) -> bool:
    """Say whether few design points have anything in them, as with one or two harvests."""
    if problem.size <= _SMALL:
        return False
    filled = np.count_nonzero(np.bincount(problem.data.points[1], problem.data.observed != 0))
    return int(filled) <= problem.size + _SPARE


@lru_cache(maxsize=64)
def _earlier(count: int) -> Array:
    return np.tri(count, k=-1, dtype=bool)


def _leaders(found: _Ends, count: int, within: float = np.inf, apart: float = 0.0) -> Array:
    """Return each problem's best distinct points, whose cost is within a factor of its lowest.

    Points whose costs differ by less than the share `apart` count as one, as in a flat valley.
    """
    if found.x.shape[1] == 1:
        return found.x
    own = np.arange(len(found.x))[:, None]
    order = own, np.argsort(found.cost, kind="stable")
    x, cost = found.x[order], found.cost[order]
    twin = np.abs(x[:, :, None] - x[:, None]).max(axis=3, initial=0) < 0.1
    twin |= cost[..., None] < cost[:, None] * (1 + apart)
    lost = (
        (twin & _earlier(len(twin.T))).any(axis=2)
        | (cost > within * (cost[:, :1] + 1e-300))
        | np.isnan(cost)
    )
    x[lost] = np.nan
    count = max(min(count, (~lost).sum(axis=1).max()), 1)
    return x[own, np.argsort(lost, kind="stable")[:, :count]]
