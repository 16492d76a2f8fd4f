"""Donors: each one's own curve, a test of whether they differ, and intervals that allow for it."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from kinetics_core import Dataset, Estimate, Fit, FitError, InputError, Problem
from kinetics_core.inference.nested import NestedTest, nested_test
from kinetics_core.runtime.memo import remembered
from kinetics_core.treatments.statistics import critical_t

from .noises.levels import Levels
from .wells import wells_of

Key = tuple[Any, ...]


@attrs.frozen(eq=False)
class Donors:
    """One model fitted to each donor, as the conditions of `fit`, with the pooled fit's weights.

    `figures` holds each derived figure's value for the donors that have data on it.
    """

    fit: Fit
    test: NestedTest
    figures: Mapping[Key, list[float]]

    def widened(self, estimate: Estimate) -> Estimate:
        """Stretch an interval to hold Student's interval for the donors' geometric mean too."""
        values = np.array(self.figures.get((estimate.name, *estimate.at.values()), []))
        if estimate.low is None and estimate.high is None:
            return estimate
        if len(values) < 2:
            return attrs.evolve(estimate, note="from one donor")
        low, high = estimate.low, estimate.high
        if np.isfinite(values).all() and values.min() > 0:
            logs = np.log(values)
            reach = critical_t(len(logs) - 1) * logs.std(ddof=1) / np.sqrt(len(logs))
            with np.errstate(over="ignore"):
                least, most = np.exp(logs.mean() + np.array([-reach, reach])).tolist()
        else:  # The figure does not exist for some donor, so there is no mean to bound.
            least, most = float(np.nan_to_num(values, nan=np.inf).min()), np.inf
        low = None if low is None else min(low, least)
        high = None if high is None or most == np.inf else max(high, most)
        return attrs.evolve(estimate, low=low, high=high)


def donor_names(data: Dataset) -> list[str]:
    return np.unique(data["donor"]).tolist() if "donor" in data.columns else []


@remembered
def donors_of(fit: Fit) -> Donors | None:
    """Fit each donor of one condition. None unless there are several, with data enough."""
    data, problem = fit.data, fit.problem
    if len(names := donor_names(data)) < 2 or not problem.size:
        return None
    columns = {name: column for name, column in data.columns.items() if name != "donor"}
    apart = attrs.evolve(data, columns=columns | {"condition": data["donor"]})
    noise = problem.noise
    if isinstance(noise, Levels):
        noise = noise.for_parts(data, names)
    try:
        separate = attrs.evolve(problem, data=apart, noise=noise, shared=())
        rng, estimator = np.random.default_rng(0), fit.estimator
        each = [
            min(
                estimator.fit(part := separate.part(name), rng),
                estimator.refit(part, fit.x, rng),
                key=lambda found: found.objective,
            )
            for name in apart.conditions
        ]
    except (InputError, FitError):
        return None
    own = Fit(separate, separate.point(np.vstack([part.matrix for part in each])), estimator)
    common = Problem(problem.model, apart, noise, problem.settings, [*problem.names])
    pooled = Fit(common, common.point(np.repeat(fit.matrix, len(names), axis=0)), estimator)
    figures: dict[Key, list[float]] = {}
    for one in each:
        missed = np.setdiff1d(wells_of(data).times, wells_of(one.data).times)
        for figure in fit.model.derived(one.values, data):
            if figure.at.get("time") not in missed.tolist():
                key = (figure.name, *figure.at.values())
                figures.setdefault(key, []).append(float(figure.value))
    return Donors(own, nested_test(pooled, own), figures)
