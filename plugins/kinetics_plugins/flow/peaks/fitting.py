"""Fitting mixtures of peaks to many histograms at once."""

import attrs
import numpy as np

from kinetics_core.arrays import Array

from .mixture import SHAPE, Peaks, with_strays

_LOWER = np.array([-30, -30, -6, np.log(0.025), 0, -0.2, -0.3, 0.6, -0.9])
_UPPER = np.array([30, 30, 6, np.log(1.5), 4, 0.35, 0.75, 0.78, 1])
#: No peak is ever exactly as modelled, so a well counts for no more events than this.
_MOST_EVENTS = 20_000
_FLOOR = 1e-5
_BATCH = 32
#: In a well whose late generations are a mere tail, what an event costs, in deviance, for each
#: generation beyond the sixth. Badly compensated events would otherwise pass for very late ones.
_LATE_GENERATION_PENALTY = 0.02


@attrs.frozen(eq=False)
class Prior:
    """What each well's shape is expected to be, give or take `sd`; both are (well, SHAPE)."""

    mean: Array
    sd: Array


@attrs.frozen(eq=False)
class Mixtures:
    """Fitted wells. The last column of `weights` is for stray events, spread over all bins.

    `information` is the precision of each entry of `shapes` that its own well supplies.
    """

    shapes: Array
    weights: Array
    cost: Array
    information: Array


def effective_counts(counts: Array) -> Array:
    """Scale histograms (well, bin) down to the number of events that they count for."""
    return counts / (1 + counts.sum(axis=1, keepdims=True) / _MOST_EVENTS)


def fit_weights(shares: Array, counts: Array, rounds: int) -> tuple[Array, Array]:
    """Fit weights to fixed components by expectation–maximisation.

    `shares` is (batch, component, bin) and `counts` is (batch or 1, well, bin). Returns weights
    (batch, well, component), and twice the negative log-likelihoods (batch, well).
    """
    events = np.maximum(counts.sum(axis=2, keepdims=True), 1e-9)
    weights = np.ones((len(shares), counts.shape[1], shares.shape[1]), dtype=shares.dtype)
    across = np.ascontiguousarray(shares.transpose(0, 2, 1))
    for _ in range(rounds):
        weights *= (counts / (weights @ shares + 1e-12)) @ across / events
        np.maximum(weights, 1e-12, out=weights)
    return weights, -2 * (counts * np.log(weights @ shares + 1e-12)).sum(axis=2)


def fit_mixtures(
    counts: Array,
    edges: Array,
    starts: Array,
    prior: Prior,
    allowed: Array,
    iterations: int,
    smooth: bool = False,
) -> Mixtures:
    """Fit each histogram (well, bin) with the peaks that `allowed` (well, peak) marks.

    Where peaks merge into the background, the data cannot share cells out among them. With
    `smooth`, a slight preference for an even, fading series of late generations then decides.
    `starts` may hold several shapes for each well, as (start, well, SHAPE); the best end is kept.
    """
    from kinetics_core.fitting.descent import descend

    starts, size = np.clip(starts, _LOWER, _UPPER).reshape(-1, SHAPE), allowed.shape[1] + 1
    well = np.arange(len(starts)) % len(counts)
    shares = with_strays(Peaks(starts, edges, size - 1).shares * allowed[well, :, None])
    weights = fit_weights(shares, counts[well, None], 12)[0][:, 0]
    fading = smooth & (weights[: len(counts), 6:-1].sum(axis=1) < 0.35)
    objective = _Objective(effective_counts(counts), edges, prior, allowed, smooth, fading)
    found = descend(
        lambda x, members: objective(x, well[members]),
        np.hstack([starts, np.sqrt(weights + 1e-5)]),
        np.append(_LOWER, np.full(size, 1e-3)),
        np.append(_UPPER, np.full(size, 2.0)),
        iterations=iterations,
        tolerance=3e-4,
        damping=1e-3,
    )
    best = found.cost.reshape(-1, len(counts)).argmin(axis=0) * len(counts) + well[: len(counts)]
    x = found.x[best]
    weights = x[:, SHAPE:] ** 2 * objective.allowed
    covariance = np.linalg.inv(found.gram[best, 1:, 1:] + np.eye(SHAPE + size))
    variance = np.diagonal(covariance, axis1=1, axis2=2)[:, :SHAPE]
    information = np.maximum(1 / variance - prior.sd**-2.0 - 1, 1e-6)
    weights /= weights.sum(axis=1, keepdims=True)
    return Mixtures(x[:, :SHAPE], weights, found.cost[best], information)


class _Objective:
    """Poisson deviance plus the prior, over a shape and the square roots of its weights."""

    def __init__(
        self, counts: Array, edges: Array, prior: Prior, allowed: Array, smooth: bool, fading: Array
    ) -> None:
        self.counts, self.edges, self.prior = counts, edges, prior
        self.allowed = np.hstack([allowed, np.ones((len(allowed), 1))])
        size = allowed.shape[1]
        second_differences = np.diff(
            np.eye(size + 2, size + 1) * (np.arange(size + 1) < size), 2, axis=0
        )[5:]
        self.roughness = 30 * smooth * second_differences.T @ second_differences
        self.penalty = np.outer(
            _LATE_GENERATION_PENALTY * fading, np.append(np.maximum(np.arange(size) - 6, 0), 0)
        )

    def __call__(self, x: Array, wells: Array) -> Array:
        parts = range(0, len(x), _BATCH)
        return np.concatenate([self._gram(x[i : i + _BATCH], wells[i : i + _BATCH]) for i in parts])

    def _gram(self, x: Array, wells: Array) -> Array:
        counts, roots = self.counts[wells], x[:, SHAPE:] * self.allowed[wells]
        peaks, weights = Peaks(x[:, :SHAPE], self.edges, roots.shape[1] - 1), roots**2
        shares, events = with_strays(peaks.shares), counts.sum(axis=1, keepdims=True) + 1e-9
        density = (weights[:, None] @ shares)[:, 0] + _FLOOR / counts.shape[1]
        expected = events * density
        excess = expected - counts
        slopes = np.concatenate([peaks.slopes(weights[:, :-1]), 2 * roots[..., None] * shares], 1)
        gram = np.empty((len(x), 1 + x.shape[1], 1 + x.shape[1]))
        gradient = (slopes @ (excess / density)[..., None])[..., 0]
        gram[:, 1:, 1:] = (slopes * (events / density)[:, None]) @ slopes.transpose(0, 2, 1)
        # Squaring adds a curvature of its own, without which a vanishing weight overshoots.
        own = np.maximum(gradient[:, SHAPE:], 0) / x[:, SHAPE:]
        precision = self.prior.sd[wells] ** -2.0
        away, rough = x[:, :SHAPE] - self.prior.mean[wells], roots @ self.roughness
        penalty = self.penalty[wells] * events
        rough += penalty * roots
        diagonal = np.arange(1, 1 + x.shape[1])
        gram[:, diagonal, diagonal] += np.hstack([precision, own + penalty])
        gram[:, 1 + SHAPE :, 1 + SHAPE :] += self.roughness
        gradient += np.hstack([precision * away, rough * self.allowed[wells]])
        gram[:, 0, 1:] = gram[:, 1:, 0] = gradient
        deviance = 2 * (excess + counts * np.log(np.maximum(counts, 1e-300) / expected)).sum(axis=1)
        gram[:, 0, 0] = deviance + (precision * away**2).sum(axis=1) + (rough * roots).sum(axis=1)
        return gram
