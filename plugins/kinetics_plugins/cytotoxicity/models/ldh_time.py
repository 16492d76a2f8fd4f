"""The healthy–stressed–dead chain in untreated cultures."""

from collections.abc import Collection, Mapping, Sequence

import attrs
import numpy as np

from kinetics_core import Dataset, Derived, Parameter, option
from kinetics_core.arrays import Array, Design, Values
from kinetics_core.inference.special_cases import SpecialCase

from ..chain import log_alive
from ..wells import wells_of
from .curves import CellChain, CytotoxicityModel

EQUAL_STEPS = SpecialCase("w = 0", {"equal": True}, boundary=1)


@attrs.frozen
class LdhTime(CytotoxicityModel, CellChain):
    """Untreated cells pass from healthy to stressed to dead; survival relative to time 0.

    Survival depends on a, b and d only through p = (a + b + d)/2 and w = √(p² − ad), so a fit
    holds b and e at 0 unless they are fixed or bounded otherwise, and reports p and w too. The
    two steps can be swapped; the slower is called a. `equal` makes d equal to a, so that w = 0.
    """

    equal: bool = option(False, "Give the two steps one rate, so that w = 0.")

    @property
    def parameters(self) -> Sequence[Parameter]:
        rate, unit = 1 / self.scales.time, f"1/{self.scales.time_unit}"
        parameters = [
            Parameter(
                "a", rate, 0, 1e4 * rate, unit, "rate at which healthy cells become stressed"
            ),
            Parameter("b", 0, 0, 0, unit, "rate at which stressed cells recover"),
            Parameter("e", 0, 0, 0, unit, "rate at which healthy cells die"),
            Parameter("d", 3 * rate, 0, 1e4 * rate, unit, "rate at which stressed cells die"),
        ]
        return parameters[:3] if self.equal else parameters

    def special_cases(self, constrained: Collection[str]) -> Sequence[SpecialCase]:
        return () if self.equal or constrained else (EQUAL_STEPS,)

    def rates(self, values: Values) -> tuple[Array, Array, Array, Array]:
        """Return a, d, b and e."""
        return values["a"], values["a" if self.equal else "d"], values["b"], values["e"]

    def log_alive(self, values: Values, design: Design) -> tuple[Array, Array]:
        alive = log_alive(design["time"], *self.rates(values))
        return alive, np.zeros_like(alive)

    def predict(self, values: Values, design: Design) -> Array:
        return np.exp(log_alive(design["time"], *self.rates(values)))

    def concerns(self, data: Dataset) -> bool:
        return not wells_of(data).dosed.all()

    def design_fault(self, data: Dataset) -> str | None:
        wells = wells_of(data)
        if wells.dosed.all():
            return "the time model is for untreated cultures, and these wells have concentrations"
        return None if len(wells.times) else "a time course needs wells from after time 0"

    def guesses(self, data: Dataset) -> Sequence[Mapping[str, float]]:
        slow = np.geomspace(0.01, 100, 41) / self.scales.time
        return [self.closest(data, {"a": slow, "d": slow * gap}) for gap in (1.5, 4, 20)]

    def canonical(self, values: Mapping[str, float]) -> Mapping[str, float]:
        if self.equal or values["a"] <= values["d"]:
            return values
        return {**values, "a": values["d"], "d": values["a"]}

    def derived(self, values: Values, data: Dataset) -> Sequence[Derived]:
        a, d, b, e = map(np.asarray, self.rates(values))
        unit = data.meta.get("time_unit", "")
        with np.errstate(divide="ignore", invalid="ignore"):
            # Totals over a cell's life, however often it recovers.
            healthy, stressed = (share / (a * d + b * e + d * e) for share in (b + d, a))
        rate = f"1/{self.scales.time_unit}"
        return [
            Derived("p", (a + b + e + d) / 2, rate),
            Derived("w", np.sqrt((a + e - b - d) ** 2 + 4 * a * b) / 2, rate, positive=False),
            Derived("time_healthy", healthy, unit),
            Derived("time_stressed", stressed, unit),
            Derived("lifetime", healthy + stressed, unit),
        ]
