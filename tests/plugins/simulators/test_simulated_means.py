"""The simulator and the expected-count engine check each other."""

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinetics_core import Model, Parameter, probability
from kinetics_core.generations import Clock, Fate, FateModel, founders
from kinetics_plugins.lifetimes.weibull import Weibull
from kinetics_registry import Registry
from kinetics_registry.simulating import experiment

REGISTRY = Registry()
COUNT_MODELS = [
    name for name, cls in REGISTRY.load_all("model").items() if cls.assay == "generation-counts"
]
TIES = [
    {"sister_lifetimes": 0.9},
    {"sister_lifetimes": -0.8},
    {"sister_fates": 1},
    {"mother_fates": 0.9},
    {"sister_lifetimes": 1, "sister_fates": 0.5, "mother_fates": 1},
]


def deviations(model, values=(), replicates=60, **options):
    """Return how many standard errors each mean lies from the model's expectation."""
    values = {"founders": 1000, **dict(values)}
    plan = {"times": [0, 17, 40.5, 66, 96], "last_generation": 5, "replicates": replicates}
    setup = experiment(REGISTRY, model, values, **plan, **options)
    data = setup.simulated(np.random.default_rng(1))
    design, point = data.points
    expected = setup.model.predict(setup.values, design)
    counts = data.observed[np.argsort(point, kind="stable")].reshape(-1, replicates)
    # Where cells are rare, their scatter understates the error; allow a few cells in all.
    error = np.sqrt(counts.var(axis=1, ddof=1) / replicates) + 4 / replicates
    return np.abs(counts.mean(axis=1) - expected) / error


@pytest.mark.parametrize("model", COUNT_MODELS)
def test_means_agree_with_every_model(model):
    assert deviations(model).max() < 4.5


@pytest.mark.parametrize("lifetime", REGISTRY.names("lifetime"))
def test_means_agree_for_every_lifetime(lifetime):
    assert (
        deviations(
            "cyton2-loss" if "shifted" in lifetime else "competing-risk", lifetime=lifetime
        ).max()
        < 4.5
    )


def test_means_agree_when_rules_change_and_the_dead_disintegrate():
    values = {"p_divide_g3": 0.3, "division_mean_g2": 6, "disintegration_mean": 12}
    assert deviations("branching", values).max() < 4.5


@pytest.mark.parametrize("ties", TIES, ids=str)
@pytest.mark.parametrize("model", ["branching-3", "cyton"])
def test_sister_and_fate_dependence_leave_the_mean_alone(model, ties):
    assert deviations(model, **ties).max() < 4.5


def test_mother_daughter_lifetimes_change_the_mean():
    assert deviations("branching-3", mother_lifetimes=0.8).max() > 15


@pytest.mark.parametrize(
    "measurement",
    [{"well_noise": 0.3}, {"events": 300}, {"events": 600, "beads": 500}, {"sample": 300}],
    ids=str,
)
def test_measuring_adds_no_bias(measurement):
    assert deviations("branching-3", replicates=100, **measurement).max() < 4.5


@given(
    divide=st.floats(0, 0.8),
    mean=st.floats(10, 40),
    variation=st.floats(0.03, 1.2),
    death=st.floats(1, 100),
)
def test_means_agree_at_any_values(divide, mean, variation, death):
    values = {"p_divide": divide, "division_mean": mean, "division_sd": mean * variation}
    assert deviations("branching-3", values | {"death_mean": death}).max() < 5


WAIT, CYCLE = Clock.named("wait", Weibull()), Clock.named("cycle", Weibull())


@attrs.frozen
class Tiring(FateModel):
    parameters = (
        founders,
        probability("keep", 0.9, "share that divides, compounded each generation"),
        *WAIT.parameters(20, 8, "to start"),
        *CYCLE.parameters(11, 3, "to divide"),
    )

    def founder_fates(self, values):
        return [Fate(0.8, CYCLE, after=WAIT), Fate(0.1, die=WAIT)]

    def fates(self, values, generation):
        return [Fate(values["keep"] ** generation, CYCLE, WAIT)]

    def steady_from(self, values):
        return 20


@attrs.frozen
class Fading(Model):
    assay = "generation-counts"
    parameters = (founders, Parameter("rate", 0.01, 0, 1))

    def predict(self, values, design):
        return (
            values["founders"]
            * np.exp(-values["rate"] * design["time"])
            * (design["generation"] == 0)
        )


@pytest.mark.parametrize(("model", "simulator"), [(Tiring(), "agents"), (Fading(), "poisson")])
def test_outside_models_are_simulated(model, simulator):
    assert experiment(REGISTRY, model, {}, times=[1]).simulator.name == simulator
    assert deviations(model).max() < 4.5
