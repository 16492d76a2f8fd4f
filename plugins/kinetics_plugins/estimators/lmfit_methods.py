"""Any of lmfit's minimisers."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from numpy.random import Generator

from kinetics_core import Estimator, Fit, InputError, Problem, Setting
from kinetics_core.arrays import Array
from kinetics_core.errors import suggest
from kinetics_core.fields import whole_field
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
    """Any of lmfit's methods, with constraint expressions that tie parameters together.

    `constraints` maps a parameter to a formula, as in `{"death_sd": "0.5 * death_mean"}`. Local
    methods run from `starts` points, and global ones from one.
    """

    method: str = attrs.field(default="least_squares")
    starts: int = whole_field(4, 1, 10_000)
    constraints: Mapping[str, str] = attrs.field(factory=dict, converter=dict)
    max_nfev: int = whole_field(20_000, 1, 10**9)

    @method.validator
    def _known(self, _: Any, method: str) -> None:
        if method not in METHODS:
            raise InputError(
                f"lmfit has no method {method!r} here. {suggest(str(method), METHODS)}"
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
