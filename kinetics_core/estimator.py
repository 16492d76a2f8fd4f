"""The Estimator interface."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING

import attrs

from .component import Component

if TYPE_CHECKING:
    from numpy.random import Generator

    from .arrays import Array
    from .fit import Fit
    from .inference.rules import Inference
    from .parameter import Setting
    from .problem import Problem


@attrs.frozen
class Estimator(Component, ABC):
    """Finds parameter values for a problem. It owns starts and convergence."""

    @abstractmethod
    def fit(self, problem: Problem, rng: Generator) -> Fit:
        """Search the box `problem.lower` to `problem.upper`, and return the best point."""

    def settings(self) -> Mapping[str, Setting]:
        """Return restrictions that its options put on parameters, for every model that has them."""
        return {}

    def refit(self, problem: Problem, start: Array, rng: Generator) -> Fit:
        """Fit a problem whose answer lies near `start`, as when the data were resampled."""
        return self.fit(problem, rng)

    def inference(self) -> Inference:
        """Say how its fits are scored and tested. Override it if it has an objective of its own."""
        from .inference.rules import Inference

        return Inference()
