"""The chain with a fitted exponent, for curves steeper than linear rates can draw."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from kinetics_core import Dataset, Parameter
from kinetics_core.arrays import Array, Values
from kinetics_core.inference.special_cases import SpecialCase

from ..wells import wells_of
from .dose_chain import DoseChain


@attrs.frozen
class LdhPower(DoseChain):
    """Cells pass from healthy to stressed to dead, at rates that rise as a power of concentration.

    Stress comes at the rate a0 + a1·(c/c_ref)^h, and death at d0 + d1·(c/c_ref)^h. c_ref is not
    fitted: it is a tested concentration near the LC50, so that the slopes are rates there whatever
    h is. The two steps can be swapped; the one with the larger slope is called death. `equal` and
    `times` are as in ldh-dose.
    """

    exponent = "h"

    @property
    def parameters(self) -> Sequence[Parameter]:
        dose, unit = self.scales.dose, self.scales.dose_unit
        return [
            *self.rate_parameters(1.0, "", 1e40),
            Parameter("h", 2, 0.1, 8, "", "exponent of concentration", spread=0.3),
            Parameter("c_ref", dose, dose, dose, unit, "concentration at which exposure is 1"),
        ]

    def special_cases(self, constrained: Collection[str]) -> Sequence[SpecialCase]:
        cases = super().special_cases(set(constrained) - {"h"})
        linear = SpecialCase("h = 1", fixed={"h": 1})
        return (*cases, linear) if cases and "h" not in constrained else cases

    def exposure(self, values: Values, concentration: Any) -> Array:
        return np.minimum((concentration / values["c_ref"]) ** values["h"], 1e100)

    def concentration(self, values: Values, exposure: Array) -> Array:
        return values["c_ref"] * exposure ** (1 / values["h"])

    def unsuited(self, data: Dataset) -> str | None:
        few = 0 < len(wells_of(data).doses) < 3
        return super().unsuited(data) or ("an exponent needs three concentrations" if few else None)

    def guesses(self, data: Dataset) -> Sequence[Mapping[str, float]]:
        return self.rate_guesses(data, {"h": np.array([0.6, 1, 1.8, 3, 5])})
