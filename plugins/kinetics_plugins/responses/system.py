"""Things that can be sampled: models of settled responses, other models, and functions."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import numpy as np

from kinetics_core import InputError, KineticsError, Model, Plan
from kinetics_core.arrays import Array, Design, Values
from kinetics_core.command import Host, assignments, number
from kinetics_core.dataset import Origin
from kinetics_core.errors import suggest
from kinetics_core.runtime.progress import check_cancelled
from kinetics_core.surrogate import Runs, wide_design

if TYPE_CHECKING:
    from kinetics_core import Dataset


def described(inputs: Sequence[str], row: Array) -> str:
    """Write one run's inputs for a message."""
    return ", ".join(f"{name}={value:.6g}" for name, value in zip(inputs, row))


@attrs.frozen
class System(Model):
    """A model whose outputs settle to values that its inputs decide."""

    assay: ClassVar[str] = "responses"

    @property
    def origin(self) -> Origin:
        """What its runs record as their source."""
        return Origin(self.name)

    @abstractmethod
    def respond(self, inputs: Sequence[str], outputs: Sequence[str], x: Array) -> Array:
        """Return the outputs (runs, outputs) for each row of `x`, each from a fresh start."""

    def attempt(
        self, inputs: Sequence[str], outputs: Sequence[str], x: Array
    ) -> tuple[Array, dict[int, str]]:
        """As `respond`, with the reason why each row failed, if one can fail alone."""
        return self.respond(inputs, outputs, x), {}

    def cautions(self, runs: Runs) -> list[str]:
        """Return reasons why these runs may not tell the whole story."""
        return []

    def predict(self, values: Values, design: Design) -> Array:
        inputs = [name for name in design if name not in ("output", "condition")]
        x, run = wide_design(design, inputs)
        outputs, which = np.unique(design["output"], return_inverse=True)
        return self.respond(inputs, outputs.tolist(), x)[run, which]


@attrs.frozen
class Function(System):
    """A Python function of the inputs by keyword, returning outputs by name or in order."""

    function: Callable[..., Any]

    def respond(self, inputs: Sequence[str], outputs: Sequence[str], x: Array) -> Array:
        y = np.empty((len(x), len(outputs)))
        for i, row in enumerate(x):
            check_cancelled()
            try:
                answer = self.function(**dict(zip(inputs, row.tolist())))
                if isinstance(answer, Mapping):
                    for name in (name for name in outputs if name not in answer):
                        hint = suggest(name, answer)
                        raise InputError(f"The function returns no {name!r}. {hint}")
                    answer = [answer[name] for name in outputs]
                y[i] = np.reshape(answer, len(outputs))
            except KineticsError:
                raise
            except Exception as error:  # A user's function may raise anything.
                raise InputError(
                    f"The function gave no {len(outputs)} output(s) at {described(inputs, row)}: "
                    f"{type(error).__name__}: {error}"
                ) from error
        return y


@attrs.frozen
class Harvests(System):
    """Any other model: inputs are its parameters, and outputs are sums of its predictions.

    An output such as `time=72 generation=3` sums the rows of `data` that match it.
    """

    model: Model
    data: Dataset

    @classmethod
    def of(
        cls, host: Host, model: Model, inputs: Sequence[str], outputs: Sequence[str]
    ) -> Harvests:
        asked = [_selection(output) for output in outputs]
        times, doses, generations = (
            sorted({number(selection[key]) for selection in asked if key in selection})
            for key in ("time", "concentration", "generation")
        )
        named = dict.fromkeys(selection["output"] for selection in asked if "output" in selection)
        plan = Plan(times, int(max([7, *generations])) + 1, doses, outputs=named or model.outputs)
        model = model.with_parameters(inputs)
        return cls(model, host.create("assay", model.assay).planned(plan, model.statuses))

    def respond(self, inputs: Sequence[str], outputs: Sequence[str], x: Array) -> Array:
        sums = np.array([self._rows(output) for output in outputs], dtype=float)
        values = (self.model.complete(dict(zip(inputs, row))) for row in x)
        return np.array([sums @ self.model.predict(v, self.data.design) for v in values])

    def _rows(self, output: str) -> Array:
        columns, rows = self.data.design, np.ones(len(self.data), dtype=bool)
        selection = ({"status": "live"} if "status" in columns else {}) | _selection(output)
        if "concentration" in columns and "concentration" not in selection:
            raise InputError(f"The output {output!r} needs a dose, as in 'time=7 concentration=1'.")
        if "output" in columns and "output" not in selection:
            raise InputError(f"The output {output!r} needs a name, as in 'labelled@24'.")
        for key, value in selection.items():
            if key not in columns:
                raise InputError(f"The model has no {key!r} to select by. {suggest(key, columns)}")
            rows &= columns[key] == (value if columns[key].dtype.kind == "U" else number(value))
        if not rows.any():
            raise InputError(f"Model {self.model.name!r} predicts nothing for {output!r}.")
        return rows


def _selection(output: str) -> dict[str, str]:
    if found := re.fullmatch(r"([^=]+)@(.+)", output):
        return {"output": found[1].strip(), "time": found[2].strip()}
    if not re.search(r"\btime=", output):
        raise InputError(
            f"The output {output!r} names no time; write it like 'time=72' for all live cells, "
            "'time=72 generation=3' or 'time=7 concentration=10'."
        )
    return assignments(output.split())
