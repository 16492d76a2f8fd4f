"""Choosing one candidate per well, so that the undivided position falls smoothly.

Before the data are seen, log positions follow a Gaussian process: a loss of dye that slows with
time, drift that all wells share, and departures by stock, condition, replicate and harvest. A beam
search then weighs whole numberings, under several accounts of how fast dye is lost and how well
conditions agree.
"""

import itertools

import attrs
import numpy as np

from kinetics_core.arrays import Array, label_rows

from .evidence import UndividedPositions
from .histograms import Histograms

# Dye lost per unit of `age`, in natural logs, with its probability: from none, through CellTrace
# Violet, to CFSE, which can lose nine tenths in a day.
_LOSSES = ((0.05, 0.15), (0.28, 0.5), (0.55, 0.2), (1.0, 0.1), (1.7, 0.05))
# How far apart conditions start: from one labelled stock, or from several.
_CONDITIONS = ((0.07, 0.88), (0.5, 0.12))
# The same for replicates: wells of one culture, or donors.
_REPLICATES = ((0.01, 0.9), (0.3, 0.1))
# And for replicates of one name, which may be one donor in every condition.
_PAIRED = ((0.0, 0.93), (0.4, 0.07))
#: How far apart stocks start that are known, or likely, to have been labelled apart.
_STOCKS = 0.5
_BEAM_WIDTH = 48
_DEGREES_OF_FREEDOM = 6.0


@attrs.frozen(eq=False)
class Numbering:
    """Each well's undivided log position, its error, and the chance that its numbers are right."""

    position: Array
    error: Array
    confidence: Array


def dye_loss_time(time: Array) -> Array:
    """Return hours on a scale along which dye is lost evenly."""
    return np.log1p(time / 12)


def number_peaks(data: Histograms, candidates: UndividedPositions, error: Array) -> Numbering:
    """Return the most probable numbering, given the error of each well's row of peaks."""
    order = np.lexsort((error, ~data.unstimulated, data.time, error > 0.2))
    position, cost, noise = candidates.position[order], candidates.cost[order], error[order] ** 2
    controls = data.replicate[data.unstimulated]
    paired = _PAIRED[: 1 + (len(set(controls) & set(data.replicate[~data.unstimulated])) > 1)]
    accounts = list(itertools.product(_LOSSES, _CONDITIONS, _REPLICATES, paired))
    accounts = [own for own in accounts if own[2] == _REPLICATES[0] or own[3] == _PAIRED[0]]
    paths, totals = [], []
    for account in accounts:
        sizes, chances = zip(*account)
        mean, covariance = _process(data, order, *sizes)
        centred = position - (mean + np.median(position[:, 2] - mean))[:, None]
        path, total = _search(centred, cost, np.linalg.cholesky(covariance + np.diag(noise)))
        paths.append(path)
        totals.append(total - np.log(chances).sum())
    path, total = np.concatenate(paths), np.concatenate(totals)
    best = int(np.argmin(total))
    chance = np.exp(total[best] - total)
    confidence = chance @ (path == path[best]) / chance.sum()

    mean, covariance = _process(data, order, *(size for size, _ in accounts[best // _BEAM_WIDTH]))
    chosen = position[np.arange(len(order)), path[best]]
    mean += np.median(chosen - mean)
    gain = np.linalg.solve(covariance + np.diag(noise), covariance)
    smooth, spread = mean + (chosen - mean) @ gain, np.sqrt(np.diag(gain) * noise)
    # A well that shows no row of its own takes its position from the others.
    vague = noise > 0.04
    if not vague.all():
        confidence[vague & (spread < 0.15)] = np.median(confidence[~vague])
    back = np.argsort(order)
    return Numbering(np.where(vague, smooth, chosen)[back], spread[back], confidence[back])


def anchor_candidates(
    candidates: UndividedPositions, known: Array, exact: Array
) -> UndividedPositions:
    """Hold wells to the candidate nearest their `known` log position, or if `exact` to that itself.

    The position is NaN in the other wells.
    """
    held = ~np.isnan(known)[:, None]
    away = np.nan_to_num(known[:, None] - candidates.position)
    nearest = np.abs(away).argmin(axis=1)[:, None]
    cost = np.where(held, 1e3 * (np.arange(away.shape[1]) != nearest), candidates.cost)
    shift = np.take_along_axis(away, nearest, axis=1) * exact[:, None]
    return attrs.evolve(candidates, cost=cost, position=candidates.position + shift)


def _process(
    data: Histograms, order: Array, loss: float, conditions: float, replicates: float, paired: float
) -> tuple[Array, Array]:
    """Return the prior mean and covariance of the wells' log positions, up to a common level."""

    def same(*columns: Array) -> Array:
        label = label_rows(*columns)[1][order]
        return label[:, None] == label

    aged = dye_loss_time(data.time[order])
    aged -= aged.min()
    walk, slope = np.minimum.outer(aged, aged), np.outer(aged, aged)
    shared = 4.0 + (0.04 + 0.2 * loss) ** 2 * slope + (0.04 + 0.25 * loss) ** 2 * walk
    own = conditions**2 + 0.08**2 * walk + 0.03**2 * slope
    stocks = (data.stocks - data.stocks.mean(axis=0))[order]
    covariance = (
        shared
        + _STOCKS**2 * stocks @ stocks.T
        + paired**2 * same(data.replicate)
        + 0.04**2 * same(data.time)
        + own * same(data.condition)
        + 0.03**2 * same(data.condition, data.time)
        + replicates**2 * same(data.condition, data.replicate)
        + 0.02**2 * np.eye(len(order))
    )
    return -loss * aged, covariance


def _search(position: Array, cost: Array, root: Array) -> tuple[Array, Array]:
    """Return the best sequences of candidates, and their costs; `root` factors the covariance."""
    wells, choices = position.shape
    surprises, path = np.zeros((_BEAM_WIDTH, wells)), np.zeros((_BEAM_WIDTH, wells), dtype=np.int8)
    total = np.append(np.log(np.diag(root)).sum(), np.full(_BEAM_WIDTH - 1, 1e9))
    for i in range(wells):
        z = (position[i] - (surprises[:, :i] @ root[i, :i])[:, None]) / root[i, i]
        # Heavy tails: a change of the cytometer's gain is unlikely, but it happens.
        trial = (
            total[:, None]
            + cost[i]
            + (_DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(z * z / _DEGREES_OF_FREEDOM)
        )
        kept = np.argpartition(trial, _BEAM_WIDTH - 1, axis=None)[:_BEAM_WIDTH]
        parent, choice = np.divmod(kept, choices)
        surprises, path, total = surprises[parent], path[parent], trial.ravel()[kept]
        surprises[:, i], path[:, i] = z.ravel()[kept], choice
    return path, total
