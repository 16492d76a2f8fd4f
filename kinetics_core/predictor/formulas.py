"""The shapes that a trained surrogate can take, as plain arrays."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ..arrays import Array
from .scaling import Scaling


class Formula(ABC):
    """A function from inputs (rows, inputs) to outputs (rows, outputs)."""

    #: Its name in a saved file.
    kind: ClassVar[str]

    @abstractmethod
    def __call__(self, u: Array) -> Array: ...

    @property
    @abstractmethod
    def width(self) -> int:
        """About how many numbers are held at once for each row; it sets the size of a batch."""

    def spread(self, u: Array) -> Array | float:
        """Return the formula's own idea of its error, up to a factor for each output."""
        return 1.0

    def batches(self, rows: int) -> list[slice]:
        """Split rows into batches that fit in a processor's cache."""
        size = max(2**16 // max(self.width, 16), 16)
        return [slice(start, start + size) for start in range(0, rows, size)]

    def batched(self, u: Array) -> Array:
        """Evaluate any number of rows in bounded working memory."""
        return np.vstack([self(u[rows]) for rows in self.batches(len(u))])


@dataclass(frozen=True, eq=False)
class Network(Formula):
    """Layers of tanh units and a linear last layer. Each layer's last row holds its biases."""

    kind = "network"
    layers: tuple[Array, ...]

    def __call__(self, u: Array) -> Array:
        *hidden, last = self.layers
        signal = u.T.astype(last.dtype)  # NumPy's loops are quick with rows along the last axis.
        for layer in hidden:
            signal = _through(layer, signal)
            np.tanh(signal, out=signal)
        return _through(last, signal).mT

    @property
    def width(self) -> int:
        return max(layer[..., 0, :].size for layer in self.layers)


@dataclass(frozen=True, eq=False)
class Ensemble(Formula):
    """The mean of networks of one shape, whose layers are stacked along a first axis."""

    kind = "ensemble"
    members: Network

    def __call__(self, u: Array) -> Array:
        return self.members(u).mean(axis=0)

    @property
    def width(self) -> int:
        return self.members.width

    def spread(self, u: Array) -> Array:
        return self.members(u).std(axis=0) + 1e-9


@dataclass(frozen=True, eq=False)
class Separate(Formula):
    """A network of its own for each output, with their layers stacked along a first axis."""

    kind = "separate"
    members: Network

    def __call__(self, u: Array) -> Array:
        return self.members(u)[..., 0].T

    @property
    def width(self) -> int:
        return self.members.width

    def merged(self) -> Network:
        """Return the same as one network, most of whose weights are zero."""
        first, *rest = self.members.layers
        layers = [np.hstack(list(first))]
        for layer in rest:
            blocks = np.einsum("mij,mn->minj", layer[:, :-1], np.eye(len(layer), dtype=layer.dtype))
            biases = layer[:, -1].ravel()
            layers.append(np.vstack([blocks.reshape(-1, len(biases)), biases]))
        return Network(tuple(layers))


@dataclass(frozen=True, eq=False)
class SupportVectors(Formula):
    """A weighted sum of radial kernels, exp(−Σ gamma·(u − centre)²)."""

    kind = "support-vectors"
    centres: Array
    gamma: Array
    weights: Array
    offsets: Array

    def __call__(self, u: Array) -> Array:
        root = np.sqrt(self.gamma)
        distances = squared_distances(u * root, self.centres * root)
        return np.exp(-distances) @ self.weights + self.offsets

    @property
    def width(self) -> int:
        return len(self.centres)


@dataclass(frozen=True, eq=False)
class Kriging(Formula):
    """One Gaussian process for each output: Matérn 5/2 on inputs warped by Hill curves.

    `midpoints` (as logarithms), `exponents` and `gains` are shaped (outputs, inputs), and
    `weights` (outputs, centres). `nuggets` are noise variances relative to `sizes` squared.
    """

    kind = "kriging"
    centres: Array
    midpoints: Array
    exponents: Array
    gains: Array
    weights: Array
    means: Array
    sizes: Array
    nuggets: Array

    def __call__(self, u: Array) -> Array:
        columns = [self._kernel(u, j) @ weights for j, weights in enumerate(self.weights)]
        return np.column_stack(columns) + self.means

    @property
    def width(self) -> int:
        return 2 * len(self.centres)

    def spread(self, u: Array) -> Array:
        known = [np.square(self._kernel(u, j) @ w).sum(1) for j, w in enumerate(self._whiteners)]
        return self.sizes * np.sqrt(np.maximum(1 - np.column_stack(known), 0) + self.nuggets)

    def _warped(self, u: Array, j: int) -> Array:
        return hill(u, self.midpoints[j], self.exponents[j]) * self.gains[j]

    @cached_property
    def _warped_centres(self) -> list[Array]:
        return [self._warped(self.centres, j) for j in range(len(self.weights))]

    def _kernel(self, u: Array, j: int) -> Array:
        return matern(self._warped(u, j), self._warped_centres[j])[0]

    @cached_property
    def _whiteners(self) -> list[Array]:
        identity = np.eye(len(self.centres))
        return [
            np.linalg.inv(np.linalg.cholesky(self._kernel(self.centres, j) + nugget * identity)).T
            for j, nugget in enumerate(self.nuggets + 1e-11)  # Room for another machine's rounding.
        ]


@dataclass(frozen=True, eq=False)
class Forest(Formula):
    """The mean of regression trees, whose first nodes are `roots` (outputs, trees).

    A node tests whether input `features` is at most `numbers`: if so the next node follows, and
    if not, the one `jumps` further on. A leaf jumps 0, and its number is its value.
    """

    kind = "forest"
    roots: Array
    features: Array
    numbers: Array
    jumps: Array

    def __call__(self, u: Array) -> Array:
        flat = u.astype(np.float32).ravel()  # The precision at which the splits were chosen.
        nodes = np.tile(self.roots.ravel(), len(u))
        moving = np.flatnonzero(self.jumps[nodes] > 0)
        while len(moving):
            at = nodes[moving]
            values = flat[moving // self.roots.size * u.shape[1] + self.features[at]]
            nodes[moving] = at = at + np.where(values <= self.numbers[at], 1, self.jumps[at])
            moving = moving[self.jumps[at] > 0]
        return self.numbers[nodes].reshape(len(u), *self.roots.shape).mean(axis=2)

    @property
    def width(self) -> int:
        return self.roots.size


@dataclass(frozen=True, eq=False)
class Scaled(Formula):
    """A formula between the scalings that let it take and give the user's own units."""

    kind = "scaled"
    before: Scaling
    core: Formula
    after: Scaling

    def __call__(self, u: Array) -> Array:
        return self.after.undo(self.core(self.before(u)))

    @property
    def width(self) -> int:
        return self.core.width

    def spread(self, u: Array) -> Array:
        return np.ones((len(u), 1)) * self.after.span * self.core.spread(self.before(u))


def _through(layer: Array, signal: Array) -> Array:
    weights = layer.mT
    signal = weights[..., :-1] @ signal
    signal += weights[..., -1:]
    return signal


def squared_distances(a: Array, b: Array) -> Array:
    """Return the squared distance from each row of `a` to each row of `b`."""
    middle = b.mean(axis=0)
    a, b = a - middle, b - middle
    squares = a @ (-2 * b.T)
    squares += np.einsum("ij,ij->i", a, a)[:, None]
    squares += np.einsum("ij,ij->i", b, b)
    return np.abs(squares, out=squares)


def hill(u: Array, midpoints: Array, exponents: Array) -> Array:
    """Return uʰ / (uʰ + Kʰ), where `midpoints` is log K; it is 0 wherever u is not positive."""
    powers = (np.maximum(u, 0) * np.exp(-midpoints)) ** exponents
    return powers / (1 + powers)


def matern(a: Array, b: Array) -> tuple[Array, Array]:
    """Return the kernel (1 + r + r²/3)·exp(−r) between rows, and its slope along −r²/6."""
    kernel = squared_distances(a, b)
    slope = np.sqrt(kernel)
    decay = np.exp(-slope)
    slope += 1
    slope *= decay
    kernel *= decay
    kernel *= 1 / 3
    kernel += slope
    return kernel, slope
