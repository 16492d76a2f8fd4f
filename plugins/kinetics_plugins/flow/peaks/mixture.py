"""A dye histogram as a row of peaks, each half as bright as the one before.

A cell of generation g shines with D·2^−g times a lognormal factor, on top of a background with
its own noise. On the scale asinh((x − background) / knee) the two kinds of noise merge into one
of constant width, so a peak has a closed form, and values at or below zero are like any other.
"""

from functools import cached_property

import numpy as np

from kinetics_core.arrays import Array

HALVING = float(np.log(2))
#: Peaks in a numbered mixture; the last stands for all later generations too.
PEAKS = 12

# The columns of a shape. Brightness is in the histograms' unit, and logarithms are natural.
POSITION = 0  #: Log of the first peak's dye.
BACKGROUND = 1  #: What a cell without dye reads.
KNEE = 2  #: Log of the brightness at which the background's noise equals the dye's.
WIDTH = 3  #: Log of a bright peak's standard deviation, itself on the log scale.
GROWTH = 4  #: The share by which unequal division adds to that variance in each generation.
LIFT = 5  #: How much brighter the first peak is than its row: resting cells keep more dye.
SWELL = 6  #: How far its bright side is drawn out, from 0 to 1, since some cells rest longer.
SPACING = 7  #: Log of the ratio between neighbouring peaks.
TAILS = 8  #: 1 for normal tails, 0 for logistic ones, and below that heavier still.
SHAPE = 9

# expit(_SLOPE·z·(1 + z²/8)^_POWER) is within 1e-3 of the normal distribution function.
_SLOPE, _POWER = 1.5976, 0.385


class Peaks:
    """The peaks of a batch of shapes, between edges whose first and last bins are open."""

    def __init__(self, shapes: Array, edges: Array, count: int) -> None:
        self.shapes, self.edges, self.order = shapes, edges, np.arange(count)
        self.first = self.order == 0
        self.of = of = shapes.T[..., None]
        self.knee = np.exp(of[KNEE])
        self.dye = np.exp(of[POSITION] - of[SPACING] * self.order + of[LIFT] * self.first)
        self.widening = 1 + of[GROWTH] * self.order
        self.width = np.exp(of[WIDTH]) * np.sqrt(self.widening)
        self.centre = np.arcsinh(self.dye / self.knee)

    def take(self, rows: Array) -> "Peaks":
        return Peaks(self.shapes[rows], self.edges, len(self.order))

    @property
    def brightness(self) -> Array:
        """Where each peak stands, background included, as (batch, peak)."""
        return self.dye + self.of[BACKGROUND]

    @property
    def separation(self) -> Array:
        """The distance from each peak to the next, in standard deviations."""
        return -2 * np.diff(self.centre) / (self.width[:, 1:] + self.width[:, :-1])

    @cached_property
    def _plain(self) -> Array:
        scaled = np.arcsinh((self.edges - self.of[BACKGROUND]) / self.knee)
        return (scaled[:, None] - self.centre[..., None]) / self.width[..., None]

    @cached_property
    def _standard(self) -> tuple[Array, Array, Array, Array]:
        z = self._plain.copy()
        z[:, 0] -= self.of[SWELL] * (z[:, 0] + np.hypot(z[:, 0], 1) - 1) / 2
        bend = np.log1p(z * z / 8)
        rate = _SLOPE * np.exp(bend * (_POWER * self.of[TAILS][..., None]))
        return z, bend, rate, (1 + np.tanh(z * rate / 2)) / 2

    @cached_property
    def shares(self) -> Array:
        """The share of each peak in each bin, as (batch, peak, bin)."""
        return np.diff(self._standard[-1], prepend=0.0, append=1.0)

    def slopes(self, weights: Array) -> Array:
        """Return the mixture's slopes along the shape, as (batch, SHAPE, bin)."""
        z, bend, rate, below = self._standard
        bell, square = below * (1 - below) * rate, z * z
        density = bell * (1 + square / (8 + square) * (2 * _POWER * self.of[TAILS][..., None]))
        first = self._plain[:, 0]
        drawn = weights[:, :1] * density[:, 0] * (first + np.hypot(first, 1) - 1) / 2
        density[:, 0] *= 1 - self.of[SWELL] * (1 + first / np.hypot(first, 1)) / 2
        steep = weights / self.width
        pull = steep * self.dye / np.hypot(self.dye, self.knee)
        moved = np.stack([steep, pull, pull * self.first, pull * self.order], axis=1) @ density
        growth = weights * self.order / (2 * self.widening)
        spread = np.stack([weights, growth], axis=1) @ (density * self._plain)
        signal = self.edges - self.of[BACKGROUND]
        stretch = moved[:, 0] / np.hypot(signal, self.knee)
        slopes = np.empty((len(z), SHAPE, len(self.edges)))
        slopes[:, [POSITION, LIFT]] = -moved[:, 1:3]
        slopes[:, SPACING] = moved[:, 3]
        slopes[:, BACKGROUND] = -stretch
        slopes[:, KNEE] = moved[:, 1] - stretch * signal
        slopes[:, [WIDTH, GROWTH]] = -spread
        slopes[:, SWELL] = -drawn
        slopes[:, TAILS] = _POWER * (weights[:, None] @ (bell * z * bend))[:, 0]
        return np.diff(slopes, prepend=0.0, append=0.0)


def with_strays(shares: Array) -> Array:
    """Append the component of stray events to shares shaped (batch, peak, bin)."""
    return np.concatenate([shares, np.full_like(shares[:, :1], 1 / shares.shape[2])], axis=1)
