"""Information criteria: the likelihood, less a charge for each parameter."""

import math
from abc import abstractmethod

import attrs
from numpy.random import Generator

from kinetics_core import Criterion, Declined, Fit


@attrs.frozen
class Information(Criterion):
    """−2 log-likelihood plus a penalty. The noise model's parameters are counted too."""

    has_weights = True
    resamples = False

    @abstractmethod
    def penalty(self, parameters: int, observations: int) -> float:
        """Return the charge for the parameters."""

    def score(self, fit: Fit, rng: Generator) -> float | Declined:
        if fit.n_parameters is None:
            return Declined("the model has no parameter count")
        penalty = self.penalty(fit.n_parameters, len(fit.data))
        if not math.isfinite(penalty):
            return Declined(f"{len(fit.data)} values are too few for {fit.n_parameters} parameters")
        if not math.isfinite(fit.log_likelihood):
            return Declined("the likelihood is not finite")
        return -2 * fit.log_likelihood + penalty


@attrs.frozen
class Aic(Information):
    """Akaike's information criterion."""

    def penalty(self, parameters: int, observations: int) -> float:
        return 2 * parameters


@attrs.frozen
class Aicc(Information):
    """Akaike's criterion, corrected for small samples."""

    def penalty(self, parameters: int, observations: int) -> float:
        spare = observations - parameters - 1
        return 2 * parameters * observations / spare if spare > 0 else math.inf


@attrs.frozen
class Bic(Information):
    """Schwarz's Bayesian information criterion, which favours smaller models."""

    def penalty(self, parameters: int, observations: int) -> float:
        return parameters * math.log(observations)
