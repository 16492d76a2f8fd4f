"""Putting inputs and outputs on scales from 0 to 1."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..arrays import Array


@dataclass(frozen=True, eq=False)
class Scaling:
    """Maps each column x to (v − start) / span, where v is x − origin or its logarithm.

    A column is logarithmic where `floor` is positive; x − origin is then raised to that at least.
    """

    kind: ClassVar[str] = "scaling"
    origin: Array
    floor: Array
    start: Array
    span: Array

    def __call__(self, x: Array) -> Array:
        columns = np.subtract(x.T, self.origin[:, None], order="C")
        for column, floor in zip(columns, self.floor):
            if floor > 0:
                np.log(np.maximum(column, floor, out=column), out=column)
        columns -= self.start[:, None]
        columns /= self.span[:, None]
        return columns.T

    def undo(self, u: Array) -> Array:
        """Return the values that scale to `u`."""
        columns = np.multiply(u.T, self.span[:, None], order="C")
        columns += self.start[:, None]
        for j in np.flatnonzero(self.floor > 0):
            np.exp(columns[j], out=columns[j])
        columns += self.origin[:, None]
        return columns.T

    @classmethod
    def linear(cls, low: Array, high: Array) -> Scaling:
        """Send `low` to 0 and `high` to 1."""
        zeros = np.zeros(len(low))
        return cls(low, zeros, zeros, np.where(high > low, high - low, 1.0))

    @classmethod
    def even(cls, x: Array) -> Scaling:
        """Scale each column to 0–1, by a logarithm if its values crowd towards the low end."""
        origin, floor, start, span = np.array([_evenest(column) for column in x.T]).T
        return cls(origin, floor, start, span)


def _evenest(column: Array) -> tuple[float, float, float, float]:
    values = np.unique(column)
    low, span = values[0], values[-1] - values[0]
    if len(values) < 3:
        return low, 0.0, 0.0, span or 1.0
    even = np.linspace(0, 1, len(values))
    shifts = span * np.logspace(-8, -1, 15)
    if 0 < low < span / 4:
        shifts = np.array([low])  # A plain logarithm.
    logs = np.log1p((values - low) / shifts[:, None])
    gaps = np.abs(logs / logs[:, -1:] - even).mean(axis=1)
    best = gaps.argmin()
    if np.abs((values - low) / span - even).mean() < gaps[best] + 0.03:
        return low, 0.0, 0.0, span
    return low - shifts[best], shifts[best] / 100, np.log(shifts[best]), logs[best, -1]
