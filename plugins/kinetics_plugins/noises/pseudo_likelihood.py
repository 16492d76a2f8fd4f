"""The default for dye histograms."""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np

from kinetics_core import Dataset, Fit, Noise, Scatter
from kinetics_core.arrays import Array, Sloped, label_rows
from kinetics_core.noise import Residuals

_KINDS = ("bin", "dead-share", "total")
#: Events added to a bin, so that an empty one has a finite weight.
_OFFSET = 0.5


@attrs.frozen
class PseudoLikelihood(Noise):
    """Histograms, dead shares and totals as if independent, each with its own dispersion.

    Rows are put on scales where sampling gives them unit variance: roots of the events in a bin,
    the arcsine of the dead share, the logarithm of the total. Families and wells add to that
    variance, by factors that are learnt from the fit in `rounds` further fits.
    """

    assay = "dye-histograms"

    dispersion: tuple[float, ...] = attrs.field(default=(4.0, 4.0, 9.0), converter=tuple)
    rounds: int = 2

    def bind(self, data: Dataset, point: Array) -> Residuals:
        return _Scaled(data, point, self.dispersion)

    def n_parameters(self, data: Dataset) -> int:
        return len(np.unique(data["kind"]))

    def log_likelihood(self, data: Dataset, expected: Array) -> float:
        scale = _Scaled(data, np.arange(len(data)), (1.0, 1.0, 1.0))
        squares = scale(expected[None, None].copy())[0, 0] ** 2
        variance = _dispersions(scale.kind, squares)[scale.kind]
        density = -(np.log(2 * np.pi * variance) + squares / variance).sum() / 2
        return float(density + np.log(scale.transform(data.observed)[1]).sum())

    def observations(self, data: Dataset, expected: Array, residuals: Array) -> Array:
        scale = _Scaled(data, np.arange(len(data)), self.dispersion)
        return scale.inverse(scale.transform(expected)[0] - residuals)

    def scatter(self, data: Dataset, expected: Array) -> Sequence[Scatter]:
        kind = _kinds(data)
        sources = [Scatter(_KINDS[k], 1.0 * (kind == k)) for k in np.unique(kind)]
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
        return PseudoLikelihood(tuple(found.tolist()), self.rounds - 1)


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
        self.observed = self.transform(data.observed)[0]

    def transform(self, values: Array) -> tuple[Array, Array]:
        """Return values (..., rows) on their scales, and those scales' slopes."""
        root = np.sqrt(np.maximum(values, 0) + self.offset)
        scaled, slope = 2 * root, 1 / root
        rest = np.sqrt(np.maximum(1 - values[..., self.share], 0) + self.offset[self.share])
        scaled[..., self.share] = 2 * np.arctan2(root[..., self.share], rest)
        slope[..., self.share] /= rest
        scaled[..., self.total] = 2 * np.log(root[..., self.total])
        slope[..., self.total] **= 2
        return scaled * self.weight, slope * self.weight

    def inverse(self, scaled: Array) -> Array:
        half = scaled / self.weight / 2
        values = np.maximum(half, 0) ** 2
        angle = np.clip(half[self.share], 0, np.pi / 2)
        values[self.share] = np.sin(angle) ** 2 * (1 + 2 * self.offset[self.share])
        values[self.total] = np.exp(2 * half[self.total])
        return np.clip(values - self.offset, 0, np.where(self.total, np.inf, 1))

    def __call__(self, expected: Sloped) -> Sloped:
        rows = expected.take(self.point, axis=2)
        scaled, slope = self.transform(rows[:, :1])
        rows *= slope
        rows[:, :1] = scaled - self.observed
        return rows
