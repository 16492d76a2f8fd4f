"""Wells of a cytotoxicity plate."""

import attrs
import numpy as np
from numpy.random import Generator

from kinetics_core import Model, Simulator, option
from kinetics_core.arrays import Array, Design, Values

from ..simulators.well_noise import well_factors
from .models.curves import CellChain


@attrs.frozen
class LdhWells(Simulator):
    """Wells whose cells live or die independently, read with the noise of a real plate.

    Each well starts with `cells` cells. The survivors, as a share of those expected in an
    untreated well, are multiplied by a lognormal factor with mean 1 and the coefficient of
    variation `well_cv`; then normal noise with the standard deviation `background` is added.
    Empirical curves count no cells, and get the last two alone.
    """

    assay = "cytotoxicity"

    cells: int = option(1_000_000, "How many cells a well starts with.", minimum=1, maximum=10**15)
    well_cv: float = option(
        0.1, "The coefficient of variation between wells.", minimum=0, maximum=10
    )
    background: float = option(
        0.0, "The reader's noise, as a share of an untreated well's signal.", minimum=0, maximum=10
    )

    def simulate(self, model: Model, values: Values, design: Design, rng: Generator) -> Array:
        if isinstance(model, CellChain):
            alive, control = np.exp(model.log_alive(values, design))
            signal = rng.binomial(self.cells, alive) / np.maximum(self.cells * control, 1e-300)
        else:
            signal = model.predict(values, design)
        factor = well_factors(self.well_cv, len(signal), rng)
        return signal * factor + rng.normal(0, self.background, len(signal))
