"""A model as a simulator runs it, so that the simulator's options can be fitted too."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from numpy.random import Generator

from kinetics_core import Dataset, Derived, Doubt, Fit, Model, Parameter, Simulator
from kinetics_core.arrays import Array, Design, Values

_AVERAGED = 100


@attrs.frozen
class SimulatedModel(Model):
    """A model with some of its simulator's options as further parameters.

    It predicts by the simulator's `expectation(model, values, design)` if there is one, and
    otherwise by averaging runs from a fixed random stream.
    """

    model: Model
    simulator: Simulator
    inferred: tuple[Parameter, ...] = ()

    def __getattribute__(self, name: str) -> Any:
        """Take on the inner model's identity, which is otherwise a matter of the class."""
        if name in ("name", "assay", "statuses", "divides"):
            return getattr(self.model, name)
        return object.__getattribute__(self, name)

    @property
    def parameters(self) -> Sequence[Parameter]:
        return (*self.model.parameters, *self.inferred)

    def simulate(self, values: Values, design: Design, rng: Generator) -> Array:
        """Draw one realisation."""
        simulator, own = self._split(values)
        return simulator.simulate(self.model, own, design, rng)

    def predict(self, values: Values, design: Design) -> Array:
        simulator, own = self._split(values)
        if expectation := getattr(simulator, "expectation", None):
            return expectation(self.model, own, design)
        rng = np.random.default_rng(0)
        return np.mean([self.simulate(values, design, rng) for _ in range(_AVERAGED)], axis=0)

    def derived(self, values: Values, data: Dataset) -> Sequence[Derived]:
        return self.model.derived(values, data)

    def doubts(self, fit: Fit) -> Sequence[Doubt]:
        if not (names := fit.diagnostics.get("limited_by_prior")):
            return ()
        text = (
            f"The prior's range, not the data, sets a limit of {', '.join(names)}. "
            "Give other bounds to see how much that matters."
        )
        return [Doubt("prior-limited", text)]

    def _split(self, values: Values) -> tuple[Simulator, dict[str, float]]:
        own = {name: float(value) for name, value in values.items()}
        options = {p.name: own.pop(p.name) for p in self.inferred}
        return attrs.evolve(self.simulator, **options), own
