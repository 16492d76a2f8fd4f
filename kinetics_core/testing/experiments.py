"""Small experiments with a known truth, on which plugins are tried."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from importlib import metadata
from typing import Any
from unittest import SkipTest

import attrs
import numpy as np

from ..arrays import Array
from ..assay import Assay, Plan
from ..dataset import Dataset
from ..errors import InputError
from ..estimator import Estimator, Trainer
from ..fitting.coordinates import Coordinates
from ..fitting.levels import levels_in
from ..model import Model, describes, model_for
from ..noise import ScaleNoise
from ..parameter import Setting
from ..problem import Problem
from ..surrogate import Surrogate, long_design
from .check import CheckFailed, stream

HOURS = Plan((0, 24, 48, 60, 72, 96), last_generation=6, replicates=2)
#: Each assay's experiments; a model takes the first that suits it. Other assays try hours.
_PLANS = {
    "cytotoxicity": (
        Plan((1, 2, 4, 7), concentrations=(0, 1, 3, 10, 30, 100), replicates=2),
        Plan((0, 1, 2, 3, 5, 7), replicates=3),
    ),
}
#: The built-in models on which the other kinds of plugin are tried.
_REFERENCES = (("models", "birth-death"), ("models", "ldh-dose"), ("surrogates", "linear"))


@cache
def _class(group: str, name: str) -> Any:
    """Load an entry point. A built-in one keeps its name against rivals."""
    found = metadata.entry_points(group=f"kinetics_core.{group}", name=name)
    ours = sorted(found, key=lambda e: not e.dist or e.dist.name != "cell-kinetics")
    return ours[0].load() if ours else None


def installed(group: str, spec: Any) -> Any:
    """Create a plugin from its name, or from a table with `use`. An object is itself."""
    if not isinstance(spec, str | Mapping):
        return spec() if isinstance(spec, type) else spec
    options = {"use": spec} if isinstance(spec, str) else dict(spec)
    if (cls := _class(group, name := options.pop("use"))) is None:
        raise CheckFailed(f"{name!r} is not among the installed {group}.")
    return cls(**options)


@attrs.frozen
class _Timed(Assay):
    """Stands in for an assay that lays out no experiment, by supposing that it has times."""

    def table(self, data: Dataset) -> Mapping[str, Array]:
        return {**data.columns, "value": data.observed}

    def planned(self, plan: Plan, statuses: Sequence[str] = ("live",)) -> Dataset:
        time = np.repeat(plan.times, plan.replicates)
        columns = {"condition": np.full(len(time), "all"), "time": time}
        return Dataset(self, columns, np.full(len(time), np.nan), np.arange(len(time)), ("time",))


@attrs.frozen
class Given:
    """What the caller of `checks_for` chose."""

    data: Dataset | Plan | None
    model: Model | None
    values: Mapping[str, float]
    file: Any = None

    def experiment(self, model: Model) -> Experiment:
        """Lay out an experiment that suits a model."""
        if isinstance(self.data, Dataset):
            data = self.data.select(self.data.conditions[0])
            if "status" in data.columns:
                data = data.take(np.isin(data["status"], model.statuses))
            return Experiment.of(model, data.assay.prepared(data), self.values)
        if isinstance(model, Surrogate):
            return Experiment(model, {}, responses())
        if model.factors:
            raise CheckFailed("no levels of its factors to try. Give checks_for a dataset.")
        assay: Assay = (_class("assays", model.assay) or _Timed)()
        reason = None
        for plan in [self.data] if self.data else _PLANS.get(model.assay, [HOURS]):
            try:
                data = assay.planned(
                    attrs.evolve(plan, outputs=plan.outputs or model.outputs), model.statuses
                )
            except InputError:
                data = _Timed().planned(plan)
            if isinstance(data.assay, _Timed) and not _predicts(model, data):
                reason = f"{model.assay} data have no standard design"
                continue
            # A model may take its scales from the observations, so they halve at a middle dose.
            data = data.observing(1 / (1 + data.columns.get("concentration", 0 * data.unit) / 10))
            if self.data or not (reason := model.unsuited(data)):
                return Experiment.of(model, data, self.values)
        raise CheckFailed(f"nothing to try it on: {reason}. Give checks_for a dataset.")

    def experiments(self) -> Iterator[Experiment]:
        """Yield the experiments on which to try a plugin that is not itself a model."""
        for model in [self.model] if self.model else (installed(*key) for key in _REFERENCES):
            if not isinstance(self.data, Dataset) or describes(model, self.data):
                yield self.experiment(model)


@attrs.frozen(eq=False, slots=False)
class Experiment:
    """A model, its true values, and the design on which it is observed."""

    model: Model
    values: Mapping[str, float]
    layout: Dataset

    @classmethod
    def of(cls, model: Model, layout: Dataset, values: Mapping[str, float]) -> Experiment:
        model = model_for(model.with_parameters(values), layout)
        # Off the typical values, so that a search that never moves cannot find the truth.
        return cls(model, model.complete({**nearby(model, 0), **values}), layout)

    @property
    def design(self) -> dict[str, Array]:
        """A fresh copy, which a faulty plugin can spoil without harm to other checks."""
        levels = levels_in(self.layout, self.model.factors, self.layout.conditions[0])
        design = {name: np.full(len(self.layout), level) for name, level in levels.items()}
        return design | {name: column.copy() for name, column in self.layout.design.items()}

    @cached_property
    def truth(self) -> Array:
        if isinstance(self.model, Surrogate) and not self.model.parameters:
            return self.layout.observed
        return np.array(self.model.predict(dict(self.values), self.design), dtype=float)

    def data(self, noise: float = 0.0) -> Dataset:
        """Return fresh observations of the truth, with some relative noise."""
        observed = self.truth * (1 + noise * stream().standard_normal(len(self.truth)))
        columns = {name: column.copy() for name, column in self.layout.columns.items()}
        return attrs.evolve(self.layout, columns=columns, observed=observed)

    def problem(self, noise: float, settings: Mapping[str, Setting] | None = None) -> Problem:
        return Problem(self.model, self.data(noise), ScaleNoise(), settings or {})

    @property
    def estimator(self) -> Estimator:
        """The estimator that users of this assay get by default."""
        return installed("estimators", self.layout.assay.defaults(self.layout)["estimator"])

    def miss(self, curve: Array) -> float:
        """Return a curve's distance from the truth, as a share of how much the truth varies."""
        size = max(self.truth.std(), 1e-3 * np.abs(self.truth).max())
        return float(np.sqrt(np.mean((curve - self.truth) ** 2)) / size)

    def misplaced(self) -> tuple[str, float]:
        """Return the free parameter that matters most, and a wrong value for it within bounds."""
        wrong = {}
        for p in (p for p in self.model.parameters if p.lower < p.upper and not p.group):
            true = self.values[p.name]
            end = p.lower if true > p.lower else p.upper
            wrong[p.name] = true + float(np.clip(end - true, -(abs(true) or 1), abs(true) or 1)) / 2
        if not wrong:
            text = f"the model, {self.model.name}, has no free parameter to restrict"
            raise SkipTest(text) if isinstance(self.model, Surrogate) else CheckFailed(f"{text}.")

        def effect(name: str) -> float:
            return self.miss(self.model.predict({**self.values, name: wrong[name]}, self.design))

        name = max(wrong, key=effect)
        return name, wrong[name]


def _predicts(model: Model, data: Dataset) -> bool:
    """Say whether a design has the columns that a model asks for."""
    try:
        model.predict(model.complete({}), {name: c.copy() for name, c in data.design.items()})
    except (KeyError, InputError):
        return False
    return True


def fitted(estimator: Estimator, problem: Problem) -> Any:
    """Return a problem's `Fit`, or its model as a trainer trains it."""
    if isinstance(estimator, Trainer):
        return estimator.train(problem.model, problem.data, stream())
    return estimator.fit(problem, stream())


def nearby(model: Model, seed: int) -> dict[str, float]:
    """Return values scattered a little about the typical ones, within bounds."""
    typical = model.complete({})
    if not typical:
        return {}
    box = Coordinates(model.parameters, {}, ())
    x = box.encode(np.array([list(typical.values())]))
    x = np.clip(x + box.spread * stream(seed).uniform(-0.4, 0.4, x.shape), box.lower, box.upper)
    return dict(zip(typical, box.decode(x)[0][0].tolist()))


def responses(runs: int = 50) -> Dataset:
    """Return runs of a smooth, gently curved response."""
    x = stream().uniform(0.1, 1, (runs, 2))
    a, b = x.T
    y = np.column_stack([1 + a + 0.5 * b + 0.2 * a * b, 3 - 2 * b + 0.2 * a**2])
    design = long_design(("a", "b"), ("rising", "falling"), x)
    columns = {"condition": np.full(y.size, "runs"), **design}
    unit = np.repeat(np.arange(runs), 2)
    return Dataset(installed("assays", "responses"), columns, y.ravel(), unit, tuple(design))
