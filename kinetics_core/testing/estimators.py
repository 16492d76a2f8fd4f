"""The contract of an estimator."""

from functools import cached_property

import numpy as np

from ..errors import InputError
from ..estimator import Estimator, Trainer
from ..fit import Fit
from ..fitting.trained import Trained
from ..parameter import Setting
from .check import CheckFailed, Checks, pickled, require, require_close, stream, unchanged
from .experiments import Experiment, fitted
from .saving import require_saved, results_of

#: Slight, because estimators differ in the noise that they assume, and none should fail for that.
_NOISE = 0.001


class EstimatorChecks(Checks[Estimator]):
    @cached_property
    def first(self) -> tuple[Experiment, Fit]:
        """The first experiment that the estimator does not refuse, and its fit."""
        refusal = None
        for case in self.given.experiments():
            try:
                return case, fitted(self.component, case.problem(_NOISE))
            except InputError as error:
                refusal = error
        raise CheckFailed(f"it refuses all models ({refusal}). Give checks_for one that it fits.")

    def fit(self, settings: dict[str, Setting] | None = None) -> Fit:
        return fitted(self.component, self.first[0].problem(_NOISE, settings))

    def same(self, other: Fit) -> None:
        case, fit = self.first
        require_close(other.expected, fit.expected, 1e-10 * np.abs(fit.expected), case.design)

    def near_truth(self, fit: Fit) -> None:
        miss = self.first[0].miss(fit.expected)
        require(miss <= 0.05, f"a miss of {miss:.1%}, from {fit.values}.")

    def check_returns_fit(self) -> None:
        """`fit` returns a Fit with a finite point, which names the estimator."""
        fit = self.first[1]
        kind = Trained if isinstance(self.component, Trainer) else Fit
        require(isinstance(fit, kind), f"a {type(fit).__name__}.")
        if kind is Fit:
            require(np.shape(fit.x) == (fit.problem.size,), f"a point shaped {np.shape(fit.x)}.")
            require(np.isfinite(fit.x).all(), f"the point {fit.x}.")
        require(isinstance(fit.estimator, type(self.component)), f"a fit by {fit.estimator!r}.")

    def check_finds_curve(self) -> None:
        """From almost noiseless data, it finds the true curve to within 5%."""
        self.near_truth(self.first[1])

    def check_repeats(self) -> None:
        """Equal generators give equal fits."""
        self.same(self.fit())

    def check_leaves_inputs(self) -> None:
        """`fit` changes neither the data nor the problem's box."""
        problem = self.first[0].problem(_NOISE)
        arrays = {"observed": problem.data.observed, "lower": problem.lower, "upper": problem.upper}
        with unchanged(problem=arrays, data=problem.data.columns):
            fitted(self.component, problem)

    def check_pickles(self) -> None:
        """It and its fits survive pickling, so it can run in workers."""
        pickled(self.component)
        self.same(pickled(self.first[1]))

    def check_saves(self) -> None:
        """Results that hold it and its fit can be saved and loaded."""
        require_saved(results_of(self.first[1]))

    def check_respects_bounds(self) -> None:
        """Estimates and samples stay within bounds that shut out the truth."""
        case = self.first[0]
        name, wrong = case.misplaced()
        low, high = sorted((wrong, wrong + (case.values[name] - wrong) / 4))
        fit = self.fit({name: Setting(lower=low, upper=high)})
        value, slack = fit.values[name], 1e-9 * (high - low)
        require(low - slack <= value <= high + slack, f"{name} = {value}, for {low} to {high}.")
        for points in (fit.x, fit.x if fit.samples is None else fit.samples):
            inside = (fit.problem.lower - 1e-9 <= points) & (points <= fit.problem.upper + 1e-9)
            require(inside.all(), "a point outside `problem.lower` to `problem.upper`.")

    def check_respects_fixed(self) -> None:
        """A parameter that is fixed at a wrong value stays there."""
        name, wrong = self.first[0].misplaced()
        value = self.fit({name: Setting(fixed=wrong)}).values[name]
        require(value == wrong, f"{name} = {value}, though fixed at {wrong}.")

    def check_nothing_free(self) -> None:
        """With every parameter fixed, it returns those values."""
        case = self.first[0]
        case.misplaced()
        fit = self.fit({name: Setting(fixed=value) for name, value in case.values.items()})
        require(case.values.items() <= fit.values.items(), f"{fit.values}, for {case.values}.")

    def check_refits(self) -> None:
        """`refit` finds the curve in the data that it is given, as resampling needs."""
        case, fit = self.first
        again = fit.refit(data := case.data(_NOISE / 2), stream())
        require(np.array_equal(again.data.observed, data.observed), "a fit to other data.")
        self.near_truth(again)
