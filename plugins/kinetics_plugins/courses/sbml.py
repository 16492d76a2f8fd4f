"""Any SBML model, fitted to a time course."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, Self

import attrs
import numpy as np

from kinetics_core import Accuracy, BoundModel, Dataset, InputError, Parameter, option
from kinetics_core.arrays import Array, Design, WithJacobian
from kinetics_core.fitting.levels import numeric_factors
from kinetics_core.model import Evaluator
from kinetics_core.runtime.progress import check_cancelled
from kinetics_core.saving.files import Readable

from ..sbml.document import Symbol
from ..sbml.file import SbmlFile
from ..sbml.solver import initial, solver_for
from .assay import TimeCourse, outputs_of

#: An estimate is sought within this factor of the file's value.
_REACH = 1e4
#: The solver's relative tolerance, and the relative step of a difference.
_PRECISION = {
    Accuracy.SEARCH: (1e-6, 2e-3),
    Accuracy.FIT: (1e-9, 5e-5),
    Accuracy.EXACT: (1e-10, 2e-5),
}


@attrs.frozen(init=False)
class SbmlCourse(BoundModel, SbmlFile):
    """An SBML file's time course, solved by libroadrunner (the `sbml` extra).

    Give the file itself as the model, and name the quantities to fit with `--estimate`. A numeric
    factor whose heading names a quantity, such as a dose, sets it in each condition.
    """

    assay = TimeCourse.name
    suffixes = (".xml", ".sbml")

    file: str = option(help="The SBML file.")
    quantities: tuple[str, ...] = option((), "Those of its quantities that are parameters.")
    text: str = attrs.field(kw_only=True, repr=False)
    #: What `adapted` settles: the factors that set quantities, and its units of time in the data's.
    dosed: tuple[str, ...] = attrs.field(default=(), kw_only=True, repr=False)
    pace: float = attrs.field(default=1.0, kw_only=True, repr=False)

    def __init__(self, file: Readable, *others: Any, text: str = "", **options: Any) -> None:
        name, text = self.taken(file, text)
        self.__attrs_init__(name, *others, text=text, **options)

    @property
    def factors(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.dosed

    @property
    def outputs(self) -> tuple[str, ...]:  # type: ignore[override]
        symbols = self.document.symbols.values()
        return tuple(s.id for s in symbols if s.changes and s.kind != "reaction")

    @cached_property
    def parameters(self) -> Sequence[Parameter]:
        self.document.inputs(self.quantities)
        return tuple(map(_parameter, self.quantities, initial(self.document, self.quantities)))

    def _with(self, **changes: Any) -> Self:
        return attrs.evolve(self, **changes)

    def with_parameters(self, names: Iterable[str]) -> Self:
        known = (name for name in names if self.document.matches(name))
        return self._with(quantities=tuple(dict.fromkeys([*self.quantities, *known])))

    @property
    def optional_parameters(self) -> Sequence[str]:
        free = [symbol for symbol in self.document.symbols.values() if symbol.input]
        return [s.id for s in sorted(free, key=lambda s: s.is_species or s.kind == "compartment")]

    def adapted(self, data: Dataset) -> Self:
        source = self.document
        for name in outputs_of(data):
            try:
                source.find(name)
            except InputError as error:
                advice = f"Rename that output of {data.origin.name}, or leave it out."
                raise InputError(f"{error} {advice}") from None
        dosed = tuple(name for name in numeric_factors(data) if source.matches(name))
        source.inputs([*self.quantities, *dosed])
        hours = data.meta.get("hours")
        return self._with(dosed=dosed, pace=1 / (source.hours or hours) if hours else 1.0)

    def guesses(self, data: Dataset) -> Sequence[Mapping[str, float]]:
        """The file's values, and others far to either side, since those are often placeholders."""
        scaled = [{p.name: p.value * factor for p in self.parameters} for factor in (1, 0.1, 10)]
        paced = 3 / (self.pace * data["time"].max() or 1.0)
        rates = {p.name: np.clip(paced, p.lower, p.upper) for p in self.parameters}
        return [*scaled, rates]

    def bind(self, design: Design) -> Evaluator:
        return _Course(self, design)


def _parameter(name: str, symbol: Symbol) -> Parameter:
    value = symbol.value or 0.0
    about = f"the initial {symbol.kind}" if symbol.is_species else f"a {symbol.kind}"
    about = f"{symbol.name}, {about}" if symbol.name not in ("", name) else about
    if value > 0:
        return Parameter(name, value, value / _REACH, value * _REACH, description=about, spread=1.2)
    if value == 0:
        return Parameter(name, 1.0, 0.0, description=about, spread=1.2)
    return Parameter(name, value, description=about)


class _Course:
    """A model bound to some rows. It is NaN where the solver fails, so a search moves on."""

    def __init__(self, model: SbmlCourse, design: Design) -> None:
        self.source, self.inputs = model.document, (*model.quantities, *model.dosed)
        names, self.column = np.unique(design["output"], return_inverse=True)
        self.names = names.tolist()
        self.times, self.moment = np.unique(design["time"] * model.pace, return_inverse=True)
        doses = np.array([design[name] for name in model.dosed], dtype=float)
        self.doses, self.dose = np.unique(
            doses.reshape(len(model.dosed), len(self.column)).T, axis=0, return_inverse=True
        )
        self.floor = np.array([(p.lower <= 0) * 0.01 * abs(p.value) for p in model.parameters])

    def __call__(self, values: Array, varied: Array | None, accuracy: Accuracy) -> WithJacobian:
        solver = solver_for(self.source, self.inputs, self.names)
        tolerance, share = _PRECISION[accuracy]

        def solved(row: Array) -> Array:
            with suppress(ArithmeticError):
                if np.isfinite(row).all():
                    runs = [
                        solver.course(np.append(row, d), self.times, tolerance) for d in self.doses
                    ]
                    return np.array(runs)[self.dose.ravel(), self.moment, self.column]
            return np.full(len(self.column), np.nan)

        found = np.zeros((len(values), 1 + values.shape[1], len(self.column)))
        for row, linearised in zip(values, found):
            check_cancelled()
            linearised[0] = solved(row)
            if varied is None or not np.isfinite(linearised[0]).all():
                continue
            for i in np.flatnonzero(varied):
                moved = row.copy()
                moved[i] += (step := share * max(abs(row[i]), self.floor[i]))
                linearised[1 + i] = (solved(moved) - linearised[0]) / step
        return found
