"""Where to run a model."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from kinetics_core import InputError
from kinetics_core.arrays import Array
from kinetics_core.errors import suggest

SPACINGS = ("auto", "uniform", "log", "low-dose")
MAX_POINTS = 1_000_000
#: A low-dose design sends these shares of each input's values to the two ends of its range, and
#: spreads the rest logarithmically down to about a `_DEPTH`th of it.
_AT_LOW, _AT_HIGH, _DEPTH = 0.19, 0.07, 200


class Axis:
    """One input's range, and how runs are spaced along it."""

    def __init__(self, name: str, given: Any, spacing: str, grid: bool) -> None:
        try:
            low, high, *own = given
            self.low, self.high = float(low), float(high)
            (spacing,) = own or [spacing]
        except (TypeError, ValueError):
            raise InputError(
                f"The input {name} needs a range, such as {name}=0:1.", option="inputs"
            ) from None
        span = f"The input {name} runs from {self.low:g} to {self.high:g}"
        if not -math.inf < self.low <= self.high < math.inf:
            raise InputError(f"{span}; give two finite numbers, the lower first.", option="inputs")
        spacing = "uniform" if spacing == "sobol" else spacing
        if spacing not in SPACINGS:
            raise InputError(
                f"There is no design {spacing!r}. {suggest(spacing, SPACINGS)}", option="design"
            )
        if spacing == "log" and self.low <= 0:
            raise InputError(
                f"{span}; a log scale must start above 0. Use low-dose to include 0.",
                option="inputs",
            )
        if spacing == "auto":
            wide = "log" if 0 < 10 * self.low <= self.high * (1 + 1e-9) else "uniform"
            spacing = "uniform" if grid else "low-dose" if self.low == 0 else wide
        self.name, self.spacing = name, spacing

    def at(self, shares: Array) -> Array:
        """Map shares from 0 to 1 onto the range, ends included exactly."""
        if self.spacing == "log":
            values = self.low * (self.high / self.low) ** shares
        else:
            bent = _bent(shares) if self.spacing == "low-dose" else shares
            values = self.low + (self.high - self.low) * bent
        return np.where(shares >= 1, self.high, values)


def sobol(inputs: int, count: int, rng: Generator) -> Array:
    """Return the first points of a scrambled Sobol sequence in the unit cube."""
    from scipy.stats import qmc

    return qmc.Sobol(inputs, rng=rng).random_base2(math.ceil(math.log2(count)))[:count]


def towards_zero(shares: Array) -> Array:
    """Turn even shares into those of a low-dose design."""
    return _bent(_with_ends(shares))


def _with_ends(shares: Array) -> Array:
    return np.clip((shares - _AT_LOW) / (1 - _AT_LOW - _AT_HIGH), 0, 1)


def _bent(shares: Array) -> Array:
    return np.expm1(shares * math.log(_DEPTH)) / (_DEPTH - 1)


def scattered(axes: Sequence[Axis], points: int, rng: Generator) -> Array:
    """Return different Sobol points that reach both ends of every range."""
    _check_size(points)
    shares = sobol(len(axes), 2 * points, rng)
    doses = np.array([axis.spacing == "low-dose" for axis in axes])
    shares[:, doses] = _with_ends(shares[:, doses])
    shares[0, doses] = 0  # The untreated state.
    varied = [axis.low < axis.high for axis in axes]
    if not any(varied):
        raise InputError(
            "No input varies; give at least one a range, such as 0:1.", option="inputs"
        )
    shares = shares[np.sort(np.unique(shares[:, varied], axis=0, return_index=True)[1])[:points]]
    shares -= shares.min(axis=0)
    shares /= np.maximum(shares.max(axis=0), 1e-300)
    return np.column_stack([axis.at(column) for axis, column in zip(axes, shares.T)])


def full_grid(axes: Sequence[Axis], levels: int | Sequence[float]) -> Array:
    """Return every combination of a number of levels, or of stated ones; the last is fastest."""
    if isinstance(levels, int | np.integer):
        _check_size(int(levels))
        values = [np.unique(axis.at(np.linspace(0, 1, levels))) for axis in axes]
    else:
        stated = np.unique(np.asarray(levels, dtype=float))
        _check_size(len(stated))
        values = [stated] * len(axes)
        for axis in (a for a in axes if not a.low <= stated[0] <= stated[-1] <= a.high):
            raise InputError(f"The grid's levels must lie within the range of {axis.name}.")
    _check_size(math.prod(map(len, values)))
    return np.column_stack([column.ravel() for column in np.meshgrid(*values, indexing="ij")])


def _check_size(points: int) -> None:
    if not isinstance(points, int) or not 2 <= points <= MAX_POINTS:
        raise InputError(f"The design has {points} runs or levels; give 2 to {MAX_POINTS:,}.")
