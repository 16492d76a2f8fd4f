import numpy as np
import pandas as pd
import pytest


def two_step(t, a, d):
    """The chance that two exponential waits together exceed t, in its textbook form."""
    return (d * np.exp(-a * t) - a * np.exp(-d * t)) / (d - a)


@pytest.fixture
def wells():
    """Make a tidy table from the textbook formula, or from `curve(time, concentration)`."""

    def make(curve=None, cv=0.05, seed=0, times=(3, 7, 14), doses=(0, 4, 16, 64, 256), n=4, **more):
        def chain(t, c):
            return two_step(t, 0.0636 + 0.0008 * c, 0.03 + 0.037 * c) / two_step(t, 0.0636, 0.03)

        t, c, r = (g.ravel() for g in np.meshgrid(times, doses, range(n), indexing="ij"))
        noise = np.random.default_rng(seed).lognormal(0, cv, len(t))
        value = 1000 * (curve or chain)(t, c) * noise
        columns = {"time (d)": t, "concentration (uM)": c, "replicate": r, "value": value}
        return pd.DataFrame({"condition": "drug", **columns, **more})

    return make
