"""Levenberg–Marquardt descent within a box, from many points at once.

The points advance in step, so a model is called once per iteration however many there are.
"""

from collections.abc import Callable

import attrs
import numpy as np

from ..arrays import Array
from ..runtime.jit import compiled, inlined
from ..runtime.progress import check_cancelled

#: Takes trial points and their numbers in the batch; returns what `Problem.gram` does.
Gram = Callable[[Array, Array], Array]

_DAMPING, _GROWTH, _PROMISED, _QUIET, _DONE, _CORRECTED = range(6)
_LONGEST_STEP = 1.0
# Beyond this many coordinates, a dense correction would spoil a joint fit's block structure.
_MOST_CORRECTED = 40


@attrs.frozen(eq=False)
class Descent:
    """Where each start ended, with `Problem.gram` there."""

    x: Array
    gram: Array
    converged: Array
    damping: Array
    evaluations: int

    @property
    def cost(self) -> Array:
        return self.gram[:, 0, 0]


def descend(
    gram: Gram,
    starts: Array,
    lower: Array,
    upper: Array,
    *,
    iterations: int,
    tolerance: float,
    damping: Array | float = 1e-2,
) -> Descent:
    """Descend from each start until steps gain less than `tolerance` of the objective.

    The starts share one box, or `lower` and `upper` have a row for each.
    """
    size = starts.shape[1]
    box = np.empty((2, *starts.shape))
    box[0], box[1] = lower, upper
    trial = np.clip(starts, lower, upper)
    x, members = trial.copy(), np.arange(len(trial))
    best = np.zeros((len(x), 1 + size, 1 + size))
    best[:, 0, 0] = np.inf
    state = np.zeros((len(x), 6))
    state[:, _DAMPING], state[:, _GROWTH] = damping, 2.0
    corrections = np.zeros((len(x), *[size * (size <= _MOST_CORRECTED)] * 2))
    work = np.empty((3, size)), np.empty((2, size + 1, size + 1)), np.empty((2, size), np.int64)
    evaluations = 0
    for _ in range(iterations + 1):
        if not len(members):
            break
        check_cancelled()
        evaluations += len(members)
        found = gram(trial, members)
        trial, members = trial.copy(), members.copy()
        count = _advance(x, best, corrections, state, trial, members, found, box, tolerance, *work)
        trial, members = trial[:count], members[:count]
    converged = (state[:, _DONE] > 0) & np.isfinite(best[:, 0, 0])
    return Descent(x, best, converged, state[:, _DAMPING], evaluations)


@compiled
def _advance(
    x: Array,
    best: Array,
    corrections: Array,
    state: Array,
    trial: Array,
    members: Array,
    found: Array,
    box: Array,
    tolerance: float,
    vectors: Array,
    matrices: Array,
    marks: Array,
) -> int:
    """Accept or reject each trial, and put the next ones in their place; return how many."""
    size, count = x.shape[1], 0
    step, model, work = vectors[0], matrices[0], matrices[1]
    for row in range(len(members)):
        m = members[row]
        now, before, lower, upper = state[m], best[m, 0, 0], box[0, m], box[1, m]
        trace = 0.0
        for i in range(size + 1):
            trace += found[row, i, i]
        gain = before - found[row, 0, 0] if np.isfinite(trace) else -np.inf
        if corrections.shape[1] and np.isfinite(gain):
            for i in range(size):
                step[i] = trial[row, i] - x[m, i]
            now[_CORRECTED] = _update_correction(corrections[m], vectors, best[m], found[row], gain)
        if gain > 0:
            for i in range(size):
                x[m, i] = trial[row, i]
            for i in range(size + 1):
                for j in range(size + 1):
                    best[m, i, j] = found[row, i, j]
            if np.isfinite(before):  # Nielsen's rule, with a bolder floor.
                ratio = min(gain / now[_PROMISED], 1.0)
                now[_DAMPING] = max(now[_DAMPING] * max(0.2, 1 - (2 * ratio - 1) ** 3), 1e-14)
            now[_GROWTH] = 3.0
            now[_QUIET] = now[_QUIET] + 1 if gain < tolerance * before else 0
        else:
            now[_DAMPING] *= now[_GROWTH]
            now[_GROWTH] *= 2
        cost, promised, tries = best[m, 0, 0], 0.0, 0
        while np.isfinite(cost) and now[_DAMPING] < 1e8:
            for i in range(size + 1):
                for j in range(size + 1):
                    model[i, j] = best[m, i, j]
                    if now[_CORRECTED] and i and j:
                        model[i, j] += corrections[m, i - 1, j - 1]
            promised = _step(model, x[m], lower, upper, now[_DAMPING], step, work, marks)
            if promised >= 0:
                break
            if now[_CORRECTED] and tries == 2:
                now[_CORRECTED], now[_DAMPING] = 0.0, now[_DAMPING] / 16
            else:
                now[_DAMPING] *= 4
            tries += 1
        # A promise made under heavy damping is small for that reason alone, so wait for a
        # step that has confirmed it.
        needed = tolerance if now[_QUIET] > 0 or not gain > 0 else 1e-3 * tolerance
        if not promised > needed * cost or now[_QUIET] >= 3:
            now[_DONE] = 1.0
            continue
        now[_PROMISED] = promised
        for i in range(size):
            trial[count, i] = min(max(x[m, i] + step[i], lower[i]), upper[i])
        members[count] = m
        count += 1
    return count


@inlined
def _update_correction(
    correction: Array, vectors: Array, old: Array, new: Array, gain: float
) -> bool:
    """Update the curvature that Gauss–Newton leaves out, which matters where a model misfits.

    This is the secant update of Dennis, Gay and Welsch. Returns whether to use it: whether it
    foretold this step's gain better, and the descent has slowed.
    """
    step, change, missing, size = vectors[0], vectors[1], vectors[2], vectors.shape[1]
    plain = extra = along = unexplained = 0.0
    for i in range(size):
        change[i] = missing[i] = new[1 + i, 0] - old[1 + i, 0]
        plain -= 2 * old[1 + i, 0] * step[i]
        for j in range(size):
            missing[i] -= (old[1 + i, 1 + j] + new[1 + i, 1 + j]) / 2 * step[j]
            plain -= step[i] * old[1 + i, 1 + j] * step[j]
            extra += step[i] * correction[i, j] * step[j]
        along += change[i] * step[i]
        unexplained += missing[i] * step[i]
    slow = abs(gain) < 0.02 * old[0, 0]
    if along > 0:
        keep = min(1.0, abs(unexplained) / max(abs(extra), 1e-300)) if slow else 0.0
        for i in range(size):
            for j in range(size):
                correction[i, j] *= keep
                missing[i] -= correction[i, j] * step[j]
        left = unexplained - keep * extra
        for i in range(size if slow else 0):
            for j in range(size):
                cross = missing[i] * change[j] + change[i] * missing[j]
                correction[i, j] += (cross - left * change[i] * change[j] / along) / along
    return slow and abs(plain - extra - gain) < abs(plain - gain)


@inlined
def _step(
    gram: Array,
    x: Array,
    lower: Array,
    upper: Array,
    damping: float,
    step: Array,
    work: Array,
    marks: Array,
) -> float:
    """Fill `step`, holding coordinates that meet a limit; return the gain that it promises."""
    size = len(x)
    held, curvatures = marks[0], 0.0
    for i in range(size):
        slope = gram[1 + i, 0]
        curvatures += gram[1 + i, 1 + i]
        held[i] = (x[i] <= lower[i] and slope > 0) or (x[i] >= upper[i] and slope < 0)
        step[i] = 0.0
    # Coordinates are on comparable scales, so damping is the same for all: that keeps a
    # parameter with little effect from running off. The cap guards against one stiff penalty.
    scale = min(abs(curvatures) / max(size, 1), 1e3 * gram[0, 0]) + 1e-300
    for _ in range(4):
        for i in range(size):
            for j in range(i + 1):
                work[i, j] = 0.0 if held[i] or held[j] else gram[1 + i, 1 + j]
            work[i, i] = 1.0 if held[i] else work[i, i] * (1 + 1e-13) + damping * scale
        for i in range(size):
            if not held[i]:
                pull = -gram[1 + i, 0]
                for j in range(size):
                    if held[j]:
                        pull -= gram[1 + i, 1 + j] * step[j]
                step[i] = pull
        if not _solve(work, step, marks[1]):
            return -1.0
        clamped = False
        for i in range(size):
            least = max(lower[i] - x[i], -_LONGEST_STEP)
            most = min(upper[i] - x[i], _LONGEST_STEP)
            if not least <= step[i] <= most:
                step[i], held[i], clamped = min(max(step[i], least), most), True, True
        if not clamped:
            break
    promised = 0.0
    for i in range(size):
        curvature = 0.0
        for j in range(size):
            curvature += gram[1 + i, 1 + j] * step[j]
        promised -= step[i] * (2 * gram[1 + i, 0] + curvature)
    return promised


@inlined
def _solve(matrix: Array, vector: Array, first: Array) -> bool:
    """Solve in place by Cholesky's method, from the lower triangle.

    Each row's leading zeros are skipped, so a joint fit costs its blocks and not their square.
    """
    size = len(vector)
    for i in range(size):
        first[i] = 0
        while first[i] < i and matrix[i, first[i]] == 0:
            first[i] += 1
        for j in range(first[i], i + 1):
            total = matrix[i, j]
            for k in range(max(first[i], first[j]), j):
                total -= matrix[i, k] * matrix[j, k]
            if j < i:
                matrix[i, j] = total / matrix[j, j]
                vector[i] -= matrix[i, j] * vector[j]
            elif total > 0:
                matrix[i, i] = np.sqrt(total)
                vector[i] /= matrix[i, i]
            else:
                return False
    for i in range(size - 1, -1, -1):
        vector[i] /= matrix[i, i]
        for j in range(first[i], i):
            vector[j] -= matrix[i, j] * vector[i]
    return True
