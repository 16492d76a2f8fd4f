"""Training small networks by Levenberg–Marquardt, with Bayesian weight decay."""

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise

import numpy as np
from numpy.random import Generator
from scipy.linalg import lapack

from kinetics_core.arrays import Array
from kinetics_core.predictor.formulas import Network
from kinetics_core.runtime.progress import check_cancelled


def train_network(
    u: Array, z: Array, hidden: Sequence[int], steps: int, rng: Generator, knee: float = np.inf
) -> tuple[Array, ...]:
    """Return the layers of a `Network` fitted to inputs and outputs that lie between 0 and 1.

    Errors count by their squares below `knee`, and by their sizes above it. The weight decay
    follows MacKay's evidence rule, so noisy runs are smoothed and exact ones are followed closely.
    The work is done at the precision of `u`.
    """
    shapes = [(a + 1, b) for a, b in pairwise([u.shape[1], *hidden, z.shape[1]])]
    ends = np.cumsum([a * b for a, b in shapes])
    weights = np.concatenate([rng.normal(0, a**-0.5, a * b) for a, b in shapes])
    centred, z = 4 * u - 2, z.astype(u.dtype)

    def layers(flat: Array) -> tuple[Array, ...]:
        flat = flat.astype(u.dtype)
        return tuple(flat[end - a * b : end].reshape(a, b) for end, (a, b) in zip(ends, shapes))

    def misfit(flat: Array) -> float:
        squares = np.square(Network(layers(flat))(centred) - z)
        return float(np.sum(2 * squares / (1 + np.sqrt(1 + squares / knee**2))))

    identity = np.eye(len(weights))
    size = max(2**19 // (len(weights) * z.shape[1]), 64)  # Of the Jacobian that is held at once.
    batches = [slice(start, start + size) for start in range(0, len(u), size)]
    decay, damping, squares = 1e-5 * z.size * min(knee, 1), 1.0, misfit(weights)
    for step in range(steps):
        check_cancelled()
        parts = (_normal_equations(layers(weights), centred[b], z[b], knee) for b in batches)
        gram, gradient = reduce(lambda a, b: (a[0] + b[0], a[1] + b[1]), parts)
        for _ in range(12):
            matrix = gram + (decay + damping) * identity
            factor, move, failed = lapack.dposv(
                matrix.T, gradient + decay * weights, overwrite_a=True
            )
            trial = weights - move
            tried = np.inf if failed else misfit(trial)
            if tried + decay * trial @ trial < squares + decay * weights @ weights:
                break
            damping *= 3
        else:
            break
        weights, squares = trial, tried
        if step % 5 == 4:
            root = np.triu(lapack.dtrtri(factor)[0])
            used = len(weights) - (decay + damping) * np.square(root).sum()
            decay = used / (weights @ weights) * squares / max(z.size - used, 1)
        damping /= 2
    first, *rest = layers(weights)
    return np.vstack([4 * first[:-1], first[-1] - 2 * first[:-1].sum(axis=0)]), *rest


def _normal_equations(
    layers: Sequence[Array], u: Array, z: Array, knee: float
) -> tuple[Array, Array]:
    """Return JᵀJ and Jᵀr. Rows lie along the last axis here, where NumPy's loops are quick."""
    ones = np.ones((1, len(u)), u.dtype)
    signals = [np.vstack([u.T, ones])]
    for layer in layers[:-1]:
        signals.append(np.vstack([np.tanh(layer.T @ signals[-1]), ones]))
    residuals = layers[-1].T @ signals[-1] - z.T
    trust = (1 + np.square(residuals / knee)) ** -0.25
    end = sum(layer.size for layer in layers)
    jacobian = np.empty((end, *residuals.shape), u.dtype)
    slopes = np.eye(z.shape[1], dtype=u.dtype)[..., None] * trust
    for layer, signal in zip(layers[::-1], signals[::-1]):
        block = jacobian[end - layer.size : end].reshape(len(signal), *slopes.shape)
        np.multiply(signal[:, None, None], slopes, out=block)
        end -= layer.size
        if end:
            slopes = (layer[:-1] @ slopes.reshape(len(slopes), -1)).reshape(-1, *residuals.shape)
            slopes *= 1 - signal[:-1, None] ** 2
    jacobian = jacobian.reshape(len(jacobian), -1)
    return jacobian @ jacobian.T, jacobian @ (trust * residuals).ravel()
