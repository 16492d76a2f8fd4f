"""The maximum-likelihood estimator of Renner, Zurich and Kopp-Schneider (2013)."""

from typing import Any

import attrs
import numpy as np
from scipy.special import gammaln, xlogy

from kinetics_core import Fit
from kinetics_core.arrays import Array, Values

from ..models.ldh_time import LdhTime
from ..wells import wells_of
from .paper import PaperEstimator, Terms
from .ratios import Ratio, Ratios


@attrs.frozen
class RatioLikelihood(PaperEstimator):
    """Cytotoxicity as published: the likelihood of cell numbers alone; Wald intervals.

    A time course is binomial in `cells` starting cells. With concentrations, a value over its
    control mean is normal. A million cells allow only about 0.1% of noise, so on real plates the
    intervals are far too narrow, and the estimates are biased too.
    """

    is_likelihood = True

    @property
    def _least(self) -> float:
        """The variance of rounding to whole cells, below which a normal density means nothing."""
        return 1 / (12 * self.cells**2)

    def terms(self, model: Any, values: Values, ratios: Ratios) -> Terms:
        if isinstance(model, LdhTime):
            return self._binomial(model, values, ratios)
        ratio = Ratio.of(model, values, ratios.design, self.cells, ratios.controls)
        mean, variance = ratio.first_order_mean, ratio.normal_variance + self._least
        count, miss = ratios.wells, mean - ratios.mean
        squares = (count * miss**2 + ratios.squares) / variance
        logs = np.log(variance / self._least)
        return Terms(
            (squares + count * logs).sum(axis=1),
            np.hstack([mean, logs]),
            np.hstack([count * miss / variance, (count - squares) / 2]),
            np.hstack([count / variance, np.broadcast_to(count / 2, mean.shape)]),
        )

    def _binomial(self, model: LdhTime, values: Values, ratios: Ratios) -> Terms:
        """The deviance of each time's mean. Time 0 only gives the scale."""
        edge = 1e-6 / self.cells
        alive = np.clip(model.predict(values, ratios.design), edge, 1 - max(edge, 1e-15))
        seen = self._shares(ratios.mean)
        cells = self.cells * ratios.wells * (ratios.design["time"] > 0)
        deviance = xlogy(seen, seen / alive) + xlogy(1 - seen, (1 - seen) / (1 - alive))
        weight = cells / (alive * (1 - alive))
        return Terms(1 + 2 * deviance @ cells, alive, weight * (alive - seen), weight)

    @staticmethod
    def _shares(ratios: Array) -> Array:
        return np.clip(ratios, 0, 1)

    def log_likelihood(self, fit: Fit) -> float:
        if not isinstance(fit.model, LdhTime):
            return -(fit.objective + len(fit.data) * float(np.log(2 * np.pi * self._least))) / 2
        # That of a perfect fit to each time's mean, less half the deviance.
        ratios, later = Ratios.of(fit.data), fit.data["time"] > 0
        mean, cells = self._shares(ratios.mean)[ratios.sets][later], self.cells
        alive = cells * self._shares(wells_of(fit.data).ratio[later])
        ways = gammaln(cells + 1) - gammaln(alive + 1) - gammaln(cells - alive + 1)
        share = np.clip(mean, 1e-6 / cells, 1 - max(1e-6 / cells, 1e-15))
        best = ways + xlogy(alive, share) + xlogy(cells - alive, 1 - share)
        return float(best.sum() - (fit.objective - 1) / 2)
