"""Kriging on inputs warped as a dose response would warp them."""

from typing import Self

import attrs
import numpy as np
from numpy.random import Generator

from kinetics_core import Dataset, option
from kinetics_core.predictor.scaling import Scaling
from kinetics_core.surrogate import Runs, Surrogate

MAX_RUNS = 3000


@attrs.frozen
class GaussianProcess(Surrogate):
    """A Gaussian process for each output, on inputs warped by learnt Hill curves.

    The kernel is Matérn 5/2. Each input's length scale, midpoint and exponent, and the noise, are
    learnt by marginal likelihood under weak priors.
    """

    priority = 2
    tuning_runs: int = option(
        200, "The most runs from which the kernel is learnt.", minimum=1, maximum=MAX_RUNS
    )

    def unsuited(self, data: Dataset) -> str | None:
        return f"it takes at most {MAX_RUNS:,} runs" if len(Runs.of(data).x) > MAX_RUNS else None

    def trained(self, data: Dataset, rng: Generator) -> Self:
        from .kriging import conditioned, learn_settings

        runs = Runs.of(data)
        low, high = runs.x.min(axis=0), runs.x.max(axis=0)
        # A dose's Hill curve starts at zero; any other input's starts well below its range.
        before = Scaling.linear(np.where(low < 0, 2 * low - high, 0.0), high)
        u, z = before(runs.x), runs.output_scaling(runs.y)
        known = self.learnt or {}
        again = (known.get("inputs"), known.get("outputs")) == (runs.inputs, runs.outputs)
        settings = learn_settings(u, z, rng, self.tuning_runs, known["settings"] if again else None)
        return self.holding(runs, before, conditioned(u, z, settings), settings=settings)
