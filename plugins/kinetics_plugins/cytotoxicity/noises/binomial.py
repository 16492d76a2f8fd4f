"""The default for counts of dead or surviving animals or cells."""

from collections.abc import Sequence

import attrs
import numpy as np
from scipy.special import gammaln, rel_entr, xlog1py, xlogy

from kinetics_core import Dataset, InputError, Noise, Scatter
from kinetics_core.arrays import Array, WithJacobian
from kinetics_core.noise import Residuals
from kinetics_core.runtime.batches import Stackable

#: No outcome is taken as rarer than this.
_RAREST = 1e-12


@attrs.frozen
class Binomial(Noise):
    """Each of a `total` survives or dies independently; the objective is the deviance.

    Where vessels differ by more than that explains, intervals are widened to match.
    """

    assay = "cytotoxicity"

    def bind(self, data: Dataset, point: Array) -> Residuals:
        if "total" not in data.columns:
            raise InputError(
                f"Binomial noise needs counts, and {data.origin.name} has no columns dead and "
                "total. Leave the noise at its default.",
                option="noise",
            )
        return _Deviance(data.observed, data["total"], point)

    def log_likelihood(self, data: Dataset, expected: Array) -> float:
        total, chance = data["total"], np.clip(expected, _RAREST, 1 - _RAREST)
        alive, dead = total * data.observed, total * (1 - data.observed)
        ways = gammaln(total + 1) - gammaln(alive + 1) - gammaln(dead + 1)
        return float((ways + xlogy(alive, chance) + xlog1py(dead, -chance)).sum())

    def n_parameters(self, data: Dataset) -> int:
        return 0

    def scatter(self, data: Dataset, expected: Array) -> Sequence[Scatter]:
        return [Scatter("binomial", np.ones(len(data)), known=True)]

    def observations(self, data: Dataset, expected: Array, residuals: Array) -> Array:
        low, high = np.zeros(len(data)), np.ones(len(data))
        for _ in range(45):
            middle = (low + high) / 2
            short = _signed_deviance(middle, data["total"], expected) > residuals
            low, high = np.where(short, middle, low), np.where(short, high, middle)
        return low


def _signed_deviance(share: Array, total: Array, expected: Array) -> Array:
    chance = np.clip(expected, _RAREST, 1 - _RAREST)
    deviance = 2 * total * (rel_entr(share, chance) + rel_entr(1 - share, 1 - chance))
    return np.sign(chance - share) * np.sqrt(np.maximum(deviance, 0))


class _Deviance(Stackable):
    own, constant = ("share", "total", "point"), 0.0

    def __init__(self, share: Array, total: Array, point: Array) -> None:
        self.share, self.total, self.point = share[None], total[None], point[None]

    def __call__(self, expected: WithJacobian) -> WithJacobian:
        rows = np.take_along_axis(expected, self.point.reshape(-1, 1, self.point.shape[-1]), -1)
        chance = np.clip(rows[:, :1], _RAREST, 1 - _RAREST)
        residual = _signed_deviance(self.share, self.total, chance)
        precision = self.total / (chance * (1 - chance))
        with np.errstate(divide="ignore", invalid="ignore"):
            slope = precision * (chance - self.share) / residual
        rows *= np.where(np.abs(residual) > 1e-5, slope, np.sqrt(precision))
        rows[:, :1] = residual
        return rows
