"""The founders behind a model's counts, and what those alone reveal of its division times."""

import numpy as np

from ..arrays import Array, WithJacobian
from ..errors import Cancelled
from ..model import Accuracy, Model

#: Generations that are told apart; a lineage that goes further has next to no weight in a cohort.
_GENERATIONS = 24
#: Two ways to reach a figure agree if they are within this share of it.
_AGREE = 0.02


class Cohorts:
    """A model's founders by (batch, slopes, time, generation): the counts over 2^generation."""

    def __init__(
        self, model: Model, times: Array, status: str = "live", generations: int = _GENERATIONS
    ) -> None:
        self.times, self.weights = times, 0.5 ** np.arange(generations)
        time, generation = np.repeat(times, generations), np.tile(range(generations), len(times))
        self.evaluate = model.bind(
            {
                "time": time,
                "generation": generation,
                "pooled": np.zeros(len(time), dtype=bool),
                "status": np.full(len(time), status),
            }
        )

    def __call__(self, values: Array, varied: Array | None, accuracy: Accuracy) -> WithJacobian:
        shape = len(values), 1 if varied is None else 1 + values.shape[1], len(self.times), -1
        try:
            counts = self.evaluate(values, varied, accuracy)[:, : shape[1]]
        except Cancelled:
            raise
        except Exception:  # An outside model may refuse times or generations beyond its data.
            return np.full((*shape[:3], len(self.weights)), np.nan)
        return counts.reshape(shape) * self.weights


def timings_from_counts(model: Model, values: Array, last: float, cycle_only: bool) -> Array:
    """Return the first division, the cycle and the responding share (3, batch) from `predict`.

    Counts do not say which cell left a generation by division and which by death. So each figure
    rests on a property that the counts are first seen to have, and is NaN if they lack it. With
    `cycle_only`, the other two may be wrong.
    """
    times = 12 * last * np.linspace(0, 1, 241) ** 2.5
    live = Cohorts(model, times, generations=8)(values, None, Accuracy.FIT)[:, 0]
    start, steps = live[:, 0].sum(axis=1), np.diff(times)
    weights = np.convolve(steps, [0.5, 0.5]) / start[:, None]

    # If divided cells are alike, each generation is the last one delayed by a cycle.
    moments = np.einsum("bt,btg,kt->kbg", weights, live[..., 1:4], times ** np.arange(3)[:, None])
    centre = moments[1] / moments[0]
    cycles, spreads = np.diff(centre), np.diff(moments[2] / moments[0] - centre**2)
    ended = live[:, -1, 1:4].sum(axis=1) < 1e-3 * live[..., 1:4].sum(axis=2).max(axis=1)
    cycle = np.where(ended & _agree(*cycles.T), cycles[:, 0], np.nan)

    # If they also have no memory, a cell's mean stay in its generation is a cycle too.
    memoryless = _agree(spreads[:, 0], cycle**2)
    first, responding = centre[:, 0] - cycle, moments[0, :, 0] / cycle
    if memoryless.all() or cycle_only:
        return np.array([first, cycle, responding])

    # Otherwise count the founders that have divided, alive or dead.
    cohorts = Cohorts(model, times)(values, None, Accuracy.FIT)[:, 0]
    if "dead" in model.statuses:
        cohorts = cohorts + Cohorts(model, times, "dead")(values, None, Accuracy.FIT)[:, 0]
    undivided, divided = cohorts[..., 0], cohorts[..., 1:].sum(axis=2)
    # At the least, none of them vanishes early. At the most, they vanish as the undivided do.
    least = np.diff(np.maximum.accumulate(divided, axis=1))
    share = undivided / np.maximum(undivided + divided, 1e-300)
    whole = undivided + divided
    most = np.maximum(-np.diff(share), 0) * (whole[:, 1:] + whole[:, :-1]) / 2
    middle = times[1:] - steps / 2
    totals = [f.sum(axis=1) / start for f in (least, most)]
    means = [f @ middle / f.sum(axis=1) for f in (least, most)]
    known = _agree(totals[0], totals[1], 3) & _agree(*means) | _dies_alike(model, values[:1], last)
    first = np.where(memoryless, first, np.where(known, means[1], np.nan))
    responding = np.where(memoryless, responding, np.where(known, totals[1], np.nan))
    return np.array([first, cycle, responding])


def _dies_alike(model: Model, values: Array, last: float) -> bool:
    """Say whether all that changes the cohort number leaves its shares by generation alone."""
    course = Cohorts(model, np.linspace(0, last, 7))
    found = course(values, np.ones(values.shape[1], dtype=bool), Accuracy.FIT)[0]
    moves = found[1:] * np.abs(values[0, :, None, None]) / found[0, 0].sum()
    cohort = moves.sum(axis=2, keepdims=True)
    shares = moves - cohort * found[0] / np.maximum(found[0].sum(axis=1, keepdims=True), 1e-300)
    kills, divides = (np.abs(part).max(axis=(1, 2)) > 1e-4 for part in (cohort, shares))
    return bool(kills.any() and not (kills & divides).any())


def _agree(one: Array, other: Array, slack: float = 1) -> Array:
    return np.abs(one - other) < slack * _AGREE * np.abs(other)
