"""The Model interface."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from enum import IntEnum
from typing import TYPE_CHECKING, ClassVar, Protocol, Self

import attrs
import numpy as np

from .arrays import Array, Design, Values, WithJacobian, design_size
from .component import Component
from .findings import Derived, Doubt
from .parameter import Parameter, check_groups, check_names

if TYPE_CHECKING:
    from .dataset import Dataset
    from .fit import Fit


class Accuracy(IntEnum):
    """How much numerical error the caller accepts. Models with a closed form ignore it."""

    SEARCH = 0  #: Enough to tell basins apart: about 1e-3.
    FIT = 1  #: Enough to locate an optimum, at bounded cost.
    EXACT = 2  #: What is reported.


class Evaluator(Protocol):
    """A model bound to one design."""

    def __call__(self, values: Array, varied: Array | None, accuracy: Accuracy) -> WithJacobian:
        """Predict for each row of `values`, whose columns follow `Model.parameters`.

        `varied` marks the parameters whose slopes are needed; the other slopes may hold anything
        finite. With None, only `[:, 0]` of the result is read.
        """


@attrs.frozen
class Model(Component, ABC):
    """Expected observations as a function of parameters.

    A model needs only `assay`, `parameters` and `predict`; the other methods have defaults.
    """

    #: The kind of data that it describes, such as "generation-counts".
    assay: ClassVar[str]
    #: Which values of a `status` column it predicts. It is never asked for another.
    statuses: ClassVar[tuple[str, ...]] = ("live",)
    #: True if `predict` also accepts values shaped (n, 1), and then returns (n, rows).
    vectorised: ClassVar[bool] = False
    #: How many conditions are best fitted at once, if `bind` returns something `Stackable`.
    together: ClassVar[int] = 1
    #: Smaller models, by name, that are special cases of this one, each with the parameters that
    #: then sit on a bound. A comparison that holds both tests one against the other.
    nests: ClassVar[Mapping[str, tuple[str, ...]]] = {}

    #: The factors, by heading, that it wants as further columns of `design`: numbers if all their
    #: levels are, and otherwise text. One set of values then describes all of their levels.
    factors: ClassVar[tuple[str, ...]] = ()
    #: The names that it predicts under an `output` column, for an experiment with no data yet.
    outputs: ClassVar[tuple[str, ...]] = ()
    #: The endings of files that stand for it, given as a model. It gets one as its option `file`.
    suffixes: ClassVar[tuple[str, ...]] = ()

    if TYPE_CHECKING:

        @property
        def parameters(self) -> Sequence[Parameter]: ...

    else:
        parameters = ()  # A tuple in the class body, or a property where options decide it.

    @property
    def unwrapped(self) -> Model:
        """The model that holds the biology: this one, unless it is a `WrappedModel`."""
        return self

    @abstractmethod
    def predict(self, values: Values, design: Design) -> Array:
        """Return one expectation per row of `design`, deterministically."""

    def bind(self, design: Design) -> Evaluator:
        """Prepare to predict many times on one design. Override it to supply a Jacobian."""
        return _Differences(self, design)

    def adapted(self, data: Dataset) -> Self:
        """Return the model with any options that depend on the data settled."""
        return self

    @property
    def optional_parameters(self) -> Sequence[str]:
        """The names that `with_parameters` takes, for messages that suggest one."""
        return ()

    def with_parameters(self, names: Iterable[str]) -> Self:
        """Return the model with those of its optional parameters that are among `names`."""
        return self

    def unsuited(self, data: Dataset) -> str | None:
        """Say why the model is left out of a default comparison on these data, if it is."""
        return None

    def concerns(self, data: Dataset) -> bool:
        """False if these data are of another kind, so that leaving the model out needs no note."""
        return True

    def guesses(self, data: Dataset) -> Sequence[Mapping[str, float]]:
        """Return starting points taken from one condition's data; each may omit parameters."""
        return ()

    def other_starts(self, values: Mapping[str, float]) -> Sequence[Mapping[str, float]]:
        """Return changes to fitted values that may lead to another optimum, as by a symmetry."""
        return ()

    def canonical(self, values: Mapping[str, float]) -> Mapping[str, float]:
        """Return the preferred one of several sets of values that predict the same."""
        return values

    def derived(self, values: Values, data: Dataset) -> Sequence[Derived]:
        """Return quantities worth reporting, always the same ones. Values may be 1-D arrays."""
        return ()

    def derived_each(self, values: Values, data: Dataset, which: Array) -> Array:
        """Return quantity `which[i]` of `derived` at the i-th values. Override it to save work."""
        every = np.broadcast_arrays(which, *(f.value for f in self.derived(values, data)))[1:]
        return np.array(every, dtype=float)[which, np.arange(len(which))]

    def derives_like(self, data: Dataset) -> Hashable:
        """Return all that `derived_each` takes from these data and this model's options.

        Conditions that agree in it share their calls. With None, each has its own.
        """
        return None

    def doubts(self, fit: Fit) -> Sequence[Doubt]:
        """Return model-specific reasons to distrust a fit to one condition."""
        return ()

    def complete(self, values: Mapping[str, float]) -> dict[str, float]:
        """Check a user's values, and add typical ones for the parameters that they omit."""
        parameters = self.parameters
        check_names(values, (p.name for p in parameters), f"Model {self.name!r}")
        full = {p.name: float(values.get(p.name, p.value)) for p in parameters}
        for parameter in parameters:
            parameter.check(full[parameter.name])
        for parameter in parameters:
            if parameter.group and parameter.name not in values:
                others = (p for p in parameters if p.group == parameter.group and p != parameter)
                room = max(1 - sum(full[p.name] for p in others), 0.0)
                full[parameter.name] = min(parameter.value, room)
        check_groups(parameters, full)
        return full


@attrs.frozen
class BoundModel(Model):
    """A model that implements `bind`, and gets `predict` from it."""

    @abstractmethod
    def bind(self, design: Design) -> Evaluator: ...

    def predict(self, values: Values, design: Design) -> Array:
        row = np.array([[values[p.name] for p in self.parameters]], dtype=float)
        return self.bind(design)(row, None, Accuracy.EXACT)[0, 0]


@attrs.frozen
class WrappedModel(Model):
    """Another model, observed in another way. Whatever a subclass leaves alone is `inner`'s.

    A subclass says how it predicts. If its data are not those of `inner`, it also says how to
    turn them, and fits to them, into what `inner` knows.
    """

    inner: Model

    def __init_subclass__(cls) -> None:
        """Give a subclass no name of its own."""

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.inner.name

    @property
    def assay(self) -> str:  # type: ignore[override]
        return self.inner.assay

    @property
    def statuses(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.inner.statuses

    @property
    def nests(self) -> Mapping[str, tuple[str, ...]]:  # type: ignore[override]
        return self.inner.nests

    @property
    def factors(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.inner.factors

    def inner_data(self, data: Dataset) -> Dataset:
        return data

    def inner_fit(self, fit: Fit) -> Fit:
        return fit

    @property
    def unwrapped(self) -> Model:
        return self.inner.unwrapped

    @property
    def parameters(self) -> Sequence[Parameter]:
        return self.inner.parameters

    def adapted(self, data: Dataset) -> Self:
        return attrs.evolve(self, inner=self.inner.adapted(self.inner_data(data)))

    def with_parameters(self, names: Iterable[str]) -> Self:
        return attrs.evolve(self, inner=self.inner.with_parameters(names))

    def unsuited(self, data: Dataset) -> str | None:
        return self.inner.unsuited(self.inner_data(data))

    def guesses(self, data: Dataset) -> Sequence[Mapping[str, float]]:
        return self.inner.guesses(self.inner_data(data))

    def other_starts(self, values: Mapping[str, float]) -> Sequence[Mapping[str, float]]:
        return self.inner.other_starts(values)

    def canonical(self, values: Mapping[str, float]) -> Mapping[str, float]:
        return {**values, **self.inner.canonical(values)}

    def derived(self, values: Values, data: Dataset) -> Sequence[Derived]:
        return self.inner.derived(values, self.inner_data(data))

    def doubts(self, fit: Fit) -> Sequence[Doubt]:
        return self.inner.doubts(self.inner_fit(fit))


def describes(model: Model | type[Model], data: Dataset) -> bool:
    """Say whether a model, or a class of them, is of a kind that can be fitted to some data."""
    return model.assay in data.assay.kinds or model.assay in data.assay.wrappers


def model_for(model: Model, data: Dataset) -> Model:
    """Return the model to fit: wrapped if the assay needs that, with its options settled."""
    wrapper = data.assay.wrappers.get(model.assay)
    return (wrapper(model) if wrapper else model).adapted(data)


class _Differences:
    """Slopes by forward differences of `predict`."""

    def __init__(self, model: Model, design: Design) -> None:
        self.model, self.design = model, design
        self.names = [p.name for p in model.parameters]
        self.floor = np.array([0.01 * abs(p.value) or 0.01 for p in model.parameters])
        self.upper = np.array([p.upper for p in model.parameters])

    def __call__(self, values: Array, varied: Array | None, accuracy: Accuracy) -> WithJacobian:
        if varied is None:
            return self._predict(values)[:, None]
        (columns,) = np.nonzero(varied)
        steps = 1e-7 * np.maximum(np.abs(values), self.floor)
        steps = np.where(values + steps > self.upper, -steps, steps)[:, columns]
        moved = np.repeat(values[:, None], 1 + len(columns), axis=1)
        moved[:, 1 + np.arange(len(columns)), columns] += steps
        rows = moved.reshape(len(values) * (1 + len(columns)), len(self.names))
        predicted = self._predict(rows).reshape(len(values), 1 + len(columns), -1)
        result = np.zeros((len(values), 1 + len(self.names), predicted.shape[2]))
        result[:, 0] = predicted[:, 0]
        result[:, 1 + columns] = (predicted[:, 1:] - predicted[:, :1]) / steps[..., None]
        return result

    def _predict(self, rows: Array) -> Array:
        predicted = np.empty((len(rows), design_size(self.design)))
        if self.model.vectorised:
            predicted[:] = self.model.predict(dict(zip(self.names, rows.T[..., None])), self.design)
        else:
            for i, row in enumerate(rows):
                predicted[i] = self.model.predict(dict(zip(self.names, row)), self.design)
        return predicted
