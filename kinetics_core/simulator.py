"""The Simulator interface."""

from abc import ABC, abstractmethod
from typing import ClassVar

import attrs
from numpy.random import Generator

from .arrays import Array, Design, Values
from .component import Component
from .model import Model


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
