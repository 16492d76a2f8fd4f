"""The Criterion interface."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar

import attrs

from .component import Component

if TYPE_CHECKING:
    from numpy.random import Generator

    from .fit import Fit


@attrs.frozen
class Declined:
    """Why a criterion does not apply to a fit."""

    reason: str


@attrs.frozen
class Criterion(Component, ABC):
    """Scores fits to one dataset, so that they can be ranked."""

    #: True if scores are on the scale of −2 log-likelihood, so that differences give weights.
    has_weights: ClassVar[bool] = False
    #: False if `score` neither fits again nor draws from its generator.
    resamples: ClassVar[bool] = True

    @abstractmethod
    def score(self, fit: Fit, rng: Generator) -> float | Declined:
        """Return a score, lower being better. Fits to the same data get equal generators."""
