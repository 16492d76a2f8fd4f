"""Expected counts when a whole family shares its timers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from kinetics_core import Accuracy
from kinetics_core.arrays import Array, Design, WithJacobian
from kinetics_core.generations.clock import Clock, Columns
from kinetics_core.generations.grid import Grid
from kinetics_core.generations.race import race
from kinetics_core.runtime.jit import compiled

#: The order of a family's clocks.
FIRST, DESTINY, DEATH, LOSS = range(4)


def rung(clock: Columns, values: Array, times: Array, slopes: bool) -> tuple[WithJacobian, Array]:
    """Return the chance that a clock has rung by `times` (batch, n); with slopes, its density."""
    shape = clock.shapes(values)
    age = times - clock.shifts(values)[:, None] if clock.shifted else times
    chance = clock.family.probability(age, shape, slopes)
    if not slopes:
        return chance, age
    # Rescaling the age and the parameters together changes no chance, which gives the density.
    return chance, ((-clock.powers * shape)[:, None] @ chance[:, 1:])[:, 0] / np.maximum(age, 1e-99)


class FamilyCounts(ABC):
    """Clocks for first division, destiny, death and perhaps early loss, bound to a design."""

    def __init__(self, clocks: Sequence[Clock], names: Sequence[str], design: Design) -> None:
        self.grid = Grid(design)
        self.clocks = [Columns(names, clock) for clock in clocks]
        self.shapes = np.concatenate([clock.shape for clock in self.clocks])
        self.shifts = np.concatenate([clock.shift for clock in self.clocks])
        self.founders = names.index("founders")
        self.respond = names.index("p_respond") if len(clocks) > LOSS else -1

    @abstractmethod
    def add_responder(self, counts: Array, values: Array, accuracy: Accuracy) -> None:
        """Add one responding founder's cells to `counts` (batch, slopes, generation, time)."""

    def __call__(self, values: Array, varied: Array | None, accuracy: Accuracy) -> WithJacobian:
        slopes, times = varied is not None, self.grid.times
        rows = 1 + values.shape[1] * slopes
        counts = np.zeros((len(values), rows, self.grid.last + 1, len(times)))
        self.add_responder(counts, values, accuracy)
        if self.respond >= 0:
            self._add_loss(counts, values)
        each = counts[:, 0].copy()
        counts *= values[:, self.founders, None, None, None]
        if slopes:
            counts[:, 1 + self.founders] = each
        return self.grid.rows(counts[:, :, None])

    def _add_loss(self, counts: Array, values: Array) -> None:
        """Mix the responders' counts with those of founders that stay undivided until they die."""
        slopes, times = counts.shape[1] > 1, self.grid.times[None].repeat(len(values), 0)
        lost, density = rung(self.clocks[LOSS], values, times, slopes)
        share, gain = values[:, self.respond, None], counts[:, 0].copy()
        gain[:, 0] -= 1 - lost[:, 0]
        counts *= share[..., None, None]
        counts[:, 0, 0] += (1 - share) * (1 - lost[:, 0])
        if slopes:
            counts[:, 1 + self.respond] = gain
            counts[:, 1 + self.shapes[LOSS], 0] -= (1 - share[..., None]) * lost[:, 1:]
            if self.shifts[LOSS] >= 0:
                counts[:, 1 + self.shifts[LOSS], 0] += (1 - share) * density


class Cyton2Counts(FamilyCounts):
    """Families that all have one cycle time, and whose three clocks start at time 0."""

    def __init__(self, clocks: Sequence[Clock], names: Sequence[str], design: Design) -> None:
        super().__init__(clocks, names, design)
        self.cycle = names.index("cycle")

    def add_responder(self, counts: Array, values: Array, accuracy: Accuracy) -> None:
        slopes, times, clocks = counts.shape[1] > 1, self.grid.times, self.clocks
        cycle = values[:, self.cycle].copy()
        # A family reaches generation g if its first division, g − 1 cycles on, beats its destiny.
        nodes = race(clocks[FIRST], clocks[DESTINY], values, times, accuracy, slopes, step=cycle)
        dead, dying = rung(clocks[DEATH], values, times[None].repeat(len(values), 0), slopes)
        depth = 1 + nodes.cell.max(initial=-1) // len(times)
        reached = np.zeros((len(values), depth * len(times), nodes.mass.shape[1]))
        columns = self.shapes, self.shifts, self.cycle
        _assemble(counts, nodes.mass, nodes.cell, reached, dead, dying, *columns)


@compiled
def _assemble(
    counts: Array,
    mass: Array,
    cell: Array,
    totals: Array,
    dead: Array,
    density: Array,
    shapes: Array,
    shifts: Array,
    cycle: int,
) -> None:
    _, rows, kept, harvests = counts.shape
    size, width, depth = shapes.shape[1], mass.shape[1], totals.shape[1] // harvests
    for b in range(len(counts)):
        out, reached = counts[b], totals[b]
        for j in range(cell.shape[1]):
            for i in range(width if cell[b, j] >= 0 else 0):
                reached[cell[b, j], i] += mass[b, i, j]
        for t in range(harvests):
            out[0, 0, t] = 1.0
        # First the counts per founder as if none died: reaching generation g + 1 doubles a family.
        for g in range(depth):
            cells, here, there = 2.0**g, min(g, kept - 1), min(g + 1, kept - 1)
            for t in range(harvests):
                at = g * harvests + t
                for i in range(max(width - 1, 1) if t else 0):
                    reached[at, i] += reached[at - 1, i]
                for i in range(2 * size + 4 if rows > 1 else 1):
                    row, slope = 0, reached[at, 0]
                    if i > 2 * size:
                        delayed = reached[at, -2] - reached[at, -1]
                        if i == 2 * size + 1:
                            row, slope = 1 + cycle, g * delayed
                        elif shifts[FIRST] < 0:
                            break
                        elif i == 2 * size + 2:
                            row, slope = 1 + shifts[FIRST], delayed
                        else:
                            row, slope = 1 + shifts[DESTINY], -reached[at, -2]
                    elif i:
                        clock = FIRST if i <= size else DESTINY
                        row, slope = 1 + shapes[clock, i - 1 - clock * size], reached[at, i]
                    out[row, here, t] -= cells * slope
                    out[row, there, t] += 2 * cells * slope
        for g in range(kept):
            for t in range(harvests):
                out[0, g, t] = cells = max(out[0, g, t], 0.0)
                for row in range(rows):
                    out[row, g, t] *= 1 - dead[b, 0, t]
                if rows > 1:
                    for i in range(size):
                        out[1 + shapes[DEATH, i], g, t] -= cells * dead[b, 1 + i, t]
                    if shifts[DEATH] >= 0:
                        out[1 + shifts[DEATH], g, t] += cells * density[b, t]
