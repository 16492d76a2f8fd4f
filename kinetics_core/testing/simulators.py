"""The contract of a simulator."""

from functools import cached_property

import numpy as np

from ..arrays import Array
from ..simulator import Simulator
from .check import (
    CheckFailed,
    Checks,
    pickled,
    require,
    require_close,
    require_rows,
    sizes,
    stream,
    unchanged,
)
from .experiments import Experiment

_DRAWS = 100


class SimulatorChecks(Checks[Simulator]):
    @cached_property
    def experiment(self) -> Experiment:
        for case in self.given.experiments():
            if not self.component.unsuited(case.model):
                return case
        raise CheckFailed("it runs none of the models tried. Give checks_for a model that it runs.")

    @property
    def design(self) -> dict[str, Array]:
        case = self.experiment
        wells = [name for name in ("replicate",) if name in case.layout.columns]
        return case.design | {name: case.layout[name].copy() for name in wells}

    def draw(self, seed: int, simulator: Simulator | None = None) -> Array:
        case, simulator = self.experiment, simulator or self.component
        return simulator.simulate(case.model, dict(case.values), self.design, stream(seed))

    def check_finite_rows(self) -> None:
        """`simulate` returns one finite number per row."""
        require_rows(self.draw(0), self.design)

    def check_repeats(self) -> None:
        """Equal generators give equal results."""
        first = np.array(self.draw(0))
        self.draw(1)
        require_close(self.draw(0), first, 0, self.design)

    def check_varies(self) -> None:
        """Different generators give different results."""
        require(not np.array_equal(self.draw(0), self.draw(1)), "the same numbers from both.")

    def check_leaves_inputs(self) -> None:
        """`simulate` changes neither the values nor the design."""
        values, design = dict(self.experiment.values), self.design
        with unchanged(values=values, design=design):
            self.component.simulate(self.experiment.model, values, design, stream())

    def check_pickles(self) -> None:
        """A pickled copy draws the same, so it can be sent to workers."""
        wanted = self.draw(0)
        require_close(self.draw(0, pickled(self.component)), wanted, 0, self.design)

    def check_averages_to_model(self) -> None:
        """The mean of 100 draws is the model's expectation, within five standard errors."""
        draws, truth = np.array([self.draw(i) for i in range(_DRAWS)]), self.experiment.truth
        # The floor is for rare events, of which the draws may hold none.
        allowed = 5 * draws.std(axis=0, ddof=1) / np.sqrt(_DRAWS) + 1e-3 * sizes(truth, self.design)
        require_close(draws.mean(axis=0), truth, allowed, self.design, "a mean of ")
