"""The simulated experiments of Renner et al. (2013), and what each one yields."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.random import Generator

from kinetics_core import Dataset, Derived, Estimate, Estimator, Fit, Flag, Plan, Problem
from kinetics_core.arrays import Values
from kinetics_core.fit import solve
from kinetics_core.inference.nested import nested_test
from kinetics_core.runtime.streams import stream

from ..cytotoxicity.assay import Cytotoxicity
from ..cytotoxicity.estimators.ratio_least_squares import RatioLeastSquares
from ..cytotoxicity.estimators.ratio_likelihood import RatioLikelihood
from ..cytotoxicity.models.dose_chain import EQUAL_TERMS
from ..cytotoxicity.models.ldh_dose import LdhDose
from ..cytotoxicity.models.ldh_time import EQUAL_STEPS, LdhTime
from ..cytotoxicity.noises.levels import Levels
from ..cytotoxicity.simulator import LdhWells
from ..estimators.least_squares import LeastSquares

CELLS = 1_000_000
ESTIMATORS: dict[str, Estimator] = {
    "likelihood": RatioLikelihood(CELLS),
    "least squares": RatioLeastSquares(CELLS),
    "default": LeastSquares(),
}


def _rates(d0: float, a0: float, d1: float, a1: float) -> dict[str, float]:
    return {"a0": a0, "a1": a1, "d0": d0, "d1": d1}


_TIME_RATES = ((10, 10, 30), (35, 15, 0), (3.5, 2, 4.5), (6, 4, 0), (0.5, 0.5, 0.5), (1, 0.5, 0))
TIME = {f"d={d:g} a={a:g} b={b:g}": {"a": a, "b": b, "e": 0, "d": d} for d, a, b in _TIME_RATES}
TIME_NULL = {f"p={p:g}": {"a": p, "b": 0, "e": 0, "d": p} for p in (0.5, 1.5, 10)}
DOSE = {
    "different parameters": _rates(1.1, 3.3, 1.7, 5.1),
    "equal intercepts": _rates(2.2, 2.2, 5.1, 1.7),
    "equal slopes": _rates(1.1, 3.3, 3.4, 3.4),
    "equal rates": _rates(2.2, 2.2, 3.4, 3.4),
}
_TIMES = np.arange(11) / 10
_PROPOFOL = _rates(0.0787, 0.0787, 0.0477, 0.0008)


class Design(NamedTuple):
    """A plan, the time of its LC50, the true rates, and rates whose intercepts are equal."""

    plan: Plan
    time: float
    truth: Mapping[str, float]
    null: Mapping[str, float]


DESIGNS = {
    "A": Design(Plan(_TIMES[1:], 0, _TIMES[::2], 3), 0.5, *list(DOSE.values())[:2]),
    "B": Design(Plan((7, 14), 0, (0, 4, 16, 64, 256), 6), 7.0, _PROPOFOL, _PROPOFOL),
}

#: What was measured, in which scenario, under which setting and by which estimator; and its value.
Outcome = tuple[tuple[Any, ...], float]


@attrs.frozen
class _Rates(LdhDose):
    """The model with no derived quantities to find intervals for."""

    def derived(self, values: Values, data: Dataset) -> Sequence[Derived]:
        return ()


def _simulated(model: Any, truth: Values, plan: Plan, noise: float, rng: Generator) -> Dataset:
    data = Cytotoxicity().planned(plan)
    observed = LdhWells(CELLS, noise).simulate(model, truth, data.design, rng)
    return attrs.evolve(data, observed=observed)


def _fitted(model: Any, data: Dataset, name: str, rng: Generator, cells: float | None) -> Fit:
    return solve(Problem(model.adapted(data), data, Levels(cells)), ESTIMATORS[name], rng)


def _covers(estimate: Estimate, truth: float) -> bool:
    """An interval with one open end may cover; one that was withheld does not."""
    low, high = estimate.low, estimate.high
    if low is None and high is None:
        return Flag.UNDETERMINED in estimate.flags
    return (low is None or low <= truth) and (high is None or truth <= high)


def _rejects(restricted: Fit, full: Fit, boundary: int = 0) -> bool:
    test = nested_test(restricted, full, boundary)
    by_likelihood = isinstance(full.estimator, RatioLikelihood)
    return (test.p_likelihood_ratio if by_likelihood else test.p_f) < 0.05


def _accuracy(
    found: Mapping[str, Estimate], truth: Mapping[str, float], *key: Any
) -> Iterator[Outcome]:
    yield ("coverage", *key), all(_covers(found[name], value) for name, value in truth.items())
    for name, value in truth.items():
        yield (f"bias {name}", *key), (found[name].value or 0) / value - 1


def time_trials(rng: Generator) -> Iterator[Outcome]:
    """Estimate p and w with 3 and 10 replicates, and test w = 0 with 3."""
    for scenario, rates in (TIME | TIME_NULL).items():
        for replicates in (3, 10) if scenario in TIME else (3,):
            data = _simulated(LdhTime(), rates, Plan(_TIMES, replicates=replicates), 0, rng)
            truth = {d.name: float(d.value) for d in LdhTime().derived(rates, data)[:2]}
            for name in ESTIMATORS:
                fit = _fitted(LdhTime(), data, name, rng, CELLS)
                if scenario in TIME:
                    found = {d.name: d for d in fit.uncertainty.report()[1]}
                    yield from _accuracy(found, truth, scenario, replicates, name)
                if replicates == 3:
                    rejected = _rejects(EQUAL_STEPS.fit(fit, rng), fit, 1)
                    yield ("rejection", scenario, "w = 0", name), rejected


def dose_trials(rng: Generator) -> Iterator[Outcome]:
    """Estimate the four rates with 3 and 10 replicates, and test the nested models with 3."""
    for scenario, truth in DOSE.items():
        for replicates in (3, 10):
            plan = attrs.evolve(DESIGNS["A"].plan, replicates=replicates)
            data = _simulated(LdhDose(), truth, plan, 0, rng)
            for name in ESTIMATORS:
                fit = _fitted(_Rates(), data, name, rng, CELLS)
                yield from _accuracy(_matched(fit, truth), truth, scenario, replicates, name)
                if replicates == 10:
                    continue
                fits = {case.name: case.fit(fit, rng) for case in EQUAL_TERMS.values()}
                for smaller, restricted in fits.items():
                    yield (
                        ("rejection", scenario, f"{smaller} / full", name),
                        _rejects(restricted, fit),
                    )
                for larger in list(fits)[:2]:
                    rejected = _rejects(fits["equal rates"], fits[larger])
                    yield ("rejection", scenario, f"equal rates / {larger}", name), rejected


def _matched(fit: Fit, truth: Mapping[str, float]) -> Mapping[str, Estimate]:
    """Return the reading of the symmetric fit that is nearer to the truth."""
    found = fit.estimates
    swapped = {name: found[{"a": "d", "d": "a"}[name[0]] + name[1]] for name in found}
    return min(found, swapped, key=lambda e: sum(abs((e[n].value or 0) - truth[n]) for n in truth))


def noise_trials(
    rng: Generator, noises: Sequence[float] = (0.0, 0.1), names: Sequence[str] = tuple(ESTIMATORS)
) -> Iterator[Outcome]:
    """Find the LC50's interval, and test equal intercepts, with and without noise between wells.

    The default estimator is told the number of cells only where that is all the noise there is.
    """
    for label, design in DESIGNS.items():
        model = LdhDose()
        lc50 = float(model.lethal(design.truth, np.array(design.time), np.array(0.5)))
        for noise in noises:
            data, null = (_simulated(model, r, design.plan, noise, rng) for r in design[2:])
            for name in names:
                cells = None if noise else CELLS
                fit = _fitted(model, data, name, rng, cells)
                found = Estimate(
                    "lc50", None, *fit.uncertainty.interval("lc50", {"time": design.time})
                )
                yield ("lc50", label, noise, name), _covers(found, lc50)
                if design.null is not design.truth:
                    fit = _fitted(model, null, name, rng, cells)
                rejected = _rejects(EQUAL_TERMS["intercepts"].fit(fit, rng), fit)
                yield ("intercepts", label, noise, name), rejected


STUDIES = {"time": time_trials, "concentration": dose_trials, "noise": noise_trials}


def run_trials(task: tuple[str, int, int]) -> list[Outcome]:
    """Simulate and analyse one dataset of each of a study's scenarios."""
    study, seed, number = task
    return list(STUDIES[study](stream(seed, study, str(number))))
