"""The box in which estimators search, and its map to parameter values."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from ..arrays import Array
from ..parameter import Parameter, Setting, check_groups
from ..runtime.jit import compiled
from .expressions import Expression

_FIXED, _LOG, _LINEAR, _SHARE = range(4)


class Coordinates:
    """One coordinate for each free parameter of a model, scaled so that a step of 1 is large.

    A parameter with a lower bound is `exp(x) − offset`. One with none is `x` times its typical
    size. A grouped probability is the fraction `x` of what its group has left; shared ones take
    their fraction first, so that they are equal in every condition.
    """

    def __init__(
        self, parameters: Sequence[Parameter], settings: Mapping[str, Setting], shared: Collection
    ) -> None:
        limits = [settings.get(p.name, Setting()).limits(p) for p in parameters]
        check_groups(parameters, {p.name: low for p, (low, _) in zip(parameters, limits)})
        self.low, self.high = np.array(limits, dtype=float).reshape(-1, 2).T.copy()
        self.varied = self.low < self.high
        self._names = names = [p.name for p in parameters]
        formulas = {name: s.expr for name, s in settings.items() if s.expr is not None}
        untied = [name for name in names if name not in formulas]
        #: The formula of each parameter that is tied to others.
        self.tied = {names.index(n): Expression(text, untied) for n, text in formulas.items()}
        free = [i for i in range(len(parameters)) if self.varied[i] and i not in self.tied]
        #: The parameter behind each coordinate; the shared ones come first.
        self.free = np.array(sorted(free, key=lambda i: parameters[i].name not in shared), int)
        self.n_shared = sum(parameters[i].name in shared for i in free)

        groups = list(dict.fromkeys(p.group for p in parameters))
        self._group = np.array([groups.index(p.group) if p.group else -1 for p in parameters], int)
        scales = [_scale(p, low, high) for p, (low, high) in zip(parameters, limits)]
        self._kind = np.array([kind for kind, _ in scales], dtype=int)
        self._constant = np.array([constant for _, constant in scales], dtype=float)

        share = self._kind[self.free] == _SHARE
        self.lower = np.where(share, 0.0, self.scaled(self.low)[self.free])
        self.upper = np.where(share, 1.0, self.scaled(self.high)[self.free])
        self.spread = np.array([parameters[i].spread for i in self.free]) * np.where(share, 2, 1)

    def decode(self, x: Array) -> tuple[Array, Array]:
        """Map points (batch, free) to values (batch, parameters).

        Also returns the matrices that turn slopes along parameters into slopes along coordinates.
        """
        values, chain = _decode(
            x, self.free, self._kind, self._constant, self._group, self.low, self.high
        )
        for i, formula in self.tied.items():
            named = dict(zip(self._names, values.T))
            values[:, i] = tied = np.clip(formula(named), self.low[i], self.high[i])
            for name in formula.reads:
                step = 1e-7 * np.maximum(np.abs(named[name]), 1e-3)
                moved = np.clip(
                    formula(named | {name: named[name] + step}), self.low[i], self.high[i]
                )
                chain[:, 1:, 1 + i] += ((moved - tied) / step)[:, None] * chain[
                    :, 1:, 1 + self._names.index(name)
                ]
            if self._group[i] >= 0:  # The other fates of its group come first.
                excess = values[:, self._group == self._group[i]].sum(axis=1) - 1
                values[:, i] -= np.maximum(excess, 0)
                others = np.flatnonzero(
                    (self._group == self._group[i]) & (np.arange(len(self.low)) != i)
                )
                chain[excess > 0, 1:, 1 + i] = -chain[excess > 0][:, 1:, 1 + others].sum(axis=2)
        return values, chain

    def encode(self, values: Array) -> Array:
        """Map values (batch, parameters) to the nearest points in the box."""
        values = np.clip(values, self.low, self.high)
        x = self.scaled(values)[:, self.free]
        for j in np.flatnonzero(self._kind[self.free] == _SHARE):
            i = self.free[j]
            room = self.decode(np.ascontiguousarray(x))[1][:, 1 + j, 1 + i]
            x[:, j] = np.minimum((values[:, i] - self.low[i]) / np.maximum(room, 1e-12), 1)
        return np.ascontiguousarray(np.clip(x, self.lower, self.upper))

    def scaled(self, values: Array) -> Array:
        """Put each parameter on its own search scale, ignoring groups."""
        with np.errstate(divide="ignore", invalid="ignore"):
            logs, linear = np.log(values + self._constant), values / self._constant
        return np.where(self._kind == _LOG, logs, linear)

    def unscaled(self, scaled: Array) -> Array:
        """Undo `scaled`."""
        with np.errstate(over="ignore"):
            logs = np.exp(scaled) - self._constant
        return np.where(self._kind == _LOG, logs, scaled * self._constant)


def _scale(parameter: Parameter, low: float, high: float) -> tuple[int, float]:
    size = abs(parameter.value) or (min(high - low, 10.0) / 10)
    if low == high:
        return _FIXED, 1.0
    if parameter.group:
        return _SHARE, 1.0
    if parameter.is_probability:
        return _LOG, 0.5
    if low < 0:
        return _LINEAR, size
    return _LOG, 0.0 if parameter.lower > 0 else 0.1 * size


@compiled
def _decode(
    x: Array, free: Array, kind: Array, constant: Array, group: Array, low: Array, high: Array
) -> tuple[Array, Array]:
    values = np.empty((len(x), len(low)))
    chain = np.zeros((len(x), 1 + len(free), 1 + len(low)))
    for b in range(len(x)):
        chain[b, 0, 0] = 1.0
        for i in range(len(low)):
            values[b, i] = low[i]
        for j, i in enumerate(free):
            if kind[i] == _LOG:
                slope = np.exp(x[b, j])
                value = slope - constant[i]
            elif kind[i] == _LINEAR:
                slope = constant[i]
                value = slope * x[b, j]
            else:
                left = 1.0
                for other in range(len(low)):
                    if group[other] == group[i]:
                        left -= values[b, other]
                slope = max(min(left, high[i] - low[i]), 0.0)
                value = low[i] + slope * x[b, j]
                if left <= high[i] - low[i]:
                    for earlier in range(j):
                        for other in free[:j]:
                            if group[other] == group[i]:
                                taken = chain[b, 1 + earlier, 1 + other]
                                chain[b, 1 + earlier, 1 + i] -= x[b, j] * taken
            values[b, i] = min(max(value, low[i]), high[i])
            chain[b, 1 + j, 1 + i] = slope
    return values, chain
