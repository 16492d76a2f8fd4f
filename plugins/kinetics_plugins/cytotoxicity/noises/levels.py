"""Raw readings, with a free level for each control group."""

from __future__ import annotations

import math
import sys
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from kinetics_core import Dataset, Fit, InputError, Model, Noise, Scatter, option
from kinetics_core.arrays import Array, WithJacobian, label_rows
from kinetics_core.runtime.batches import Stackable
from kinetics_core.runtime.jit import compiled
from kinetics_core.runtime.memo import remembered

from ..models.curves import CellChain
from ..scatter import floored, variance_line
from ..wells import wells_of

_ROUNDS = 3
#: A misfit enters the weights if replicates give it less than this chance.
_MISFIT_CHANCE = 1e-3


@attrs.frozen(eq=False)
class Spread:
    """A fitted curve, and the variance A·signal² + B + C·level² of the readings about it."""

    model: Model | None
    values: Mapping[str, float]
    proportional: float = 0.0
    constant: float = 0.0
    misfit: float = 0.0


class _Pilot(NamedTuple):
    """For each well: its expected value, and what the instrument would read."""

    expected: Array
    signal: Array
    #: The variance from counting cells.
    chance: Array
    #: Its group's level; 0 for a control, which every curve meets by definition.
    level: Array


@remembered
def _last_bound(data: Dataset) -> dict[bytes, tuple[Noise, _Projection]]:
    """Hold the noise that was last bound to a dataset in each way, as it is asked for often."""
    return {}


@attrs.frozen
class GroupLevels(Noise):
    """Raw readings, whose expectation is the model's times a fitted level per control group."""

    assay = "cytotoxicity"

    @abstractmethod
    def variances(self, data: Dataset) -> tuple[Array, Array]:
        """Return each reading's variance, and that of the lysis mean that its group subtracted."""

    def bind(self, data: Dataset, point: Array) -> _Projection:
        last, key = _last_bound(data), point.tobytes()
        if key not in last or last[key][0] is not self:
            last[key] = self, _Projection(data, point, *self.variances(data))
        return last[key][1]

    def by_row(self, data: Dataset) -> _Projection:
        return self.bind(data, np.arange(len(data)))

    def log_likelihood(self, data: Dataset, expected: Array) -> float:
        residuals, count = self.residuals(data, expected), len(data)
        scale = max(float(residuals @ residuals) / count, sys.float_info.min)
        spread = self.by_row(data).log_determinant()
        return (-count * (math.log(2 * math.pi * scale) + 1) - spread) / 2

    def nuisance(self, data: Dataset, expected: Array) -> Array:
        wells, bound = wells_of(data), self.by_row(data)
        slopes, curve = np.zeros((len(data), len(wells.first))), bound.whitened(expected)
        slopes[bound.order, bound.group] = curve / np.sqrt(bound.sums(curve**2))
        return slopes

    def observations(self, data: Dataset, expected: Array, residuals: Array) -> Array:
        bound, observed = self.by_row(data), np.empty(len(data))
        curve = bound.whitened(expected)
        level = bound.sums(curve * bound.scales[1]) / bound.sums(curve**2)
        observed[bound.order] = bound.coloured(level * curve - residuals[bound.order])
        return observed


@attrs.frozen
class Levels(GroupLevels):
    """Raw readings with a fitted level per control group, weighted by the replicates' scatter.

    A reading's variance is A·signal² + B. A and B are learnt from replicates in three rounds, and
    then frozen. `cells`, the number of cells put in a well, adds the chance variation in how many
    survive. Without replicates, all readings have equal weight.

    Dead wells agree so closely that a curve which cannot follow every well would follow those
    alone. So where a model lacks fit, its mean square miss, C·level², is added to each variance.
    """

    cells: float | None = option(
        None, "How many cells were put in a well, if chance in their survival matters.", minimum=1
    )
    #: What has been learnt, by condition, and in how many rounds.
    spreads: Mapping[str, Spread] = attrs.field(factory=dict, repr=False, hash=False)
    rounds: int = attrs.field(default=0, repr=False)

    def variances(self, data: Dataset) -> tuple[Array, Array]:
        if spread := self.spreads.get(str(data["condition"][0])):
            _, signal, chance, level = self._pilot(spread, data)
            variance = spread.proportional * signal**2 + spread.constant + chance
            sets = wells_of(data).replicates  # They share a miss, so it does not average out.
            variance += spread.misfit * level**2 * np.bincount(sets)[sets]
            variance = floored(variance, self._floor)
        else:
            variance = np.full(len(data), np.mean(wells_of(data).reference ** 2))
        if "maximum" not in data.columns:
            return variance, np.zeros(len(data))
        lysed = spread.proportional * data["maximum"] ** 2 + spread.constant if spread else variance
        return variance, lysed / data["lysis_wells"]

    def _pilot(self, spread: Spread, data: Dataset) -> _Pilot:
        model = spread.model
        if model is None:
            return _Pilot(*np.zeros((4, len(data))))
        ratio = model.predict(spread.values, data.design)
        level = wells_of(data).levels(ratio)
        chance = np.zeros(len(data))
        if self.cells:
            if not isinstance(model, CellChain):
                raise InputError(
                    f"{model.name} does not count cells, so the noise option cells cannot apply. "
                    "Drop the option, or use ldh-time, ldh-dose or ldh-power.",
                    option="cells",
                )
            alive, control = np.exp(model.log_alive(spread.values, data.design))
            chance = level**2 * ratio * (1 - alive) / (self.cells * np.maximum(control, 0.01))
        expected = level * ratio
        signal = data["maximum"] - expected if "maximum" in data.columns else expected
        return _Pilot(expected, signal, chance, level * ~wells_of(data).control)

    def refined(self, fit: Fit) -> Levels | None:
        if self.rounds >= _ROUNDS:
            return None
        spreads = {}
        for block in fit.problem.blocks:
            name = block.data.conditions[0]
            curve = Spread(fit.model, fit.values_for(name))
            if spread := self._learnt(curve, block.data, self._misfits(fit, name)):
                spreads[name] = spread
        # Conditions that are fitted together must all be weighted on one scale.
        if len(spreads) < len(fit.problem.blocks):
            return None
        return attrs.evolve(self, spreads=spreads, rounds=self.rounds + 1)

    def for_parts(self, data: Dataset, names: Sequence[str]) -> Levels:
        spread = self.spreads.get(data.conditions[0])
        if spread is None:
            spread = Spread(None, {}, constant=float(self.variances(data)[0][0]))
        return attrs.evolve(self, spreads=dict.fromkeys(names, spread))

    def _misfits(self, fit: Fit, condition: str) -> bool:
        """Test for lack of fit once, on the first fit that replicates have weighted."""
        if self.rounds != 1:
            return condition in self.spreads and self.spreads[condition].misfit > 0
        test = fit.uncertainty.lack_of_fit(condition)
        return test is not None and test.p_value < _MISFIT_CHANCE

    def _learnt(self, spread: Spread, data: Dataset, misfits: bool) -> Spread | None:
        expected, signal, chance, level = self._pilot(spread, data)
        line = variance_line(wells_of(data).replicates, data.observed, signal, chance, self._floor)
        if line is None:
            return spread if chance.any() else None
        excess = (data.observed - expected) ** 2 - line[0] * signal**2 - line[1] - chance
        misfit = max(float(excess.sum() / (level @ level)), 0.0) if misfits else 0.0
        return attrs.evolve(spread, proportional=line[0], constant=line[1], misfit=misfit)

    @property
    def _floor(self) -> float:
        return 1e-8 if self.cells else 1e-4

    def n_parameters(self, data: Dataset) -> int:
        spread = self.spreads.get(data.conditions[0])
        return len(wells_of(data).first) + (2 + (spread.misfit > 0) if spread else 1)

    def scatter(self, data: Dataset, expected: Array) -> Sequence[Scatter]:
        # With released LDH the few wells near full lysis decide much, so intervals must allow for
        # how loosely their variance is known. With a misfit, the weights are only rough.
        spread = self.spreads.get(data.conditions[0])
        followed = len(np.unique(data.unit)) < len(data)
        if spread is None or not (spread.misfit or followed or "maximum" in data.columns):
            return super().scatter(data, expected)
        scale = self.variances(data)[0] ** -0.5
        alive, signal, _, level = self._pilot(spread, data)
        return [
            Scatter("constant", scale),
            Scatter("proportional", scale * np.abs(signal)),
            Scatter("misfit", scale * np.abs(level) * (spread.misfit > 0)),
            # A well that is read again and again has its own number of cells in every read.
            *[Scatter("well", scale * np.abs(alive), whole_unit=True)] * followed,
        ]


class _Projection(Stackable):
    """Residuals once each group's level takes its best value, which has a closed form.

    Replicates are merged, and sorted by group. Released LDH is subtracted from a mean of lysis
    wells, whose error the whole group shares; whitening takes that out too.
    """

    own = ("places", "scales")

    def __init__(self, data: Dataset, point: Array, variance: Array, shared: Array) -> None:
        group, self.variance = wells_of(data).group, variance
        self.order, merged = label_rows(group, point)
        self.group = group[self.order]
        #: Each row's place, if no rows were merged.
        self.place = merged if len(self.order) == len(data) else None
        inverse = 1 / variance
        weight = np.bincount(merged, inverse)
        mean = np.bincount(merged, data.observed / variance) / weight
        self.constant = float((data.observed - mean[merged]) ** 2 @ inverse)
        #: Each entry's design point, and where its group ends.
        self.places = np.array([point[self.order], self.group.searchsorted(self.group, "right")])
        #: Each entry's weight and whitened mean, its part in a shared error, and how that shrinks.
        self.scales = np.zeros((4, len(mean)))
        self.scales[0] = root = np.sqrt(weight)
        self.scales[1] = mean = mean * root
        #: Whether groups share an error.
        self.kind: bool = bool(np.count_nonzero(shared))
        if self.kind:
            total, lysis = self.sums(weight), np.bincount(group, shared) / np.bincount(group)
            self.scales[2] = along = root / np.sqrt(total)
            self.scales[3] = shrink = 1 / np.sqrt(1 + total * lysis[self.group]) - 1
            self.scales[1] += shrink * along * self.sums(along * mean)

    def sums(self, values: Array) -> Array:
        """Give each entry the sum over its group."""
        return np.bincount(self.group, values)[self.group]

    def whitened(self, expected: Array) -> Array:
        curve = expected[None, None].copy()
        return _projected(curve, self.places[None], self.scales[None], self.kind, False)[0, 0]

    def coloured(self, values: Array) -> Array:
        """Undo `whitened`."""
        root, _, along, shrink = self.scales
        return (values - shrink / (1 + shrink) * along * self.sums(along * values)) / root

    def log_determinant(self) -> float:
        shared = np.log1p(self.scales[3]) @ self.scales[2] ** 2 if self.kind else 0.0
        return float(np.log(self.variance).sum() - 2 * shared)

    def __call__(self, expected: WithJacobian) -> WithJacobian:
        expected = np.ascontiguousarray(expected)
        if self.places.ndim > 2:  # A stack is only summed, so its order does not matter.
            return _projected(expected, self.places, self.scales, self.kind, True)
        residuals = _projected(expected, self.places[None], self.scales[None], self.kind, True)
        return residuals if self.place is None else residuals.take(self.place, axis=-1)


def _projected(
    expected: WithJacobian, places: Array, scales: Array, shared: bool, levelled: bool
) -> WithJacobian:
    """Whiten curves and their slopes; if `levelled`, give residuals at each group's best level."""
    curves = np.empty((*expected.shape[:2], places.shape[2]))
    _project(expected, places, scales, shared, levelled, curves)
    return curves


@compiled
def _project(
    expected: WithJacobian,
    places: Array,
    scales: Array,
    shared: bool,
    levelled: bool,
    curves: Array,
) -> None:
    _, count, width = curves.shape
    for b in range(len(expected)):
        m, first = min(b, len(places) - 1), 0
        mean = scales[m, 1]
        for k in range(count):
            for j in range(width):
                curves[b, k, j] = expected[b, k, places[m, 0, j]] * scales[m, 0, j]
        while first < width and places[m, 1, first] > 0:
            last = places[m, 1, first]
            for k in range(count if shared else 0):
                along = 0.0
                for j in range(first, last):
                    along += scales[m, 2, j] * curves[b, k, j]
                for j in range(first, last):
                    curves[b, k, j] += scales[m, 3, j] * scales[m, 2, j] * along
            if levelled:
                along = size = 0.0
                for j in range(first, last):
                    along += curves[b, 0, j] * mean[j]
                    size += curves[b, 0, j] ** 2
                level = along / size
                for k in range(1, count):
                    move = 0.0
                    for j in range(first, last):
                        move += curves[b, k, j] * (mean[j] - 2 * level * curves[b, 0, j])
                    for j in range(first, last):
                        curves[b, k, j] = level * curves[b, k, j] + move / size * curves[b, 0, j]
                for j in range(first, last):
                    curves[b, 0, j] = level * curves[b, 0, j] - mean[j]
            first = last
