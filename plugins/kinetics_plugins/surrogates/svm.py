"""The support vector regression of Lu et al. (2015)."""

from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np
from numpy.random import Generator

from kinetics_core import Dataset, option
from kinetics_core.predictor.formulas import SupportVectors
from kinetics_core.predictor.scaling import Scaling
from kinetics_core.surrogate import Runs, Surrogate

MAX_RUNS = 10_000


@attrs.frozen
class Svm(Surrogate):
    """Support vector regression with a radial kernel, as in Lu et al. (2015).

    Inputs and outputs are standardised.
    """

    gamma: float = option(0.25, "How narrow the kernel is.", above=0)
    cost: float = option(1.0, "The penalty on misses beyond epsilon.", above=0)
    epsilon: float = option(0.1, "The miss that costs nothing, in standard deviations.", minimum=0)
    search: bool = option(False, "Try the paper's values of gamma, 0.001 to 1, and keep the best.")

    def searching(self) -> Self:
        return attrs.evolve(self, search=True)

    def alternatives(self, data: Dataset) -> Sequence[Self]:
        gammas = (0.25, 1.0, 0.1, 0.01, 0.001) if self.search else (self.gamma,)
        return [attrs.evolve(self, gamma=gamma, search=False) for gamma in gammas]

    def unsuited(self, data: Dataset) -> str | None:
        return f"it takes at most {MAX_RUNS:,} runs" if len(Runs.of(data).x) > MAX_RUNS else None

    def trained(self, data: Dataset, rng: Generator) -> Self:
        from sklearn.svm import SVR

        runs = Runs.of(data)
        before = Scaling.even(runs.x)
        u, z = before(runs.x), runs.output_scaling(runs.y)
        widths, sizes = (np.where(a.std(axis=0) > 0, a.std(axis=0), 1.0) for a in (u, z))
        weights, offsets = np.zeros_like(z), z.mean(axis=0)
        for j, size in enumerate(sizes):
            machine = SVR(gamma=self.gamma, C=self.cost, epsilon=self.epsilon)
            machine.fit(u / widths, (z[:, j] - offsets[j]) / size)
            weights[machine.support_, j] = size * machine.dual_coef_[0]
            offsets[j] += size * machine.intercept_[0]
        core = SupportVectors(u, self.gamma / widths**2, weights, offsets)
        return self.holding(runs, before, core)
