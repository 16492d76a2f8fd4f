"""The score that ranks surrogates."""

import attrs
import numpy as np
from numpy.random import Generator

from kinetics_core import Criterion, Declined, Fit
from kinetics_core.surrogate import Runs

from ..criteria.cross_validation import held_out_predictions
from .training import recorded, run_errors


@attrs.frozen
class CvMae(Criterion):
    """Cross-validation of settled responses: mean absolute error over each output's range.

    Where training has already made held-out predictions, by folds or out of bag, they are used.
    """

    def score(self, fit: Fit, rng: Generator) -> float | Declined:
        if "output" not in fit.data.design_columns:
            return Declined("it scores settled responses only")
        runs, held_out = Runs.of(fit.data), recorded(fit)
        if held_out is None:
            held_out = held_out_predictions(fit, rng).reshape(runs.y.shape)
        error = float(np.nanmean(run_errors(runs, held_out)))
        return error if np.isfinite(error) else Declined("a held-out prediction is not finite")
