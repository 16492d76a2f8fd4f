"""Fitting by simulation."""

import pickle

import attrs
import numpy as np
import pytest

from kinetics_core import InputError, Simulator
from kinetics_plugins.counts.estimators.abc_population import sample_posterior

TIMES = [0, 30, 45, 60, 75]


@pytest.mark.parametrize("seed", range(3))
def test_the_posterior_of_a_linear_model_is_the_exact_one(seed):
    rng = np.random.default_rng(seed)
    slopes = rng.standard_normal((30, 6)) * [30, 10, 3, 1, 0.2, 0]
    observed = slopes @ rng.standard_normal(6) + rng.standard_normal(30)
    covariance = np.linalg.inv(slopes.T @ slopes + np.eye(6))
    mean, sd = covariance @ slopes.T @ observed, np.sqrt(np.diag(covariance))

    def misfits(points):
        return points @ slopes.T + rng.standard_normal((len(points), 30)) - observed

    found = sample_posterior(misfits, 6, 3000, 12, rng)
    assert found.settled
    assert np.abs((found.weights @ found.points - mean) / sd).max() < 0.5
    widths = np.sqrt(np.diag(np.cov(found.points.T, aweights=found.weights)))
    assert widths == pytest.approx(sd, rel=0.2)


def test_mother_daughter_correlation_is_recovered(registry):
    values = {"founders": 20_000, "division_sd": 4}
    table = registry.simulate("branching-2", values, times=TIMES, mother_lifetimes=0.6, dead=False)
    known = registry.create("model", "branching-2").complete(values)
    del known["division_mean"]
    simulator = {"use": "agents", "sample": 1000, "events": 1e6}
    estimator = {"use": "abc-smc", "infer": "mother_lifetimes", "particles": 120, "rounds": 3}
    fit = registry.fit(
        table, "branching-2", fix=known, estimator=estimator | {"simulator": simulator}
    )
    found = fit.uncertainty.report()[0]["mother_lifetimes"]
    assert 0.1 < found.low < 0.6 < found.high
    assert fit.sampling == "posterior"
    assert pickle.loads(pickle.dumps(fit)).rss == fit.rss


@attrs.frozen
class Stray(Simulator):
    """Adds stray events, which no model knows of."""

    assay = "generation-counts"
    stray: float = 0.0

    def simulate(self, model, values, design, rng):
        return rng.poisson(model.predict(values, design) + self.stray).astype(float)


def test_an_outside_simulator_is_fitted_repeatably_within_bounds(registry):
    table = registry.simulate("survival", times=TIMES, simulator=Stray(40), last_generation=3)
    estimator = {
        "use": "abc-smc",
        "simulator": Stray(),
        "infer": {"stray": (0, 200)},
        "particles": 60,
        "rounds": 3,
    }
    options = {"fix": {"death_sd": 40, "founders": 1e4}, "bounds": {"death_mean": (30, 90)}}
    first, again = (registry.fit(table, "survival", estimator=estimator, **options) for _ in "ab")
    assert first.values == again.values
    assert first.values["stray"] == pytest.approx(40, rel=0.12)
    assert first.values["death_mean"] == pytest.approx(60, rel=0.02)
    assert first.values["death_sd"] == 40


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("branching-2", {"infer": "mother_lifetime"}, "Did you mean 'mother_lifetimes'"),
        ("branching-2", {"infer": "events"}, "give its range"),
        ("cyton2", {"infer": "mother_lifetimes"}, "already share all their times"),
        ("branching-2", {"particles": 50}, "too few"),
    ],
)
def test_mistakes_are_named(registry, model, options, message):
    table = registry.simulate("branching-2", {"founders": 500}, times=TIMES, dead=False)
    with pytest.raises(InputError, match=message):
        registry.fit(table, model, estimator={"use": "abc-smc", **options})
