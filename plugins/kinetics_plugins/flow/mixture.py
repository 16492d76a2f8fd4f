"""A dye histogram as a row of peaks, each half as bright as the one before.

A cell of generation g shines with D·2^−g times a lognormal factor, on top of a background with
its own noise. On the scale asinh((x − background) / knee) the two kinds of noise merge into one
of constant width, so a peak has a closed form, and values at or below zero are like any other.
"""

from functools import cached_property

import attrs
import numpy as np

from kinetics_core.arrays import Array

HALVING = float(np.log(2))

# The columns of a shape. Brightness is in the histograms' unit, and logarithms are natural.
POSITION = 0  #: Log of the first peak's dye.
BACKGROUND = 1  #: What a cell without dye reads.
KNEE = 2  #: Log of the brightness at which the background's noise equals the dye's.
WIDTH = 3  #: Log of a bright peak's standard deviation, itself on the log scale.
GROWTH = 4  #: The share by which unequal division adds to that variance in each generation.
LIFT = 5  #: How much brighter the first peak is than its row: resting cells keep more dye.
SWELL = 6  #: Log of how much wider it is.
SPACING = 7  #: Log of the ratio between neighbouring peaks.
TAILS = 8  #: From 0, for logistic tails, to 1, for normal ones.
SHAPE = 9

_LOWER = np.array([-30, -30, -6, np.log(0.025), 0, -0.2, -0.7, 0.6, 0])
_UPPER = np.array([30, 30, 6, np.log(1.5), 4, 0.35, 0.9, 0.78, 1])
# expit(z·(_LINEAR + _CUBIC·z²)) is within 2e-4 of the normal distribution function.
_LINEAR, _CUBIC = 1.5976, 0.070566
#: No peak is ever exactly as modelled, so a well counts for no more events than this.
_MOST_EVENTS = 20_000
_FLOOR = 1e-5
_BATCH = 32


class Peaks:
    """The peaks of a batch of shapes, between edges whose first and last bins are open."""

    def __init__(self, shapes: Array, edges: Array, count: int) -> None:
        self.shapes, self.edges, self.order = shapes, edges, np.arange(count)
        self.first = self.order == 0
        self.of = of = shapes.T[..., None]
        self.knee = np.exp(of[KNEE])
        self.dye = np.exp(of[POSITION] - of[SPACING] * self.order + of[LIFT] * self.first)
        self.widening = 1 + of[GROWTH] * self.order
        self.width = np.exp(of[WIDTH] + of[SWELL] * self.first) * np.sqrt(self.widening)
        self.centre = np.arcsinh(self.dye / self.knee)

    @property
    def brightness(self) -> Array:
        """Where each peak stands, background included, as (batch, peak)."""
        return self.dye + self.of[BACKGROUND]

    @property
    def separation(self) -> Array:
        """The distance from each peak to the next, in standard deviations."""
        return -2 * np.diff(self.centre) / (self.width[:, 1:] + self.width[:, :-1])

    @cached_property
    def _standard(self) -> tuple[Array, Array, Array]:
        from scipy.special import expit

        scaled = np.arcsinh((self.edges - self.of[BACKGROUND]) / self.knee)
        z = (scaled[:, None] - self.centre[..., None]) / self.width[..., None]
        cubic = z * z * (_CUBIC * self.of[TAILS][..., None])
        return z, cubic, expit(z * (_LINEAR + cubic))

    @cached_property
    def shares(self) -> Array:
        """The share of each peak in each bin, as (batch, peak, bin)."""
        return np.diff(self._standard[2], prepend=0.0, append=1.0)

    def slopes(self, weights: Array) -> Array:
        """Return the mixture's slopes along the shape, as (batch, SHAPE, bin)."""
        z, cubic, below = self._standard
        bell = below * (1 - below)
        density = bell * (_LINEAR + 3 * cubic)
        steep = weights / self.width
        pull = steep * self.dye / np.hypot(self.dye, self.knee)
        moved = np.stack([steep, pull, pull * self.first, pull * self.order], axis=1) @ density
        growth = weights * self.order / (2 * self.widening)
        spread = np.stack([weights, growth, weights * self.first], axis=1) @ (density * z)
        signal = self.edges - self.of[BACKGROUND]
        stretch = moved[:, 0] / np.hypot(signal, self.knee)
        slopes = np.empty((len(z), SHAPE, len(self.edges)))
        slopes[:, [POSITION, LIFT]] = -moved[:, 1:3]
        slopes[:, SPACING] = moved[:, 3]
        slopes[:, BACKGROUND] = -stretch
        slopes[:, KNEE] = moved[:, 1] - stretch * signal
        slopes[:, [WIDTH, GROWTH, SWELL]] = -spread
        slopes[:, TAILS] = _CUBIC * (weights[:, None] @ (bell * z * z * z))[:, 0]
        return np.diff(slopes, prepend=0.0, append=0.0)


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

    def take(self, rows: Array) -> "Mixtures":
        return Mixtures(*(field[rows] for field in attrs.astuple(self, recurse=False)))


def with_strays(shares: Array) -> Array:
    """Append the component of stray events to shares shaped (batch, peak, bin)."""
    return np.concatenate([shares, np.full_like(shares[:, :1], 1 / shares.shape[2])], axis=1)


def tempered(counts: Array) -> Array:
    """Scale histograms (well, bin) down to the number of events that they count for."""
    return counts / (1 + counts.sum(axis=1, keepdims=True) / _MOST_EVENTS)


def apportion(shares: Array, counts: Array, rounds: int) -> tuple[Array, Array]:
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
    """
    from kinetics_core.descent import descend

    objective = _Objective(tempered(counts), edges, prior, allowed, smooth)
    starts, size = np.clip(starts, _LOWER, _UPPER), allowed.shape[1] + 1
    shares = with_strays(Peaks(starts, edges, size - 1).shares * allowed[..., None])
    weights = apportion(shares, counts[:, None], 12)[0][:, 0]
    found = descend(
        objective,
        np.hstack([starts, np.sqrt(weights + 1e-5)]),
        np.append(_LOWER, np.full(size, 1e-3)),
        np.append(_UPPER, np.full(size, 2.0)),
        iterations=iterations,
        tolerance=3e-4,
        damping=1e-3,
    )
    weights = found.x[:, SHAPE:] ** 2 * objective.allowed
    curvature = found.gram[:, 1:, 1:] + np.eye(SHAPE + size)
    variance = np.diagonal(np.linalg.inv(curvature), axis1=1, axis2=2)[:, :SHAPE]
    information = np.maximum(1 / variance - prior.sd**-2.0 - 1, 1e-6)
    weights /= weights.sum(axis=1, keepdims=True)
    return Mixtures(found.x[:, :SHAPE], weights, found.cost, information)


class _Objective:
    """Poisson deviance plus the prior, over a shape and the square roots of its weights."""

    def __init__(self, counts: Array, edges: Array, prior: Prior, allowed: Array, smooth: bool) -> None:
        self.counts, self.edges, self.prior = counts, edges, prior
        self.allowed = np.hstack([allowed, np.ones((len(allowed), 1))])
        size = allowed.shape[1]
        bends = np.diff(np.eye(size + 2, size + 1) * (np.arange(size + 1) < size), 2, axis=0)[5:]
        self.roughness = 30 * smooth * bends.T @ bends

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
        diagonal = np.arange(1, 1 + x.shape[1])
        gram[:, diagonal, diagonal] += np.hstack([precision, own])
        gram[:, 1 + SHAPE :, 1 + SHAPE :] += self.roughness
        gradient += np.hstack([precision * away, rough * self.allowed[wells]])
        gram[:, 0, 1:] = gram[:, 1:, 0] = gradient
        deviance = 2 * (excess + counts * np.log(np.maximum(counts, 1e-300) / expected)).sum(axis=1)
        gram[:, 0, 0] = deviance + (precision * away**2).sum(axis=1) + (rough * roots).sum(axis=1)
        return gram
