"""The chain with rates that grow with concentration."""

from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar

import attrs
import numpy as np

from kinetics_core import Accuracy, Dataset, Derived, Doubt, Fit, Parameter, option
from kinetics_core.arrays import Array, Design, Values, WithJacobian
from kinetics_core.inference.special_cases import SpecialCase
from kinetics_core.model import Evaluator

from ..chain import lethal_exposure, log_alive, ratio_slopes
from ..wells import wells_of
from .curves import CellChain, DoseResponse

WAITING_TIMES = ("time_healthy", "time_stressed", "lifetime")
EQUAL_TERMS = {
    terms: SpecialCase(f"equal {terms}", {"equal": terms})
    for terms in ("intercepts", "slopes", "rates")
}
# The steps can be swapped, so holding one step's term at zero stands for either.
_ZERO_TERMS = (
    SpecialCase("one intercept zero", fixed={"d0": 0}, boundary=1),
    SpecialCase("both intercepts zero", fixed={"a0": 0, "d0": 0}, boundary=2),
    SpecialCase("one slope zero", fixed={"a1": 0}, boundary=1),
)

#: The parameters that each setting of `equal` removes.
_TIED = {None: (), "intercepts": ("d0",), "slopes": ("d1",), "rates": ("d0", "d1")}
#: An intercept has diverged if, times the last time, it exceeds this.
_DIVERGED = 10.0
#: Waiting times are reported at no more concentrations than this.
_MOST_DOSES = 12
# Starting intercepts a0 and d0, times the last time: both orders, and those that give a threshold.
_INTERCEPTS = (
    (0.3, 0.05),
    (0.05, 0.3),
    (2, 0.1),
    (0.1, 2),
    (2, 3),
    (10, 2),
    (10, 40),
    (1000, 1020),
)


@attrs.frozen(kw_only=True)
class DoseChain(DoseResponse, CellChain):
    """Rates a = a0 + a1·f(c) and d = d0 + d1·f(c), with no recovery and no direct death."""

    #: The parameter to whose power `exposure` raises the concentration, if there is one.
    exponent: ClassVar[str | None] = None

    equal: str | None = option(None, "The terms that the two steps share.", choices=EQUAL_TERMS)

    @abstractmethod
    def exposure(self, values: Values, concentration: Any) -> Array:
        """Return f(c)."""

    @abstractmethod
    def concentration(self, values: Values, exposure: Array) -> Array:
        """Undo `exposure`."""

    def rate_parameters(self, exposure: float, per: str, most: float) -> list[Parameter]:
        """Declare the rates, given a typical f(c), its unit and the slopes' largest multiple."""
        rate, time = 1 / self.scales.time, self.scales.time_unit
        slope, unit = rate / exposure, f"1/({time}·{per})" if per else f"1/{time}"
        parameters = [
            Parameter("a0", 0.5 * rate, 0, 3e3 * rate, f"1/{time}", "untreated rate of stress"),
            Parameter("a1", 0.5 * slope, 0, most * slope, unit, "rate of stress per exposure"),
            Parameter("d0", 0.5 * rate, 0, 3e3 * rate, f"1/{time}", "untreated rate of death"),
            Parameter("d1", 2 * slope, 0, most * slope, unit, "rate of death per exposure"),
        ]
        return [p for p in parameters if p.name not in _TIED[self.equal]]

    def special_cases(self, constrained: Collection[str]) -> Sequence[SpecialCase]:
        return () if self.equal or constrained else (*EQUAL_TERMS.values(), *_ZERO_TERMS)

    def terms(self, values: Values) -> tuple[Any, Any, Any, Any]:
        """Return a0, a1, d0 and d1."""
        tied = _TIED[self.equal]
        d0, d1 = (values[f"a{i}" if f"d{i}" in tied else f"d{i}"] for i in (0, 1))
        return values["a0"], values["a1"], d0, d1

    def rates(self, values: Values, concentration: Any) -> tuple[Array, Array]:
        """Return a and d at some concentrations."""
        a0, a1, d0, d1 = self.terms(values)
        exposure = self.exposure(values, concentration)
        return a0 + a1 * exposure, d0 + d1 * exposure

    def log_alive(self, values: Values, design: Design) -> tuple[Array, Array]:
        a0, _, d0, _ = self.terms(values)
        time = design["time"]
        return log_alive(time, *self.rates(values, design["concentration"])), log_alive(
            time, a0, d0
        )

    def predict(self, values: Values, design: Design) -> Array:
        treated, control = self.log_alive(values, design)
        return np.exp(treated - control)

    def bind(self, design: Design) -> Evaluator:
        names, dose = [p.name for p in self.parameters], design["concentration"]
        columns = list(self.terms({name: i for i, name in enumerate(names)}))
        # From the kernel's slopes to the parameters': tied rates add up, and h acts through log f.
        mixing = np.zeros((1 + len(names), 6))
        mixing[[0, *(1 + column for column in columns)], range(5)] = 1
        if self.exponent:
            mixing[1 + names.index(self.exponent), 5] = 1
        time = np.ascontiguousarray(design["time"], dtype=float)

        def evaluate(values: Array, varied: Array | None, accuracy: Accuracy) -> WithJacobian:
            named = dict(zip(names, values.T[..., None]))
            exposure = np.empty((len(values), len(time)))
            exposure[:] = self.exposure(named, dose)
            curves = ratio_slopes(values.take(columns, axis=1), exposure, time)
            if self.exponent:
                curves[:, 5] *= np.log(np.maximum(exposure, 1e-300)) / named[self.exponent]
            return mixing @ curves

        return evaluate

    def lethal(self, values: Values, time: Array, surviving: Array) -> Array:
        return self.concentration(values, lethal_exposure(time, surviving, *self.terms(values)))

    def rate_guesses(self, data: Dataset, shape: Mapping[str, Any]) -> list[dict[str, float]]:
        """Return the best slopes for each pair of intercepts, given trial values that shape f."""
        wells, last = wells_of(data), self.scales.time
        middle = wells.times[len(wells.times) // 2]
        typical = {p.name: p.value for p in self.parameters}
        slope = 1 / (middle * self.exposure(typical | dict(shape), wells.half_dose(middle)))
        a1 = slope * np.geomspace(0.05, 5, 7)[:, None, None]
        slopes = {"a1": a1, "d1": a1 * np.array([[2], [10], [100]]), **shape}
        return [
            self.closest(data, {"a0": a0 / last, "d0": d0 / last, **slopes})
            for a0, d0 in _INTERCEPTS
        ]

    def canonical(self, values: Mapping[str, float]) -> Mapping[str, float]:
        a0, a1, d0, d1 = map(float, self.terms(values))
        if (a1, d0) <= (d1, a0):
            return values
        swapped = {"a0": d0, "a1": d1, "d0": a0, "d1": a1}
        return {name: swapped.get(name, value) for name, value in values.items()}

    def waiting_times(self, values: Values, concentration: Any) -> tuple[Array, Array, Array]:
        """Return the mean times for which a cell is healthy, stressed and alive."""
        with np.errstate(divide="ignore", over="ignore"):
            healthy, stressed = (1 / rate for rate in self.rates(values, concentration))
        return healthy, stressed, healthy + stressed

    def derived(self, values: Values, data: Dataset) -> Sequence[Derived]:
        doses = _reported_doses(data)
        spread = {name: np.asarray(value)[..., None] for name, value in values.items()}
        unit = data.meta.get("time_unit", "")
        waits = [
            Derived(name, wait[..., i], unit, {"concentration": dose})
            for name, wait in zip(WAITING_TIMES, self.waiting_times(spread, doses))
            for i, dose in enumerate(doses.tolist())
        ]
        return [*super().derived(values, data), *waits]

    def derived_each(self, values: Values, data: Dataset, which: Array) -> Array:
        doses = _reported_doses(data)
        place = which - len(self.effects(data)) * len(self.reported_times(data))
        waits = self.waiting_times(values, doses[place % len(doses)])
        found = np.choose(place // len(doses), waits, mode="clip")
        if (lethal := place < 0).any():
            own = {name: value[lethal] for name, value in values.items()}
            found[lethal] = super().derived_each(own, data, which[lethal])
        return found

    def doubts(self, fit: Fit) -> Sequence[Doubt]:
        free = [name for name, v in zip(fit.problem.names, fit.problem.coordinates.varied) if v]
        last = wells_of(fit.data).times[-1]
        diverged = [n for n in ("a0", "d0") if n in free and fit.values[n] * last > _DIVERGED]
        if not diverged:
            return ()
        text = (
            f"The rates diverge: {' and '.join(diverged)} went above {_DIVERGED:g} over the last "
            "time, far faster than untreated cells change. The curve still describes the tested "
            "range, but its rates and waiting times have no meaning."
        )
        return [Doubt("diverging", text, (*diverged, *WAITING_TIMES))]


def _reported_doses(data: Dataset) -> Array:
    doses = wells_of(data).doses
    if len(doses) <= _MOST_DOSES:
        return doses
    return doses[np.linspace(0, len(doses) - 1, _MOST_DOSES).round().astype(int)]
