"""Refitting resampled data."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import attrs
import numpy as np

from ..arrays import Array, label_rows, rows_by_label
from ..errors import FitError, InputError
from ..findings import Sampling
from ..runtime.parallel import map_tasks

if TYPE_CHECKING:
    from ..dataset import Dataset
    from ..fit import Fit

METHODS = {
    "parametric": Sampling.PARAMETRIC,
    "wells": Sampling.WELLS,
    "residuals": Sampling.RESIDUALS,
}
_BATCH = 50


@attrs.frozen
class Bootstrap:
    """How many times to resample, and how.

    "parametric" draws new noise from the estimated variance components, and needs no replicates.
    "wells" redraws replicate wells within each harvest.
    "residuals" flips the sign of each well's residuals at random.
    """

    replicates: int = attrs.field()
    method: str = attrs.field(default="parametric")

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.replicates, int) or not 2 <= self.replicates <= 100_000:
            raise InputError(
                f"The bootstrap has {self.replicates!r} replicates; give 2 to 100,000.",
                option="bootstrap",
            )
        if self.method not in METHODS:
            raise InputError(
                f"No bootstrap is named {self.method!r}. Choose from: {', '.join(METHODS)}.",
                option="bootstrap_method",
            )


def bootstrapped(fit: Fit, bootstrap: Bootstrap, rng: np.random.Generator, jobs: int = 1) -> Fit:
    """Return the fit with `samples`, from which its intervals and bands then come."""
    if not fit.problem.size:
        return fit
    sizes = np.diff([*range(0, bootstrap.replicates, _BATCH), bootstrap.replicates]).tolist()
    tasks = [
        (fit, bootstrap.method, size, stream) for size, stream in zip(sizes, rng.spawn(len(sizes)))
    ]
    samples = [x for batch in map_tasks(_refits, tasks, "Resampling", jobs) for x in batch]
    if (lost := bootstrap.replicates - len(samples)) > bootstrap.replicates / 2:
        raise FitError(
            f"{lost} of {bootstrap.replicates} bootstrap refits failed; try another method."
        )
    sampling = METHODS[bootstrap.method]
    return attrs.evolve(fit, samples=np.array(samples), sampling=sampling, lost_replicates=lost)


def _refits(task: tuple[Fit, str, int, np.random.Generator]) -> list[Array]:
    fit, method, size, rng = task
    if method == "wells":
        choose = _wells(fit.data)
        chosen = [choose(rng) for _ in range(size)]
        if fit.problem.noise.row_by_row and len(fit.problem.blocks) == 1:
            counts = [np.bincount(np.concatenate(wells), None, len(fit.data)) for wells in chosen]
            if (found := fit.estimator.reweighted(fit, np.array(counts))) is not None:
                return found
        resamples = (_of_wells(fit.data, wells) for wells in chosen)
    else:
        draw = _noisy(fit, method == "parametric")
        resamples = (draw(rng) for _ in range(size))
    points = []
    for data in resamples:
        try:
            points.append(fit.refit(data, rng).x)
        except (FitError, InputError):
            continue
    return points


def _noisy(fit: Fit, parametric: bool) -> Callable[[np.random.Generator], Dataset]:
    pairs = list(zip(fit.problem.blocks, fit.uncertainty.linear.blocks))

    def draw(rng: np.random.Generator) -> Dataset:
        observed = np.empty(len(fit.data))
        for block, slopes in pairs:
            variance = slopes.variance
            if parametric:
                residuals = variance.draw(rng)
            else:
                signs = rng.choice((-1.0, 1.0), variance.unit.max() + 1)[variance.unit]
                residuals = slopes.residuals * signs * np.sqrt(len(signs) / variance.spare)
            expected = fit.expected[block.rows]
            observed[block.rows] = fit.problem.noise.observations(block.data, expected, residuals)
        return fit.data.observing(observed)

    return draw


def wells_freedom(data: Dataset, pulls: Array, within: bool) -> Array:
    """Return the Welch degrees of freedom of variances that come from the wells' own scatter.

    `pulls` (quantity, row) is what each row adds to each one's error. Wells scatter `within` their
    harvests, or else each about the fit. Few harvests decide most quantities, and so few wells. The
    result is NaN for a quantity that no well moves.
    """
    first, unit = label_rows(data.unit)
    stratum = label_rows(data.assay.strata(data)[first] if within else first)[1]
    size = np.bincount(stratum)
    spare, freedom = np.maximum(size - within, 1), np.full(len(pulls), np.nan)
    for i, rows in enumerate(pulls):
        wells = np.bincount(unit, rows)
        mean = np.bincount(stratum, wells) / size * within
        variance = np.bincount(stratum, (wells - mean[stratum]) ** 2) * size / spare
        if variance.any():
            freedom[i] = 1 / ((variance / variance.sum()) ** 2 / spare).sum()
    return np.maximum(freedom, 2)


def _wells(data: Dataset) -> Callable[[np.random.Generator], list[Array]]:
    """Return what draws wells anew, each as its rows."""
    first, unit = label_rows(data.unit)
    rows = rows_by_label(unit)
    stratum = data.assay.strata(data)[first]
    # In order of appearance, so that resampled data list their conditions as the fit does.
    order = dict.fromkeys(stratum[np.argsort(first)].tolist())
    strata = [np.flatnonzero(stratum == label) for label in order]
    if max(map(len, strata)) < 2:
        raise InputError(
            "Resampling wells needs replicates, and there are none; use the parametric bootstrap.",
            option="bootstrap_method",
        )

    # Drawing one well fewer than there are makes the variance unbiased (Rao and Wu).
    members, counts = np.concatenate(strata), np.array([len(wells) for wells in strata])
    starts, sizes = np.repeat([counts.cumsum() - counts, counts], np.maximum(counts - 1, 1), axis=1)

    def draw(rng: np.random.Generator) -> list[Array]:
        return [rows[w] for w in members[starts + rng.integers(sizes)].tolist()]

    return draw


def _of_wells(data: Dataset, wells: list[Array]) -> Dataset:
    units = np.repeat(np.arange(len(wells)), [len(rows) for rows in wells])
    return attrs.evolve(data.take(np.concatenate(wells)), unit=units)
