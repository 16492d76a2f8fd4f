"""A branching process in which division stops after some generations."""

from collections.abc import Sequence

import attrs
import numpy as np
from scipy.special import log_ndtr

from kinetics_core import Parameter, Process, Statistic
from kinetics_core.arrays import Array, Values
from kinetics_core.generations import founders

from .branching_2 import FIRST_DIVIDE, Branching2


@attrs.frozen
class BranchingDestiny(Branching2):
    """Lineages divide a normally distributed number of times, then die."""

    @property
    def parameters(self) -> Sequence[Parameter]:
        unit = "divisions"
        return (
            founders,
            FIRST_DIVIDE,
            Parameter(
                "destiny_mean",
                3.5,
                -20,
                30,
                unit,
                "mean number of divisions",
                spread=0.2,
                about=Process.DESTINY,
            ),
            Parameter(
                "destiny_sd",
                1.3,
                0.1,
                20,
                unit,
                "its standard deviation",
                spread=0.4,
                about=Process.DESTINY,
                statistic=Statistic.SPREAD,
            ),
            *self.timers(),
        )

    def dividing(self, values: Values, generation: Array) -> Array:
        def log_share(g: Array) -> Array:
            return log_ndtr((values["destiny_mean"] - g) / values["destiny_sd"])

        return np.exp(log_share(generation) - log_share(generation - 1))

    def steady_from(self, values: Values) -> int:
        # Beyond this generation, 2^g times the share that reaches it is below 1e-8.
        mean, sd = np.maximum(values["destiny_mean"], 0), values["destiny_sd"]
        pull = np.log(2) * sd
        far = mean + sd * (pull + np.sqrt(pull**2 + 2 * (np.log(2) * mean + 16)))
        return int(min(np.max(far) + 2, 80))
