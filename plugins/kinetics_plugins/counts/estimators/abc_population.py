"""The rounds of approximate Bayesian computation, for a standard normal prior."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from kinetics_core import FitError
from kinetics_core.arrays import Array

#: The share of each round's simulations that is accepted.
_ACCEPTED = 0.6
#: The next proposal is the posterior with its likelihood taken to the power of 1 / this.
_TEMPERING = 3.0
#: The rounds have settled once the mean log width of the posterior moves less in two rounds.
_SETTLED = 0.1


class Posterior(NamedTuple):
    """Weighted points, the rounds that it took, and whether further rounds would change them."""

    points: Array
    weights: Array
    rounds: int
    settled: bool


def sample_posterior(
    misfits: Callable[[Array], Array], size: int, particles: int, rounds: int, rng: Generator
) -> Posterior:
    """Narrow a population from the prior towards the posterior.

    `misfits` simulates at each of some points, and returns rows of simulated minus observed
    figures; a row of NaN rejects its point. Each round learns one summary per parameter by
    regression (Fearnhead and Prangle), accepts the simulations whose summaries lie nearest the
    data's, corrects them for the distance left (Beaumont), and weights them by prior over proposal.
    """
    centre, root, widths = np.zeros(size), np.eye(size), [0.0]
    for done in range(1, rounds + 1):
        drawn = centre + rng.standard_normal((particles, size)) @ root.T
        found = misfits(drawn)
        valid = np.isfinite(found).all(axis=1)
        if valid.sum() < 4 * size + 10:
            raise FitError(
                f"Only {valid.sum()} of {particles} simulations could be run; raise the "
                "estimator's particles, or bound the parameters that make the cells multiply."
            )
        points = _adjusted(drawn[valid], found[valid])
        standard = np.linalg.solve(root, (points - centre).T)
        logs = 0.5 * (np.square(standard).sum(axis=0) - np.square(points).sum(axis=1))
        weights = np.exp(logs - logs.max())
        # Truncation keeps a single stray point from standing for the whole posterior.
        for _ in range(3):
            weights = np.minimum(weights, weights.sum() / np.sqrt(len(weights)) / 2)
        weights /= weights.sum()
        centre = weights @ points
        # Few effective points understate some directions; the unweighted spread guards those.
        spread = np.cov(points.T, aweights=weights) + np.cov(points.T) * size * (weights @ weights)
        variances, axes = np.linalg.eigh(np.atleast_2d(spread))
        variances = np.clip(variances, 1e-14, 1)
        root = axes / np.sqrt(1 + (1 / variances - 1) / _TEMPERING)
        widths.append(float(np.log(variances).mean() / 2))
        if done > 2 and abs(widths[-1] - widths[-3]) < _SETTLED:
            return Posterior(points, weights, done, True)
    return Posterior(points, weights, rounds, False)


def _adjusted(points: Array, misfits: Array) -> Array:
    """Return the accepted points, moved to where they would have matched the data."""
    gaps = _summary_gaps(points, misfits)
    whitened = np.linalg.svd(gaps - gaps.mean(axis=0), full_matrices=False)
    distance = np.linalg.norm(gaps @ whitened[2].T / np.maximum(whitened[1], 1e-300), axis=1)
    near = np.argsort(distance)[: int(_ACCEPTED * len(points))]
    terms = np.column_stack([np.ones(len(near)), gaps[near]])
    slopes = np.linalg.lstsq(terms, points[near])[0]
    leverage = np.square(np.linalg.qr(terms)[0]).sum(axis=1, keepdims=True)
    return slopes[0] + (points[near] - terms @ slopes) / np.maximum(1 - leverage, 0.2)


def _summary_gaps(points: Array, misfits: Array) -> Array:
    """Predict the points from the misfits by ridge regression, less the prediction at no misfit.

    Each simulation's summary leaves that simulation out, as the data's own is left out.
    """
    mean, scale = misfits.mean(axis=0), misfits.std(axis=0)
    scale = scale + 0.1 * scale.mean() + 1e-300
    left, sizes, right = np.linalg.svd((misfits - mean) / scale, full_matrices=False)
    # Whitening lets the narrowest combinations of parameters have their say in the ridge.
    targets, spreads, axes = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    along, observed = left.T @ targets, right @ (-mean / scale)
    gaps, least = np.zeros_like(targets), np.full(targets.shape[1], np.inf)
    for ridge in len(points) * np.geomspace(1e-7, 10, 17):
        kept = sizes**2 / (sizes**2 + ridge)
        leverage = (np.square(left) @ kept + 1 / len(points))[:, None]
        errors = (targets - (left * kept) @ along) / np.maximum(1 - leverage, 1e-9)
        at_data = (observed * sizes / (sizes**2 + ridge)) @ along
        better = (cost := np.square(errors).sum(axis=0)) < least
        gaps[:, better], least[better] = (targets - errors - at_data)[:, better], cost[better]
    return gaps * spreads @ axes
