"""Recovery studies: simulate an experiment many times, fit each, and compare with the truth."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.random import Generator

from ..arrays import Design
from ..dataset import Dataset
from ..errors import FitError, InputError
from ..findings import Estimate
from ..model import Model
from ..runtime.parallel import map_tasks
from ..runtime.streams import stream
from ..simulator import Simulator
from ..study import Study
from .tasks import fit_candidate

MOST_DATASETS = 100_000


@attrs.frozen(eq=False)
class Experiment:
    """A model with true values, the wells to observe, and the simulator that fills them."""

    model: Model
    values: Mapping[str, float]
    layout: Dataset
    simulator: Simulator

    @property
    def design(self) -> Design:
        """The layout's design, with the column that tells replicates apart."""
        names = (*self.layout.design_columns, "replicate")
        return {name: self.layout[name] for name in names if name in self.layout.columns}

    def simulated(self, rng: Generator) -> Dataset:
        """Run the experiment once."""
        observed = self.simulator.simulate(self.model, self.values, self.design, rng)
        return attrs.evolve(self.layout, observed=np.asarray(observed, dtype=float))

    def truth(self, data: Dataset) -> dict[str, float]:
        """Return the true parameters and derived quantities, for data that it has simulated."""
        derived = self.model.derived(self.values, data)
        return {**self.values, **{label(d.name, d.at): float(d.value) for d in derived}}


@attrs.frozen(eq=False)
class Outcome:
    """What one fit to one simulated data set found; `failure` says why it found nothing."""

    estimates: Mapping[str, Estimate] = attrs.field(factory=dict)
    score: float = np.nan
    failure: str = ""


@attrs.frozen(eq=False)
class Trial:
    """One run of an experiment, and the fits to make of it.

    Each study has one candidate. Its data only say which statuses it is fitted to.
    """

    experiment: Experiment
    studies: Mapping[str, Study]
    seed: int
    name: str

    def simulated(self) -> Dataset:
        return self.experiment.simulated(stream(self.seed, "trial", self.name))

    def run(self) -> dict[str, Outcome]:
        data = self.simulated()
        return {name: _outcome(study, data) for name, study in self.studies.items()}


def _outcome(study: Study, data: Dataset) -> Outcome:
    if "status" in data.columns:
        data = data.take(np.isin(data["status"], np.unique(study.data["status"])))
    try:
        study = attrs.evolve(study, data=data.assay.prepared(data))
        fit = fit_candidate(study, study.candidates[0])
        parameters, derived, _ = fit.uncertainty.report(data.conditions[0], study.intervals)
    except (FitError, InputError) as error:  # Chance can leave too few cells to fit.
        return Outcome(failure=str(error))
    score = study.criteria[0].score(fit, stream(study.seed, "score"))
    estimates = {**parameters, **{label(e.name, e.at): e for e in derived}}
    return Outcome(estimates, score if isinstance(score, float) else np.nan)


def label(name: str, at: Mapping[str, Any]) -> str:
    """Name a derived quantity together with where it applies."""
    return " ".join([name, *(f"{key}={value}" for key, value in at.items())])


def check_size(datasets: int, seed: int) -> None:
    """Refuse a number of data sets, or a seed, that no study can have."""
    if not isinstance(datasets, int | np.integer) or not 1 <= datasets <= MOST_DATASETS:
        raise InputError(
            f"datasets is {datasets!r}; give a whole number, 1 to {MOST_DATASETS:,}.",
            option="datasets",
        )
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed is {seed!r}; give a whole number, 0 or more.", option="seed")


def run_trials(trials: Sequence[Trial], jobs: int = 1) -> list[dict[str, Outcome]]:
    """Run trials. Their outcomes do not depend on `jobs`."""
    return list(map_tasks(Trial.run, trials, "Simulating and fitting", jobs))


def recovery(
    truth: Mapping[str, float], outcomes: Sequence[Outcome], intervals: bool = True
) -> list[dict[str, Any]]:
    """Return a row for each fitted parameter and derived quantity that has a true value.

    Percentages are of the true value: `bias` is the mean error, `error` the mean absolute error
    and `width` the median length of the 95% intervals. `coverage` is the share of intervals that
    hold the truth, an open end holding anything, and `closed` the share with both ends.
    """
    if all(outcome.failure for outcome in outcomes):
        raise FitError(f"No simulated data set could be fitted. {outcomes[0].failure}")
    rows = []
    for name in dict.fromkeys(name for outcome in outcomes for name in outcome.estimates):
        found = [e for o in outcomes if (e := o.estimates.get(name)) and e.value is not None]
        true = truth.get(name, np.nan)
        if not found or found[0].fixed or not np.isfinite(true):
            continue
        value, low, high = np.array([(e.value, e.low, e.high) for e in found], dtype=float).T
        percent = 100 / abs(true) if true else np.nan
        row = {
            "parameter": name,
            "unit": found[0].unit,
            "true": true,
            "median": np.median(value),
            "bias_percent": percent * (value - true).mean(),
            "error_percent": percent * np.abs(value - true).mean(),
            "rmse": np.sqrt(np.square(value - true).mean()),
        }
        if intervals:
            width = np.where(np.isnan(high - low), np.inf, high - low)
            row["coverage_percent"] = 100 * (~(low > true) & ~(high < true)).mean()
            row["closed_percent"] = 100 * np.isfinite(width).mean()
            row["width_percent"] = percent * np.median(width)
        rows.append(row | {"fits": len(found)})
    return rows
