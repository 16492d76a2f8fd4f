"""A model as a simulator runs it, so that the simulator's options can be fitted too."""

from collections.abc import Sequence
from typing import ClassVar

import attrs
from numpy.random import Generator

from kinetics_core import Doubt, Fit, Parameter, Simulator, WrappedModel
from kinetics_core.arrays import Array, Design, Values


@attrs.frozen
class SimulatedModel(WrappedModel):
    """A model with some of its simulator's options as further parameters."""

    nests: ClassVar = {}  # Fits by simulation are not optima, so no nested test holds for them.

    simulator: Simulator
    inferred: tuple[Parameter, ...] = ()

    @property
    def parameters(self) -> Sequence[Parameter]:
        return (*self.inner.parameters, *self.inferred)

    def simulate(self, values: Values, design: Design, rng: Generator) -> Array:
        """Draw one realisation."""
        simulator, own = self._split(values)
        return simulator.simulate(self.inner, own, design, rng)

    def predict(self, values: Values, design: Design) -> Array:
        simulator, own = self._split(values)
        return simulator.expectation(self.inner, own, design)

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
