"""The network of Lu et al. (2015)."""

import warnings
from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np
from numpy.random import Generator

from kinetics_core import Dataset, option
from kinetics_core.predictor.formulas import Network
from kinetics_core.predictor.scaling import Scaling
from kinetics_core.surrogate import Runs, Surrogate


@attrs.frozen
class Ann(Surrogate):
    """A network with one hidden layer of logistic units, as in Lu et al. (2015)."""

    hidden: int = option(7, "How many hidden units it has.", minimum=1, maximum=1000)
    steps: int = option(600, "The most steps of L-BFGS in training.", minimum=1, maximum=1_000_000)
    search: bool = option(False, "Try the paper's sizes, 1 to 11 hidden units, and keep the best.")

    def searching(self) -> Self:
        return attrs.evolve(self, search=True)

    def alternatives(self, data: Dataset) -> Sequence[Self]:
        sizes = (7, 8, 10, 11, 6, 5, 4, 2, 1) if self.search else (self.hidden,)
        return [attrs.evolve(self, hidden=size, search=False) for size in sizes]

    def trained(self, data: Dataset, rng: Generator) -> Self:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPRegressor

        runs = Runs.of(data)
        before, z = Scaling.even(runs.x), runs.output_scaling(runs.y)
        network = MLPRegressor(
            hidden_layer_sizes=(self.hidden,),
            activation="logistic",
            solver="lbfgs",
            alpha=1e-5,
            tol=1e-7,
            max_iter=self.steps,
            random_state=int(rng.integers(2**31)),
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.fit(4 * before(runs.x) - 2, z if z.shape[1] > 1 else z[:, 0])
        (first, last), (inner, outer) = network.coefs_, network.intercepts_
        # The logistic function of a is (1 + tanh(a / 2)) / 2.
        hidden = np.vstack([2 * first, inner / 2 - first.sum(axis=0)])
        final = np.vstack([last / 2, outer + last.sum(axis=0) / 2])
        return self.holding(runs, before, Network((hidden, final)))
