"""The contract of a model."""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import TypeVar
from unittest import SkipTest

import numpy as np

from ..arrays import Array, Design, Values
from ..fit import Fit, solve
from ..model import Accuracy, Model
from ..parameter import Parameter, check_groups, check_names
from .check import (
    Checks,
    pickled,
    require,
    require_close,
    require_rows,
    rows_of,
    sizes,
    stream,
    unchanged,
)
from .experiments import Experiment, installed, nearby
from .saving import require_saved, results_of

M = TypeVar("M", bound=Model)

#: A solver may choose its grid from the rows that it is asked for, so answers may move this much.
_NUMERICAL = 1e-4


class PredictionChecks(Checks[M]):
    """What holds for anything that predicts, trained surrogates included."""

    @cached_property
    def experiment(self) -> Experiment:
        return self.given.experiment(self.component)

    def predict(self, values: Values | None = None, design: Design | None = None) -> Array:
        case = self.experiment
        return case.model.predict({**case.values, **(values or {})}, design or case.design)

    def agree(self, found: Array, wanted: Array, share: float = _NUMERICAL) -> None:
        design = self.experiment.design
        require_close(found, wanted, share * sizes(wanted, design), design)

    def agree_on(self, rows: Array) -> None:
        whole, design = self.predict(), self.experiment.design
        allowed = _NUMERICAL * sizes(whole, design)[rows]
        found = self.predict(design=rows_of(design, rows))
        require_close(found, whole[rows], allowed, rows_of(design, rows))

    def check_finite_rows(self) -> None:
        """`predict` returns one finite number per row."""
        model = self.experiment.model
        for values in ({}, model.complete({}), nearby(model, 1), nearby(model, 2)):
            require_rows(self.predict(values), self.experiment.design)

    def check_deterministic(self) -> None:
        """Equal calls give equal predictions, whatever was asked in between."""
        first = np.array(self.predict())
        self.predict(nearby(self.experiment.model, 1))
        self.agree(self.predict(), first, 1e-12)

    def check_leaves_inputs(self) -> None:
        """`predict` changes neither the values nor the design."""
        values, design = dict(self.experiment.values), self.experiment.design
        with unchanged(values=values, design=design):
            self.experiment.model.predict(values, design)

    def check_pickles(self) -> None:
        """A pickled copy predicts the same, so it can be sent to workers."""
        case, wanted = self.experiment, self.predict()
        self.agree(pickled(case.model).predict(dict(case.values), case.design), wanted, 1e-12)

    def check_threads(self) -> None:
        """Threads that share one object get what each would get alone."""
        sets = [nearby(self.experiment.model, seed) for seed in range(4)]
        alone = [np.array(self.predict(values)) for values in sets]
        with ThreadPoolExecutor(len(sets)) as pool:
            for found, wanted in zip(pool.map(self.predict, sets * 3), alone * 3):
                self.agree(found, wanted, 1e-12)

    def check_shuffled_rows(self) -> None:
        """A row's prediction does not depend on the order of the rows."""
        self.agree_on(stream().permutation(len(self.experiment.layout)))

    def check_repeated_rows(self) -> None:
        """A row's prediction does not depend on how often it is asked for."""
        size = len(self.experiment.layout)
        self.agree_on(np.repeat(np.arange(size), stream().integers(1, 4, size)))

    def check_omitted_rows(self) -> None:
        """A row's prediction does not depend on which other rows are asked for."""
        size = len(self.experiment.layout)
        scattered = np.sort(stream().permutation(size)[: size // 3 + 1])
        for rows in (scattered, np.arange(size // 2, size), np.array([size // 3])):
            self.agree_on(rows)


class ModelChecks(PredictionChecks[Model]):
    """What holds for a model with parameters."""

    def needs(self, method: str) -> None:
        if getattr(type(self.component), method) is getattr(Model, method):
            raise SkipTest(f"it has no `{method}` of its own")

    def batch(self) -> tuple[list[str], Array]:
        """Return the parameters' names, and three sets of values as rows."""
        case = self.experiment
        names = [p.name for p in case.model.parameters]
        if not names:
            raise SkipTest("it has no parameters")
        sets = (case.values, nearby(case.model, 1), nearby(case.model, 2))
        return names, np.array([[values[name] for name in names] for values in sets])

    def agree_singly(self, found: Array) -> None:
        names, rows = self.batch()
        require(len(found) == len(rows), f"{len(found)} answers for {len(rows)} sets of values.")
        for row, answer in zip(rows, found):
            self.agree(answer, self.predict(dict(zip(names, row))))

    def check_declares_parameters(self) -> None:
        """It names its assay, and has distinct parameters whose typical values are allowed."""
        model = self.component
        require(isinstance(getattr(model, "assay", None), str), "no `assay`.")
        for parameter in model.parameters:
            require(isinstance(parameter, Parameter), f"{parameter!r} is not a Parameter.")
        names = [p.name for p in model.parameters]
        require(len(set(names)) == len(names), f"a name is repeated in {names}.")
        check_groups(model.parameters, {p.name: p.value for p in model.parameters})

    def check_pooled_generation(self) -> None:
        """A `pooled` row holds its generation and all later ones."""
        design = self.experiment.design
        if not {"pooled", "generation"} <= set(design):
            raise SkipTest("its data have no pooled generation")
        whole = self.predict()

        def at(generation: int, pooled: bool) -> Array:
            place = {"generation": generation, "pooled": pooled}
            return self.predict(
                design=design | {k: np.full(len(whole), v) for k, v in place.items()}
            )

        pooled = design | {
            "generation": np.ones(len(whole), int),
            "pooled": np.ones(len(whole), bool),
        }
        allowed = 10 * _NUMERICAL * sizes(whole, design)
        require_close(at(1, True), at(1, False) + at(2, True), allowed, pooled)

    def check_vectorised(self) -> None:
        """Values shaped (n, 1) give the same (n, rows) as n calls."""
        if not self.component.vectorised:
            raise SkipTest("it is not declared `vectorised`")
        names, rows = self.batch()
        values = dict(zip(names, rows.T[..., None]))
        self.agree_singly(self.experiment.model.predict(values, self.experiment.design))

    def check_bind_matches_predict(self) -> None:
        """The bound model gives what `predict` gives, for each row of a batch."""
        self.needs("bind")
        rows = self.batch()[1]
        evaluate = self.experiment.model.bind(self.experiment.design)
        for varied in (None, np.ones(rows.shape[1], dtype=bool)):
            self.agree_singly(evaluate(rows.copy(), varied, Accuracy.EXACT)[:, 0])

    def check_jacobian(self) -> None:
        """The slopes from `bind` match central differences."""
        self.needs("bind")
        case, (names, rows) = self.experiment, self.batch()
        evaluate, design = case.model.bind(case.design), case.design
        lower, upper = np.array([(p.lower, p.upper) for p in case.model.parameters]).T
        varied = lower < upper
        linearised = evaluate(rows[:2].copy(), varied, Accuracy.EXACT).copy()
        shape = (2, 1 + len(names), len(case.layout))
        require(linearised.shape == shape, f"the shape {linearised.shape}, not {shape}.")
        for row, found in zip(rows, linearised):
            for i in np.flatnonzero(varied):
                size, ends = abs(row[i]) or min(upper[i] - lower[i], 1), np.array([row, row])
                ends[:, i] = np.clip(row[i] + np.array([-1e-4, 1e-4]) * size, lower[i], upper[i])
                below, above = evaluate(ends.copy(), None, Accuracy.EXACT)[:, 0]
                slope = (above - below) / (ends[1, i] - ends[0, i])
                allowed = 0.01 * sizes(slope, design) + 1e-3 * sizes(found[0], design) / size
                require_close(found[1 + i], slope, allowed, design, f"a slope along {names[i]} of ")

    def check_guesses(self) -> None:
        """`guesses` gives finite values."""
        self.needs("guesses")
        case = self.experiment
        for guess in case.model.guesses(case.data(noise=0.05)):
            for name, value in guess.items():
                require(np.isfinite(value), f"{value} for {name}.")

    def check_canonical(self) -> None:
        """`canonical` values predict the same as those that they replace."""
        self.needs("canonical")
        names, rows = self.batch()
        model = self.experiment.model
        for values in (dict(zip(names, row.tolist())) for row in rows):
            preferred = model.canonical(dict(values))
            check_names(preferred, names, "The model")
            self.agree(self.predict(preferred), self.predict(values))

    def check_derived(self) -> None:
        """`derived` gives the same quantities for arrays of values as for each set alone."""
        self.needs("derived")
        names, rows = self.batch()
        model, data = self.experiment.model, self.experiment.data()
        together = model.derived(dict(zip(names, rows.T)), data)
        for i, row in enumerate(rows):
            alone = model.derived(dict(zip(names, row)), data)
            require([f.name for f in alone] == [f.name for f in together], "other quantities.")
            for one, many in zip(alone, together):
                found = np.broadcast_to(many.value, len(rows))[i]
                same = np.allclose(found, one.value, rtol=1e-6, atol=1e-12, equal_nan=True)
                require(same, f"{one.name} is {found} in an array, but {one.value} alone.")

    def check_saves(self) -> None:
        """Results that hold it can be saved and loaded, and then give the same curve."""
        case = self.experiment
        problem = case.problem(noise=0.02)
        x = problem.point(np.array([[case.values[name] for name in problem.names]]))
        require_saved(results_of(Fit(problem, x, installed("estimators", "least-squares"))))

    def check_refits(self) -> None:
        """The default estimator finds its own noiseless curve again, to within 1%."""
        self.batch()
        case = self.experiment
        fit = solve(case.problem(noise=0), case.estimator, stream())
        miss = case.miss(fit.expected)
        require(miss <= 0.01, f"a miss of {miss:.1%}, from {fit.values} for {case.values}.")
