"""The outcome of fitting one model."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from .arrays import Array, Design, design_size
from .dataset import Dataset
from .errors import FitError, InputError
from .estimator import Estimator
from .findings import Doubt, Estimate, Sampling
from .fitted import Fitted
from .fitting.levels import at_levels
from .fitting.stack import predicted_each
from .inference.readout import Leanings, Readout
from .model import Accuracy, Model
from .problem import Problem

if TYPE_CHECKING:
    from .inference.uncertainty import Report, Uncertainty

#: With fewer, more than 2.5% of a distribution lies beyond each extreme draw, on average.
FEWEST_DRAWS = 39


@attrs.frozen(eq=False, slots=False, repr=False)
class Fit(Fitted):
    """A problem with the point `x` that an estimator found. Everything else is computed on use.

    `diagnostics` holds plain data from the estimator, such as its number of evaluations.
    `samples` holds points (n, size) from a bootstrap or a posterior, if there are any; intervals
    then come from them, and `sampling` says how they were drawn. `lost_replicates` counts the
    bootstrap refits that failed. `other_optima` lists further points at which searches ended,
    which intervals take in if they fit nearly as well.
    """

    problem: Problem
    x: Array
    estimator: Estimator
    converged: bool = True
    diagnostics: Mapping[str, Any] = attrs.field(factory=dict)
    samples: Array | None = None
    sampling: Sampling = attrs.field(default=Sampling.NONE, converter=Sampling)
    other_optima: Sequence[Sequence[float]] = ()
    lost_replicates: int = 0

    def __getstate__(self) -> dict[str, Any]:
        return {n: v for n, v in vars(self).items() if n != "readouts"}

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={value:.4g}" for name, value in self.values.items())
        return f"<fit of {self.model.name}: {values}; rss={self.rss:.6g}>"

    @property
    def model(self) -> Model:
        return self.problem.model

    @property
    def data(self) -> Dataset:
        return self.problem.data

    @cached_property
    def matrix(self) -> Array:
        """The parameter values, shaped (conditions, parameters)."""
        return self.problem.values(self.x)

    @cached_property
    def values(self) -> dict[str, float]:
        """Values by name. With several conditions, unshared ones are named `name[condition]`."""
        problem, conditions = self.problem, self.data.conditions
        if len(conditions) == 1:
            return self.values_for(None)
        common = ~problem.coordinates.varied | np.isin(problem.names, problem.shared)
        return {
            name if same else f"{name}[{condition}]": value
            for name, same, column in zip(problem.names, common, self.matrix.T.tolist())
            for condition, value in zip(conditions, column)
        }

    def model_in(self, condition: str | None) -> Model:
        """Return the model at one condition's levels of any factors that it asks for."""
        return at_levels(self.model, self.problem.blocks[self.position(condition)].data)

    def values_for(self, condition: str | None) -> dict[str, float]:
        """Return one condition's values by name."""
        return dict(zip(self.problem.names, self.matrix[self.position(condition)].tolist()))

    def draws(self, condition: str | None = None) -> list[dict[str, Any]]:
        """Return an estimator's own `samples` as rows of `draw`, `parameter` and `value`."""
        if self.samples is None or self.sampling.resampled:
            return []
        box, index = self.problem.coordinates, self.problem.index[self.position(condition)]
        values = box.decode(np.ascontiguousarray(np.asarray(self.samples, float)[:, index]))[0]
        return [
            {"draw": draw, "parameter": self.problem.names[i], "value": row[i]}
            for draw, row in enumerate(values.tolist(), 1)
            for i in np.flatnonzero(box.varied).tolist()
        ]

    def part(self, condition: str) -> Fit:
        """Return the view of one condition: its data, values and curves, but not its intervals."""
        if self.data.conditions == (condition,):
            return self
        problem = self.problem.part(condition)
        x = problem.point(self.matrix[None, self.position(condition)])
        return Fit(
            problem,
            x,
            self.estimator,
            self.converged,
            self.diagnostics,
            lost_replicates=self.lost_replicates,
        )

    @cached_property
    def expected(self) -> Array:
        """The fitted value of each row of the data; for proportions, on its well's own scale."""
        expected, noise = self.unscaled.copy(), self.problem.noise
        for block in self.problem.blocks:
            expected[block.rows] = noise.on_data_scale(block.data, expected[block.rows])
        return expected

    @cached_property
    def at_points(self) -> list[Array]:
        """The model's own prediction at each condition's distinct design points."""
        return _at_points([self])[0]

    @cached_property
    def unscaled(self) -> Array:
        """The model's own prediction for each row, before the noise model's levels are applied."""
        expected = np.empty(len(self.data))
        for block, at_points in zip(self.problem.blocks, self.at_points):
            expected[block.rows] = at_points[block.data.points[1]]
        return expected

    def residuals_of(self, expected: Array) -> Array:
        residuals = np.empty(len(self.data))
        for block in self.problem.blocks:
            residuals[block.rows] = self.problem.noise.residuals(block.data, expected[block.rows])
        return residuals

    @cached_property
    def objective(self) -> float:
        """What the estimator minimised: as a rule, a sum of squares."""
        return self.estimator.inference().objective(self)

    @cached_property
    def log_likelihood(self) -> float:
        return self.estimator.inference().log_likelihood(self)

    @cached_property
    def too_few_draws(self) -> bool:
        """True if an estimator's own `samples` are too few to place 95% limits."""
        if self.samples is None or self.sampling.resampled or not self.problem.size:
            return False
        return len(self.samples) < FEWEST_DRAWS or len(np.unique(self.samples, axis=0)) < 10

    @property
    def n_free(self) -> int:
        return self.problem.size

    @property
    def n_parameters(self) -> int | None:
        """Fitted parameters, the noise model's included; None if the model declares none."""
        if not self.problem.names:
            return None
        return self.problem.size + self.estimator.inference().noise_parameters(self)

    @cached_property
    def uncertainty(self) -> Uncertainty:
        """Intervals, bands and identifiability."""
        return self.estimator.inference().uncertainty(self)

    @cached_property
    def readouts(self) -> list[Readout | None]:
        """For each condition, what works out the assay's quantities under this model."""
        pairs = zip(self.problem.blocks, self.matrix)
        readout = self.data.assay.readout
        return [readout(at_levels(self.model, b.data), b.data, row) for b, row in pairs]

    @cached_property
    def leanings(self) -> Leanings | None:
        """None if the assay has no readout."""
        readout = self.readouts[0]
        return Leanings(readout.tolerance, readout.biased, readout.bias) if readout else None

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """The parameters of a fit to one condition, with their 95% intervals."""
        return self.uncertainty.report()[0]

    def findings(self, condition: str | None = None, intervals: bool = True) -> Report:
        return self.uncertainty.report(condition, intervals)

    def doubts(self, condition: str | None = None) -> list[Doubt]:
        """Return the reasons to distrust the fit to one condition."""
        part = self.part(self.data.conditions[self.position(condition)])
        doubts = [*part.data.assay.doubts(part), *part.model.doubts(part)]
        if not self.converged:
            text = "The search did not converge, so these values may not be the best ones."
            doubts.append(Doubt("not-converged", text))
        if self.too_few_draws:
            text = (
                f"There are no intervals: 95% limits need at least {FEWEST_DRAWS} draws, "
                "with 10 different draws among them."
            )
            doubts.append(Doubt("few-draws", text))
        if lost := self.lost_replicates:
            doubts.append(
                Doubt("lost-replicates", f"{lost} bootstrap refits failed, and are left out.")
            )
        box, withheld = part.problem.coordinates, {n for d in doubts for n in d.withheld}
        for parameter, value, low, high in zip(
            self.problem.parameters, part.matrix[0].tolist(), box.low.tolist(), box.high.tolist()
        ):
            name = parameter.name
            for side, bound in (("lower", low), ("upper", high)):
                near = abs(value - bound) <= 1e-6 * abs(bound) + 1e-8 * abs(parameter.value)
                if low < high and name not in withheld and math.isfinite(bound) and near:
                    text = f"{name} is on its {side} bound, {bound:g}, so read it as a limit."
                    if part.problem.names.index(name) in box.tied:
                        text = f"{name} is held at its {side} bound, {bound:g}, not at its formula."
                    doubts.append(Doubt("on-bound", text))
        return doubts

    def predict(self, design: Design | None = None, condition: str | None = None) -> Array:
        """Predict at any design, by default the data's.

        With several conditions, name one, or give the design a `condition` column.
        """
        if design is None:
            return self.unscaled if condition is None else self.part(condition).unscaled
        columns = {name: np.asarray(design[name]) for name in design}
        if condition is not None or "condition" not in columns or len(self.matrix) == 1:
            return self.model_in(condition).predict(self.values_for(condition), columns)
        predicted = np.empty(design_size(columns))
        for name in np.unique(columns["condition"]):
            rows = columns["condition"] == name
            predicted[rows] = self.predict({k: v[rows] for k, v in columns.items()}, str(name))
        return predicted

    def refit(self, data: Dataset, rng: np.random.Generator) -> Fit:
        """Fit the same model to resampled data, starting from these values."""
        problem = attrs.evolve(self.problem, data=data)
        if data.conditions == self.data.conditions:
            return self.estimator.refit(problem, self.x, rng)
        values = np.array([list(self.values_for(name).values()) for name in data.conditions])
        return self.estimator.refit(problem, problem.point(values), rng)

    def position(self, condition: str | None) -> int:
        """Return a condition's row in `matrix`; the only condition need not be named."""
        if condition is not None:
            self.data.rows_of(condition)
            return self.data.conditions.index(str(condition).strip())
        if len(self.matrix) > 1:
            names = ", ".join(self.data.conditions)
            raise InputError(f"Name one of the fit's conditions: {names}.")
        return 0


def solve(problem: Problem, estimator: Estimator, rng: np.random.Generator) -> Fit:
    """Fit a problem, and again for as long as its noise model learns new weights."""
    return solve_each([problem], estimator, [rng])[0]


def solve_each(
    problems: Sequence[Problem], estimator: Estimator, rngs: Sequence[np.random.Generator]
) -> list[Fit]:
    """Do what `solve` does for unrelated problems, which share their work where they can."""
    fits = estimator.fit_each(problems, rngs)
    going: Sequence[int] = range(len(fits))
    while refined := {
        i: attrs.evolve(fits[i].problem, noise=noise)
        for i in going
        if (noise := fits[i].problem.noise.refined(fits[i])) is not None
    }:
        going = list(refined)
        starts, streams = [fits[i].x for i in going], [rngs[i] for i in going]
        for i, fit in zip(going, estimator.refit_each(list(refined.values()), starts, streams)):
            fits[i] = fit
    predict_together(fits := list(map(_canonical, fits)))
    for fit in fits:
        if not np.isfinite(fit.unscaled).all():
            raise FitError(f"Model {fit.model.name!r} gave no finite prediction for these data.")
    return fits


def predict_together(fits: Sequence[Fit]) -> None:
    """Work out several fits' `at_points` in one go."""
    for fit, at_points in zip(fits, _at_points(fits)):
        vars(fit)["at_points"] = at_points


def _at_points(fits: Sequence[Fit]) -> list[list[Array]]:
    points = [(fit.problem, block, fit.x) for fit in fits for block in fit.problem.blocks]
    found = (rows[0] for rows in predicted_each(points, Accuracy.EXACT, slopes=False))
    return [list(islice(found, len(fit.problem.blocks))) for fit in fits]


def _canonical(fit: Fit) -> Fit:
    """Move to the model's preferred reading, if bounds and sharing allow the same curves there."""
    problem = fit.problem
    preferred = [fit.model.canonical(fit.values_for(name)) for name in fit.data.conditions]
    rows = [[row[name] for name in problem.names] for row in preferred]
    if rows == fit.matrix.tolist() or fit.samples is not None:
        return fit
    values = np.array(rows, dtype=float)
    moved = attrs.evolve(fit, x=problem.point(values))
    return moved if np.allclose(moved.matrix, values, rtol=1e-9, atol=1e-14) else fit
