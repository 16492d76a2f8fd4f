"""Where the best model misses the data, and where plausible models tell different stories."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

if TYPE_CHECKING:
    from ..results import Entry


@attrs.frozen
class Misfit:
    """How a condition's best model lacks fit.

    It misses `ratio` times as far as the scatter between replicates explains; without them, that
    and `p_value` are None. `share` is the part of the observations' sum that it misplaces. Its
    worst miss is `at` a point of the design, with the mean `observed` and `expected` there.
    `widening` says how many times wider each quantity's interval is for the misfit.
    """

    condition: str
    model: str
    ratio: float | None
    p_value: float | None
    share: float
    at: Mapping[str, Any]
    observed: float
    expected: float
    widening: Mapping[str, float] = attrs.field(factory=dict)


@attrs.frozen
class Disagreement:
    """Two plausible models whose intervals for one quantity do not meet, with their estimates."""

    condition: str
    quantity: str
    time: float | None
    concentration: float | None
    lowest_model: str
    lowest: float
    highest_model: str
    highest: float


def misfit_of(entry: Entry, widening: Mapping[str, float]) -> Misfit:
    """Measure a fit's misses at the means of its replicates."""
    fit, test = entry.fit, entry.whole.uncertainty.lack_of_fit(entry.condition)
    data, (design, point) = fit.data, fit.data.points
    count = np.bincount(point)
    fitted = fit.problem.noise.on_data_scale(data, fit.expected)
    observed, expected, residual = (
        np.bincount(point, rows) / count
        for rows in (data.assay.on_model_scale(data), fitted, fit.residuals)
    )
    # Controls that define the scale miss a fitted level only, and not their expectation.
    worst = int(np.argmax(residual**2 * count * ~np.isclose(observed, expected, 1e-9, 0)))
    return Misfit(
        entry.condition,
        entry.model,
        test and float(np.sqrt(test.ratio)),
        test and test.p_value,
        float(np.abs(observed - expected).sum() / max(np.abs(observed).sum(), 1e-300)),
        {name: column[worst].item() for name, column in design.items()},
        float(observed[worst]),
        float(expected[worst]),
        widening,
    )
