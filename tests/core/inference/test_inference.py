import numpy as np
import pandas as pd
import pytest
from scipy import stats

import kinetics_registry as kinetics
from core.simulated import CYTON2, TIMES, Independent, Line, experiment, line_data
from kinetics_core import InputError, Scatter
from kinetics_core.inference.bootstrap import wells_freedom
from kinetics_core.inference.nested import nested_test
from kinetics_core.inference.variance import Misses, estimated_variances


def test_intervals_and_bands_of_a_line_are_the_textbook_ones():
    table = line_data()
    fit = kinetics.fit(table, Line(), noise=Independent(), fix={"extra": 0})
    known, t = stats.linregress(table["time"], table["count"]), stats.t.ppf(0.975, 18)
    slope = fit.estimates["slope"]
    assert (slope.low, slope.high) == pytest.approx(
        known.slope + t * known.stderr * np.array([-1, 1]), rel=3e-3
    )
    low, high = fit.uncertainty.band({"time": np.array([0.0])})
    assert (high - low)[0] == pytest.approx(2 * t * known.intercept_stderr, rel=3e-3)


def test_the_f_test_of_a_slope_is_the_textbook_one():
    table, noise = line_data(slope=0.15), Independent()
    full = kinetics.fit(table, Line(), noise=noise, fix={"extra": 0})
    flat = kinetics.fit(table, Line(), noise=noise, fix={"extra": 0, "slope": 0})
    known, test = stats.linregress(table["time"], table["count"]), nested_test(flat, full)
    assert test.p_f == pytest.approx(known.pvalue, rel=0.01)
    assert test.likelihood_ratio == pytest.approx(20 * np.log(flat.rss / full.rss), rel=0.01)
    assert nested_test(flat, full, boundary=1).p_f == pytest.approx(known.pvalue / 2, rel=0.01)


def test_variance_components_are_those_of_a_balanced_anova():
    rng = np.random.default_rng(0)
    values = rng.normal(0, 2, (12, 1)) + rng.normal(0, 1, (12, 5))
    within, between = values.var(axis=1, ddof=1).mean(), 5 * values.mean(axis=1).var(ddof=1)
    sources = [Scatter("well", np.ones(60), whole_unit=True), Scatter("row", np.ones(60))]
    unit = np.repeat(np.arange(12), 5)
    misses = (
        (values - values.mean()).ravel(),
        np.ones((60, 1)),
        sources,
        unit,
        unit,
        np.zeros((60, 0)),
    )
    (found,) = estimated_variances([Misses(*misses)])
    assert found.sizes == pytest.approx([(between - within) / 5, within], rel=0.01)


def test_parameters_that_only_act_together_are_named_and_left_open():
    entry = kinetics.compare(line_data(), [Line()], noise=Independent())[0]
    assert [name for name, e in entry.parameters.items() if e.determined] == ["slope"]
    assert any("level and extra trade off" in warning for warning in entry.warnings)


def test_death_after_the_last_harvest_has_only_a_lower_limit():
    table = experiment(CYTON2 | {"death_mean": 1500, "death_sd": 100})
    death = kinetics.fit(table, "cyton2").estimates["death_mean"]
    assert death.low > TIMES[-1] and death.high is None


def test_a_limit_is_where_refitting_raises_the_objective_by_the_f_threshold():
    fit = kinetics.fit(experiment(), "cyton2", noise=Independent())
    spare = len(fit.data) - 8
    for limit in (fit.estimates["death_sd"].low, fit.estimates["death_sd"].high):
        held = kinetics.fit(fit.data, "cyton2", noise=Independent(), fix={"death_sd": limit})
        rise = (
            (held.objective / fit.objective - 1)
            * spare
            / fit.uncertainty.linear.blocks[0].variance.inflation
        )
        assert rise == pytest.approx(stats.f.ppf(0.95, 1, spare), rel=0.05)


def test_intervals_cover_the_truth_with_single_noisy_wells():
    fits = [kinetics.fit(experiment(replicates=1, seed=seed), "cyton2") for seed in range(25)]
    ends = np.array([[(e.low, e.high) for e in fit.estimates.values()] for fit in fits], float)
    truth = np.array(list(CYTON2.values()))
    assert np.mean((ends[..., 0] < truth) & (truth < ends[..., 1])) > 0.88
    assert np.median(np.diff(ends[:, -1])) < 0.1 * CYTON2["cycle"]


def test_sharing_narrows_an_interval_equally_for_every_condition():
    table = pd.concat([experiment(seed=i, condition=name) for i, name in enumerate("ABCD")])
    joint, apart = (
        [e.parameters["cycle"] for e in kinetics.compare(table, "cyton2", share=share)]
        for share in (["cycle"], [])
    )
    assert len({(e.low, e.high) for e in joint}) == 1
    ratio = (joint[0].high - joint[0].low) / np.mean([e.high - e.low for e in apart])
    assert ratio == pytest.approx(0.5, abs=0.12)


@pytest.mark.parametrize("method", ["parametric", "wells", "residuals"])
def test_a_bootstrap_is_about_as_wide_as_the_profile(method):
    table = experiment(replicates=6)
    fits = [
        kinetics.fit(table, "cyton2", **o)
        for o in ({}, {"bootstrap": 120, "bootstrap_method": method})
    ]
    profile, resampled = (np.array([e.high - e.low for e in f.estimates.values()]) for f in fits)
    assert len(fits[1].samples) == 120
    # A width from a few wells is itself uncertain by a quarter, so all parameters are averaged.
    assert np.mean(resampled / profile) == pytest.approx(1, abs=0.25)


def test_resampled_wells_have_the_freedom_of_welchs_test():
    early, late = [10.0, 14.0, 9.0], [30.0, 52.0, 41.0, 20.0, 33.0]
    table = pd.DataFrame(
        {"time": [24] * 3 + [48] * 5, "replicate": [1, 2, 3, 1, 2, 3, 4, 5], "generation": 0}
    )
    data = kinetics.read(table.assign(count=early + late))
    difference = data.observed * np.where(data["time"] == 24, -1 / 3, 1 / 5)
    found = wells_freedom(data, np.array([difference, 0 * difference]), within=True)
    assert found[0] == pytest.approx(stats.ttest_ind(early, late, equal_var=False).df)
    assert np.isnan(found[1])


def test_single_wells_cannot_be_resampled():
    with pytest.raises(InputError, match="needs replicates"):
        kinetics.fit(experiment(replicates=1), "cyton2", bootstrap=50, bootstrap_method="wells")


def test_only_the_wrong_model_lacks_fit():
    results = kinetics.compare(experiment(), ["cyton2", "birth-death"])
    lacking = [e.model for e in results if any(d.code == "lack-of-fit" for d in e.doubts)]
    assert lacking == ["birth-death"]
