"""Running an SBML model until its outputs settle, and saying why if they do not."""

from contextlib import suppress

import numpy as np

from kinetics_core.arrays import Array

from ..sbml.solver import RETRIES, Solver

#: When outputs are read, as shares of the whole time; uneven, so that no period fits them all.
_READINGS = np.array([0, 0.5, 0.7071, 0.8862, 1])
#: A course is followed for so many of the solver's steps, to see whether it oscillates.
_STEPS = 4000


class UnsettledError(ArithmeticError):
    """The equations were solved, and an output keeps moving."""


def settled(solver: Solver, time: float, tolerance: float) -> Array:
    """Integrate from the present state, and return the outputs if they have come to rest."""
    traces = solver.traces()
    readings = solver.run(time * _READINGS)[1:]
    # A trace of something beside the other outputs need not be steady to its last digits.
    size = np.abs(readings[-1])
    allowed = tolerance * np.maximum(size, np.minimum(1e-3 * size.max(), 1e6 * traces)) + traces
    for j in np.flatnonzero(np.ptp(readings, axis=0) > allowed)[:1]:
        name = solver.outputs[j].id
        raise UnsettledError(
            f"{name} still moves between {readings[:, j].min():.6g} and {readings[:, j].max():.6g} "
            f"from time {time / 2:g} to {time:g}. If it is only slow, give a longer --time. If it "
            f"grows without limit, read it at a time, as in {name}@10."
        )
    return readings[-1]


def settled_afresh(solver: Solver, row: Array, time: float, tolerance: float) -> Array:
    """Return the settled outputs for some inputs, trying other tolerances if the solver fails."""
    errors: list[ArithmeticError] = []
    for relative, floor in ((1e-6, 1.0), *RETRIES):
        solver.start(row, relative, floor)
        try:
            return settled(solver, time, tolerance)
        except ArithmeticError as error:
            errors.append(error)
        if len(errors) == 1 and (cycle := _oscillation(solver, row, time)):
            raise UnsettledError(cycle)
    raise next((error for error in errors if isinstance(error, UnsettledError)), errors[0])


def _oscillation(solver: Solver, row: Array, time: float) -> str | None:
    """Describe the first quantity, outputs first, that keeps rising and falling by as much."""
    solver.start(row)
    with suppress(ArithmeticError):
        times, courses = solver.steps(time, _STEPS)
        for name, course in courses.items():
            rising = np.diff(course) > 0
            turns = np.flatnonzero(rising[1:] != rising[:-1]) + 1
            swings = np.abs(np.diff(course[turns]))
            large = turns[1:][swings > 0.2 * swings[len(swings) // 2 :].max(initial=0)]
            if len(large) < 8 or large[-1] < 0.7 * len(course):
                continue
            earlier, later = np.array_split(course[large[len(large) // 3] :], 2)
            if np.ptp(later) > max(0.9 * np.ptp(earlier), 1e-3 * np.abs(course).max()):
                late = large[len(large) // 2 :]
                period = 2 * float(np.mean(np.diff(times[late])))
                return (
                    f"{name} oscillates between {later.min():.3g} and {later.max():.3g}, about "
                    f"every {period:.3g} units of time. Read the outputs at a time, as in "
                    f"{solver.outputs[0].id}@{period:.2g}, or choose other ranges."
                )
    return None
