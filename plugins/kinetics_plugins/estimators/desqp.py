"""The hybrid search of Miao and colleagues (2012)."""

from typing import Any

import attrs
import numpy as np
from numpy.random import Generator

from kinetics_core import Accuracy, Estimator, Fit, Problem, option
from kinetics_core.arrays import Array
from kinetics_core.runtime.progress import check_cancelled


@attrs.frozen
class Desqp(Estimator):
    """Differential evolution, then sequential quadratic programming."""

    population: int = option(8, "Members for each free parameter.", minimum=1, maximum=10_000)
    generations: int = option(150, "The most rounds of evolution.", minimum=1, maximum=10**6)

    def fit(self, problem: Problem, rng: Generator) -> Fit:
        from scipy.optimize import differential_evolution

        members = problem.starts(max(self.population * problem.size, 5), rng, width=1.5)
        if not problem.size:
            return Fit(problem, members[0], self)
        lower, upper = problem.finite_box(members)

        def objective(columns: Array) -> Array:
            check_cancelled()
            return np.minimum(problem.objective(columns.T.copy(), Accuracy.SEARCH), 1e150)

        found = differential_evolution(
            objective,
            list(zip(lower, upper)),
            init=members,
            maxiter=self.generations,
            tol=1e-3,
            recombination=0.9,
            polish=False,
            vectorized=True,
            updating="deferred",
            rng=rng,
        )
        return self.refit(problem, found.x, rng)

    def refit(self, problem: Problem, start: Array, rng: Generator) -> Fit:
        from scipy.optimize import minimize

        if not problem.size:
            return Fit(problem, start, self)
        scale = max(problem.objective(start[None])[0], 1e-300)

        def value_and_gradient(x: Array) -> tuple[float, Any]:
            check_cancelled()
            gram = problem.gram(x[None])[0] / scale
            if not np.isfinite(gram).all():
                return 1e30, np.zeros(len(x))
            return gram[0, 0], 2 * gram[1:, 0]

        found = minimize(
            value_and_gradient,
            start,
            jac=True,
            method="SLSQP",
            bounds=list(zip(problem.lower, problem.upper)),
            options={"maxiter": 500, "ftol": 1e-10},
        )
        x = np.clip(found.x, problem.lower, problem.upper) if found.fun <= 1 else start
        return Fit(problem, x, self, bool(found.success), {"iterations": int(found.nit)})
