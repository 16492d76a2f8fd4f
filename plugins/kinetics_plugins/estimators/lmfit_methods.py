"""Any of lmfit's minimisers."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from numpy.random import Generator

from kinetics_core import Estimator, Fit, Problem, Setting, option
from kinetics_core.arrays import Array
from kinetics_core.runtime.progress import check_cancelled

_LOCAL = (
    "least_squares",
    "leastsq",
    "nelder",
    "lbfgsb",
    "powell",
    "cg",
    "bfgs",
    "tnc",
    "cobyla",
    "slsqp",
    "trust-constr",
)
_SEEDED = ("differential_evolution", "basinhopping", "dual_annealing")
METHODS = (*_LOCAL, *_SEEDED, "shgo")


@attrs.frozen
class Lmfit(Estimator):
    """Any of lmfit's methods, with constraint expressions that tie parameters together."""

    method: str = option("least_squares", "Which of lmfit's methods to use.", choices=METHODS)
    starts: int = option(
        4, "Starting points for a local method; a global one has one.", minimum=1, maximum=10_000
    )
    constraints: Mapping[str, str] = option(
        attrs.Factory(dict), 'Formulas that tie parameters, as in {"death_sd": "0.5 * death_mean"}.'
    )
    max_nfev: int = option(
        20_000, "The most evaluations from each start.", minimum=1, maximum=10**9
    )

    def settings(self) -> Mapping[str, Setting]:
        return {name: Setting(expr=text) for name, text in self.constraints.items()}

    def fit(self, problem: Problem, rng: Generator) -> Fit:
        starts = problem.starts(self.starts if self.method in _LOCAL else 1, rng)
        fits = [self.refit(problem, start, rng) for start in starts]
        return min(fits, key=lambda fit: fit.objective)

    def refit(self, problem: Problem, start: Array, rng: Generator) -> Fit:
        import lmfit

        if not problem.size:
            return Fit(problem, start, self)
        lower, upper = problem.finite_box(start[None])
        # lmfit's map onto a bounded range is flat at the ends, so a start there would never move.
        margin = 1e-3 * np.minimum(upper - lower, 1)
        parameters = lmfit.Parameters()
        for i, value in enumerate(np.clip(start, lower + margin, upper - margin)):
            parameters.add(f"x{i}", value, min=lower[i], max=upper[i])
        scale = np.sqrt(np.clip(problem.objective(start[None])[0], 1e-300, 1e300))
        best = [np.inf, start]

        def residuals(current: Any) -> Array:
            check_cancelled()
            x = np.clip([p.value for p in current.values()], lower, upper)
            found = np.nan_to_num(problem.residuals(x[None])[0] / scale, nan=1e50).clip(-1e50, 1e50)
            if found @ found < best[0]:
                best[:] = found @ found, x
            return found

        seed = {"seed": int(rng.integers(2**31))} if self.method in _SEEDED else {}
        result = lmfit.minimize(
            residuals, parameters, self.method, max_nfev=self.max_nfev, calc_covar=False, **seed
        )
        converged = bool(getattr(result, "success", True)) and not result.aborted
        return Fit(problem, np.array(best[1]), self, converged, {"evaluations": int(result.nfev)})
