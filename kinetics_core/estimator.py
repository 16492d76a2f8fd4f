"""The Estimator interface."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

import attrs

from .component import Component
from .errors import InputError

if TYPE_CHECKING:
    from numpy.random import Generator

    from .arrays import Array
    from .dataset import Dataset
    from .fit import Fit
    from .fitting.trained import Trained
    from .inference.rules import Inference
    from .model import Model, WrappedModel
    from .parameter import Setting
    from .problem import Problem


@attrs.frozen
class Estimator(Component, ABC):
    """Finds parameter values for a problem. It owns starts and convergence."""

    #: What its fits wrap their model in, if anything. Saved results then need not name that class.
    wrappers: ClassVar[tuple[type[WrappedModel], ...]] = ()

    def __init_subclass__(cls) -> None:
        """Keep an inherited method for many fits from passing over its own method."""
        super().__init_subclass__()
        for one, many in (("fit", "fit_each"), ("refit", "refit_each"), ("refit", "reweighted")):
            if one in vars(cls) and many not in vars(cls):
                setattr(cls, many, vars(Estimator)[many])

    @abstractmethod
    def fit(self, problem: Problem, rng: Generator) -> Fit:
        """Search the box `problem.lower` to `problem.upper`, and return the best point."""

    def fit_each(self, problems: Sequence[Problem], rngs: Sequence[Generator]) -> list[Fit]:
        """Fit unrelated problems, each as `fit` would. Override it to share work between them."""
        return list(map(self.fit, problems, rngs))

    def settings(self) -> Mapping[str, Setting]:
        """Return restrictions that its options put on parameters, for every model that has them."""
        return {}

    def refit(self, problem: Problem, start: Array, rng: Generator) -> Fit:
        """Fit a problem whose answer lies near `start`, as when the data were resampled."""
        return self.fit(problem, rng)

    def refit_each(
        self, problems: Sequence[Problem], starts: Sequence[Array], rngs: Sequence[Generator]
    ) -> list[Fit]:
        """As `fit_each`, for `refit`."""
        return list(map(self.refit, problems, starts, rngs))

    def reweighted(self, fit: Fit, counts: Array) -> list[Array] | None:
        """Return the optima when rows count (resample, row) times, less any that were not found.

        The fit is to one condition, with noise that goes `row_by_row`. With None, `refit` is used.
        """
        return None

    def inference(self) -> Inference:
        """Say how its fits are scored and tested. Override it if it has an objective of its own."""
        from .inference.rules import Inference

        return Inference()


@attrs.frozen
class Trainer(Estimator):
    """The estimator of surrogates. A study calls `train` where it would call `fit`."""

    @property
    def races(self) -> bool:
        """True to be given surrogates in turn, by `priority`, each with those trained before it."""
        return False

    @abstractmethod
    def train(
        self, model: Model, data: Dataset, rng: Generator, earlier: Sequence[Trained] = ()
    ) -> Trained:
        """Train a surrogate on runs, and refuse any other model."""

    def fit(self, problem: Problem, rng: Generator) -> Fit:
        raise self.refusal(problem.model)

    def refusal(self, model: Model) -> InputError:
        """Return the error for a model that is no surrogate."""
        text = f"Only surrogates are trained; fit {model.name!r} by least-squares."
        return InputError(text, option="estimator")
