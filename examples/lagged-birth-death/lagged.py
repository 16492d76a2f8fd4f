import attrs
import numpy as np
from scipy.special import factorial, pdtrc

from kinetics_core import Model, Parameter


@attrs.frozen
class LaggedBirthDeath(Model):
    """Cells wait for a fixed time, and then divide and die at constant rates."""

    assay = "generation-counts"
    parameters = (
        Parameter("founders", 1e4, 1, 1e9, "cells", "live cells at time 0"),
        Parameter("lag", 24, 0, 120, "h", "wait before anything happens"),
        Parameter("division_rate", 0.03, 1e-4, 0.5, "1/h"),
        Parameter("death_rate", 0.01, 0, 0.5, "1/h"),
    )

    def predict(self, values, design):
        hours = np.clip(design["time"] - values["lag"], 0, None)
        births, deaths = values["division_rate"] * hours, values["death_rate"] * hours
        # A living cell's generation is Poisson. A pooled row holds all later generations too.
        generation, mean = design["generation"], 2 * births
        share = np.exp(-mean) * mean**generation / factorial(generation)
        later = np.where(design["pooled"], pdtrc(generation, mean), 0)
        return values["founders"] * np.exp(births - deaths) * (share + later)
