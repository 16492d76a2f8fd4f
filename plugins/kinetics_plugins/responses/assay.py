"""A model's settled outputs at many inputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from kinetics_core import Assay, Dataset, Doubt, Fit, InputError, Presentation
from kinetics_core.arrays import Array, label_rows
from kinetics_core.surrogate import Runs, long_design

from .training import recorded

MIN_RUNS, MAX_RUNS, MAX_INPUTS, MAX_OUTPUTS = 10, 100_000, 50, 100
#: Columns that the framework gives a meaning of its own.
_RESERVED = ("condition", "output", "status")


def check_names(inputs: Sequence[str], outputs: Sequence[str]) -> None:
    """Refuse names that a table of runs could not hold."""
    for kind, names, most in (("input", inputs, MAX_INPUTS), ("output", outputs, MAX_OUTPUTS)):
        if not 1 <= len(names) <= most:
            raise InputError(f"There are {len(names)} {kind}s; name from 1 to {most}.")
    for name in inputs:
        if name in _RESERVED:
            raise InputError(f"An input cannot be called {name!r}; use another name for it.")
    every = [*inputs, *outputs]
    for name in (name for name in every if every.count(name) > 1):
        raise InputError(f"{name!r} is named twice; name each input and output once.")


def response_dataset(runs: Runs, notes: Sequence[str] = ()) -> Dataset:
    """Build a dataset with a row for each output of each run, noting outputs that never move."""
    check_names(runs.inputs, runs.outputs)
    if not (np.isfinite(runs.x).all() and np.isfinite(runs.y).all()):
        raise InputError("Every input and output of every run must be a finite number.")
    design = long_design(runs.inputs, runs.outputs, np.asarray(runs.x, dtype=float))
    flat = [
        f"The output {name} is flat: it is {column[0]:.6g} in every run. "
        "These inputs do not move it; check that it is the quantity that you mean."
        for name, column in zip(runs.outputs, runs.y.T)
        if len(column) > 1 and np.ptp(column) <= 1e-6 * np.abs(column).max()
    ]
    return Dataset(
        Responses(),
        {"condition": np.full(runs.y.size, "runs"), **design},
        runs.y.astype(float).ravel(),
        np.repeat(np.arange(len(runs.x)), len(runs.outputs)),
        tuple(design),
        notes=(*notes, *flat),
    )


@attrs.frozen
class Responses(Assay):
    """A model's settled outputs at many inputs, from which surrogates learn."""

    candidate_kind = "surrogate"

    def table(self, data: Dataset) -> Mapping[str, Array]:
        runs = Runs.of(data)
        return dict(zip((*runs.inputs, *runs.outputs), (*runs.x.T, *runs.y.T)))

    def defaults(self, data: Dataset) -> Mapping[str, Any]:
        return {"noise": None, "estimator": "training", "criteria": ("cv-mae",)}

    def prepared(self, data: Dataset) -> Dataset:
        x = Runs.of(data).x
        if not MIN_RUNS <= (distinct := len(np.unique(x, axis=0))) <= len(x) <= MAX_RUNS:
            raise InputError(
                f"{data.origin.name} has {len(x):,} runs, at {distinct:,} different inputs; "
                f"a surrogate needs from {MIN_RUNS} to {MAX_RUNS:,}."
            )
        return data

    def strata(self, data: Dataset) -> Array:
        return np.zeros(len(data), dtype=np.intp)

    def folds(self, data: Dataset, rng: np.random.Generator) -> Array:
        """Ten folds, or five of a large table. Runs with equal inputs stay together."""
        runs = Runs.of(data)
        first, run = label_rows(*runs.x.T)
        folds = rng.permutation(len(first)) % (10 if len(first) <= 150 else 5)
        return np.repeat(folds[run], len(runs.outputs))

    def doubts(self, fit: Fit) -> Sequence[Doubt]:
        if fit.diagnostics.get("dropped"):
            text = "It was dropped early as plainly worse than the best, so its score is rough."
            return [Doubt("dropped", text)]
        if (held_out := recorded(fit)) is None:
            return []
        runs = Runs.of(fit.data)
        return [
            Doubt(
                "inaccurate",
                f"{name} is missed by {error:.0%} of its range on average. Sample more runs.",
            )
            for name, error in zip(runs.outputs, np.abs(held_out - runs.y).mean(0) / runs.spans)
            if error > 0.05
        ]

    def presentation(self) -> Presentation:
        from .presentation import ResponsesPresentation

        return ResponsesPresentation()
