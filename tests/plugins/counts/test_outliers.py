import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kinetics_registry as kinetics

TRUTH = {"cycle": 10, "destiny_mean": 65, "death_mean": 90, "death_sd": 25}
EXPECTED = kinetics.predict("cyton2", TRUTH, times=[0, 24, 48, 72, 96, 120])


def wells(replicates, seed=0, noise=0.07):
    rng = np.random.default_rng(seed)
    return pd.concat(
        well.assign(replicate=r + 1, count=rng.poisson(well["count"] * rng.lognormal(0, noise)))
        for r in range(replicates)
        for _, well in EXPECTED.groupby("time")
    )


def excluded(table, **options):
    return kinetics.study(table, "cyton2", **options).data.excluded


@pytest.mark.parametrize("replicates", [1, 2, 3])
@pytest.mark.parametrize("factor", [10, 0.1])
def test_a_well_with_the_wrong_total_is_named_and_does_not_decide(replicates, factor):
    table = wells(replicates).astype({"count": float})
    table.loc[(table["time"] == 72) & (table["replicate"] == 1), "count"] *= factor
    results = kinetics.compare(table, "cyton2")
    assert "replicate 1 of" in results.notes[-1]
    assert "at 72 h" in results.notes[-1]
    assert results.best().values["destiny_mean"] == pytest.approx(65, rel=0.05)
    assert not excluded(table, keep_outliers=True)


def test_a_well_with_another_profile_is_named():
    table = wells(3).astype({"count": float})
    well = (table["time"] == 72) & (table["replicate"] == 2)
    table.loc[well, "count"] = table.loc[well, "count"].sum() * (np.arange(9) == 0)
    (reason,) = excluded(table)
    assert "replicate 2" in reason
    assert "other generations" in reason


@given(st.integers(1, 5), st.integers(0, 10**6), st.floats(0.02, 0.2))
def test_ordinary_scatter_costs_no_well(replicates, seed, noise):
    assert not excluded(wells(replicates, seed, noise))
