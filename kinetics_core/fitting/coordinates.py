"""The box in which estimators search, and its map to parameter values."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from ..arrays import Array
from ..parameter import Parameter, Setting, check_groups
from ..runtime.batches import Stackable
from ..runtime.jit import compiled
from .expressions import Expression

_FIXED, _LOG, _LINEAR, _SHARE = range(4)
_UNSET = Setting()


class Coordinates(Stackable):
    """One coordinate for each free parameter of a model, scaled so that a step of 1 is large.

    A parameter with a lower bound is `exp(x) − offset`. One with none is `x` times its typical
    size. A grouped probability is the fraction `x` of what its group has left; shared ones take
    their fraction first, so that they are equal in every condition.
    """

    own = ("_table",)

    def __init__(
        self, parameters: Sequence[Parameter], settings: Mapping[str, Setting], shared: Collection
    ) -> None:
        limits = [settings.get(p.name, _UNSET).limits(p) for p in parameters]
        check_groups(parameters, {p.name: low for p, (low, _) in zip(parameters, limits)})
        self._names = names = tuple(p.name for p in parameters)
        formulas = {name: s.expr for name, s in settings.items() if s.expr is not None}
        untied = [name for name in names if name not in formulas]
        #: The formula of each parameter that is tied to others.
        self.tied = {names.index(n): Expression(text, untied) for n, text in formulas.items()}
        scales = [_scale(p, low, high) for p, (low, high) in zip(parameters, limits)]
        kinds = tuple(kind for kind, _ in scales)
        free = [i for i, kind in enumerate(kinds) if kind != _FIXED and i not in self.tied]
        free.sort(key=lambda i: names[i] not in shared)
        #: The parameter behind each coordinate; the shared ones come first.
        self.free = np.array(free, int)
        self.n_shared = sum(names[i] in shared for i in free)
        self.varied = np.array([kind != _FIXED for kind in kinds], bool)

        groups = list(dict.fromkeys(p.group for p in parameters))
        group = tuple(groups.index(p.group) if p.group else -1 for p in parameters)
        self._group, self._kind = np.array(group, int), np.array(kinds, int)
        #: Each parameter's offset or typical size, its lower limit and its upper one.
        self._table = np.array([(c, *ends) for (_, c), ends in zip(scales, limits)], float)
        self._table = self._table.reshape(-1, 3)
        self.kind = names, kinds, group, tuple(free), tuple(formulas.items())

        #: Which coordinates are fractions. Any other is its parameter, `scaled`.
        self.fractions = np.array([kinds[i] == _SHARE for i in free], bool)
        #: The free parameters' limits, `scaled`.
        self.least, self.most = self.scaled(self._table.T[1:]).take(self.free, axis=1)
        self.lower = np.where(self.fractions, 0.0, self.least)
        self.upper = np.where(self.fractions, 1.0, self.most)
        self.spread = np.array([parameters[i].spread * (1 + (kinds[i] == _SHARE)) for i in free])

    @property
    def low(self) -> Array:
        return self._table[..., 1]

    @property
    def high(self) -> Array:
        return self._table[..., 2]

    def decode(self, x: Array) -> tuple[Array, Array]:
        """Map points (batch, free) to values (batch, parameters).

        Also returns the matrices that turn slopes along parameters into slopes along coordinates.
        """
        table = self._table if self._table.ndim > 2 else self._table[None]
        values = np.empty((len(x), len(self._names)))
        chain = np.zeros((len(x), 1 + len(self.free), 1 + len(self._names)))
        _decode(x, self.free, self._kind, self._group, table, values, chain)
        for i, formula in self.tied.items():
            named = dict(zip(self._names, values.T))
            low, high = self.low[..., i], self.high[..., i]
            values[:, i] = tied = np.clip(formula(named), low, high)
            for name in formula.reads:
                step = 1e-7 * np.maximum(np.abs(named[name]), 1e-3)
                moved = np.clip(formula(named | {name: named[name] + step}), low, high)
                chain[:, 1:, 1 + i] += ((moved - tied) / step)[:, None] * chain[
                    :, 1:, 1 + self._names.index(name)
                ]
            if self._group[i] >= 0:  # The other fates of its group come first.
                excess = values[:, self._group == self._group[i]].sum(axis=1) - 1
                values[:, i] -= np.maximum(excess, 0)
                others = np.flatnonzero(
                    (self._group == self._group[i]) & (np.arange(len(self._names)) != i)
                )
                chain[excess > 0, 1:, 1 + i] = -chain[excess > 0][:, 1:, 1 + others].sum(axis=2)
        return values, chain

    def encode(self, values: Array) -> Array:
        """Map values (batch, parameters) to the nearest points in the box."""
        values = np.minimum(np.maximum(values, self.low), self.high)
        x = self.scaled(values).take(self.free, axis=1)
        for j in self.fractions.nonzero()[0]:
            i = self.free[j]
            room = self.decode(x)[1][:, 1 + j, 1 + i]
            x[:, j] = np.minimum((values[:, i] - self.low[i]) / np.maximum(room, 1e-12), 1)
        return np.minimum(np.maximum(x, self.lower), self.upper)

    def scaled(self, values: Array) -> Array:
        """Put each parameter on its own search scale, ignoring groups."""
        constant = self._table[..., 0]
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(self._kind == _LOG, np.log(values + constant), values / constant)

    def unscaled(self, scaled: Array) -> Array:
        """Undo `scaled`."""
        constant = self._table[..., 0]
        with np.errstate(over="ignore"):
            return np.where(self._kind == _LOG, np.exp(scaled) - constant, scaled * constant)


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
    x: Array, free: Array, kind: Array, group: Array, table: Array, values: Array, chain: Array
) -> None:
    count = len(kind)
    for b in range(len(x)):
        row = min(b, len(table) - 1)
        chain[b, 0, 0] = 1.0
        for i in range(count):
            values[b, i] = table[row, i, 1]
        for j in range(len(free)):
            i = free[j]
            constant, low, high = table[row, i, 0], table[row, i, 1], table[row, i, 2]
            if kind[i] == _LOG:
                slope = np.exp(x[b, j])
                value = slope - constant
            elif kind[i] == _LINEAR:
                slope = constant
                value = slope * x[b, j]
            else:
                left = 1.0
                for other in range(count):
                    if group[other] == group[i]:
                        left -= values[b, other]
                slope = max(min(left, high - low), 0.0)
                value = low + slope * x[b, j]
                if left <= high - low:
                    for earlier in range(j):
                        for other in range(j):
                            if group[free[other]] == group[i]:
                                taken = chain[b, 1 + earlier, 1 + free[other]]
                                chain[b, 1 + earlier, 1 + i] -= x[b, j] * taken
            values[b, i] = min(max(value, low), high)
            chain[b, 1 + j, 1 + i] = slope
