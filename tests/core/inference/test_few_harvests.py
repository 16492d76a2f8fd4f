"""Searches and profiles where the data leave several optima, or a valley with no end."""

import warnings

import numpy as np
import pytest

import kinetics_registry as kinetics
from kinetics_core import Plan
from kinetics_plugins.counts.assay import GenerationCounts

TRUTH = {"founders": 9000, "first_division_mean": 37, "first_division_sd": 9, "cycle": 10}
TRUTH |= {"destiny_mean": 63, "destiny_sd": 10, "death_mean": 90, "death_sd": 25}


def counted(times, seed):
    rng, data = np.random.default_rng(seed), GenerationCounts().planned(Plan(times, 7, (), 3))
    expected = kinetics.create("model", "cyton2").predict(TRUTH, data.design).reshape(-1, 8)
    return data.observing(
        rng.poisson(expected * rng.lognormal(0, 0.05, (len(expected), 1))).ravel() * 1.0
    )


@pytest.mark.parametrize("seed", range(6))
def test_two_harvests_reach_the_optimum_that_a_start_at_the_truth_does(seed):
    fit = kinetics.fit(counted((0, 72), seed), "cyton2")
    start = fit.problem.point(np.array([[TRUTH[name] for name in fit.problem.names]]))
    assert fit.objective < 1.01 * fit.estimator.refit(fit.problem, start, None).objective


@pytest.mark.parametrize("seed", range(6))
def test_one_harvest_sets_no_upper_limit_on_the_founders(seed):
    # Any number of founders will do, if enough of them have died by the harvest.
    with warnings.catch_warnings(action="error"):
        founders = kinetics.fit(counted((72,), seed), "cyton2").estimates["founders"]
    assert founders.high is None
    assert founders.low < TRUTH["founders"]


def test_the_interval_holds_both_of_two_mirror_optima():
    truth = {"founders": 5e4, "p_first_divide": 0.1, "p_divide": 0.5, "division_mean": 8}
    truth |= {"first_division_mean": 40, "first_death_mean": 60, "death_mean": 60}
    times = [0, 24, 36, 48, 60, 72, 84, 96, 108, 120]
    mirrored = 0
    for seed in range(8):
        noisy = kinetics.simulate(
            "branching-2", truth, times=times, lifetime="exponential", seed=seed, dead=False
        )
        first = kinetics.fit(noisy, "branching-2", lifetime="exponential").estimates
        first = first["first_division_mean"]
        if first.value > 55:
            mirrored += 1
            assert first.low < 40 < first.high
    assert mirrored
