"""The contract of a criterion."""

from functools import cached_property
from numbers import Real
from typing import Any, Self

import attrs
import numpy as np
from numpy.random import Generator

from ..criterion import Criterion, Declined
from ..dataset import Dataset
from ..findings import Sampling
from ..fit import Fit
from ..fitting.trained import Trained
from ..parameter import Setting
from ..predictor.formulas import Network
from ..predictor.scaling import Scaling
from ..surrogate import Runs, Surrogate
from .check import CheckFailed, Checks, pickled, require, stream, unchanged
from .experiments import Experiment, Given, fitted
from .saving import require_saved, results_of

_NOISE = 0.02


@attrs.frozen
class _Flat(Surrogate):
    """Each output's mean, whatever the inputs."""

    def trained(self, data: Dataset, rng: Generator) -> Self:
        runs = Runs.of(data)
        weights = np.zeros((len(runs.inputs) + 1, len(runs.outputs)))
        weights[-1] = runs.output_scaling(runs.y).mean(axis=0)
        return self.holding(runs, Scaling.even(runs.x), Network((weights,)))


def _fitted(case: Experiment, settings: dict[str, Setting] | None = None) -> Fit:
    """Fit, and add draws around the optimum for the criteria that need a posterior."""
    fit = fitted(case.estimator, case.problem(_NOISE, settings))
    if not isinstance(fit, Fit) or fit.samples is not None:
        return fit
    box = fit.problem.lower, fit.problem.upper
    draws = np.clip(fit.x + 1e-3 * stream().standard_normal((50, len(fit.x))), *box)
    return attrs.evolve(fit, samples=draws, sampling=Sampling.POSTERIOR)


def _require_score(score: Any) -> None:
    if isinstance(score, Declined):
        require(score.reason.strip(), "it declined with no reason.")
    else:
        require(isinstance(score, Real) and np.isfinite(float(score)), f"{score!r}.")


class CriterionChecks(Checks[Criterion]):
    def score(self, fit: Fit) -> Any:
        """As in a study, one that needs what only a `Fit` has passes over a surrogate."""
        try:
            return self.component.score(fit, stream())
        except AttributeError as error:
            if not isinstance(error.obj, Trained):
                raise
            return Declined(str(error))

    @cached_property
    def first(self) -> tuple[Experiment, Fit, Any]:
        """The first experiment that the criterion does not decline, with its fit and score."""
        score = None
        for case in self.given.experiments():
            fit = _fitted(case)
            if not isinstance(score := self.score(fit), Declined):
                return case, fit, score
        raise CheckFailed(f"it declines all fits ({score}). Give checks_for a model and data.")

    def check_finite_score(self) -> None:
        """`score` returns a finite number."""
        _require_score(self.first[2])

    def check_repeats(self) -> None:
        """Equal generators give equal scores."""
        _, fit, score = self.first
        again = self.component.score(fit, stream())
        require(again == score, f"{score}, and then {again}.")

    def check_leaves_inputs(self) -> None:
        """`score` leaves the fit and its data as they were."""
        fit = _fitted(self.first[0])
        arrays = {"expected": fit.expected, "residuals": fit.residuals}
        arrays |= {"x": fit.x} if fit.n_free else {}
        with unchanged(fit=arrays | {"observed": fit.data.observed}, data=fit.data.columns):
            self.component.score(fit, stream())

    def check_pickles(self) -> None:
        """A pickled copy gives the same score, so it can be sent to workers."""
        _, fit, score = self.first
        again = pickled(self.component).score(fit, stream())
        require(again == score, f"{again}, not {score}.")

    def check_lower_is_better(self) -> None:
        """The true model scores lower than one that plainly misfits."""
        case, _, score = self.first
        if isinstance(case.model, Surrogate):
            poor = _fitted(attrs.evolve(case, model=_Flat()))
        else:
            name, wrong = case.misplaced()
            poor = _fitted(case, {n: Setting(v) for n, v in {**case.values, name: wrong}.items()})
        worse = self.component.score(poor, stream())
        require(not isinstance(worse, Declined), f"it scores the true model, but {worse}.")
        require(score < worse, f"{score} for the true model, and {worse} for the other.")

    def check_charges_parameters(self) -> None:
        """Of two fits with the same curve, the one with more free parameters scores no lower."""
        case, fit, score = self.first
        if fit.n_free:
            held = _fitted(case, {name: Setting(value) for name, value in fit.values.items()})
            simpler = self.component.score(held, stream())
            fair = isinstance(simpler, Declined) or simpler <= score + 1e-6 * abs(score)
            require(fair, f"{score} with {fit.n_free} free parameters, and {simpler} with none.")

    def check_saves(self) -> None:
        """Results that it ranked can be saved and loaded."""
        require_saved(results_of(self.first[1], self.component))

    def check_scores_or_declines(self) -> None:
        """It scores a fit of any kind, even one with no parameter count, or declines it."""
        for case in Given(None, None, {}).experiments():
            _require_score(self.score(_fitted(case)))
