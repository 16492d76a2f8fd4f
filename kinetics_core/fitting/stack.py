"""The objectives of many small problems, evaluated in one call."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Array, WithJacobian
from ..model import Accuracy
from ..noise import Residuals
from ..runtime.batches import Stackable, by_kind, in_turn
from .coordinates import Coordinates

if TYPE_CHECKING:
    from ..problem import Block, Problem

# Stacked residuals are filled up to a multiple of this, so that the order in which their squares
# are summed depends on a problem's own size alone.
_STEP = 12


def stack_width(residuals: Residuals) -> int:
    """Return the length of some residuals in a stack; 0 if they cannot be stacked."""
    if not isinstance(residuals, Stackable):
        return 0
    return -(-vars(residuals)[residuals.own[0]].shape[-1] // _STEP) * _STEP


class Stack:
    """Blocks of one `kind`, each of its own problem. `owner` says whose each row of input is.

    A model or noise whose bound form is `Stackable` is called once for all, and any other in turn.
    """

    def __init__(self, problems: Sequence[Problem], blocks: Sequence[Block]) -> None:
        boxes, first = [problem.coordinates for problem in problems], blocks[0]
        self.blocks, self.alone = blocks, len(blocks) == 1
        self.lower = np.array([box.lower for box in boxes])
        self.upper = np.array([box.upper for box in boxes])
        self.constant = np.array([block.residuals.constant for block in blocks])
        self.box = boxes[0] if self.alone else Coordinates.stack(boxes)
        self._evaluate: Any = None
        self._residuals: Any = None
        if isinstance(first.evaluate, Stackable) and not self.alone:
            self._evaluate = first.evaluate.stack([block.evaluate for block in blocks])
        if isinstance(first.residuals, Stackable):
            self._residuals = first.residuals.stack(
                [b.residuals for b in blocks], stack_width(first.residuals)
            )

    def boxes(self, owner: Array) -> Coordinates:
        """Return each row's coordinates."""
        return self.box if self.alone else self.box.rows(owner)

    def predicted(
        self, x: Array, owner: Array, accuracy: Accuracy, slopes: bool = True
    ) -> WithJacobian:
        """As `Problem.predicted`, with any values after a member's last design point."""
        values, chain = self.boxes(owner).decode(np.ascontiguousarray(x))
        varied = self.box.varied if slopes else None
        kept = slice(None if slopes else 1)
        if self.alone:
            found = self.blocks[0].evaluate(values, varied, accuracy)
        elif self._evaluate:
            found = self._evaluate.rows(owner)(values, varied, accuracy)
        else:
            found = in_turn(
                owner,
                lambda i, run: self.blocks[i].evaluate(values[run], varied, accuracy)[:, kept],
            )
        return chain @ found if slopes else found[:, kept]

    def residuals(self, expected: WithJacobian, owner: Array) -> WithJacobian:
        """As each block's `residuals`, filled up with zeros."""
        if self._residuals:
            return (self._residuals if self.alone else self._residuals.rows(owner))(expected)
        return in_turn(owner, lambda i, run: self.blocks[i].residuals(self._own(i, expected[run])))

    def gram(self, expected: WithJacobian, owner: Array) -> Array:
        """As each block's `gram`."""
        if self._residuals:
            return products(self.residuals(expected, owner), self.constant[owner])
        if self.alone:
            return self.blocks[0].gram(expected)
        return in_turn(owner, lambda i, run: self.blocks[i].gram(self._own(i, expected[run])))

    def _own(self, member: int, expected: WithJacobian) -> WithJacobian:
        return np.ascontiguousarray(expected[..., : self.blocks[member].size])


class Objectives:
    """The objectives of some problems of one `kind`, each over one condition or several."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        self.index = problems[0].index
        self.stacks = [Stack(problems, blocks) for blocks in zip(*(p.blocks for p in problems))]

    def gram(self, x: Array, owner: Array, accuracy: Accuracy) -> Array:
        """As `Problem.gram`, for the problem `owner[i]` at `x[i]`."""
        if len(self.stacks) == 1:
            return self.stacks[0].gram(self.stacks[0].predicted(x, owner, accuracy), owner)
        gram = np.zeros((len(x), 1 + x.shape[1], 1 + x.shape[1]))
        for stack, index in zip(self.stacks, self.index):
            at, own = np.append(0, 1 + index), x.take(index, axis=1)
            gram[:, at[:, None], at] += stack.gram(stack.predicted(own, owner, accuracy), owner)
        return gram


def lowest_each(points: Sequence[tuple[Problem, Array]], accuracy: Accuracy) -> list[Array]:
    """Return, of equally many points for each problem, the one where its objective is least."""

    def lowest(alike: list[tuple[Problem, Array]]) -> Array:
        problems, x = [problem for problem, _ in alike], np.array([x for _, x in alike])
        each = np.arange(len(x))
        with np.errstate(all="ignore"):
            gram = Objectives(problems).gram(np.concatenate(x), each.repeat(x.shape[1]), accuracy)
        cost = np.where(np.isnan(gram[:, 0, 0]), np.inf, gram[:, 0, 0])
        return x[each, cost.reshape(len(x), -1).argmin(axis=1)]

    return by_kind(points, lambda point: point[0].kind, lowest)


def predicted_each(
    points: Sequence[tuple[Problem, Block, Array]], accuracy: Accuracy, slopes: bool
) -> list[Array]:
    """Return what `Problem.expected` does for some blocks, each at one point of its problem."""

    def predicted(alike: list[tuple[Problem, Block, Array]]) -> list[Array]:
        problems, blocks, _ = zip(*alike)
        x = np.array([x[block.index] for _, block, x in alike])
        found = Stack(problems, blocks).predicted(x, np.arange(len(x)), accuracy, slopes)
        return [rows[:, : block.size] for rows, block in zip(found, blocks)]

    return by_kind(points, lambda point: point[1].kind, predicted)


def products(residuals: WithJacobian, constant: Array | float) -> Array:
    """Return the products of residuals and their slopes, as `Problem.gram` lays them out."""
    gram = residuals @ residuals.transpose(0, 2, 1)
    gram[:, 0, 0] += constant
    return gram
