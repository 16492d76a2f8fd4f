"""The paper's time–concentration model."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from kinetics_core import Dataset, Parameter, option
from kinetics_core.arrays import Array, Values

from .dose_chain import DoseChain


class _Transform(NamedTuple):
    forward: Callable[[Any], Array]
    inverse: Callable[[Array], Array]
    unit: str


_TRANSFORMS = {
    "linear": _Transform(np.asarray, np.asarray, "{}"),
    "log": _Transform(np.log1p, np.expm1, "log(1 + c/{})"),
    # Beyond the cap every cell is long dead, and the rates' squares would overflow.
    "exp": _Transform(lambda c: np.expm1(np.minimum(c, 230)), np.log1p, "(exp(c/{}) − 1)"),
    "sqrt": _Transform(np.sqrt, np.square, "√{}"),
    "saturating": _Transform(
        lambda c: c / (1 + c), lambda f: np.where(f < 1, f / (1 - f), np.inf), "c/(1 {} + c)"
    ),
}


@attrs.frozen
class LdhDose(DoseChain):
    """Cells pass from healthy to stressed to dead, at rates linear in concentration.

    Stress comes at the rate a0 + a1·f(c), and death at d0 + d1·f(c). `transform` chooses f:
    linear, log (log(1 + c)), exp (exp(c) − 1), sqrt or saturating (c/(1 + c)). The log, exp and
    saturating ones depend on the unit of c, which the slopes' unit records. The two steps can be
    swapped; the one with the larger slope is called death. `equal` ties their "intercepts",
    "slopes" or "rates". `times` adds times at which to report lethal concentrations.
    """

    transform: str = option(
        "linear",
        "The function of concentration in which the rates are linear.",
        choices=_TRANSFORMS,
    )

    @property
    def parameters(self) -> Sequence[Parameter]:
        per = _TRANSFORMS[self.transform].unit.format(self.scales.dose_unit)
        return self.rate_parameters(float(self.exposure({}, self.scales.dose)), per, 1e8)

    def exposure(self, values: Values, concentration: Any) -> Array:
        return _TRANSFORMS[self.transform].forward(concentration)

    def concentration(self, values: Values, exposure: Array) -> Array:
        return _TRANSFORMS[self.transform].inverse(exposure)

    def guesses(self, data: Dataset) -> Sequence[Mapping[str, float]]:
        return self.rate_guesses(data, {})
