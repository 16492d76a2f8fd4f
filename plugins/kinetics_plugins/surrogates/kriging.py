"""Learning a Gaussian process and its input warp by marginal likelihood."""

import numpy as np
from numpy.random import Generator
from scipy.linalg import lapack
from scipy.optimize import minimize

from kinetics_core.arrays import Array
from kinetics_core.predictor.formulas import Kriging, hill, matern
from kinetics_core.runtime.progress import check_cancelled

#: The least noise variance, relative to the signal's, at which the kernel can still be factored.
_LEAST_NUGGET = 1e-11


class _Evidence:
    """Minus the log posterior of one output's settings, with its gradient.

    The settings are the logarithms of each input's gain, Hill midpoint and Hill exponent, and of
    the nugget. The mean and the signal's variance have closed forms, and are profiled out.
    """

    def __init__(self, u: Array, z: Array) -> None:
        self.u, self.z = np.vstack([u, u.min(axis=0), u.max(axis=0)]), z
        self.logs = np.log(np.maximum(self.u, 1e-300))
        positive = [c[c > 0] if c.max() > 0 else np.ones(1) for c in u.T]
        middle = np.log([np.median(column) for column in positive])
        least = np.log([column.min() for column in positive])
        ones = np.ones(u.shape[1])
        self.typical = np.r_[0 * ones, middle - 1, 0 * ones, -12]
        self.precision = np.r_[ones / 2**2, ones / 2**2, ones / 0.5**2, 1 / 10**2]
        lower = np.r_[-7 * ones, least - 4, -2 * ones, np.log(_LEAST_NUGGET)]
        self.bounds = np.c_[lower, np.r_[4.5 * ones, 4 * ones, 1.4 * ones, 3]]

    def warp(self, settings: Array) -> tuple[Array, Array, Array, Array]:
        """Return midpoints, exponents, gains, and the Hill curves at the runs and both ends."""
        log_gains, midpoints, log_exponents = settings[:-1].reshape(3, -1)
        exponents = np.exp(log_exponents)
        curve = hill(self.u, midpoints, exponents)
        rise = np.maximum(curve[-1] - curve[-2], 1e-9)
        return midpoints, exponents, np.exp(log_gains) / rise, curve

    def solve(self, warped: Array, nugget: float) -> tuple[Array, Array, Array, float, float]:
        """Return the Cholesky factor, the kernel's slope, the weights, the mean and variance."""
        kernel, slope = matern(warped, warped)
        for jitter in nugget * 100.0 ** np.arange(8):
            np.fill_diagonal(kernel, 1 + jitter)
            factor, failed = lapack.dpotrf(kernel.T, lower=True)
            if not failed:
                break
        solved = lapack.dpotrs(factor, np.c_[self.z, np.ones(len(self.z))], lower=True)[0]
        mean = solved[:, 0].sum() / solved[:, 1].sum()
        weights = solved[:, 0] - mean * solved[:, 1]
        return factor, slope, weights, mean, max(weights @ (self.z - mean) / len(self.z), 1e-30)

    def __call__(self, settings: Array) -> tuple[float, Array]:
        midpoints, exponents, gains, curve = self.warp(settings)
        warped, nugget = (curve[:-2] - curve[-2]) * gains, np.exp(settings[-1])
        factor, slope, weights, _, variance = self.solve(warped, nugget)
        value = len(warped) / 2 * np.log(variance) + np.log(factor.diagonal()).sum()

        root = lapack.dtrtri(factor, lower=True)[0]
        pull = root.T @ root - np.outer(weights, weights / variance)
        along_nugget = nugget * pull.trace() / 2
        pull *= slope
        along_warped = (pull @ warped - pull.sum(axis=1)[:, None] * warped) / 3
        along_gains = (along_warped * warped).sum(axis=0)
        steepness, rise = curve * (1 - curve) * exponents, np.maximum(curve[-1] - curve[-2], 1e-9)
        along_curves = [
            (along_warped * moved[:-2]).sum(axis=0) * gains
            - along_gains * (moved[-1] - moved[-2]) / rise
            for moved in (-steepness, steepness * (self.logs - midpoints))
        ]
        offset = settings - self.typical
        gradient = np.concatenate([along_gains, *along_curves, [along_nugget]])
        return value + self.precision @ offset**2 / 2, gradient + self.precision * offset

    def starts(self) -> list[Array]:
        """Return starts for a saturating response, a gentle one and a noisy one."""
        counts = [*[self.u.shape[1]] * 3, 1]
        moves = [(0, -1.5, 0, 0), (-0.5, 1.5, 0, 0), (0.5, 0, 0, 8)]
        return [self.typical + np.repeat(move, counts) for move in moves]


def learn_settings(
    u: Array, z: Array, rng: Generator, most: int, near: Array | None = None
) -> Array:
    """Return each output's settings, learnt from at most `most` runs, starting `near` if given."""
    rows = np.sort(rng.permutation(len(u))[:most])
    learnt = []
    for j, column in enumerate(z.T):
        check_cancelled()
        evidence = _Evidence(u[rows], column[rows])
        results = [
            minimize(
                evidence,
                start,
                jac=True,
                method="L-BFGS-B",
                bounds=evidence.bounds,
                options={"maxfun": 60, "ftol": 3e-5, "maxcor": 20},
            )
            for start in (evidence.starts() if near is None else [near[j]])
        ]
        learnt.append(min(results, key=lambda result: result.fun).x)
    return np.array(learnt)


def conditioned(u: Array, z: Array, settings: Array) -> Kriging:
    """Return the processes with these settings that pass through, or near, every run."""
    parts = []
    for column, own in zip(z.T, settings):
        evidence, nugget = _Evidence(u, column), np.exp(own[-1])
        midpoints, exponents, gains, curve = evidence.warp(own)
        factor, _, weights, mean, variance = evidence.solve(curve[:-2] * gains, nugget)
        nugget = factor[0, 0] ** 2 - 1  # With any jitter that it took.
        parts.append((midpoints, exponents, gains, weights, mean, np.sqrt(variance), nugget))
    return Kriging(np.ascontiguousarray(u), *map(np.array, zip(*parts)))
