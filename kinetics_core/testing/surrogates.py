"""The contract of a surrogate."""

import pickle
from functools import cached_property
from typing import cast

import attrs
import numpy as np

from ..dataset import Dataset
from ..estimator import Trainer
from ..fitting.trained import Trained
from ..surrogate import Runs, Surrogate, predicted_at
from .check import require, stream, unchanged
from .experiments import Experiment
from .models import PredictionChecks
from .saving import require_saved, results_of


class SurrogateChecks(PredictionChecks[Surrogate]):
    """It is trained on three quarters of the runs, and must then predict as any model does."""

    @cached_property
    def untrained(self) -> Experiment:
        return self.given.experiment(self.component)

    def runs(self, held_out: bool) -> Dataset:
        data = self.untrained.data()
        return data.take((data.unit % 4 == 0) == held_out)

    @cached_property
    def experiment(self) -> Experiment:
        trained = self.component.trained(self.runs(False), stream())
        require(isinstance(trained, Surrogate), f"`trained` returned {trained!r}.")
        return attrs.evolve(self.untrained, model=trained)

    def check_trains_a_copy(self) -> None:
        """`trained` returns a new surrogate, and changes neither this one nor the data."""
        data, before = self.runs(False), pickle.dumps(attrs.asdict(self.component))
        with unchanged(data={"observed": data.observed}, design=data.columns):
            trained = self.component.trained(data, stream(1))
        require(trained is not self.component, "the same object.")
        require(pickle.dumps(attrs.asdict(self.component)) == before, "its own fields changed.")

    def check_repeats(self) -> None:
        """Equal generators train equal surrogates."""
        case, again = self.experiment, self.component.trained(self.runs(False), stream())
        self.agree(again.predict(case.values, case.design), self.predict(), 1e-10)

    def check_saves(self) -> None:
        """Results that hold it, once trained, can be saved and loaded."""
        case = self.experiment
        trainer, trained = cast(Trainer, case.estimator), cast(Surrogate, case.model)
        require_saved(results_of(Trained(trained, self.runs(False), trainer)))

    def check_learns(self) -> None:
        """On unseen runs, each output's error is under half of that of guessing its mean."""
        seen, unseen = Runs.of(self.runs(False)), Runs.of(self.runs(True))
        trained = cast(Surrogate, self.experiment.model)
        errors = np.abs(predicted_at(trained, unseen, unseen.x) - unseen.y).mean(0)
        plain = np.abs(seen.y.mean(axis=0) - unseen.y).mean(axis=0)
        for name, error, guess, span in zip(seen.outputs, errors, plain, seen.spans):
            text = f"{name} is missed by {error:.3g}, and by {guess:.3g} with its mean."
            require(error <= guess / 2 + 0.01 * span, text)
