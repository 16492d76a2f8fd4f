"""Growing families one cell at a time, from each birth straight to the event that ends that life.

Nothing here is shared with the engine that computes expected counts, so each checks the other.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from kinetics_core.arrays import Array
from kinetics_core.runtime.jit import allocating, subroutine

#: A waiting time is drawn as a normal score, and read from quantiles that span this many SDs.
MAX_SCORE = 6.5
#: The columns of `Rules.fates`.
AFTER, DIVIDE, DIE, STOP = range(4)
#: The columns of a family tree.
TREE = ("culture", "family", "mother", "generation", "born", "divides", "dies", "vanishes")
_DEEPEST = 2048
_GUIDE = 512


class Burst(NamedTuple):
    """How families with a pace of their own divide and die.

    Each row of `paces` is a class: the accumulated share of families, its first cycle, and its
    factor on the first division. The other fields are parameters of the `family` model.
    """

    paces: Array
    division_slowing: float
    p_divide: float
    p_divide_ratio: float
    death_stretch: float
    p_survive: float


NO_BURST = Burst(np.empty((0, 3)), 0.0, 0.0, 0.0, 0.0, 0.0)


class Rules(NamedTuple):
    """What becomes of a cell, as arrays.

    `shares` (generation, fate) accumulates the fates' shares; its last row serves all later
    generations. `fates` gives each fate's clocks as rows of `quantiles`, or −1 for none, and so
    does `decay`. With a `cycle` above 0, a family keeps its founder's times to stop and to die,
    and divides at that fixed interval. With classes in `burst`, it keeps those times too, but its
    time to stop counts from its first division, and only cells that have stopped can die.
    """

    shares: Array
    fates: Array
    quantiles: Array
    decay: int
    cycle: float
    burst: Burst


class Ties(NamedTuple):
    """How much relatives resemble each other; the fields are options of `Agents`."""

    sister_lifetimes: float
    sister_fates: float
    mother_lifetimes: float
    mother_fates: float


@subroutine
def _wait(quantiles: Array, clock: int, score: float) -> float:
    steps = quantiles.shape[1] - 1
    place = min(max((score + MAX_SCORE) * (steps / (2 * MAX_SCORE)), 0.0), steps - 1e-9)
    i = int(place)
    return quantiles[clock, i] + (place - i) * (quantiles[clock, i + 1] - quantiles[clock, i])


@subroutine
def _draw_sisters(rng: Generator, ties: Ties, rank: float, score: float, pair: Array) -> None:
    """Fill in two sisters' fate ranks, division scores and death scores.

    `rank` is their mother's place among the cells of her fate. It is uniform whatever that fate
    was, so handing it down leaves every generation's shares as they are.
    """
    for sister in range(2):
        pair[sister, 0] = rank if rng.random() < ties.mother_fates else rng.random()
    if rng.random() < ties.sister_fates:
        pair[1, 0] = pair[0, 0]
    alike, inherited = ties.sister_lifetimes, ties.mother_lifetimes
    for clock in range(1, 3):
        pair[0, clock] = rng.standard_normal()
        pair[1, clock] = alike * pair[0, clock] + np.sqrt(1 - alike**2) * rng.standard_normal()
    for sister in range(2):
        pair[sister, 1] = inherited * score + np.sqrt(1 - inherited**2) * pair[sister, 1]


@allocating
def grow(
    rng: Generator,
    rules: Rules,
    ties: Ties,
    founders: Array,
    span: tuple[int, int],
    times: Array,
    changes: Array,
    tree: Array,
    cells: float,
    most: float,
) -> float:
    """Follow the families numbered within `span` until the last of `times`.

    `founders` accumulates the cultures' founders. `changes` (culture, status, generation,
    1 + times) gains what each harvest finds more than the one before. If `tree` has rows, each
    cell is written to the row of its number, counting on from `cells`. Returns the new number of
    cells, or infinity if that passes `most`.
    """
    shares, fates, quantiles, decay, cycle, burst = rules
    paces, slowing, p_divide, p_divide_ratio, stretch, p_survive = burst
    horizon, last, recording = times[-1], changes.shape[2] - 1, len(tree) > 0
    tied = ties[0] != 0 or ties[1] != 0 or ties[2] != 0 or ties[3] != 0
    # A coarse index into the times, so that finding an event's harvest takes a step or two.
    scale, guide, harvest = _GUIDE / max(horizon, 1e-9), np.empty(_GUIDE + 1, np.int64), 0
    for i in range(_GUIDE + 1):
        while harvest < len(times) - 1 and times[harvest] * scale < i - 1:
            harvest += 1
        guide[i] = harvest
    # Cells yet to be followed: birth time; generation, first harvest and mother; their draws.
    births, places = np.empty(_DEEPEST), np.empty((_DEEPEST, 3), np.int64)
    draws = np.empty((_DEEPEST, 3))
    culture = 0
    for family in range(span[0], span[1]):
        while founders[culture] <= family:
            culture += 1
        born, generation, since, mother, top = 0.0, 0, 0, -1, 0
        stops = dies = own_cycle = own_death = np.inf
        while True:
            divides, rank, score, copies = np.inf, 0.0, 0.0, 1.0
            if cycle > 0 and generation:
                divides = born + cycle
                copies = 1.0 if recording else 2.0**generation  # One stands for its equal cousins.
            elif len(paces) and generation:
                later = generation - 1.0
                divides, dies = born + own_cycle * (1 + slowing * later), np.inf
                if divides >= stops or rng.random() >= p_divide * p_divide_ratio**later:
                    divides, dies = np.inf, max(born, own_death * stretch**later)
            else:
                drawn, row = tied and generation > 0, min(generation, len(shares) - 1)
                rank = draws[top, 0] if drawn else rng.random()
                fate, dies = 0, np.inf
                for i in range(len(fates)):
                    fate += rank >= shares[row, i]
                if fate < len(fates):
                    start = born
                    if fates[fate, AFTER] >= 0:
                        start += _wait(quantiles, fates[fate, AFTER], rng.standard_normal())
                    if fates[fate, DIVIDE] >= 0:
                        score = draws[top, 1] if drawn else rng.standard_normal()
                        divides = start + _wait(quantiles, fates[fate, DIVIDE], score)
                        below = shares[row, fate - 1] if fate else 0.0
                        rank = (rank - below) / (shares[row, fate] - below)
                    if fates[fate, DIE] >= 0:
                        other = draws[top, 2] if drawn else rng.standard_normal()
                        dies = start + _wait(quantiles, fates[fate, DIE], other)
                    if fates[fate, STOP] >= 0:
                        stops = start + _wait(quantiles, fates[fate, STOP], rng.standard_normal())
                if len(paces) and divides < np.inf:
                    rank, pace = rng.random(), 0
                    while pace < len(paces) - 1 and rank >= paces[pace, 0]:
                        pace += 1
                    own_cycle, divides = paces[pace, 1], divides * paces[pace, 2]
                    own_death = np.inf if rng.random() < p_survive else dies
                    stops, dies = stops + divides, np.inf
            if divides >= stops or divides >= dies:
                divides = np.inf
            ends, vanishes, kept = min(divides, dies), np.inf, min(generation, last)
            changes[culture, 0, kept, since] += copies
            if ends < horizon:
                since = guide[int(ends * scale)]
                while times[since] <= ends:
                    since += 1
                changes[culture, 0, kept, since] -= copies
                if divides == np.inf:
                    changes[culture, 1, kept, since] += copies
                    if decay >= 0:
                        vanishes = ends + _wait(quantiles, decay, rng.standard_normal())
                        while since < len(times) and times[since] <= vanishes:
                            since += 1
                        changes[culture, 1, kept, since] -= copies
            if recording:
                died = dies if divides == np.inf else np.inf
                record = (culture, family, mother, generation)
                for i in range(4):
                    tree[int(cells), i] = record[i]
                    tree[int(cells), 4 + i] = (born, divides, died, vanishes)[i]
            if divides < horizon:
                if tied:
                    _draw_sisters(rng, ties, rank, score, draws[top : top + 2])
                for _ in range(1 if cycle > 0 and not recording else 2):
                    births[top], places[top, 0], places[top, 1] = divides, generation + 1, since
                    places[top, 2] = int(cells)
                    top += 1
            cells += copies
            if cells > most or top > _DEEPEST - 2:
                return np.inf
            if not top:
                break
            top -= 1
            born, generation = births[top], places[top, 0]
            since, mother = places[top, 1], places[top, 2]
    return cells
