"""The experiments of Lu et al. (2015) on the CD4+ T cell model of Carbo et al. (2013)."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from time import process_time
from typing import Any, NamedTuple

import attrs
import numpy as np

from kinetics_core import Dataset, Results
from kinetics_core.arrays import Array
from kinetics_core.command import Host
from kinetics_core.predictor import Predictor
from kinetics_core.runtime.progress import report_progress
from kinetics_core.surrogate import Runs, predicted_at

from ..responses import choose, export, sample
from ..responses.assay import response_dataset
from ..responses.report import settings
from ..responses.training import Training

INPUTS = {"IFNγ": "species_18", "IL-12": "species_17", "IL-6": "species_23", "TGFβ": "species_25"}
OUTPUTS = {"IL-17": "s73", "RORγt": "s50", "IFNγ made": "s68", "T-bet": "s27", "FOXP3": "s40"}
NOISES = (0.005, 0.01)
#: What the paper says of each method; its tables, but for one figure, were not to be had.
PUBLISHED = {
    "default": "",
    "ann": "0.0379",
    "random-forest": "comparable to ann",
    "svm": "worse than both",
    "linear": "worst",
}
#: The experiments that it cites: an output, the inputs before and after, and the change seen.
IN_VITRO = (
    ("IL-6 and TGFβ", "IL-17", (0, 0, 0, 0), (0, 0, 1, 1), "up"),
    ("IL-6 and TGFβ, beside IL-12", "IFNγ made", (0, 1, 0, 0), (0, 1, 1, 1), "down"),
    ("IL-6, beside TGFβ", "FOXP3", (0, 0, 0, 1), (0, 0, 1, 1), "down"),
    ("IL-6 and TGFβ", "FOXP3", (0, 0, 0, 0), (0, 0, 1, 1), "up"),
    ("IL-12", "T-bet", (0, 0, 0, 0), (0, 1, 0, 0), "up"),
    ("IL-12", "IFNγ made", (0, 0, 0, 0), (0, 1, 0, 0), "up"),
)


class Trial(NamedTuple):
    """One method trained on one split: its surrogate, its predictions and what it took."""

    model: Any
    predicted: Array
    errors: Array
    seconds: float


class Split(NamedTuple):
    training: Dataset
    test: Runs
    ranking: Results
    trials: dict[str, Trial]


@attrs.frozen(eq=False, slots=False)
class Protocol:
    """Every experiment, each run on first use. Outputs are scaled to 0–1 by the grid's extremes."""

    host: Host
    file: Path
    splits: int
    trees: int
    seed: int
    jobs: int

    @cached_property
    def solver(self) -> Any:
        return self.host.create("model", "sbml", file=self.file)

    @cached_property
    def sampled(self) -> Dataset:
        ranges = dict.fromkeys(INPUTS.values(), (0, 1))
        return sample(self.host, self.solver, ranges, [*OUTPUTS.values()], grid=5, jobs=self.jobs)

    @cached_property
    def grid(self) -> Runs:
        raw = Runs.of(self.sampled)
        return Runs(INPUTS, OUTPUTS, raw.x, raw.output_scaling(raw.y))

    def solved(self, x: Array) -> Runs:
        y = self.solver.respond([*INPUTS.values()], [*OUTPUTS.values()], x)
        return Runs(INPUTS, OUTPUTS, x, Runs.of(self.sampled).output_scaling(y))

    @cached_property
    def clean(self) -> list[Split]:
        done = []
        for number in range(self.splits):
            report_progress("Splits", number, self.splits)
            done.append(self._split(number, 0.0))
        report_progress("Splits", self.splits, self.splits)
        return done

    @cached_property
    def predictor(self) -> Predictor:
        return export(self.clean[0].ranking)

    def _spec(self, method: str) -> dict[str, Any]:
        return {"use": method} | ({"trees": self.trees} if method == "random-forest" else {})

    def _trained(self, data: Dataset, spec: Any) -> Any:
        return self.host.fit(data, spec, estimator=Training(validate=False), seed=self.seed).model

    def _split(self, number: int, noise: float) -> Split:
        rng, grid = np.random.default_rng([self.seed, number]), self.grid
        order = rng.permutation(len(grid.x))
        y = grid.y + rng.uniform(-noise, noise, grid.y.shape)
        seen, test = (Runs(INPUTS, OUTPUTS, grid.x[i], y[i]) for i in np.split(order, [100]))
        data, trials = response_dataset(seen), {}
        for method in PUBLISHED:
            start = process_time()
            if method == "default":
                ranking = choose(self.host, data, seed=self.seed)
                model: Any = ranking.best().fit.model
            else:
                model = self._trained(data, self._spec(method))
            seconds = process_time() - start
            predicted = predicted_at(model, self.grid, test.x)
            trials[method] = Trial(model, predicted, np.abs(predicted - test.y).mean(0), seconds)
        return Split(data, test, ranking, trials)

    def errors_by_output(self) -> dict[str, Array]:
        return {m: np.mean([s.trials[m].errors for s in self.clean], axis=0) for m in PUBLISHED}

    def accuracy(self) -> list[dict[str, Any]]:
        """Mean absolute errors on the 525 other rows; with noise, of the first split."""
        noisy = {noise: self._split(0, noise) for noise in NOISES}
        return [
            {"method": method, "error": errors.mean(), "published": PUBLISHED[method]}
            | {f"noise {n:.1%}": split.trials[method].errors.mean() for n, split in noisy.items()}
            for method, errors in self.errors_by_output().items()
        ]

    def cross_validation(self) -> list[dict[str, Any]]:
        """Ten folds of the whole grid, with the first split's winner and a tenth of the trees."""
        data, rows = response_dataset(self.grid), []
        folds = np.random.default_rng(self.seed).permutation(len(self.grid.x)) % 10
        for done, method in enumerate(PUBLISHED):
            spec: Any = (
                self.clean[0].ranking.best().model if method == "default" else self._spec(method)
            )
            label = method
            if method == "random-forest":
                trees = math.ceil(self.trees / 10)
                spec, label = {"use": method, "trees": trees}, f"{method} ({trees} trees)"
            misses = np.empty_like(self.grid.y)
            for fold in range(10):
                report_progress("Cross-validating", 10 * done + fold, 10 * len(PUBLISHED))
                out = folds == fold
                model = self._trained(data.take(~out[data.unit]), spec)
                misses[out] = predicted_at(model, self.grid, self.grid.x[out]) - self.grid.y[out]
            rows.append({"method": label, "mean squared error": np.mean(misses**2)})
        report_progress("Cross-validating", 10 * len(PUBLISHED), 10 * len(PUBLISHED))
        return rows

    def searches(self) -> list[dict[str, Any]]:
        """The paper's searches, judged within the first split's training rows."""
        rows = []
        for method in ("ann", "svm", "random-forest"):
            fit = self.host.fit(self.clean[0].training, self._spec(method) | {"search": True})
            tried = sorted(fit.diagnostics["searched"], key=lambda row: row["error"])
            rows += [
                {"method": method, "settings": settings(r), "error": r["error"]} for r in tried
            ]
        return rows

    def directions(self) -> list[dict[str, Any]]:
        x = np.array([row for case in IN_VITRO for row in case[2:4]], dtype=float)
        answers = {"equations": self.solved(x).y}
        for method in ("default", "ann", "random-forest"):
            answers[method] = predicted_at(self.clean[0].trials[method].model, self.grid, x)
        rows = []
        for i, (added, output, _, _, seen) in enumerate(IN_VITRO):
            row = {"added": added, "output": output, "in vitro": seen}
            for name, y in answers.items():
                before, after = y[2 * i : 2 * i + 2, list(OUTPUTS).index(output)]
                row[name] = f"{'up' if after > before else 'down'} ({before:.2f} to {after:.2f})"
            rows.append(row)
        return rows

    def timings(self) -> list[dict[str, Any]]:
        first = self.clean[0]
        x = np.random.default_rng(self.seed).random((100_000, len(INPUTS)))
        solving = _seconds(lambda: self.solved(x[:20])) / 20
        rows = [_timing("equations", None, solving, solving, 0.0)]
        for method, trial in first.trials.items():
            batch = x[: 100 if method == "random-forest" else 10_000]
            one, many = (
                _seconds(predicted_at, trial.model, self.grid, part) for part in (x[:1], batch)
            )
            label = "default, as trained" if method == "default" else method
            rows.append(_timing(label, trial.seconds, one, many / len(batch), trial.errors.mean()))
        for label, distil in (("default", None), ("default, distilled", True)):
            start = process_time()
            saved = export(first.ranking, distil=distil)
            training = first.trials["default"].seconds + process_time() - start
            one, many = (_seconds(saved.predict, part, False) for part in (x[0], x))
            error = np.abs(saved.predict(first.test.x, warn=False) - first.test.y).mean()
            rows.append(_timing(label, training, one, many / len(x), error))
        return rows


def _timing(method: str, training: float | None, one: float, each: float, error: float) -> dict:
    return {
        "method": method,
        "training (s)": training,
        "one row (µs)": 1e6 * one,
        "per row of a batch (µs)": 1e6 * each,
        "error": error,
    }


def _seconds(call: Callable[..., Any], *arguments: Any) -> float:
    """Return the processor time of one call, from repeats that last a tenth of a second."""
    for repeats in 4 ** np.arange(10):
        start = process_time()
        for _ in range(repeats):
            call(*arguments)
        if (spent := process_time() - start) > 0.1:
            break
    return float(spent / repeats)
