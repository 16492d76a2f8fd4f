"""A model, data and noise joined into one objective."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from .arrays import Array, WithJacobian, design_size, texts
from .dataset import Dataset
from .errors import InputError
from .fitting.coordinates import Coordinates
from .fitting.levels import at_levels
from .fitting.stack import Objectives, products, stack_width
from .model import Accuracy, Evaluator, Model
from .noise import Noise, Residuals
from .parameter import Parameter, Setting, check_names
from .runtime.batches import kind_of


@attrs.frozen(eq=False)
class Block:
    """One condition's part of a problem: its rows, and the coordinates that it depends on."""

    data: Dataset
    rows: Array
    index: Array
    evaluate: Evaluator
    residuals: Residuals
    #: The number of distinct design points.
    size: int
    #: What it must have in common with others to be evaluated with them.
    kind: Hashable

    def gram(self, expected: WithJacobian) -> Array:
        """Return this condition's part of `Problem.gram`, from its expectations."""
        return products(self.residuals(expected), self.residuals.constant)


@attrs.frozen(eq=False, slots=False, repr=False)
class Problem:
    """What an estimator minimises: a sum of squares over a box.

    A point `x` holds each condition's own free parameters in turn, then the `shared` ones.
    Methods that take points take a batch of them, shaped (batch, size).
    """

    model: Model
    data: Dataset
    noise: Noise
    settings: Mapping[str, Setting] = attrs.field(factory=dict)
    shared: tuple[str, ...] = attrs.field(default=(), converter=texts)

    def __attrs_post_init__(self) -> None:
        check_names([*self.settings, *self.shared], self.names, f"Model {self.model.name!r}")
        if len(self.data) <= self.size:
            raise InputError(
                f"{', '.join(self.data.conditions) or self.data.origin.name}: too few points. "
                f"Model {self.model.name!r} has {self.size} free parameters, but there are only "
                f"{len(self.data)} values. Add harvests, fix parameters or choose a smaller model."
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return Problem, (self.model, self.data, self.noise, self.settings, self.shared)

    @cached_property
    def parameters(self) -> Sequence[Parameter]:
        """The model's parameters, which it may take time to list."""
        return self.model.parameters

    @cached_property
    def names(self) -> tuple[str, ...]:
        """All of the model's parameters, fixed ones included."""
        return tuple(p.name for p in self.parameters)

    @cached_property
    def coordinates(self) -> Coordinates:
        return Coordinates(self.parameters, self.settings, self.shared)

    @cached_property
    def index(self) -> Array:
        """For each condition, where its coordinates lie in a point."""
        shared, count = self.coordinates.n_shared, len(self.data.conditions)
        if count == 1:
            return np.arange(len(self.coordinates.free))[None]
        own = len(self.coordinates.free) - shared
        common = range(count * own, count * own + shared)
        return np.array([[*common, *range(i * own, (i + 1) * own)] for i in range(count)], int)

    @cached_property
    def size(self) -> int:
        """The number of free parameters."""
        shared = self.coordinates.n_shared
        return shared + (len(self.coordinates.free) - shared) * len(self.data.conditions)

    @cached_property
    def lower(self) -> Array:
        return self.tiled(self.coordinates.lower)

    @cached_property
    def upper(self) -> Array:
        return self.tiled(self.coordinates.upper)

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        blocks = []
        for condition, index in zip(self.data.conditions, self.index):
            rows = self.data.rows_of(condition)
            data = self.data if len(self.index) == 1 else self.data.select(condition)
            design, point = data.points
            evaluate = at_levels(self.model, data).bind(design)
            residuals = self.noise.bind(data, point)
            kind = (
                self.coordinates.kind,
                *map(kind_of, (evaluate, residuals)),
                stack_width(residuals),
            )
            blocks.append(Block(data, rows, index, evaluate, residuals, design_size(design), kind))
        return tuple(blocks)

    @property
    def kind(self) -> Hashable:
        """What it must have in common with other problems to be evaluated with them."""
        return self.coordinates.n_shared, *(block.kind for block in self.blocks)

    @cached_property
    def _objectives(self) -> Objectives:
        return Objectives([self])

    def part(self, condition: str) -> Problem:
        """Return the problem of one condition alone."""
        return attrs.evolve(self, data=self.data.select(condition), shared=())

    def tiled(self, coordinates: Array) -> Array:
        """Repeat one condition's coordinates for every condition."""
        if len(self.index) == 1:
            return coordinates
        x = np.empty(self.size)
        x[self.index] = coordinates
        return x

    def values(self, x: Array) -> Array:
        """Map one point to parameter values, shaped (conditions, parameters)."""
        return self.coordinates.decode(np.ascontiguousarray(x[self.index]))[0]

    def point(self, values: Array) -> Array:
        """Map values (conditions, parameters) to a point; shared ones take their median."""
        coordinates = self.coordinates.encode(values)
        x = np.empty(self.size)
        x[self.index] = coordinates
        if shared := self.coordinates.n_shared:
            ordered, count = np.sort(coordinates[:, :shared], axis=0), len(coordinates)
            x[self.index[0, :shared]] = (ordered[count // 2] + ordered[(count - 1) // 2]) / 2
        return x

    def guesses(self) -> Array:
        """Return points near which to search, from the settings, the model and the data."""
        asked = {name: s.start for name, s in self.settings.items() if s.start is not None}
        typical = {p.name: p.value for p in self.parameters}
        rows = []
        for block in self.blocks:
            base = {**typical, **block.data.assay.guess(block.data, self.model)}
            guesses = [{**base, **guess, **asked} for guess in self.model.guesses(block.data)]
            rows.append([[g[name] for name in self.names] for g in guesses or [base | asked]])
        if len(rows) == 1:
            return self.coordinates.encode(np.array(rows[0], dtype=float))
        return np.array([self.point(np.array(values, dtype=float)) for values in zip(*rows)])

    def starts(self, count: int, rng: np.random.Generator, width: float = 1.0) -> Array:
        """Return the guesses, and then points scattered about them, up to `count` in all."""
        guesses = self.guesses()
        starts = guesses[np.arange(count) % len(guesses)]
        starts[len(guesses) :] += width * self.jitter(len(starts[len(guesses) :]), rng)
        return np.minimum(np.maximum(starts, self.lower), self.upper)

    def jitter(self, count: int, rng: np.random.Generator) -> Array:
        """Return random moves, each parameter's as wide as its `spread`."""
        return rng.standard_normal((count, self.size)) * self.tiled(self.coordinates.spread)

    def finite_box(self, points: Array) -> tuple[Array, Array]:
        """Return the box, with any endless side cut off well beyond some points."""
        lower = np.where(np.isfinite(self.lower), self.lower, points.min(axis=0) - 10)
        return lower, np.where(np.isfinite(self.upper), self.upper, points.max(axis=0) + 10)

    def expected(
        self, block: Block, x: Array, accuracy: Accuracy, slopes: bool = True
    ) -> WithJacobian:
        """Predict at a block's distinct design points, with slopes along its coordinates."""
        return self.predicted(block, x.take(block.index, axis=1), accuracy, slopes)

    def predicted(
        self, block: Block, own: Array, accuracy: Accuracy, slopes: bool = True
    ) -> WithJacobian:
        """As `expected`, from the block's own coordinates."""
        values, chain = self.coordinates.decode(np.ascontiguousarray(own))
        if not slopes:
            return block.evaluate(values, None, accuracy)[:, :1]
        return chain @ block.evaluate(values, self.coordinates.varied, accuracy)

    def residuals(self, x: Array, accuracy: Accuracy = Accuracy.FIT) -> Array:
        """Return vectors whose sums of squares are the objective."""
        parts = [np.full((len(x), 1), np.sqrt(sum(b.residuals.constant for b in self.blocks)))]
        with np.errstate(all="ignore"):
            for block in self.blocks:
                parts.append(block.residuals(self.expected(block, x, accuracy, False))[:, 0])
        return np.hstack(parts)

    def objective(self, x: Array, accuracy: Accuracy = Accuracy.FIT) -> Array:
        """Return the objective at each point; it is infinite where the model is undefined."""
        with np.errstate(over="ignore"):
            squares = np.square(self.residuals(x, accuracy)).sum(axis=1)
        return np.where(np.isnan(squares), np.inf, squares)

    def gram(self, x: Array, accuracy: Accuracy = Accuracy.FIT) -> Array:
        """Return the products of the residuals r and their Jacobian J, as (batch, 1+size, 1+size).

        `[:, 0, 0]` is the objective, `[:, 1:, 0]` is Jᵀr and `[:, 1:, 1:]` is JᵀJ.
        """
        with np.errstate(all="ignore"):
            return self._objectives.gram(x, np.zeros(len(x), np.intp), accuracy)
