"""Expected counts when a whole family shares its timers, as in the Cyton2 models."""

from collections.abc import Sequence

import numpy as np

from kinetics_core import Accuracy
from kinetics_core.arrays import Array, Design, WithJacobian
from kinetics_core.generations.clock import Clock, Columns
from kinetics_core.generations.grid import Grid
from kinetics_core.generations.race import race
from kinetics_core.runtime.jit import compiled

_FIRST, _DESTINY, _DEATH, _LOSS = range(4)


class FamilyCounts:
    """Clocks for first division, destiny, death and perhaps early loss, bound to a design."""

    def __init__(self, clocks: Sequence[Clock], names: Sequence[str], design: Design) -> None:
        self.grid = Grid(design)
        self.clocks = [Columns(clock, names) for clock in clocks]
        self.shapes = np.array([clock.shape for clock in self.clocks])
        self.shifts = np.array([clock.shift for clock in self.clocks])
        self.founders, self.cycle = names.index("founders"), names.index("cycle")
        self.respond = names.index("p_respond") if len(clocks) > _LOSS else -1

    def __call__(self, values: Array, varied: Array | None, accuracy: Accuracy) -> WithJacobian:
        slopes, times = varied is not None, self.grid.times
        first, destiny, *deaths = self.clocks
        cycle = values[:, self.cycle].copy()
        # A family reaches generation g if its first division, g − 1 cycles on, beats its destiny.
        nodes = race(first, destiny, values, times, accuracy, slopes, step=cycle)
        dead = [
            clock.family.probability(
                times - clock.shifts(values)[:, None], clock.shapes(values), slopes
            )
            for clock in deaths
        ]
        counts = np.zeros(
            (len(values), 1 + values.shape[1] * slopes, 1, self.grid.last + 1, len(times))
        )
        columns = (self.shapes, self.shifts, first.powers, self.founders, self.cycle, self.respond)
        _assemble(counts, values, times, nodes.mass, nodes.cell, dead[0], dead[-1], *columns)
        return self.grid.rows(counts)


@compiled
def _assemble(
    counts: Array,
    values: Array,
    times: Array,
    mass: Array,
    cell: Array,
    dead: Array,
    lost: Array,
    shapes: Array,
    shifts: Array,
    powers: Array,
    founders: int,
    cycle: int,
    respond: int,
) -> None:
    _, rows, _, kept, harvests = counts.shape
    size, width = shapes.shape[1], mass.shape[1]
    depth = 1 + (cell.max() // harvests if cell.size else -1)
    reached = np.empty((depth * harvests, width))
    for b in range(len(counts)):
        out = counts[b, :, 0]
        reached.fill(0.0)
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
                        elif shifts[_FIRST] < 0:
                            break
                        elif i == 2 * size + 2:
                            row, slope = 1 + shifts[_FIRST], delayed
                        else:
                            row, slope = 1 + shifts[_DESTINY], -reached[at, -2]
                    elif i:
                        clock = _FIRST if i <= size else _DESTINY
                        row, slope = 1 + shapes[clock, i - 1 - clock * size], reached[at, i]
                    out[row, here, t] -= cells * slope
                    out[row, there, t] += 2 * cells * slope
        share, start = values[b, respond] if respond >= 0 else 1.0, values[b, founders]
        for t in range(harvests):
            for g in range(kept):
                family = max(out[0, g, t], 0.0)
                for row in range(1, rows):
                    out[row, g, t] *= start * share * (1 - dead[b, 0, t])
                out[0, g, t] = 0.0
                # Then each class of founder, times its chance to be alive.
                for clock in range(_DEATH, _LOSS + 1 if respond >= 0 and g == 0 else _LOSS):
                    responds = clock == _DEATH
                    cells, part = (family, share) if responds else (1.0, 1 - share)
                    alive = 1 - (dead[b, 0, t] if responds else lost[b, 0, t])
                    out[0, g, t] += start * part * alive * cells
                    if rows == 1:
                        continue
                    out[1 + founders, g, t] += part * alive * cells
                    if respond >= 0:
                        out[1 + respond, g, t] += start * alive * (cells if responds else -cells)
                    for i in range(size):
                        dying = dead[b, 1 + i, t] if responds else lost[b, 1 + i, t]
                        slope = -start * part * cells * dying
                        out[1 + shapes[clock, i], g, t] += slope
                        if shifts[clock] >= 0 and slope != 0:  # By rescaling, as in a race.
                            age = times[t] - values[b, shifts[clock]]
                            scaled = powers[i] * values[b, shapes[clock, i]]
                            out[1 + shifts[clock], g, t] += slope * scaled / max(age, 1e-300)
