"""How far a fit misses a condition beyond its noise, which intervals and bands allow for."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Array
from ..findings import Doubt
from .variance import Variance

if TYPE_CHECKING:
    from ..fit import Fit


def excess_ratio(fit: Fit, position: int) -> float:
    """Return a condition's mean squared miss over what noise explains; 1 unless it lacks fit."""
    variance = _variance(fit, position)
    if not (test := variance.lack_of_fit):
        return max(variance.excess, 1.0)
    if not (test.p_value < 0.01 and test.ratio > 2):
        return 1.0
    part = fit.part(fit.data.conditions[position])
    return test.ratio if _unexplained(part) > 1e-5 else 1.0


def own_error(fit: Fit, position: int, expected: Array) -> Array | float:
    """Return how far a model that lacks fit is typically off at such predictions."""
    part = fit.part(fit.data.conditions[position])
    data, point, ratio = part.data, part.data.points[1], excess_ratio(fit, position)
    if ratio == 1 or (scale := data.assay.misses(part.expected)) is None:
        return 0.0
    miss = np.bincount(point, data.assay.on_model_scale(data) - part.expected)
    size = np.abs(miss).sum() / max(scale.sum(), 1e-300) * np.sqrt(np.pi / 2 * (1 - 1 / ratio))
    return size * np.asarray(data.assay.misses(expected))


def is_unsampled(fit: Fit, position: int) -> bool:
    """Say whether there is a misfit that the samples leave out, as replicates all share it."""
    return fit.sampling.empirical and _variance(fit, position).inflation > 1


def misfit_doubts(fit: Fit, position: int) -> list[Doubt]:
    """Say if the fit misses one condition's data by more than their scatter explains."""
    part = fit.part(fit.data.conditions[position])
    test = _variance(fit, position).lack_of_fit
    if test and excess_ratio(fit, position) > 1:
        chance = "p < 0.001" if test.p_value < 0.001 else f"p = {test.p_value:.3f}"
        why = (
            f"the model misses the data {np.sqrt(test.ratio):.1f} times as far as the scatter "
            f"between replicates explains ({chance})"
        ) + ". Its intervals are widened to match" * fit.uncertainty.widens_for_misfit
    elif not test and (unexplained := _unexplained(part)) > 0.2:
        why = f"the model leaves {unexplained:.0%} of the variation unexplained"
    else:
        return []
    return [
        Doubt(
            "lack-of-fit",
            f"Lack of fit: {why}.",
            if_best=f"Even the best model lacks fit: {why}.",
        )
    ]


def _variance(fit: Fit, position: int) -> Variance:
    return fit.uncertainty.linear.blocks[position].variance


def _unexplained(part: Fit) -> float:
    observed = part.data.assay.on_model_scale(part.data)
    return part.rss / max(float(np.sum((observed - observed.mean()) ** 2)), 1e-300)
