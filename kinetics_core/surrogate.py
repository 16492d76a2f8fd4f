"""The Surrogate interface, and the runs that surrogates learn from."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import attrs
import numpy as np

from .arrays import Array, Design, Values, label_rows, texts
from .errors import InputError, suggest
from .model import Model
from .predictor.formulas import Formula, Scaled
from .predictor.scaling import Scaling
from .predictor.storage import packed, unpacked

if TYPE_CHECKING:
    from numpy.random import Generator

    from .dataset import Dataset


@attrs.frozen(eq=False)
class Runs:
    """Settled responses, a run to a row: `x` is (runs, inputs) and `y` is (runs, outputs)."""

    inputs: tuple[str, ...] = attrs.field(converter=texts)
    outputs: tuple[str, ...] = attrs.field(converter=texts)
    x: Array
    y: Array

    @classmethod
    def of(cls, data: Dataset) -> Runs:
        """Gather a dataset of responses, in which each run has a row for each output, in turn."""
        inputs = [name for name in data.design_columns if name != "output"]
        outputs = list(dict.fromkeys(data["output"].tolist()))
        size = len(outputs)
        if len(data) % size or (data["output"].reshape(-1, size) != outputs).any():
            raise InputError("Some runs lack an output; leave out whole runs or whole outputs.")
        x = np.column_stack([data[name][::size] for name in inputs])
        return cls(inputs, outputs, x, data.observed.reshape(-1, size))

    @property
    def spans(self) -> Array:
        """Each output's range, against which its errors are judged; never zero."""
        spans = np.maximum(np.ptp(self.y, axis=0), 1e-4 * np.abs(self.y).max(axis=0))
        return np.where(spans > 0, spans, 1.0)

    @property
    def output_scaling(self) -> Scaling:
        low = self.y.min(axis=0)
        return Scaling.linear(low, low + self.spans)


def long_design(inputs: Sequence[str], outputs: Sequence[str], x: Array) -> dict[str, Array]:
    """Return the design that asks for every output at each row of `x`, run by run."""
    columns = {name: np.repeat(column, len(outputs)) for name, column in zip(inputs, x.T)}
    return columns | {"output": np.tile(outputs, len(x))}


def wide_design(design: Design, inputs: Sequence[str]) -> tuple[Array, Array]:
    """Return a design's distinct runs as (runs, inputs), and the run that each row asks about."""
    for name in (name for name in (*inputs, "output") if name not in design):
        raise InputError(f"The design has no column {name!r}. {suggest(name, design)}")
    columns = [np.asarray(design[name], dtype=float) for name in inputs]
    first, run = label_rows(*columns)
    return np.column_stack([column[first] for column in columns]), run


def predicted_at(model: Surrogate, runs: Runs, x: Array) -> Array:
    """Return a trained model's outputs (rows, outputs) at inputs laid out like those of `runs`."""
    if model.formula:
        return model.formula.batched(x)
    design = long_design(runs.inputs, runs.outputs, x)
    return model.predict(model.complete({}), design).reshape(len(x), -1)


@attrs.frozen
class Surrogate(Model):
    """A fast stand-in for a model's settled response, learnt from runs of that model.

    A surrogate needs only `trained`, which may end in `holding`. One that keeps what it learns in
    fields of its own overrides `predict` too, and is saved by distilling it into a network.
    """

    assay: ClassVar[str] = "responses"
    #: Candidates are tried from the highest down; a strong early one lets others be dropped.
    priority: ClassVar[int] = 0

    #: What `holding` stored, as plain data and arrays; None until trained.
    learnt: Mapping[str, Any] | None = attrs.field(default=None, kw_only=True, repr=False, eq=False)

    @abstractmethod
    def trained(self, data: Dataset, rng: Generator) -> Self:
        """Return a copy fitted to `Runs.of(data)`."""

    def holding(self, runs: Runs, before: Scaling, core: Formula, **more: Any) -> Self:
        """Return a copy whose `core` maps inputs scaled by `before` to `runs.output_scaling`.

        `more` may hold `out_of_bag`, predictions (runs, outputs) that each ignore their own run;
        they then take the place of cross-validation.
        """
        formula = packed(Scaled(before, core, runs.output_scaling))
        names = {"inputs": runs.inputs, "outputs": runs.outputs}
        return attrs.evolve(self, learnt={**names, "formula": formula, **more})

    def searching(self) -> Self:
        """Return a version whose `alternatives` are worth a search, if there is one."""
        return self

    def alternatives(self, data: Dataset) -> Sequence[Self]:
        """Return the settings among which training should choose."""
        return [self]

    def draft(self) -> Self | None:
        """Return a much cheaper version that would show whether this one is hopeless."""
        return None

    @cached_property
    def formula(self) -> Scaled | None:
        """What `holding` stored, ready to evaluate; None if it keeps what it learns elsewhere."""
        return unpacked(self.learnt["formula"]) if self.learnt else None

    def predict(self, values: Values, design: Design) -> Array:
        if not self.learnt or not self.formula:
            raise InputError(f"The surrogate {self.name!r} has not been trained.")
        x, run = wide_design(design, self.learnt["inputs"])
        asked, which = np.unique(design["output"], return_inverse=True)
        outputs = list(self.learnt["outputs"])
        for name in (name for name in asked.tolist() if name not in outputs):
            raise InputError(f"The surrogate has no output {name!r}. {suggest(name, outputs)}")
        columns = np.array([outputs.index(name) for name in asked])
        return self.formula.batched(x)[run, columns[which]]
