"""The donor as the unit: each one's own fit, their mean, and the difference between two groups."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any

import attrs
import numpy as np

from ...dataset import Dataset
from ...errors import FitError, InputError
from ...findings import Estimate
from ...fit import Fit
from ...inference.contrasts import Contrast, StandardError, satterthwaite
from ...inference.nested import NestedTest, nested_test
from ...runtime.memo import remembered


def across_donors(values: Iterable[float]) -> Contrast:
    """Return the mean of one value from each of two or more donors, with Student's precision."""
    sample = [float(value) for value in values]
    mean, size = sum(sample) / len(sample), len(sample)
    error = math.hypot(*(value - mean for value in sample)) / math.sqrt(size * (size - 1))
    spread = StandardError(error, size - 1)
    return Contrast(mean, spread, spread)


def between_donors(group: Mapping[str, float], reference: Mapping[str, float]) -> Contrast:
    """Compare two means of values by donor, with at least two donors in each.

    This is the test for partially overlapping samples of Derrick, Russ, Toher and White (2017).
    It is the paired t test if both have the same donors, and Welch's if they have none in common.
    """
    ours, theirs = across_donors(group.values()), across_donors(reference.values())
    errors, freedoms = zip(ours.below, theirs.below)
    variances, size = [error**2 for error in errors], len(group) + len(reference)
    pairs = np.array([(value, reference[d]) for d, value in group.items() if d in reference])
    alone, variance = size - 2 * len(pairs), sum(variances)
    # Two pairs among unpaired donors always correlate perfectly, which says nothing.
    if len(pairs) > (2 if alone else 1) and np.ptp(pairs, axis=0).all():
        overlap = len(pairs) / np.sqrt(len(group) * len(reference))
        variance -= 2 * overlap * np.corrcoef(pairs.T)[0, 1] * np.prod(errors)
    welch = min(satterthwaite(variances, freedoms), size)
    freedom = len(pairs) - 1 + (welch - len(pairs) + 1) * alone / size
    spread = StandardError(float(np.sqrt(max(variance, 0.0))), freedom)
    return Contrast(ours.value - theirs.value, spread, spread)


@attrs.frozen(eq=False)
class DonorFits:
    """One model fitted to each donor, as the conditions of `fit`, with the pooled fit's weights.

    `test` is of one curve for all. `derived` holds each derived quantity's value for the donors
    that have data on it.
    """

    fit: Fit
    test: NestedTest
    derived: Mapping[tuple[Any, ...], Mapping[str, float]]

    def values(self, estimate: Estimate) -> Mapping[str, float]:
        """Return each donor's own value of a derived quantity."""
        return self.derived.get((estimate.name, *estimate.at.values()), {})

    def widened(self, estimate: Estimate) -> Estimate:
        """Stretch an interval to hold Student's interval for the donors' geometric mean too."""
        values = np.array(list(self.values(estimate).values()))
        if estimate.low is None and estimate.high is None:
            return estimate
        if len(values) < 2:
            return attrs.evolve(estimate, note="from one donor")
        if np.isfinite(values).all() and values.min() > 0:
            with np.errstate(over="ignore"):
                least, most = np.exp(across_donors(np.log(values)).limits).tolist()
        else:  # The quantity does not exist for some donor, so there is no mean to bound.
            least, most = float(np.nan_to_num(values, nan=np.inf).min()), np.inf
        low = None if estimate.low is None else min(estimate.low, least)
        high = None if estimate.high is None or most == np.inf else max(estimate.high, most)
        return attrs.evolve(estimate, low=low, high=high)


def donor_names(data: Dataset) -> list[str]:
    return np.unique(data["donor"]).tolist() if "donor" in data.columns else []


@remembered
def donor_fits(fit: Fit) -> DonorFits | None:
    """Fit each donor of one condition. None unless there are several, with data enough."""
    data, problem = fit.data, fit.problem
    if len(names := donor_names(data)) < 2 or not problem.size:
        return None
    columns = {name: column for name, column in data.columns.items() if name != "donor"}
    apart = attrs.evolve(data, columns=columns | {"condition": data["donor"]})
    noise, rng, estimator = (
        problem.noise.for_parts(data, names),
        np.random.default_rng(0),
        fit.estimator,
    )
    try:
        separate = attrs.evolve(problem, data=apart, noise=noise, shared=())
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
    common = attrs.evolve(separate, shared=problem.names)
    pooled = Fit(common, common.point(np.repeat(fit.matrix, len(names), axis=0)), estimator)
    derived: dict[tuple[Any, ...], dict[str, float]] = {}
    for donor, one in zip(apart.conditions, each):
        for found in fit.model.derived(one.values, data):
            time = found.at.get("time")
            if time is None or time in one.data["time"] or time not in data["time"]:
                derived.setdefault((found.name, *found.at.values()), {})[donor] = float(found.value)
    return DonorFits(own, nested_test(pooled, own), derived)
