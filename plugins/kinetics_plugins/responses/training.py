"""Training a surrogate, and testing it on runs that it has not seen."""

from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.random import Generator

from kinetics_core import Dataset, Fit, InputError, Model, Trained, Trainer, option
from kinetics_core.arrays import Array
from kinetics_core.surrogate import Runs, Surrogate, predicted_at

#: How many times the leader's error makes a candidate hopeless, once this share of runs is tested.
_HOPELESS = ((0.2, 2.5), (0.5, 1.5))


def recorded(fit: Fit | Trained, name: str = "held_out") -> Array | None:
    """Return `held_out` or `spread` of a validated fit; stored results hold them as lists."""
    values = fit.diagnostics.get(name)
    return None if values is None else np.asarray(values, dtype=float)


def run_errors(runs: Runs, held_out: Array) -> Array:
    """Return each run's mean absolute error, as a share of each output's range."""
    return (np.abs(held_out - runs.y) / runs.spans).mean(axis=1)


@attrs.frozen
class Training(Trainer):
    """Trains a surrogate, chooses among its settings and cross-validates it.

    The diagnostics of a validated one hold `held_out`, each run's outputs as predicted without
    that run, and the `spread` expected of them. If it was `dropped`, untested runs are NaN.
    """

    validate: bool = option(True, "Test each surrogate on runs that it has not seen.")
    search: bool = option(False, "Search the settings of the surrogates that offer it.")
    drop_hopeless: bool = option(False, "Stop testing one that is plainly behind the best so far.")

    @property
    def races(self) -> bool:
        return self.drop_hopeless

    def train(
        self, model: Model, data: Dataset, rng: Generator, earlier: Sequence[Trained] = ()
    ) -> Trained:
        if not isinstance(model, Surrogate):
            raise self.refusal(model)
        if reason := model.unsuited(data):
            raise InputError(f"The surrogate {model.name!r} does not suit these runs: {reason}.")
        model = model.searching() if self.search else model
        alternatives, leader = model.alternatives(data), _leader(earlier)
        if len(alternatives) == 1 and not self.validate:
            return Trained(alternatives[0].trained(data, rng), data, self)
        if leader is not None and (draft := model.draft()):
            trained = draft.trained(data, rng)
            if (record := _tested(trained, data, rng, leader))["dropped"]:
                return Trained(trained, data, self, record)
        tried = []
        for alternative in alternatives:
            trained = alternative.trained(data, rng)
            record = _tested(trained, data, rng, leader)
            tried.append({**trained.options(), "error": record["error"]})
            if len(tried) == 1 or record["error"] < min(other["error"] for other in tried[:-1]):
                best, diagnostics = trained, record
        return Trained(best, data, self, diagnostics | ({"searched": tried} if tried[1:] else {}))


def _leader(earlier: Sequence[Trained]) -> Array | None:
    """Return the error on each run of the best surrogate that was tested to the end."""
    errors = [
        run_errors(Runs.of(rival.data), held_out)
        for rival in earlier
        if (held_out := recorded(rival)) is not None and not rival.diagnostics["dropped"]
    ]
    return min(errors, key=np.ndarray.mean) if errors else None


def _tested(
    model: Surrogate, data: Dataset, rng: Generator, leader: Array | None
) -> dict[str, Any]:
    runs = Runs.of(data)
    held_out, spread = np.full_like(runs.y, np.nan), np.full_like(runs.y, np.nan)
    for rows, predicted, source in _folds(model, data, rng):
        held_out[rows] = predicted
        spread[rows] = source.formula.spread(runs.x[rows]) if source.formula else 1.0
        errors = run_errors(runs, held_out)
        if dropped := leader is not None and _hopeless(errors, leader):
            break
    error = float(np.nanmean(errors))
    return {"held_out": held_out, "spread": spread, "dropped": dropped, "error": error}


def _hopeless(errors: Array, leader: Array) -> bool:
    tested = ~np.isnan(errors)
    bar = max(leader.mean(), leader[tested].mean())
    return any(tested.mean() >= s and errors[tested].mean() > f * bar for s, f in _HOPELESS)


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
