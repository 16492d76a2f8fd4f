"""Letting each well lean on the rest of its experiment."""

import numpy as np

from kinetics_core.arrays import Array

from . import mixture as m
from .fitting import Mixtures, Prior
from .histograms import Histograms
from .mixture import HALVING

# Each array follows the columns of a shape. These two say what is expected before any fit.
PRIOR_MEAN = np.array([0.0, 0.0, 0.0, np.log(0.16), 0.0, 0.0, 0.0, HALVING, 0.7])
PRIOR_SD = np.array([10.0, 1.0, 1.5, 0.7, 0.15, 0.07, 0.2, 0.01, 0.5])
# How far the columns of a shape differ at least between harvests, and between replicates. The
# background's entries are multiples of its own noise.
_BETWEEN = np.array([0, 0.15, 0.2, 0.12, 0.03, 0.05, 0.12, 0.004, 0.2])
_WITHIN = np.array([0, 0.2, 0.18, 0.08, 0.02, 0.03, 0.08, 0.002, 0.1])
# Cells above this, in the unit of shapes, are far from a background of the usual mean and spread.
_FAR_ABOVE, _USUAL_BACKGROUND = 0.6, (0.1, 0.1)


def pooled_prior(fits: Mixtures, prior: Prior, data: Histograms) -> Prior:
    """Return a prior for each well from the others' shapes; positions keep the one that they had.

    Wells vary about their harvest, and harvests about the experiment, by as much as they are
    seen to.
    """
    harvest = data.harvest
    member = (harvest == np.arange(harvest.max() + 1)[:, None]).astype(float)
    # What each well says by itself, once the pull of its prior is taken off.
    pull = np.minimum(prior.sd**-2.0 / fits.information, 1.0)
    alone = fits.shapes + pull * (fits.shapes - prior.mean)
    usual, scale = _usual(fits), np.ones(m.SHAPE)
    scale[m.BACKGROUND] = np.exp(usual[m.KNEE] + usual[m.WIDTH])
    within, least = (_WITHIN * scale) ** 2, (_BETWEEN * scale) ** 2 + 1e-12
    weight = 1 / (1 / fits.information + within)
    total = member @ weight
    means = member @ (weight * alone) / total
    vague, expected = PRIOR_SD**-2.0, PRIOR_MEAN
    between = least
    for _ in range(8):
        trust = 1 / (1 / total + between)
        precision = trust.sum(axis=0) + vague
        centre = ((trust * means).sum(axis=0) + vague * expected) / precision
        seen = (trust**2 * ((means - centre) ** 2 - 1 / total)).sum(axis=0) / (trust**2).sum(axis=0)
        between = np.clip(seen, least, np.maximum(1 / vague, least))
        between[m.SPACING] = least[m.SPACING]
    # A well's own evidence is left out, since its next fit counts that again.
    outer = 1 / (between + 1 / precision)
    others = total[harvest] - weight + outer
    mean = ((total * means)[harvest] - weight * alone + outer * centre) / others
    sd = np.sqrt(1 / others + within)
    mean[:, m.POSITION], sd[:, m.POSITION] = prior.mean[:, m.POSITION], prior.sd[:, m.POSITION]
    if data.background:
        # Blasts shine more than resting cells, so an unstained well is close, but not exact.
        level, noise = np.divide(data.background, data.bins.unit)
        mean[:, m.BACKGROUND], sd[:, m.BACKGROUND] = level, 0.3 * max(noise, abs(level), 1e-6)
    elif data.quantile(0.01).min() > _FAR_ABOVE:
        # Nothing then shows the background, and a high one would pass for one more generation.
        mean[:, m.BACKGROUND], sd[:, m.BACKGROUND] = _USUAL_BACKGROUND
    return Prior(mean, sd)


def _usual(fits: Mixtures) -> Array:
    """Return each column's median, counting most the wells that know it best."""
    weight = np.minimum(fits.information, np.quantile(fits.information, 0.8, axis=0))
    order = np.argsort(fits.shapes, axis=0)
    passed = np.cumsum(np.take_along_axis(weight, order, axis=0), axis=0)
    middle = np.argmax(passed >= passed[-1] / 2, axis=0)
    return np.take_along_axis(fits.shapes, order, axis=0)[middle, np.arange(m.SHAPE)]


def restarts(fits: Mixtures) -> Array:
    """Return places to start again: each well's own shape, and the experiment's usual one.

    A third takes the dimmest large peak for cells that have all but reached the background.
    """
    usual = np.tile(_usual(fits), (len(fits.shapes), 1))
    usual[:, m.POSITION] = fits.shapes[:, m.POSITION]
    spent, large = fits.shapes.copy(), fits.weights[:, :-1] >= fits.weights.max(axis=1)[:, None] / 3
    dimmest = large.shape[1] - 1 - large[:, ::-1].argmax(axis=1)
    dye = np.exp(spent[:, m.POSITION] - spent[:, m.SPACING] * dimmest)
    spent[:, m.BACKGROUND] += 0.75 * dye
    spent[:, m.KNEE] = np.log(np.hypot(np.exp(spent[:, m.KNEE]), dye))
    return np.array([fits.shapes, usual, spent])
