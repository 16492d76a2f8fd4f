"""Finding each well's row of peaks, before any of them has a number."""

import itertools

import attrs
import numpy as np

from kinetics_core.arrays import Array

from . import mixture as m
from .borrowing import PRIOR_MEAN, PRIOR_SD, pooled_prior, restarts
from .fitting import Mixtures, Prior, effective_counts, fit_mixtures, fit_weights
from .histograms import Histograms
from .mixture import HALVING, Peaks

_PHASES = 8
_BACKGROUNDS = (-1.5, -0.8, -0.4, -0.15, 0.0, 0.15, 0.4, 0.8, 1.6, 3.2)
# Pairs of a peak's width and the background's noise.
_WIDTHS = ((0.11, 0.06), (0.13, 0.3), (0.19, 0.12), (0.19, 0.6), (0.36, 0.3))
#: A row must fit this much better, in deviance, than one shifted by half a peak to be located.
_CONTRAST = 12.0

# Until peaks have numbers, these columns of a shape have no meaning, and are held still.
NUMBERED = [m.GROWTH, m.LIFT, m.SWELL, m.SPACING]
_UNNUMBERED_SD = np.where(np.isin(range(m.SHAPE), NUMBERED), 0.003, PRIOR_SD)


@attrs.frozen(eq=False)
class Combs:
    """Rows of peaks that start above every cell. `error` is that of a row's log position."""

    fits: Mixtures
    error: Array
    prior: Prior


def find_combs(data: Histograms) -> Combs:
    """Try a grid of rows on every well, and refine the best few of each."""
    edges, wells = data.edges, len(data.live)
    top = np.log(max(edges[-1], 50.0)) + HALVING
    count = int(np.clip((top - np.log(0.04)) / HALVING + 1, 10, 22))
    grid = np.tile(PRIOR_MEAN, (_PHASES * len(_BACKGROUNDS) * len(_WIDTHS), 1))
    trials = itertools.product(range(_PHASES), _BACKGROUNDS, _WIDTHS)
    for shape, (phase, background, (width, noise)) in zip(grid, trials):
        position = top + HALVING * phase / _PHASES
        shape[:4] = position, background, np.log(noise / width), np.log(width)
    counts = effective_counts(data.live).astype(np.float32)[None]
    costs = []
    for part in np.split(grid, len(grid) // 10):
        shares = m.with_strays(Peaks(part, edges, count).shares) + 1e-9
        costs.append(fit_weights(shares.astype(np.float32), counts, 6)[1])
    cost = np.concatenate(costs) + (grid[:, m.BACKGROUND, None] / _UNNUMBERED_SD[m.BACKGROUND]) ** 2
    by_phase = cost.reshape(_PHASES, -1, wells)
    best = by_phase.argmin(axis=1) + by_phase.shape[1] * np.arange(_PHASES)[:, None]
    order = np.argsort(by_phase.min(axis=1), axis=0)
    starts = grid[np.take_along_axis(best, order[:2], axis=0)]
    allowed = np.ones((wells, count), dtype=bool)

    prior = Prior(np.tile(PRIOR_MEAN, (wells, 1)), np.tile(_UNNUMBERED_SD, (wells, 1)))
    prior.mean[:, m.POSITION] = top
    fits = fit_mixtures(data.live, edges, starts, prior, allowed, 15)
    # Wells then borrow the experiment's background and width, which few of them settle alone.
    prior = pooled_prior(fits, prior, data)
    prior.mean[:, NUMBERED], prior.sd[:, NUMBERED] = PRIOR_MEAN[NUMBERED], _UNNUMBERED_SD[NUMBERED]
    fits = fit_mixtures(data.live, edges, restarts(fits), prior, allowed, 12)

    shifted, held = fits.shapes.copy(), Prior(prior.mean.copy(), prior.sd.copy())
    shifted[:, m.POSITION] += HALVING / 2
    held.mean[:, m.POSITION], held.sd[:, m.POSITION] = shifted[:, m.POSITION], 0.003
    worse = fit_mixtures(data.live, edges, shifted, held, allowed, 8).cost - fits.cost
    error = np.minimum(fits.information[:, m.POSITION] ** -0.5, HALVING / 2)
    return Combs(fits, np.where(worse > _CONTRAST, error, HALVING / 2), prior)
