"""Many small problems of one shape, worked on as one set of arrays.

Code that takes a batch gives each member the numbers that it would get alone.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from ..arrays import Array, runs_of

T = TypeVar("T")
R = TypeVar("R")


class Stackable:
    """Something prepared for one problem, whose methods also serve a stack of its `kind`.

    In a stack, each attribute named in `own` has a further first axis, and zeros fill up its last.
    An `Evaluator` or `Residuals` is then called with one row of the stack for each row of input.
    """

    #: The attributes that differ between problems. The others must follow from `kind`.
    own: ClassVar[tuple[str, ...]] = ()
    kind: Hashable = None

    def _with(self, values: Iterable[Any]) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        vars(other).update(zip(self.own, values))
        return other

    @classmethod
    def stack(cls, items: Sequence[Any], width: int = 0) -> Self:
        """Join some of one kind, with last axes of at least `width`."""
        return items[0]._with(padded([vars(i)[name] for i in items], width) for name in cls.own)

    def rows(self, members: Array) -> Self:
        """Return a stack of some of a stack's members."""
        return self._with(vars(self)[name].take(members, axis=0) for name in self.own)

    def member(self, number: int) -> Self:
        """Return one of a stack's members."""
        return self._with(vars(self)[name][number] for name in self.own)


def kind_of(item: object) -> tuple[type, Hashable] | None:
    """Return what decides which others something can be stacked with; None if it cannot be."""
    return (type(item), item.kind) if isinstance(item, Stackable) else None


def padded(arrays: Sequence[Array], width: int = 0) -> Array:
    """Stack arrays, filling up with zeros those that are smaller, or whose last axis is short."""
    shapes = {np.shape(array) for array in arrays}
    shape = list(map(max, zip(*shapes)))
    shape[-1:] = [max(size, width) for size in shape[-1:]]
    if shapes == {tuple(shape)}:
        return np.array(arrays)
    whole = np.zeros((len(arrays), *shape), arrays[0].dtype)
    for place, array in zip(whole, arrays):
        place[tuple(map(slice, array.shape))] = array
    return whole


def by_kind(
    items: Sequence[T], kind: Callable[[T], Hashable], work: Callable[[list[T]], Iterable[R]]
) -> list[R]:
    """Call `work` once on the items of each kind, and return its results in the items' order."""
    if len(items) == 1:
        return list(work(list(items)))
    groups: dict[Hashable, list[int]] = {}
    for i, item in enumerate(items):
        groups.setdefault(kind(item), []).append(i)
    results: dict[int, R] = {}
    for members in groups.values():
        results.update(zip(members, work([items[i] for i in members]), strict=True))
    return [results[i] for i in range(len(items))]


def in_turn(owner: Array, work: Callable[[int, slice], Array]) -> Array:
    """Call `work` on each run of rows that one problem owns, and join what it returns.

    Zeros fill up the last axis.
    """
    runs = runs_of(owner)
    parts = [work(owner[run.start], run) for run in runs]
    if len({part.shape[1:] for part in parts}) == 1:
        return np.concatenate(parts)
    whole = np.zeros((len(owner), *parts[0].shape[1:-1], max(part.shape[-1] for part in parts)))
    for run, part in zip(runs, parts):
        whole[run, ..., : part.shape[-1]] = part
    return whole
