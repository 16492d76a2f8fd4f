"""The Simulator interface."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar, Self

import attrs
import numpy as np
from numpy.random import Generator

from .arrays import Array, Design, Values
from .component import Component
from .errors import InputError
from .model import Model

if TYPE_CHECKING:
    from .fit import Fit

_AVERAGED = 100


@attrs.frozen
class Simulator(Component, ABC):
    """Draws stochastic realisations of a model. It never fits."""

    #: The kind of data that it produces.
    assay: ClassVar[str]

    @abstractmethod
    def simulate(self, model: Model, values: Values, design: Design, rng: Generator) -> Array:
        """Return one observation per row of `design`.

        An optional `replicate` column tells wells apart. Equal generators give equal results.
        """

    def unsuited(self, model: Model) -> str | None:
        """Say why this simulator cannot run a model, if it cannot."""
        if model.assay != self.assay:
            return f"it simulates {self.assay} data, and the model describes {model.assay} data"
        return None

    def expectation(self, model: Model, values: Values, design: Design) -> Array:
        """Return the mean of `simulate`, deterministically. Override it if there is a formula."""
        rng = np.random.default_rng(0)
        return np.mean([self.simulate(model, values, design, rng) for _ in range(_AVERAGED)], 0)

    def resembling(self, fit: Fit) -> Self:
        """Return the simulator with options set so that its data are like those of a fit."""
        return self


@attrs.frozen
class TreeSimulator(Simulator):
    """A simulator that follows single cells, and so can give their family trees."""

    @abstractmethod
    def trees(
        self, model: Model, values: Values, design: Design, rng: Generator
    ) -> dict[str, Array]:
        """Return one row per cell that `simulate` counts with an equal generator."""


def check_suited(simulator: Simulator, model: Model) -> None:
    """Refuse a model that the simulator cannot run."""
    if reason := simulator.unsuited(model):
        raise InputError(
            f"Simulator {simulator.name!r} cannot run {model.name!r}: {reason}.", option="simulator"
        )
