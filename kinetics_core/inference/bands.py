"""95% bands around a fitted curve."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri, stdtrit

from ..arrays import Array, Design, WithJacobian, design_size
from ..model import Accuracy
from .lack_of_fit import is_unsampled, own_error

if TYPE_CHECKING:
    from ..fit import Fit


def pointwise_band(
    fit: Fit,
    design: Design,
    condition: str | None,
    then: Callable[[WithJacobian], WithJacobian] | None,
) -> tuple[Array, Array]:
    """Take percentiles over the fit's samples, or else linearise the model."""
    problem, position = fit.problem, fit.position(condition)
    index, box = problem.index[position], problem.coordinates
    bound = fit.model_in(condition).bind({name: np.asarray(design[name]) for name in design})

    def evaluate(values: Array, varied: Array | None, accuracy: Accuracy) -> WithJacobian:
        expected = bound(values, varied, accuracy)
        return then(expected) if then else expected

    if fit.too_few_draws:
        unknown = np.full(design_size(design), np.nan)
        return unknown, unknown
    if fit.samples is not None and not is_unsampled(fit, position):
        values = box.decode(np.ascontiguousarray(fit.samples[:200, index]))[0]
        low, high = np.nanpercentile(evaluate(values, None, Accuracy.SEARCH)[:, 0], (2.5, 97.5), 0)
        return low, high
    values, chain = box.decode(fit.x[None, index])
    linearised = np.nan_to_num(chain @ evaluate(values, box.varied, Accuracy.FIT))[0]
    centre, gradients = linearised[0], np.zeros((linearised.shape[1], problem.size))
    if not problem.size:
        return centre, centre
    gradients[:, index] = linearised[1:].T
    error, freedom, _ = fit.uncertainty.linear.contrasts(gradients)
    plain = np.nan_to_num(bound(values, None, Accuracy.FIT)[0, 0]) if then else centre
    own = own_error(fit, position, plain) * (centre / np.maximum(plain, 1e-300) if then else 1)
    half_width = np.hypot(stdtrit(freedom, 0.975) * error, ndtri(0.975) * own)
    return np.maximum(centre - half_width, 0 if centre.min() >= 0 else -np.inf), centre + half_width
