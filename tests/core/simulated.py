"""Small simulated experiments, and a model simple enough to check by hand."""

import attrs
import numpy as np
import pandas as pd

import kinetics_registry as kinetics
from kinetics_core import Model, Parameter, Scatter
from kinetics_plugins.noises.constant import Constant

TIMES = [0, 24, 42, 54, 66, 78, 96, 120, 144]
CYTON2 = {
    "founders": 7500,
    "first_division_mean": 41,
    "first_division_sd": 9,
    "destiny_mean": 70,
    "destiny_sd": 9,
    "death_mean": 130,
    "death_sd": 60,
    "cycle": 9.5,
}


def experiment(values=CYTON2, model="cyton2", replicates=3, seed=0, condition="A", dead=False):
    """Return a table with 7% noise on each well, and 4,000 events counted in it."""
    rng, expected = np.random.default_rng(seed), kinetics.predict(model, values, times=TIMES)
    columns = ["count", "dead"] if dead else ["count"]
    wells = []
    for replicate in range(1, replicates + 1):
        for _, well in expected.groupby("time"):
            mean = well[columns].to_numpy()
            drawn = (
                rng.poisson(4000 * mean / mean.sum()) * mean.sum() / 4000 * rng.lognormal(0, 0.07)
            )
            counted = dict(zip(columns, drawn.T), replicate=replicate, condition=condition)
            wells.append(well[["time", "generation"]].assign(**counted))
    return pd.concat(wells, ignore_index=True)


@attrs.frozen
class Line(Model):
    """A straight line in time, whose intercept is split between two parameters."""

    assay = "generation-counts"
    parameters = (Parameter("level", 50), Parameter("slope", 1), Parameter("extra", 5))

    def predict(self, values, design):
        return values["level"] + values["extra"] + values["slope"] * design["time"]


class Independent(Constant):
    """Textbook errors: equal and independent."""

    def scatter(self, data, expected):
        return [Scatter("constant", np.ones(len(data)))]


def line_data(seed=0, slope=0.5):
    time = np.arange(1.0, 21)
    count = 100 + slope * time + np.random.default_rng(seed).normal(0, 3, len(time))
    return pd.DataFrame({"time": time, "generation": 0, "count": count, "sd": 3.0})
