"""Models that say only what becomes of one cell."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from ..arrays import Array, Design, Values
from ..model import Evaluator
from ..parameter import Parameter, Process
from .clock import Clock, ClockModel

_LATER = np.arange(1, 31)

founders = Parameter(
    "founders",
    1e4,
    1e-6,
    1e12,
    "cells",
    "live cells at time 0",
    spread=0.1,
    about=Process.CULTURE_SIZE,
)


@attrs.frozen(eq=False)
class Fate:
    """A share of cells, and the clocks that they carry from birth.

    A cell with both `divide` and `die` does whichever comes first. With `after`, it waits for that
    clock before the others start. Cells that no fate covers rest for good.
    """

    share: Any
    divide: Clock | None = None
    die: Clock | None = None
    after: Clock | None = None


@attrs.frozen
class FateModel(ClockModel):
    """A branching process, declared by its cells' fates. Its parameters include `founders`.

    Expected counts, Jacobians and cell-by-cell simulation all follow from the declaration. The
    clocks must not depend on the values, and shares must be computed with NumPy, because values
    arrive as arrays.
    """

    statuses = ("live", "dead")

    @abstractmethod
    def founder_fates(self, values: Values) -> Sequence[Fate]:
        """Return the fates of the undivided cells."""

    def fates(self, values: Values, generation: Array) -> Sequence[Fate]:
        """Return the fates of divided cells; `generation` is an array of numbers from 1."""
        return ()

    def steady_from(self, values: Values) -> int:
        """Return a generation from which on the shares no longer change."""
        return 1

    @property
    def decay(self) -> Clock | None:
        """The time for a dead cell to disintegrate; None if it never does."""
        return None

    def _typical_fates(self) -> tuple[Sequence[Fate], Sequence[Fate]]:
        typical = {p.name: np.float64(p.value) for p in self.parameters}
        return self.founder_fates(typical), self.fates(typical, np.array([1]))

    def all_fates(self) -> list[Fate]:
        """Return the founders' fates and then the later ones, at typical values."""
        first, later = self._typical_fates()
        return [*first, *later]

    @cached_property
    def clocks(self) -> Sequence[Clock]:
        first, later = self._typical_fates()
        uses: dict[Clock | None, Process] = {}
        for fate in first:
            uses.setdefault(fate.after, Process.ACTIVATION)
            uses.setdefault(fate.divide, Process.FIRST_DIVISION)
            if fate.after:
                uses.setdefault(fate.die, Process.RESPONDER_DEATH)
            else:
                shared = not later or any(other.die == fate.die for other in later)
                uses[fate.die] = Process.DEATH if shared else Process.UNDIVIDED_DEATH
        for fate in later:
            uses.setdefault(fate.after, Process.LATER_DIVISION)
            uses[fate.divide] = Process.LATER_DIVISION
            uses.setdefault(fate.die, Process.DIVIDED_DEATH)
        uses.setdefault(self.decay, Process.OTHER)
        return [attrs.evolve(c, about=c.about or use) for c, use in uses.items() if c]

    @property
    def divides(self) -> bool:
        return any(fate.divide for fate in self.all_fates())

    def first_divisions(self, values: Values) -> tuple[Array, Array]:
        share, hours = _dividing(self.founder_fates(_as_columns(values)), values, 1)
        return share[:, 0], hours[:, 0]

    def cycle(self, values: Values, until: float) -> Array:
        """Where generations differ, each weighs as many as the divisions it has had time for."""
        share, hours = _dividing(self.fates(_as_columns(values), _LATER), values, len(_LATER))
        if np.allclose(np.where(share > 0, hours, hours[:, :1]), hours[:, :1], 1e-12, 0):
            return hours[:, 0]
        born = self.first_divisions(values)[1][:, None] + np.cumsum(hours, axis=1) - hours
        begun = np.clip((until - born) / np.maximum(hours, 1e-9) - 0.5, 1e-9 * (_LATER == 1), 1)
        weights = np.cumprod(2 * share, axis=1) * begun
        return (weights * hours).sum(axis=1) / weights.sum(axis=1)

    def bind(self, design: Design) -> Evaluator:
        from .engine import Engine

        return Engine(self, design)


def _as_columns(values: Values) -> Values:
    return {name: np.reshape(value, (-1, 1)) for name, value in values.items()}


def _dividing(fates: Sequence[Fate], values: Values, generations: int) -> tuple[Array, Array]:
    """Return the share of cells that divide, and their mean age then, as (batch, generation)."""
    from .race import wins

    share, hours = np.zeros((2, np.size(values["founders"]), generations))
    for fate in fates:
        if fate.divide:
            chance, age = wins(fate.divide, fate.die, values)
            age = age + (wins(fate.after, None, values)[1] if fate.after else 0)
            share += fate.share * chance[:, None]
            hours += fate.share * (chance * age)[:, None]
    return share, hours / np.maximum(share, 1e-300)
