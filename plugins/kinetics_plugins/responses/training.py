"""Training a surrogate, and testing it on runs that it has not seen."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np
from numpy.random import Generator

from kinetics_core import Dataset, Estimator, Fit, InputError, Problem
from kinetics_core.arrays import Array
from kinetics_core.surrogate import Runs, Surrogate, predicted_at

#: How many times the leader's error makes a candidate hopeless, once this share of runs is tested.
_HOPELESS = ((0.2, 2.5), (0.5, 1.5))


def recorded(fit: Fit, name: str = "held_out") -> Array | None:
    """Return `held_out` or `spread` of a validated fit; stored results hold them as lists."""
    values = fit.diagnostics.get(name)
    return None if values is None else np.asarray(values, dtype=float)


def run_errors(runs: Runs, held_out: Array) -> Array:
    """Return each run's mean absolute error, as a share of each output's range."""
    return (np.abs(held_out - runs.y) / runs.spans).mean(axis=1)


@attrs.frozen
class Training(Estimator):
    """Trains a surrogate, chooses among its settings and cross-validates it.

    Unless `validate` is false, the fit's diagnostics hold `held_out`, each run's outputs as
    predicted without that run, and the `spread` expected of them. Given a `leader`'s error on each
    run, testing stops once the surrogate is plainly worse; `dropped` is then true, and untested
    runs are NaN.
    """

    validate: bool = True
    leader: Array | None = attrs.field(default=None, repr=False, eq=False)

    def fit(self, problem: Problem, rng: Generator) -> Fit:
        data, model = problem.data, _surrogate(problem)
        alternatives = model.alternatives(data)
        if len(alternatives) == 1 and not self.validate:
            return self._fit(problem, alternatives[0].trained(data, rng), {})
        if self.leader is not None and (draft := model.draft()):
            trained = draft.trained(data, rng)
            if (record := self._tested(trained, data, rng))["dropped"]:
                return self._fit(problem, trained, record)
        tried = []
        for alternative in alternatives:
            trained = alternative.trained(data, rng)
            record = self._tested(trained, data, rng)
            tried.append({**trained.options(), "error": record["error"]})
            if len(tried) == 1 or record["error"] < min(other["error"] for other in tried[:-1]):
                best, diagnostics = trained, record
        return self._fit(problem, best, diagnostics | ({"searched": tried} if tried[1:] else {}))

    def refit(self, problem: Problem, start: Array, rng: Generator) -> Fit:
        return self._fit(problem, _surrogate(problem).trained(problem.data, rng), {})

    def _fit(self, problem: Problem, trained: Surrogate, diagnostics: dict[str, Any]) -> Fit:
        return Fit(attrs.evolve(problem, model=trained), np.zeros(0), self, diagnostics=diagnostics)

    def _tested(self, model: Surrogate, data: Dataset, rng: Generator) -> dict[str, Any]:
        runs = Runs.of(data)
        held_out, spread = np.full_like(runs.y, np.nan), np.full_like(runs.y, np.nan)
        for rows, predicted, source in _folds(model, data, rng):
            held_out[rows] = predicted
            spread[rows] = source.formula.spread(runs.x[rows]) if source.formula else 1.0
            errors = run_errors(runs, held_out)
            if dropped := self._hopeless(errors):
                break
        error = float(np.nanmean(errors))
        return {"held_out": held_out, "spread": spread, "dropped": dropped, "error": error}

    def _hopeless(self, errors: Array) -> bool:
        if self.leader is None:
            return False
        tested = ~np.isnan(errors)
        bar = max(self.leader.mean(), self.leader[tested].mean())
        return any(tested.mean() >= s and errors[tested].mean() > f * bar for s, f in _HOPELESS)


def _surrogate(problem: Problem) -> Surrogate:
    model = problem.model
    if not isinstance(model, Surrogate):
        raise InputError(f"Only surrogates are trained; fit {model.name!r} by least-squares.")
    if reason := model.unsuited(problem.data):
        raise InputError(f"The surrogate {model.name!r} does not suit these runs: {reason}.")
    return model


def _folds(
    model: Surrogate, data: Dataset, rng: Generator
) -> Iterator[tuple[Array | slice, Array, Surrogate]]:
    """Yield some runs, their outputs as predicted without them, and the model that did so."""
    if model.learnt and "out_of_bag" in model.learnt:
        yield slice(None), model.learnt["out_of_bag"], model
        return
    runs = Runs.of(data)
    folds = data.assay.folds(data, np.random.default_rng(0))  # The same for every candidate.
    for fold in np.unique(folds):
        out = folds == fold
        rest = model.trained(data.take(~out), rng)
        rows = out[:: len(runs.outputs)]
        yield rows, predicted_at(rest, runs, runs.x[rows]), rest
