"""FlowJo's axes. A gate's edges are straight on them, and not on the linear scale."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cache

import attrs
import numpy as np

from kinetics_core.arrays import Array

_LN10 = float(np.log(10))
#: The entries of FlowJo's biexponential table.
_STEPS = 4096


class Axis(ABC):
    @abstractmethod
    def place(self, values: Array) -> Array:
        """Return where values lie along the axis, which runs from 0 to 1."""

    def squares(self, values: Array, resolution: int, events: bool) -> Array:
        """Return places on the grid on which FlowJo tests polygons. Events pile up at its ends."""
        squares = np.floor(self.place(values) * resolution + 0.5)
        return squares.clip(0, resolution - 1) if events else squares


@attrs.frozen
class Linear(Axis):
    low: float
    high: float
    gain: float = 1.0

    def place(self, values: Array) -> Array:
        return (values - self.low) / (self.high - self.low)


@attrs.frozen
class Logarithmic(Axis):
    offset: float
    decades: float
    #: What stands for a value with no logarithm, as a share of the offset.
    floor: float = 1.0

    def place(self, values: Array) -> Array:
        return np.log10(np.where(values > 0, values / self.offset, self.floor)) / self.decades


@attrs.frozen
class Arcsinh(Axis):
    """Gating-ML's fasinh."""

    top: float
    decades: float
    negative: float

    def place(self, values: Array) -> Array:
        bent = np.arcsinh(values * np.sinh(self.decades * _LN10) / self.top) / _LN10
        return (bent + self.negative) / (self.decades + self.negative)


@attrs.frozen(eq=False)
class Tabulated(Axis):
    """An axis that is known by its values at even steps."""

    values: Array

    def place(self, values: Array) -> Array:
        return np.interp(values, self.values, np.linspace(0, 1, len(self.values)))

    def squares(self, values: Array, resolution: int, events: bool) -> Array:
        entry = np.maximum(np.searchsorted(self.values, values, side="right") - 1, 0)
        return np.floor(entry * resolution / (len(self.values) - 1))


def _slower_rate(rate: float, width: float) -> float:
    """Return the other exponential's rate, d, at which 2·ln(d / rate) + width·(rate + d) = 0."""
    from scipy.special import lambertw

    half = width * rate / 2
    return float(lambertw(half * np.exp(-half)).real * 2 / width) if width else rate


@cache
def logicle(top: float, width: float, decades: float, negative: float, hyperlog: bool) -> Tabulated:
    """Gating-ML's logicle (Parks, Roederer and Moore 2006), or its hyperlog."""
    span = decades + negative
    rate, w, zero = span * _LN10, width / span, (negative + width) / span
    away = np.linspace(0, 1, _STEPS + 1) - zero
    rising = np.exp(-rate * w) * np.expm1(rate * abs(away))
    if hyperlog:
        size = rising + abs(away) / w
    else:
        slower = _slower_rate(rate, w)
        size = rising - np.exp(slower * w) * np.expm1(-slower * abs(away))
    return Tabulated(np.sign(away) * size * top / size[-1])


@cache
def biexponential(top: float, basis: float, positive: float, negative: float) -> Tabulated:
    """FlowJo's own relative of the logicle, whose zero falls on an entry of its table."""
    width = max(float(np.log10(abs(basis))), 0.5)
    below, decades = max(negative, 0) + width / 2, positive - width / 2
    zero = min(int(below * _STEPS / (below + decades)), _STEPS // 2)
    decades = below * _STEPS / zero
    rate, w = decades * _LN10, width / (2 * decades)
    slower, step = _slower_rate(rate, w), np.arange(_STEPS + 1)
    y = (zero + abs(step - zero)) / (_STEPS + 1)
    size = np.exp(rate * y) - np.exp((rate + slower) * (w + below / decades) - slower * y)
    return Tabulated(np.sign(step - zero) * (size - size[zero]) * top / np.exp(rate))


def parse_axis(
    kind: str, given: Mapping[str, str], version: tuple[int, ...] = (11,)
) -> Axis | None:
    """Return the axis of an element under Transformations, or None if it is of an unknown kind."""

    def numbers(*names: str) -> list[float]:
        return [float(given[name]) for name in names]

    if kind == "linear":
        low, high = numbers("minRange", "maxRange")
        return Linear(low, high, float(given.get("gain", 1))) if high > low else None
    if kind == "log":
        offset, decades = numbers("offset", "decades")
        # Before 10.6, a corner at or below zero lay far beneath the axis, and not on its end.
        return Logarithmic(
            offset if offset > 0 else 1.0, decades, 1.0 if version >= (10, 6) else 1e-300
        )
    if kind == "fasinh":
        return Arcsinh(*numbers("T", "M", "A"))
    if kind == "biex":
        return biexponential(*numbers("maxRange", "width", "pos", "neg"))
    if kind in ("logicle", "hyperlog"):
        return logicle(*numbers("T", "W", "M", "A"), kind == "hyperlog")
    return None
