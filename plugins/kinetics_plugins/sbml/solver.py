"""An SBML model inside libroadrunner."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any

import attrs
import numpy as np

from kinetics_core import InputError
from kinetics_core.arrays import Array
from kinetics_core.errors import import_extra

from .document import Document, Symbol, invalid

#: What valid SBML may hold and libroadrunner cannot solve, by the words of its refusal.
_UNSUPPORTED = {
    "delay differential": "delays (it is a delay differential equation)",
    "algebraic rule": "algebraic rules",
    "fast reaction": "fast reactions",
}
#: Relative tolerances, and factors on the absolute one, with which a failed run is tried again.
RETRIES = ((1e-8, 1e-8), (1e-10, 1e-30), (1e-6, 1e4))
_own = threading.local()
_compiling = threading.Lock()


def solver_for(source: Document, inputs: Sequence[str], outputs: Sequence[str]) -> Solver:
    """Return the calling thread's solver. Two threads in one solver would end the process."""
    if not hasattr(_own, "solver"):
        _own.solver = lru_cache(16)(Solver)
    solver: Solver = _own.solver(source, tuple(inputs), tuple(outputs))
    return solver


def initial(source: Document, names: Sequence[str]) -> list[Symbol]:
    """Return some quantities, with the values that the file starts them at."""
    solver = solver_for(source, (), names)
    solver.start(np.empty(0))
    values = (float(solver.model[key]) for key in solver.keys)
    return [
        attrs.evolve(symbol, value=value if np.isfinite(value) else None)
        for symbol, value in zip(solver.outputs, values)
    ]


class Solver:
    """Runs a model as if its file had been edited to hold the inputs' values."""

    def __init__(self, source: Document, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        self.source, self.inputs = source, source.inputs(inputs)
        self.outputs = [source.find(name) for name in outputs]
        self.runner = _compiled(source.edited(self.inputs, self.outputs), source.label)
        self.model, self.integrator = self.runner.model, self.runner.integrator
        self.integrator.maximum_num_steps = 100_000
        self.keys = [
            f"[{s.id}]" if s.kind == "concentration" else source.variable(s) for s in self.outputs
        ]
        self.runner.timeCourseSelections = self.keys
        self._initial = [f"init({source.variable(symbol)})" for symbol in self.inputs]
        ids = {symbol.id for symbol in self.inputs}
        computed = {*self.runner.getInitialAssignmentIds(), *self.runner.getAssignmentRuleIds()}
        #: The species whose concentrations must be kept in a compartment that the inputs resize.
        self._diluted = {
            key: value
            for key, value in source.concentrations.items()
            if key not in ids and source.homes[key] in ids | computed
        }
        self._resized = any(source.homes[key] in computed for key in source.homes)

    def start(self, row: Array, tolerance: float = 1e-6, floor: float = 1.0) -> None:
        """Reset everything, with these inputs, and with initial assignments that follow them.

        `tolerance` is the relative one, and `floor` multiplies the absolute one.
        """
        # Set on the compiled model, an initial value is cheap: nothing is compiled again.
        model, concentrations = self.model, dict(self._diluted)
        for symbol, key, value in zip(self.inputs, self._initial, row.tolist()):
            if symbol.kind == "concentration":
                concentrations[symbol.id] = value
            else:
                model[key] = value
        # The solver holds amounts, and works out a computed size from its present state. That may
        # include species, so such a model takes two passes, each from a reset.
        for _ in range(1 + self._resized):
            if self._resized:
                self.runner.resetAll()
            for key, value in concentrations.items():
                model[f"init({key})"] = value * model[f"init({self.source.homes[key]})"]
        self.runner.resetAll()
        for key, reference in self.source.stoichiometries.items():
            model[reference] = model[key]
        # Amounts are tiny in a compartment the size of a cell.
        self.integrator.relative_tolerance = tolerance
        self.integrator.absolute_tolerance = (
            1e-12 * floor * _typical(model.getFloatingSpeciesAmounts())
        )

    def traces(self) -> Array:
        """Return a value of each output that is as good as zero, judged by the present state."""
        amount = _typical(self.model.getFloatingSpeciesAmounts())
        other = _typical(self.model.getFloatingSpeciesConcentrations())
        return 1e-10 * np.array([amount if s.kind == "amount" else other for s in self.outputs])

    def run(self, times: Array) -> Array:
        """Integrate from the first of some rising times, and return the outputs at each."""
        try:
            return np.array(self.runner.simulate(times=times))
        except RuntimeError as error:
            raise ArithmeticError(_reason(error)) from error

    def course(self, row: Array, times: Array, tolerance: float) -> Array:
        """Return the outputs at rising times from a fresh start, retrying if the solver fails."""
        asked = np.append(0.0, times[times > 0] if times[-1] else 1e-9)  # A run needs two times.
        first = int(times[0] > 0)
        for relative, floor in ((tolerance, 1e-3), *RETRIES):
            self.start(row, relative, floor)
            try:
                return self.run(asked)[first : first + len(times)]
            except ArithmeticError as error:
                failure = error
        raise failure

    def steps(self, end: float, count: int) -> tuple[Array, dict[str, Array]]:
        """Follow the outputs, and then the whole state, over the solver's own first steps."""
        names = [*(symbol.id for symbol in self.outputs), *self._state[0]]
        keys, now = [*self.keys, *self._state[0]], 0.0
        rows: list[list[float]] = []
        self.integrator.variable_step_size = True
        try:
            self.integrator.restart(0.0)
            while len(rows) < count and now < end:
                now = self.integrator.integrate(now, end - now)
                rows.append([now, *map(self.model.getValue, keys)])
        except RuntimeError as error:
            raise ArithmeticError(_reason(error)) from error
        finally:
            self.integrator.variable_step_size = False
        times, *courses = np.array(rows).T
        return times, dict(zip(names, courses))

    @cached_property
    def _state(self) -> tuple[list[str], Array]:
        """The ids of what the equations change, and which of those a conservation law binds."""
        from scipy.linalg import null_space

        bound = {}
        if self.model.getNumReactions() and self.model.getNumFloatingSpecies():
            matrix = self.runner.getFullStoichiometryMatrix()
            laws = null_space(np.nan_to_num(matrix, nan=1.0).T)  # NaN is a computed stoichiometry.
            bound = dict(zip(matrix.rownames, np.abs(laws).sum(axis=1) > 1e-9))
        bound |= dict.fromkeys(self.runner.getRateRuleIds(), False)
        ruled = set(self.runner.getAssignmentRuleIds())
        ids = [key for key in bound if key not in ruled]
        return ids, np.array([bound[key] for key in ids], dtype=bool)

    def state(self) -> Array:
        return np.array([self.model[key] for key in self._state[0]])

    def displace(self, change: Array) -> None:
        """Move the state as far along `change` as its conserved totals allow."""
        (ids, bound), state = self._state, self.state()
        falling = bound & (change < -1e-9 * np.abs(change).max(initial=0))
        moved = state + change * np.min(state[falling] / -change[falling], initial=1.0)
        for key, value in zip(ids, moved.tolist()):
            with suppress(RuntimeError):
                self.model[key] = max(value, 0.0) if key in self.source.homes else value


def _compiled(text: str, label: str) -> Any:
    roadrunner = import_extra("roadrunner", "sbml")
    try:
        with _compiling:
            # Whatever it would print, also about runs that a retry then solves, it raises too.
            roadrunner.Logger.setLevel(roadrunner.Logger.LOG_FATAL)
            return roadrunner.RoadRunner(text)
    except Exception as error:  # Its wrapper raises several kinds.
        for words, feature in _UNSUPPORTED.items():
            if words in str(error).lower().replace("'", ""):
                raise InputError(
                    f"{label} has {feature}, which SBML allows but libroadrunner cannot solve. "
                    "Rewrite that part as ordinary reactions or rate rules.",
                    file=label,
                ) from error
        raise invalid(label, _reason(error)) from error


def _typical(values: Array) -> float:
    """Return the median size of those that are not zero, up to 1."""
    sizes = sorted(abs(value) for value in values.tolist() if abs(value) > 0)
    return min(sizes[len(sizes) // 2], 1.0) if sizes else 1.0


def _reason(error: Exception) -> str:
    """Keep libroadrunner's message, without the C++ function that it came from."""
    return " ".join(str(error).split(", at ")[0].split("; In ")[0].split())[:300].rstrip(".")
