"""Models that say only what becomes of one cell."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from ..arrays import Array, Design, Values
from ..model import Evaluator
from ..parameter import Parameter
from .clock import Clock, ClockModel

founders = Parameter("founders", 1e4, 1e-6, 1e12, "cells", "live cells at time 0", spread=0.1)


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

    def all_fates(self) -> list[Fate]:
        """Return the founders' fates and then the later ones, at typical values."""
        typical = {p.name: np.float64(p.value) for p in self.parameters}
        return [*self.founder_fates(typical), *self.fates(typical, np.array([1]))]

    @property
    def clocks(self) -> Sequence[Clock]:
        used = [clock for f in self.all_fates() for clock in (f.after, f.divide, f.die)]
        return [clock for clock in dict.fromkeys([*used, self.decay]) if clock]

    @property
    def divides(self) -> bool:
        return any(fate.divide for fate in self.all_fates())

    def bind(self, design: Design) -> Evaluator:
        from .engine import Engine

        return Engine(self, design)
