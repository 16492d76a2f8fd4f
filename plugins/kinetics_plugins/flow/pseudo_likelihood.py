"""The default for dye histograms."""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np

from kinetics_core import Dataset, Fit, Noise, Scatter, option
from kinetics_core.arrays import Array, WithJacobian, label_rows
from kinetics_core.noise import Residuals

_KINDS = ("bin", "dead-share", "total")
#: Events added to a bin, seen and expected alike, so that no one event is infinitely unlikely.
_OFFSET = 0.25


@attrs.frozen
class PseudoLikelihood(Noise):
    """Histograms, dead shares and totals as if independent, each with its own dispersion.

    Bins and dead shares enter by their multinomial deviance, and totals by their logarithm.
    Families and wells vary more than sampling does, by factors that `rounds` further fits learn.
    """

    assay = "dye-histograms"
    row_by_row = True

    dispersion: tuple[float, float, float] = option(
        (4.0, 4.0, 9.0),
        "How many times more than by sampling bins, dead shares and totals first vary.",
        above=0,
    )
    rounds: int = option(2, "How many further fits learn the dispersions.", minimum=0, maximum=100)

    def bind(self, data: Dataset, point: Array) -> Residuals:
        return _Scaled(data, point, self.dispersion)

    def n_parameters(self, data: Dataset) -> int:
        return len(np.unique(data["kind"]))

    def log_likelihood(self, data: Dataset, expected: Array) -> float:
        scale = _Scaled(data, np.arange(len(data)), (1.0, 1.0, 1.0))
        squares = scale(expected[None, None].copy())[0, 0] ** 2
        variance = _dispersions(scale.kind, squares)[scale.kind]
        density = -(np.log(2 * np.pi * variance) + squares / variance).sum() / 2
        return float(density + np.log(scale.signed(data.observed, data.observed)[1]).sum())

    def observations(self, data: Dataset, expected: Array, residuals: Array) -> Array:
        scale = _Scaled(data, np.arange(len(data)), self.dispersion)
        # A residual falls as its observation rises, so bisection finds the observation.
        low, high = np.zeros(len(data)), np.where(scale.total, 100 * expected, 1.0)
        for _ in range(30):
            middle = (low + high) / 2
            above = scale.signed(expected, middle)[0] > residuals
            low, high = np.where(above, middle, low), np.where(above, high, middle)
        return low

    def scatter(self, data: Dataset, expected: Array) -> Sequence[Scatter]:
        kind = _kinds(data)
        # A bin that is expected to be empty hardly varies, and says nothing of the others' scatter.
        events = np.maximum(expected, 0) * data["events"]
        varying = np.where(kind == 2, 1.0, np.sqrt(events / (events + 2 * _OFFSET)))
        sources = [Scatter(_KINDS[k], varying * (kind == k)) for k in np.unique(kind)]
        # A well that runs ahead of its replicates, or behind, tilts its whole histogram.
        group = label_rows(data.unit, data["status"])[1]
        share = expected * (kind == 0)
        away = data["bin"] - np.bincount(group, share * data["bin"])[group]
        tilt = np.sqrt(share * data["events"]) * away
        return [*sources, Scatter("well", tilt, whole_unit=True)] if tilt.any() else sources

    def refined(self, fit: Fit) -> Noise | None:
        if self.rounds <= 0:
            return None
        kind = _kinds(fit.data)
        found = _dispersions(kind, fit.residuals**2 * np.array(self.dispersion)[kind])
        return PseudoLikelihood(found.tolist(), self.rounds - 1)


def _kinds(data: Dataset) -> Array:
    return np.searchsorted(_KINDS, data["kind"])


def _dispersions(kind: Array, squares: Array) -> Array:
    """Return each kind's mean square, which cannot be less than that of sampling."""
    rows = np.maximum(np.bincount(kind, minlength=3), 1)
    return np.maximum(np.bincount(kind, squares, 3) / rows, 1.0)


class _Scaled:
    def __init__(self, data: Dataset, point: Array, dispersion: Sequence[float]) -> None:
        self.point, self.kind, self.constant = point, _kinds(data), 0.0
        self.share, self.total = self.kind == 1, self.kind == 2
        self.offset = np.where(self.total, 1e-6, _OFFSET / data["events"])
        self.weight = np.sqrt(data["events"] / np.array(dispersion)[self.kind])
        self.observed = data.observed

    def signed(self, expected: Array, observed: Array) -> tuple[Array, Array]:
        """Return the signed roots of the deviances (..., rows), and their slopes."""
        mean, seen = np.maximum(expected, 0) + self.offset, observed + self.offset
        # The deviance is gap² times this, which stays finite as the gap closes.
        gap, factor, variance = mean - seen, _factor(mean, seen), mean.copy()
        whole = 1 + 2 * self.offset[self.share]
        rest = np.maximum(whole - mean[..., self.share], 1e-12)
        factor[..., self.share] += _factor(rest, whole - seen[self.share])
        variance[..., self.share] *= rest / whole
        root = np.sqrt(factor)
        residual, slope = gap * root, 1 / (variance * root)
        residual[..., self.total] = np.log(mean[..., self.total] / seen[self.total])
        slope[..., self.total] = 1 / mean[..., self.total]
        return residual * self.weight, slope * self.weight

    def __call__(self, expected: WithJacobian) -> WithJacobian:
        rows = expected.take(self.point, axis=2)
        residual, slope = self.signed(rows[:, :1], self.observed)
        rows *= slope
        rows[:, :1] = residual
        return rows


def _factor(mean: Array, seen: Array) -> Array:
    """Return a Poisson deviance divided by (mean − seen)²."""
    x = mean / seen - 1
    x = np.where(np.abs(x) < 1e-6, 1e-6, np.maximum(x, 1e-15 - 1))
    return 2 * (x - np.log1p(x)) / (x * x * seen)
