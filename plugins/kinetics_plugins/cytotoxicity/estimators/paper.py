"""What the paper's two estimators share: their objectives' descent, Wald intervals and tests."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np
from numpy.random import Generator
from scipy.special import ndtri

from kinetics_core import Estimator, Fit, FitError, InputError, Problem, option
from kinetics_core.arrays import Array, Values
from kinetics_core.fitting.descent import descend
from kinetics_core.inference.nested import NestedTest, mixture_test
from kinetics_core.inference.quantities import Gradients, Quantities
from kinetics_core.inference.rules import Inference
from kinetics_core.inference.uncertainty import Uncertainty

from ...estimators.least_squares import LeastSquares
from ...noises.constant import Constant
from ..models.curves import CellChain
from .ratios import Ratios


class Terms(NamedTuple):
    """An objective at a batch of points, each followed by its neighbours along the coordinates.

    Half the objective's gradient is Σ `score`·d`moment`, and half its expected curvature is
    Σ `weight`·d`moment`·d`moment`ᵀ.
    """

    cost: Array
    moment: Array
    score: Array
    weight: Array


@attrs.frozen
class PaperEstimator(Estimator):
    """Fits values over their control mean, whatever noise model was asked for."""

    #: True if the objective is −2 log-likelihood, and not a sum of squares of unknown scale.
    is_likelihood: ClassVar[bool]

    cells: float = option(1e6, "How many cells a well starts with.", minimum=1)

    @abstractmethod
    def terms(self, model: Any, values: Values, ratios: Ratios) -> Terms:
        """Evaluate the objective, which must be positive, for values shaped (batch, 1)."""

    def log_likelihood(self, fit: Fit) -> float:
        """Return the log-density of the ratios."""
        count = len(fit.data)
        return float(-count / 2 * (np.log(2 * np.pi * max(fit.objective, 1e-300) / count) + 1))

    def inference(self) -> PaperInference:
        return PaperInference(self)

    def fit(self, problem: Problem, rng: Generator) -> Fit:
        plain = self._plain(problem)
        starts = LeastSquares().fit(plain, rng).x[None]
        ratios = [Ratios.of(block.data) for block in plain.blocks]
        if not np.isfinite(self.gram(plain, ratios, starts)).all():
            starts = plain.guesses()  # Rates that diverged leave no control cells to count.
        return self._descend(plain, ratios, starts)

    def refit(self, problem: Problem, start: Array, rng: Generator) -> Fit:
        problem = self._plain(problem)
        ratios = [Ratios.of(block.data) for block in problem.blocks]
        return self._descend(problem, ratios, start[None])

    def _descend(self, problem: Problem, ratios: list[Ratios], starts: Array) -> Fit:
        found = descend(
            lambda x, _: self.gram(problem, ratios, x),
            starts,
            problem.lower,
            problem.upper,
            iterations=300,
            tolerance=1e-8,
            damping=1e-6,
        )
        best = int(found.cost.argmin())
        if not np.isfinite(found.cost[best]):
            raise FitError(f"{self.name} has no finite objective here; use the default estimator.")
        diagnostics = {"evaluations": found.evaluations}
        return Fit(problem, found.x[best], self, bool(found.converged[best]), diagnostics)

    def _plain(self, problem: Problem) -> Problem:
        if not isinstance(problem.model, CellChain):
            raise InputError(
                f"{self.name} needs a model that counts cells, and {problem.model.name} does not; "
                "use ldh-time, ldh-dose or ldh-power."
            )
        plain = isinstance(problem.noise, Constant)
        return problem if plain else attrs.evolve(problem, noise=Constant())

    def gram(self, problem: Problem, ratios: list[Ratios], x: Array) -> Array:
        """Return the objective, and half its gradient and curvature, as `Problem.gram` does."""
        gram = np.zeros((len(x), 1 + problem.size, 1 + problem.size))
        for merged, index in zip(ratios, problem.index):
            size = len(index)
            steps = np.where(x[:, index] + 1e-6 > problem.coordinates.upper, -1e-6, 1e-6)
            moved = x[:, None, index] + steps[:, None] * np.eye(1 + size, size, -1)
            rows = problem.coordinates.decode(moved.reshape(len(x) * (1 + size), size))[0]
            with np.errstate(all="ignore"):
                terms = self.terms(
                    problem.model, dict(zip(problem.names, rows.T[..., None])), merged
                )
                cost, moment, score, weight = (t.reshape(len(x), 1 + size, -1) for t in terms)
                slopes = (moment[:, 1:] - moment[:, :1]) / steps[..., None]
                gram[:, 0, 0] += cost[:, 0, 0]
                gram[:, 1 + index, 0] += (slopes * score[:, :1]).sum(axis=2)
                curvature = (slopes * weight[:, :1]) @ slopes.transpose(0, 2, 1)
                gram[:, 1 + index[:, None], 1 + index] += curvature
        return gram


@attrs.frozen
class PaperInference(Inference):
    """The paper's intervals and tests, which treat the ratios as independent."""

    estimator: PaperEstimator

    @property
    def assumes_noise(self) -> bool:
        return self.estimator.is_likelihood

    def gram(self, fit: Fit) -> Array:
        ratios = [Ratios.of(block.data) for block in fit.problem.blocks]
        return self.estimator.gram(fit.problem, ratios, fit.x[None])[0]

    def objective(self, fit: Fit) -> float:
        return float(self.gram(fit)[0, 0])

    def log_likelihood(self, fit: Fit) -> float:
        return self.estimator.log_likelihood(fit)

    def noise_parameters(self, fit: Fit) -> int:
        return int(not self.estimator.is_likelihood)

    def uncertainty(self, fit: Fit) -> Uncertainty:
        return Wald(fit, self)

    def test(self, restricted: Fit, full: Fit, boundary: int) -> NestedTest:
        """Give the likelihood-ratio test, and the F test on the extra sum of squares.

        The likelihood does not minimise that sum, so a restriction may lower it; F is then 0.
        """
        count = full.problem.size - restricted.problem.size
        freedom = len(full.data) - full.problem.size
        squares = [
            fit.rss if self.estimator.is_likelihood else fit.objective for fit in (restricted, full)
        ]
        f = max(squares[0] - squares[1], 0.0) / count / max(squares[1] / freedom, 1e-300)
        ratio = max(2 * (full.log_likelihood - restricted.log_likelihood), 0.0)
        return mixture_test(count, boundary, f, freedom, ratio)


class Wald(Uncertainty):
    """Normal intervals for logarithms, from the objective's curvature."""

    widens_for_misfit = False

    def __init__(self, fit: Fit, inference: PaperInference) -> None:
        super().__init__(fit)
        self.inference = inference

    @cached_property
    def covariance(self) -> Array:
        fit = self.fit
        curvature, spare = self.inference.gram(fit)[1:, 1:], len(fit.data) - fit.problem.size
        scale = 1.0 if self.inference.assumes_noise else max(fit.objective / spare, 1e-200)
        # The ridge gives a direction that the data leave flat a vast variance, and not an error.
        ridge = 1e-14 * np.trace(curvature) + 1e-12 * scale
        return scale * np.linalg.inv(curvature + ridge * np.eye(len(curvature)))

    @property
    def method(self) -> str:
        if self.fit.samples is not None:
            return super().method
        return (
            "95% intervals are Wald intervals on the logarithms, which treat values divided by one "
            "control mean as independent (Renner et al. 2013)."
        )

    @classmethod
    def prepare(cls, members: Sequence[Uncertainty], profiled: bool = True) -> None:
        """Do nothing, as Wald limits take no refits."""

    def profile_limits(self, position: int, only: Sequence[int] | None = None) -> Array:
        """Return Wald limits on the quantities' own scales, in place of the profiles' limits."""
        quantities, index = Quantities(self.fit, position), self.fit.problem.index[position]
        count, size, box = len(quantities.lower), len(index), quantities.box
        x = np.tile(self.fit.x[index], (count, 1))
        linearised = Gradients([quantities])(x, np.arange(count), np.zeros(count, int))
        centre, slopes = linearised[:, 0], linearised[:, 1:]
        with np.errstate(all="ignore"):
            error = np.sqrt(((slopes @ self.covariance[np.ix_(index, index)]) * slopes).sum(axis=1))
            half_width = ndtri(0.975) * error * np.array([[-1.0], [1.0]])
            limits = np.where(np.abs(half_width) < 20, centre + half_width, np.nan)
            # A parameter's search scale is log(value + offset); the paper's has no offset.
            values = np.tile(self.fit.matrix[position], (2, 1))
            logs = half_width[:, :size] * np.exp(centre[:size]) / values[:, box.free]
            values[:, box.free] *= np.exp(np.where(np.abs(logs) < 20, logs, np.nan))
            limits[:, :size] = box.scaled(values)[:, box.free]
        return limits
