"""The plainest surrogate."""

from typing import Self

import attrs
import numpy as np
from numpy.random import Generator

from kinetics_core import Dataset
from kinetics_core.predictor.formulas import Network
from kinetics_core.predictor.scaling import Scaling
from kinetics_core.surrogate import Runs, Surrogate


@attrs.frozen
class Linear(Surrogate):
    """Linear regression of each output on the inputs as they are."""

    def trained(self, data: Dataset, rng: Generator) -> Self:
        runs = Runs.of(data)
        before = Scaling.linear(runs.x.min(axis=0), runs.x.max(axis=0))
        terms = np.c_[before(runs.x), np.ones(len(runs.x))]
        weights = np.linalg.lstsq(terms, runs.output_scaling(runs.y))[0]
        return self.holding(runs, before, Network((weights,)))
