"""Prediction error on data that the fit has not seen."""

import attrs
import numpy as np
from numpy.random import Generator

from kinetics_core import Criterion, Declined, Fit, FitError, InputError
from kinetics_core.arrays import Array


def held_out_predictions(fit: Fit, rng: Generator) -> Array:
    """Predict each of the assay's folds from a fit to the others; NaN for rows in no fold."""
    data = fit.data
    folds = data.assay.folds(data, rng)
    predicted = np.full(len(data), np.nan)
    for fold in np.unique(folds[folds >= 0]):
        out = folds == fold
        unseen = data.take(out)
        design = {**unseen.design, "condition": unseen["condition"]}
        predicted[out] = fit.refit(data.take(~out), rng).predict(design)
    return predicted


@attrs.frozen
class CvRmse(Criterion):
    """Cross-validation: the root mean square error on each harvest, left out in turn.

    The error is on the noise model's scale. Data with no harvests are split as their assay says.
    """

    def score(self, fit: Fit, rng: Generator) -> float | Declined:
        try:
            predicted = held_out_predictions(fit, rng)
        except (InputError, FitError):
            return Declined("too few data remain when a harvest is left out")
        tested = ~np.isnan(predicted)
        if not tested.any():
            return Declined("there is no harvest to leave out")
        errors = fit.residuals_of(np.where(tested, predicted, fit.expected))
        error = float(np.sqrt(np.mean(errors[tested] ** 2)))
        return error if np.isfinite(error) else Declined("a held-out prediction is not finite")
