"""The mean of several small, well-trained networks."""

from typing import Self

import attrs
import numpy as np
from numpy.random import Generator

from kinetics_core import Dataset, option
from kinetics_core.predictor.formulas import Ensemble, Network
from kinetics_core.predictor.scaling import Scaling
from kinetics_core.surrogate import Runs, Surrogate


@attrs.frozen
class NetworkEnsemble(Surrogate):
    """The mean of small two-layer networks; it suits cascades and sharp thresholds.

    Each is trained by Levenberg–Marquardt, with a weight decay learnt from the data.
    """

    priority = 1
    members: int = option(5, "How many networks are averaged.", minimum=1, maximum=1000)
    hidden: int = option(8, "How many tanh units each layer has.", minimum=1, maximum=40)
    steps: int = option(60, "The most steps in training each network.", minimum=1, maximum=100_000)

    def trained(self, data: Dataset, rng: Generator) -> Self:
        from .marquardt import train_network

        runs = Runs.of(data)
        before = Scaling.even(runs.x)
        u, z = before(runs.x), runs.output_scaling(runs.y)
        members = [
            train_network(u, z, [self.hidden] * 2, self.steps, rng) for _ in range(self.members)
        ]
        layers = tuple(np.array(layer) for layer in zip(*members))
        return self.holding(runs, before, Ensemble(Network(layers)))
