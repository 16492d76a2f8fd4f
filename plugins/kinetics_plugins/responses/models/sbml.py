"""The settled response of any SBML model."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import attrs
import numpy as np

from kinetics_core import InputError, option
from kinetics_core.arrays import Array
from kinetics_core.dataset import Origin
from kinetics_core.files import File, Readable
from kinetics_core.predictor.scaling import Scaling
from kinetics_core.runtime.progress import check_cancelled
from kinetics_core.surrogate import Runs

from ..system import System, described

if TYPE_CHECKING:
    from ..solver import Solver

MAX_BYTES = 200_000_000
#: How many runs are repeated from other states.
_REPEATED = 32


def _text(file: File) -> str:
    try:
        return file.read(MAX_BYTES).decode("utf-8-sig").lstrip()
    except UnicodeError as error:
        text = f"{file} is not valid SBML, which is XML text in UTF-8."
        raise InputError(text, file=file.name) from error


@attrs.frozen(init=False)
class Sbml(System):
    """An SBML file's settled response, solved by libroadrunner (the `sbml` extra).

    Inputs and outputs are ids or names; species are concentrations. Each run starts afresh, and
    only the outputs must settle.
    """

    file: str = option(help="The SBML file.")
    time: float = option(1e6, "How long a run lasts, in the model's units.", above=0, maximum=1e30)
    tolerance: float = option(
        1e-4, "By what share an output may move in the second half of a run.", above=0
    )
    #: The file's content, which is what workers receive.
    text: str = attrs.field(kw_only=True, repr=False)

    def __init__(self, file: Readable, *others: float, text: str = "", **options: float) -> None:
        source = File.of(file, "model.xml", MAX_BYTES)
        self.__attrs_init__(str(source), *others, text=text or _text(source), **options)

    @property
    def origin(self) -> Origin:
        return Origin(Path(self.file).name, paths=[os.path.abspath(self.file)])

    @cached_property
    def _solver(self) -> "Solver":
        from ..solver import Solver

        return Solver(self.text, Path(self.file).name, self.time)

    def respond(self, inputs: Sequence[str], outputs: Sequence[str], x: Array) -> Array:
        solver = self._solver
        set_keys, read_keys = solver.settable(inputs), solver.readable(outputs)
        y = np.empty((len(x), len(outputs)))
        for i, row in enumerate(x):
            check_cancelled()
            for name, key, value in zip(inputs, set_keys, row):
                if value < 0 and key.startswith("["):
                    raise InputError(f"{name} is {value:g}; a concentration cannot be negative.")
            solver.start(set_keys, row)
            try:
                y[i] = self._settled(read_keys, outputs)
            except ArithmeticError as error:
                raise InputError(
                    f"{solver.label} does not settle at {described(inputs, row)}: {error}. "
                    "If it is only slow, give a longer --time. If it oscillates or grows without "
                    "limit, choose other outputs or ranges."
                ) from error
        return y

    def _settled(self, keys: Sequence[str], outputs: Sequence[str]) -> Array:
        readings = self._solver.run(keys)
        # A trace of something beside the other outputs need not be steady to its last digits.
        size = np.abs(readings[-1])
        allowed = self.tolerance * np.maximum(
            size, min(1e-3 * size.max(), 1e6 * self._solver.trace)
        )
        for j in np.flatnonzero(~(np.ptp(readings, axis=0) <= allowed + self._solver.trace))[:1]:
            raise ArithmeticError(
                f"{outputs[j]} still moves between {readings[:, j].min():.6g} and "
                f"{readings[:, j].max():.6g} from time {self.time / 2:g} to {self.time:g}"
            )
        return readings[-1]

    def cautions(self, runs: Runs) -> list[str]:
        """Repeat some runs from the states that other inputs lead to."""
        solver, z = self._solver, runs.output_scaling(runs.y)
        set_keys, read_keys = solver.settable(runs.inputs), solver.readable(runs.outputs)
        changes: dict[bytes, Array | None] = {}

        def after(earlier: Array, row: Array) -> Array:
            if (key := earlier.tobytes()) not in changes:
                changes[key] = None
                solver.start(set_keys, earlier)
                fresh = solver.state()
                solver.run(read_keys)
                changes[key] = solver.state() - fresh
            if (change := changes[key]) is None:
                raise ArithmeticError("the earlier inputs could not be run")
            solver.start(set_keys, row)
            solver.displace(change)
            return self._settled(read_keys, runs.outputs)

        noticeable = 1e-2 * np.maximum(runs.spans, np.abs(runs.y).max(axis=0)) + 1e3 * solver.trace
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
