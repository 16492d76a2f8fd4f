"""From counts by status, generation and time to the rows of a design."""

import numpy as np

from ..arrays import Array, Design, WithJacobian, label_rows
from ..errors import InputError

MAX_GENERATION = 60


class Grid:
    """The distinct times of a design, and the generations to tell apart.

    Models fill an array (batch, slopes, status, generation, time), whose generation `last` holds
    all later ones too.
    """

    def __init__(self, design: Design) -> None:
        first, when = label_rows(time := np.asarray(design["time"], dtype=float))
        self.times = time[first]
        generation = np.asarray(design["generation"]).astype(np.intp)
        absent = np.zeros(len(generation), dtype=bool)
        pooled = np.asarray(design.get("pooled", absent), dtype=bool)
        dead = np.asarray(design["status"]) == "dead" if "status" in design else absent
        if generation.max(initial=0) > MAX_GENERATION or generation.min(initial=0) < 0:
            raise InputError(f"Generations must lie between 0 and {MAX_GENERATION}.")
        self.last = int(np.max(generation + ~pooled, initial=1))
        self.statuses = 1 + int(dead.any())
        self._place = (dead * (self.last + 1) + generation) * len(self.times) + when
        (self._early,) = np.nonzero(pooled & (generation < self.last))
        if len(self._early):  # Each of these is the sum of a run of `_terms`.
            steps = np.arange(self.last + 1)
            later = generation[self._early, None] + steps <= self.last
            self._terms = (self._place[self._early, None] + steps * len(first))[later]
            self._runs = later.sum(axis=1).cumsum() - later.sum(axis=1)

    def rows(self, counts: Array) -> WithJacobian:
        """Pick each row's count."""
        flat = counts.reshape(len(counts), counts.shape[1], -1)
        found = flat.take(self._place, axis=2)
        if len(self._early):
            found[..., self._early] = np.add.reduceat(flat.take(self._terms, axis=2), self._runs, 2)
        return found
