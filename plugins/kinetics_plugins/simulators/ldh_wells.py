"""Wells of a cytotoxicity plate."""

from typing import Any

import attrs
import numpy as np
from numpy.random import Generator

from kinetics_core import Model, Simulator
from kinetics_core.arrays import Array, Design, Values

_SIZE = [attrs.validators.ge(0.0), attrs.validators.le(10.0)]


@attrs.frozen
class LdhWells(Simulator):
    """Wells whose cells live or die independently, read with the noise of a real plate.

    Each well starts with `cells` cells. The survivors, as a share of those expected in an
    untreated well, are multiplied by a lognormal factor with mean 1 and the coefficient of
    variation `well_cv`; then normal noise with the standard deviation `background` is added.
    Empirical curves count no cells, and get the last two alone.
    """

    assay = "cytotoxicity"

    cells: int = attrs.field(
        default=1_000_000,
        converter=int,
        validator=[attrs.validators.ge(1), attrs.validators.le(10**15)],
    )
    well_cv: float = attrs.field(default=0.1, converter=float, validator=_SIZE)
    background: float = attrs.field(default=0.0, converter=float, validator=_SIZE)

    def simulate(self, model: Model, values: Values, design: Design, rng: Generator) -> Array:
        chain: Any = model
        if hasattr(model, "log_alive"):
            alive, control = np.exp(chain.log_alive(values, design))
            signal = rng.binomial(self.cells, alive) / np.maximum(self.cells * control, 1e-300)
        else:
            signal = model.predict(values, design)
        variance = np.log1p(self.well_cv**2)
        factor = rng.lognormal(-variance / 2, np.sqrt(variance), len(signal))
        return signal * factor + rng.normal(0, self.background, len(signal))
