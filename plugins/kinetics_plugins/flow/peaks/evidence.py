"""What one well says, by itself, about which of its peaks is the undivided one."""

import attrs
import numpy as np

from kinetics_core.arrays import Array

from . import mixture as m
from .borrowing import PRIOR_SD
from .comb import Combs
from .fitting import Prior, fit_mixtures
from .histograms import Histograms
from .mixture import HALVING

# Candidates, in divisions above the brightest peak that holds many cells. Above the fitted ones
# there are only more empty peaks, which fit no better.
_STEPS = np.arange(-2, 10)
_FITTED = slice(1, 5)
#: No cell divides more often than this, in hours.
FASTEST_CYCLE = 4.0


@attrs.frozen(eq=False)
class UndividedPositions:
    """Log positions (well, candidate) that the undivided peak may have, with their costs.

    A cost is a negative log-probability, scaled so that the costs of wells can be added.
    """

    position: Array
    cost: Array
    #: Marks wells that are one bright peak, which shows where undivided cells stand.
    single: Array


def weigh_candidates(data: Histograms, combs: Combs) -> UndividedPositions:
    """Cost each candidate by the fit that it allows, and by how cells are known to divide."""
    shapes = combs.fits.shapes
    weights = combs.fits.weights[:, :-1] / combs.fits.weights[:, :-1].sum(axis=1, keepdims=True)
    anchor = np.argmax(np.cumsum(weights, axis=1) > 0.025, axis=1)
    tooth = anchor[:, None] - _STEPS
    position = shapes[:, m.POSITION, None] - HALVING * tooth

    generation = np.arange(weights.shape[1]) - tooth[..., None]
    held = weights[:, None] * (generation >= 0)
    founders = held * 2.0 ** -np.maximum(generation, 0)
    undivided = (founders * (generation == 0)).sum(axis=2) / (founders.sum(axis=2) + 1e-12)
    divisions = (held * generation).sum(axis=2)
    brighter = 1 - held.sum(axis=2)

    # Some founders usually stay undivided. Once they have gone, their absence is no news.
    vanished = _news(data)[:, None] / (1 + (undivided / 0.015) ** 2)
    skipped = 0.2 * np.maximum(_STEPS - 1, 0)
    # Cells do not divide in step, so one bright peak that holds nearly all of them is undivided.
    largest = weights.argmax(axis=1)
    bright = shapes[:, m.POSITION] - HALVING * largest > shapes[:, m.KNEE] + 1
    bright &= shapes[:, m.WIDTH] < np.quantile(shapes[:, m.WIDTH], 0.1) + 0.5
    alone = np.clip((weights.max(axis=1) - 0.7) / 0.2, 0, 1) * bright
    in_step = 12 * alone[:, None] * (tooth != largest[:, None])
    hasty = 6 * np.clip(divisions - 0.4 - data.time[:, None] / FASTEST_CYCLE, 0, 3)
    cost = vanished + skipped + in_step + hasty * (np.ptp(data.time) > 0)
    # Doublets put a few per cent of a peak's events one peak higher, but never many.
    cost += 40 * np.clip(brighter - 0.06, 0, 0.5)
    doublets = brighter / ((held * (generation == 0)).sum(axis=2) + 1e-9) / 0.025
    misfit = np.zeros_like(cost)
    if len(several := np.flatnonzero(alone < 1)):
        misfit[several] = _misfit(data, combs, position[several], several)
    above = np.minimum.accumulate(misfit[:, ::-1], axis=1)[:, ::-1]
    cost += np.minimum(misfit, above + 0.3 * doublets**2) * (1 - alone[:, None])
    replicates = np.bincount(data.harvest)[data.harvest]
    return UndividedPositions(position, cost / replicates[:, None], alone > 0.9)


def _news(data: Histograms) -> Array:
    """Weigh each well: a condition's first harvest after time 0 counts most, the rest once."""
    weight = np.empty(len(data.time))
    for name in np.unique(data.condition):
        own = data.condition == name
        times = np.unique(data.time[own & (data.time > 0)])
        weight[own] = np.where(data.time[own] > times[:1].sum(), 0.8 / max(len(times), 2), 1.5)
    return weight


def _misfit(data: Histograms, combs: Combs, position: Array, wells: Array) -> Array:
    """Return how much worse each candidate fits than the best, on a scale that forgives much."""
    count = _FITTED.stop - _FITTED.start
    starts, mean, sd = (
        np.repeat(a[wells], count, axis=0)
        for a in (combs.fits.shapes, combs.prior.mean, combs.prior.sd)
    )
    starts[:, m.POSITION] = mean[:, m.POSITION] = position[:, _FITTED].ravel()
    sd[:, m.POSITION] = 0.05
    sd[:, [m.LIFT, m.SWELL]] = PRIOR_SD[[m.LIFT, m.SWELL]]
    # All candidates end on the same dim peak, so that they differ only at the bright end.
    size = combs.fits.weights.shape[1]
    dimmest = combs.fits.shapes[wells, m.POSITION] - HALVING * (size - 2.5)
    allowed = (
        starts[:, m.POSITION, None] - HALVING * np.arange(size) > dimmest.repeat(count)[:, None]
    )
    allowed[:, 0] = True
    counts = np.repeat(data.live[wells], count, axis=0)
    fits = fit_mixtures(counts, data.edges, starts, Prior(mean, sd), allowed, 12)
    cost = fits.cost.reshape(-1, count)
    best = cost.min(axis=1, keepdims=True)
    excess = (cost - best) / np.maximum(best / (0.6 * data.bins.size), 1) / 2
    return np.pad(2 * np.log1p(excess / 2), ((0, 0), (1, len(_STEPS) - _FITTED.stop)), "edge")
