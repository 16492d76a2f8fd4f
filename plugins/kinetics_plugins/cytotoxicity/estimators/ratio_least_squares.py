"""The least-squares estimator of Renner, Zurich and Kopp-Schneider (2013)."""

from typing import Any

import attrs
import numpy as np

from kinetics_core.arrays import Values

from .paper import PaperEstimator, Terms
from .ratios import Ratio, Ratios


@attrs.frozen
class RatioLeastSquares(PaperEstimator):
    """Cytotoxicity as published: least squares on values over their control mean; Wald intervals.

    The curve is the ratio's second-order mean for `cells` starting cells. Ratios that share a
    control mean are taken as independent, so the intervals are somewhat too narrow.
    """

    is_likelihood = False

    def terms(self, model: Any, values: Values, ratios: Ratios) -> Terms:
        mean = Ratio.of(model, values, ratios.design, self.cells, ratios.controls).second_order_mean
        miss = mean - ratios.mean
        cost = miss**2 @ ratios.wells + ratios.squares.sum()
        return Terms(cost, mean, ratios.wells * miss, np.broadcast_to(ratios.wells, mean.shape))
