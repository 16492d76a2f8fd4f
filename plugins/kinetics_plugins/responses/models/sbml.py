"""The response of any SBML model: once it has settled, or at a time."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import suppress

import attrs
import numpy as np

from kinetics_core import InputError, option
from kinetics_core.arrays import Array
from kinetics_core.command import number
from kinetics_core.dataset import Origin
from kinetics_core.predictor.scaling import Scaling
from kinetics_core.runtime.progress import check_cancelled
from kinetics_core.saving.files import Readable
from kinetics_core.surrogate import Runs

from ...sbml.document import Symbol
from ...sbml.file import SbmlFile
from ...sbml.solver import Solver, initial, solver_for
from ..settling import UnsettledError, settled, settled_afresh
from ..system import System, described

#: How many runs are repeated from other states.
_REPEATED = 32


@attrs.frozen(init=False)
class Sbml(System, SbmlFile):
    """An SBML file's settled response, solved by libroadrunner (the `sbml` extra).

    Inputs and outputs are ids or names. Each run starts afresh, and only the outputs must settle.
    An output such as `B@24` is read at that time instead.
    """

    file: str = option(help="The SBML file.")
    time: float = option(1e6, "How long a run lasts, in the model's units.", above=0, maximum=1e30)
    tolerance: float = option(
        1e-4, "By what share an output may move in the second half of a run.", above=0
    )
    #: The file's content, which is what workers receive.
    text: str = attrs.field(kw_only=True, repr=False)

    def __init__(self, file: Readable, *others: float, text: str = "", **options: float) -> None:
        name, text = self.taken(file, text)
        self.__attrs_init__(name, *others, text=text, **options)

    @property
    def origin(self) -> Origin:
        return Origin(self.label, paths=[os.path.abspath(self.file)])

    def respond(self, inputs: Sequence[str], outputs: Sequence[str], x: Array) -> Array:
        y, failures = self.attempt(inputs, outputs, x)
        for i, reason in failures.items():
            raise InputError(f"At {described(inputs, x[i])}, {reason}")
        return y

    def attempt(
        self, inputs: Sequence[str], outputs: Sequence[str], x: Array
    ) -> tuple[Array, dict[int, str]]:
        for name, symbol, least in zip(inputs, self.document.inputs(inputs), x.min(axis=0)):
            # Some models keep a voltage as a species.
            if (
                least < 0
                and symbol.is_species
                and (initial(self.document, [name])[0].value or 0) >= 0
            ):
                raise InputError(f"{name} is {least:g}; its {symbol.kind} cannot be negative.")
            if least <= 0 and symbol.kind == "compartment":
                raise InputError(f"{name} is {least:g}; a compartment's size must be above 0.")
        names, times = self._read(outputs)
        timed = np.isfinite(times)
        late = solver_for(self.document, inputs, list(names[~timed])) if not timed.all() else None
        y, failures = np.full((len(x), len(outputs)), np.nan), {}
        for i, row in enumerate(x):
            check_cancelled()
            try:
                if late:
                    y[i, ~timed] = settled_afresh(late, row, self.time, self.tolerance)
                if timed.any():
                    y[i, timed] = self.course(inputs, row, names[timed], times[timed])
            except UnsettledError as error:
                failures[i] = f"{self.label} does not settle: {error}"
            except ArithmeticError as error:
                failures[i] = f"{self.label} cannot be solved: {error}. Narrow the inputs' ranges."
        return y, failures

    def _read(self, outputs: Sequence[str]) -> tuple[Array, Array]:
        """Return what each output reads, and when; a settled one's time is infinite."""
        names, times = list(outputs), np.full(len(outputs), np.inf)
        for j, output in enumerate(outputs):
            forms = (r"(?P<name>.+)@(?P<time>.+)", r"time=(?P<time>\S+) output=(?P<name>.+)")
            found = next(filter(None, (re.fullmatch(form, output) for form in forms)), None)
            if found and not self.document.matches(output):
                names[j], times[j] = found["name"].strip(), number(found["time"])
                if not 0 <= times[j] < np.inf:
                    raise InputError(f"The time of {output} must be finite, and 0 or more.")
        return np.array(names, dtype=object), times

    def cautions(self, runs: Runs) -> list[str]:
        """Name the events that overwrite inputs, and look for dependence on history."""
        events = self.document.overwritten
        notes = [
            f"The input {name} is overwritten by the event {events[symbol.id] or 'that sets it'}, "
            "so it acts only until then. To vary what it sets, use a parameter of its formula."
            for name, symbol in zip(runs.inputs, self.document.inputs(runs.inputs))
            if symbol.id in events
        ]
        names, times = self._read(runs.outputs)
        if (late := np.isinf(times)).any():
            solver = solver_for(self.document, runs.inputs, list(names[late]))
            notes += self._history(solver, Runs(runs.inputs, names[late], runs.x, runs.y[:, late]))
        return notes

    def _history(self, solver: Solver, runs: Runs) -> list[str]:
        """Repeat some runs from the states that other inputs lead to."""
        z = runs.output_scaling(runs.y)
        changes: dict[bytes, Array | None] = {}

        def after(earlier: Array, row: Array) -> Array:
            if (key := earlier.tobytes()) not in changes:
                changes[key] = None
                solver.start(earlier)
                fresh = solver.state()
                solver.run(np.array([0, self.time / 2, self.time]))
                changes[key] = solver.state() - fresh
            if (change := changes[key]) is None:
                raise ArithmeticError("the earlier inputs could not be run")
            solver.start(row)
            solver.displace(change)
            return settled(solver, self.time, self.tolerance)

        solver.start(runs.x[0])
        noticeable = (
            1e-2 * np.maximum(runs.spans, np.abs(runs.y).max(axis=0)) + 1e3 * solver.traces()
        )
        varied = np.flatnonzero(np.ptp(runs.x, axis=0) > 0).tolist() or [0]
        for turn, i in enumerate(_suspects(runs.x, z)):
            check_cancelled()
            row, j = runs.x[i], varied[turn // 2 % len(varied)]
            beyond = np.median(runs.x, axis=0)
            beyond[j] = runs.x[:, j].min() / 4 if turn % 2 else runs.x[:, j].max() * 4
            for earlier in (runs.x[np.abs(z - z[i]).sum(axis=1).argmax()], beyond):
                with suppress(ArithmeticError):  # Only runs from a fresh start have to settle.
                    other = after(earlier, row)
                    if (gap := np.abs(other - runs.y[i]) / noticeable).max() > 1:
                        k = gap.argmax()
                        return [
                            f"The response depends on history (the model is bistable, or has "
                            f"memory). At {described(runs.inputs, row)}, {runs.outputs[k]} settles "
                            f"at {runs.y[i, k]:.4g} from a fresh start, but at {other[k]:.4g} "
                            f"after {described(runs.inputs, earlier)}. These runs, and any "
                            "surrogate of them, describe fresh starts only."
                        ]
        return []


def symbols(file: Readable) -> list[Symbol]:
    """List an SBML file's quantities with their initial values. Any of them can be an output."""
    declared = Sbml(file).document
    return initial(declared, list(declared.symbols))


def _suspects(x: Array, z: Array) -> list[int]:
    """Choose runs on either side of the sharpest jumps, where a second state is likeliest."""
    from scipy.spatial import KDTree

    if len(x) <= _REPEATED:
        return list(range(len(x)))
    u = Scaling.even(x)(x)
    neighbours = np.asarray(KDTree(u).query(u, min(2 * x.shape[1] + 1, 9))[1])
    jumps = np.max([np.abs(z[column] - z).max(axis=1) for column in neighbours.T], axis=0)
    spread = np.random.default_rng(0).permutation(len(x))[: _REPEATED // 2]
    return list(dict.fromkeys([*np.argsort(-jumps)[: _REPEATED // 2].tolist(), *spread.tolist()]))
