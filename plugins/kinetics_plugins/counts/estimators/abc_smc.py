"""Fitting by simulation alone."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from numpy.random import Generator
from scipy.special import ndtr

from kinetics_core import (
    Dataset,
    Estimator,
    Fit,
    InputError,
    Parameter,
    Problem,
    Sampling,
    Setting,
    Simulator,
    component_field,
    option,
)
from kinetics_core.arrays import Array, Design, label_rows
from kinetics_core.errors import suggest
from kinetics_core.runtime.progress import report_progress

from ...estimators.least_squares import LeastSquares
from ...simulators.agents import Agents
from ...simulators.counting import Poisson
from ...simulators.simulated_model import SimulatedModel
from .abc_population import sample_posterior

_SAMPLES = 1000


def _ranges(given: Any) -> dict[str, Any]:
    names = given.replace(",", " ").split() if isinstance(given, str) else given
    return dict(names) if isinstance(names, Mapping) else dict.fromkeys(names)


@attrs.frozen
class AbcSmc(Estimator):
    """Approximate Bayesian computation: fits any simulator, even where there is no formula.

    Priors are uniform on the search scale. They span a parameter's bounds if both were given or it
    is inferred, and otherwise lie about a least-squares fit.
    """

    wrappers = (SimulatedModel,)

    simulator: Simulator | None = component_field(
        "simulator", None, "What simulates the data; by default, counts are made cell by cell."
    )
    infer: str | tuple[str, ...] | Mapping[str, Any] = option(
        (), "The simulator's options to estimate too, by name, or each with its (low, high)."
    )
    particles: int = option(400, "Simulations in each round.", minimum=50, maximum=100_000)
    rounds: int = option(12, "The most rounds to run.", minimum=1, maximum=100)
    reach: float = option(
        2.0, "The half-width of a prior, in units of its parameter's spread.", above=0, maximum=20
    )

    def fit(self, problem: Problem, rng: Generator) -> Fit:
        if isinstance(problem.model, SimulatedModel):  # A refit of an earlier result.
            problem = attrs.evolve(problem, model=problem.model.inner)
        simulator, inferred = self._simulator(problem)
        pilot = LeastSquares().fit(problem, rng)
        model = SimulatedModel(problem.model, simulator.resembling(pilot), tuple(inferred))
        problem = attrs.evolve(problem, model=model)
        if not problem.size:
            return Fit(problem, pilot.x, self)
        if self.particles < 10 * problem.size + 20:
            raise InputError(
                f"{self.particles} particles are too few for {problem.size} free parameters; "
                f"give at least {10 * problem.size + 20}, or fix some parameters.",
                option="particles",
            )
        low, high = self._prior(problem, pilot)
        misfits = _Misfits(problem, model, rng, self.particles * self.rounds)
        found = sample_posterior(
            lambda z: misfits(low + (high - low) * ndtr(z)),
            problem.size,
            self.particles,
            self.rounds,
            rng,
        )
        misfits.finish()
        shares = ndtr(rng.choice(found.points, _SAMPLES, p=found.weights))
        ends = np.quantile(shares, [0.025, 0.975], axis=0)
        limited = (ends[0] < 0.05) & (low > problem.lower) | (ends[1] > 0.95) & (
            high < problem.upper
        )
        free = np.array(problem.names)[problem.coordinates.free]
        effective = 1 / float(found.weights @ found.weights)
        diagnostics = {
            "evaluations": misfits.done,
            "rounds": found.rounds,
            "effective_samples": effective,
            "limited_by_prior": free[limited[problem.index].any(axis=0)].tolist(),
        }
        x = low + (high - low) * ndtr(found.weights @ found.points)
        samples, converged = low + (high - low) * shares, found.settled and effective >= 30
        return Fit(problem, x, self, converged, diagnostics, samples, Sampling.POSTERIOR)

    def _simulator(self, problem: Problem) -> tuple[Simulator, list[Parameter]]:
        model = problem.model
        simulator = self.simulator or (Poisson() if Agents().unsuited(model) else Agents())
        inferred = [_parameter(simulator, name, ends) for name, ends in _ranges(self.infer).items()]
        if reason := attrs.evolve(simulator, **{p.name: p.upper for p in inferred}).unsuited(model):
            raise InputError(
                f"Simulator {simulator.name!r} cannot run {model.name!r}: {reason}. "
                "Another can be named, as abc-smc:simulator=NAME.",
                option="simulator",
            )
        return simulator, inferred

    def _prior(self, problem: Problem, pilot: Fit) -> tuple[Array, Array]:
        """Return the box that the prior spans, in the problem's coordinates."""
        box, extra = problem.coordinates, len(_ranges(self.infer))
        centre = problem.point(np.pad(pilot.matrix, ((0, 0), (0, extra))))
        half_width = self.reach * box.spread
        for j, name in enumerate(problem.names[i] for i in box.free):
            setting = problem.settings.get(name, Setting())
            stated = name in _ranges(self.infer) or None not in (setting.lower, setting.upper)
            if stated and np.isfinite(box.upper[j] - box.lower[j]):
                half_width[j] = np.inf
        half_width = problem.tiled(half_width)
        return np.maximum(centre - half_width, problem.lower), np.minimum(
            centre + half_width, problem.upper
        )


def _parameter(simulator: Simulator, name: str, ends: Any) -> Parameter:
    fields = attrs.fields_dict(type(simulator))
    if name not in fields:
        raise InputError(
            f"Simulator {simulator.name!r} has no option {name!r} to infer. "
            f"{suggest(name, fields)}",
            option="infer",
        )
    try:
        low, high = map(float, ends or fields[name].metadata["prior"])
        if not -np.inf < low < high < np.inf:
            raise ValueError
    except (KeyError, TypeError, ValueError):
        raise InputError(
            f'To infer {name}, give its range from low to high: infer={{"{name}": [0, 1]}}.',
            option="infer",
        ) from None
    attrs.evolve(simulator, **{name: low})  # Its own checks refuse a range with no meaning.
    return Parameter(name, (low + high) / 2, low, high, description=f"{simulator.name}'s {name}")


class _Misfits:
    """Simulated minus observed values on the noise model's scale, averaged over replicates."""

    def __init__(self, problem: Problem, model: SimulatedModel, rng: Generator, most: int) -> None:
        self.problem, self.model, self.rng, self.most, self.done = problem, model, rng, most, 0
        self.parts = [
            (b.data, _wells(b.data), problem.noise.bind(b.data, np.arange(len(b.data))))
            for b in problem.blocks
        ]
        self.size = sum(data.points[1].max() + 1 for data, _, _ in self.parts)

    def __call__(self, points: Array) -> Array:
        rows = np.full((len(points), self.size), np.nan)
        for row, x in zip(rows, points):
            report_progress("Simulating to fit", self.done, self.most)
            self.done += 1
            try:
                row[:] = np.concatenate(list(map(self._one, self.parts, self.problem.values(x))))
            except InputError:  # Values that the simulator refuses cannot have given the data.
                continue
        return rows

    def finish(self) -> None:
        report_progress("Simulating to fit", self.most, self.most)

    def _one(self, part: Any, values: Array) -> Array:
        data, design, residuals = part
        observed = self.model.simulate(dict(zip(self.problem.names, values)), design, self.rng)
        plain = np.array(
            data.assay.on_model_scale(attrs.evolve(data, observed=observed)), dtype=float
        )
        with np.errstate(all="ignore"):
            found = residuals(plain[None, None])[0, 0]
        return np.bincount(data.points[1], found) / np.bincount(data.points[1])


def _wells(data: Dataset) -> Design:
    """Return the design with replicates numbered afresh in each set, whatever their labels."""
    first, unit = label_rows(data.unit)
    stratum = data.assay.strata(data)[first]
    order = np.argsort(stratum, kind="stable")
    place = np.empty(len(first), dtype=int)
    place[order] = np.arange(len(first)) - np.searchsorted(stratum[order], stratum[order])
    return {**data.design, "replicate": (1 + place[unit]).astype(str)}
