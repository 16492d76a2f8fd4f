import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm

import kinetics_registry as kinetics
from core.references import FAMILIES, cyton2_by_quadrature, cyton_on_a_lattice, distribution
from kinetics_core import Accuracy, InputError, Plan
from kinetics_core.generations import Clock
from kinetics_core.generations.summaries import summarise

ALL_FAMILIES = FAMILIES + [f"shifted-{name}" for name in FAMILIES]
DIVIDING = ["branching-2", "branching-3", "branching-destiny", "activation", "competing-risk"]


def counts(model, values, times, last=8, **options):
    """Return live counts (time, generation), and dead ones if the model has them."""
    table = kinetics.predict(model, values, times=times, last_generation=last, **options)
    return [table[c].to_numpy().reshape(len(times), -1) for c in ("count", "dead") if c in table]


def scattered(model, seed):
    rng = np.random.default_rng(seed)
    return {
        p.name: p.value * (rng.uniform(0.6, 1) if p.is_probability else rng.uniform(0.7, 1.4))
        for p in model.parameters
    }


def worst(found, expected, live):
    return np.max(np.abs(found - expected) / np.sum(live, axis=-1, keepdims=True))


def test_reference_cases_are_met_to_1e_5_of_the_live_total(shared):
    cases = json.loads((shared / "expected" / "model-counts.json").read_text())
    assert len(cases) == 16
    for case in cases:
        plan = case["times"], case["last_generation"]
        found = counts(case["model"], case["parameters"], *plan, lifetime=case.get("lifetime"))
        expected = [case[status] for status in ("live", "dead") if status in case]
        assert worst(np.array(found), expected, case["live"]) < 1e-5, case["name"]


@given(st.lists(st.floats(0, 0.12), min_size=4, max_size=4), st.floats(0.5, 120))
def test_birth_death_solves_its_differential_equations(rates, time):
    first_division, first_death, division, death = rates
    first_death, death = first_death / 3, death / 3
    flow = np.diag([-first_division - first_death] + [-division - death] * 4 + [division - death])
    flow += np.diag([2 * first_division] + [2 * division] * 4, -1)
    expected = expm(flow * time)[:, 0]
    names = ("first_division_rate", "first_death_rate", "division_rate", "death_rate")
    values = dict(zip(names, (first_division, first_death, division, death)), founders=1)
    assert worst(counts("birth-death", values, [time, 150], 5)[0][0], expected, expected) < 1e-6


def test_early_generations_stay_exact_beside_a_vast_pooled_one():
    rates = {"first_division_rate": 0.02, "first_death_rate": 0, "division_rate": 0.3}
    values = rates | {"founders": 1, "death_rate": 0}
    live = counts("birth-death", values, [100], 2)[0][0]
    assert live[0] == pytest.approx(np.exp(-2), rel=1e-6)
    assert live.sum() == pytest.approx(0.04 / 0.32 * np.exp(30), rel=1e-5)
    with pytest.raises(InputError, match="grows more than"):
        counts("birth-death", values, [400], 2)


def test_smith_martin_is_exact_on_and_beside_its_kink():
    values = {"founders": 1, "first_division_rate": 0.05, "first_death_rate": 0.01, "delay": 12}
    times = np.array([11.9, 12, 12.1, 100])
    undivided = np.exp(-0.01 * times - 0.05 * np.maximum(times - 12, 0))
    live = counts("smith-martin", values, times)[0]
    assert np.abs(live[:, 0] - undivided).max() < 1e-5
    assert np.abs(live[:2, 1:]).max() < 1e-5


@pytest.mark.parametrize("family", ALL_FAMILIES)
def test_cyton_agrees_with_a_lattice(family):
    values = scattered(kinetics.create("model", "cyton", lifetime=family), 1)
    values |= {name: round(value * 4) / 4 for name, value in values.items() if "shift" in name}
    times = [3, 24.25, 60, 96]
    expected = cyton_on_a_lattice(family, values, times, 4)
    found = np.array(counts("cyton", values, times, 4, lifetime=family))
    # The lattice itself is only first-order where a density jumps.
    assert worst(found, expected, expected[0]) < (1e-3 if "exponential" in family else 1e-5)


@pytest.mark.parametrize("family", ALL_FAMILIES)
def test_cyton2_agrees_with_adaptive_quadrature(family):
    values = scattered(kinetics.create("model", "cyton2", lifetime=family), 2)
    live = counts("cyton2", values, [41.75, 120], 5, lifetime=family)[0]
    expected = [cyton2_by_quadrature(family, values, time, 5) for time in (41.75, 120)]
    assert worst(live, expected, expected) < 1e-5


@given(st.sampled_from(DIVIDING), st.sampled_from(ALL_FAMILIES), st.integers(0, 10**6))
def test_every_founder_is_behind_a_live_or_a_dead_cell(name, family, seed):
    values = scattered(kinetics.create("model", name, lifetime=family), seed)
    live, dead = counts(name, values, [0, 5, 30, 70], 40, lifetime=family)
    behind = ((live + dead) / 2.0 ** np.arange(41)).sum(axis=1)
    assert behind == pytest.approx(values["founders"], rel=1e-5)


def test_branching_weights_follow_the_corrected_formula():
    # A million founders at the defaults of Miao and colleagues; their equation 2.9 gives 85,597
    # and 21,277.
    values = {"founders": 1e6, "p_first_divide": 0.095, "p_first_die": 0.855}
    values |= {
        "p_divide": 0.3,
        "p_die": 0.35,
        "first_division_mean": 40,
        "first_division_sd": 80**0.5,
    }
    values |= {"division_mean": 8, "division_sd": 8**0.5, "death_mean": 60, "death_sd": 60**0.5}
    live = counts("branching-3", values, [96], 10)[0][0]
    assert live[[2, 6]] == pytest.approx([73_370, 10_209], rel=2e-3)


def test_a_change_applies_from_its_generation_on():
    plain = counts("branching", {"p_divide": 0.7}, [60, 90])[0]
    assert plain == pytest.approx(counts("branching-2", {"p_divide": 0.7}, [60, 90])[0], abs=0.01)
    stopped = counts("branching", {"p_divide": 0.7, "p_divide_g3": 0}, [60, 90])[0]
    assert stopped[:, :3] == pytest.approx(plain[:, :3], abs=0.02)
    assert stopped[:, 4:].max() < 0.02 < plain[1, 4]
    slowed = counts("branching", {"p_divide": 0.7, "division_mean_g2": 30}, [60, 90])[0]
    assert slowed[:, :2] == pytest.approx(plain[:, :2], abs=0.02)
    assert slowed[1, 5] < 0.1 * plain[1, 5]


@pytest.mark.parametrize("family", ["gamma", "shifted-lognormal", "shifted-normal", "weibull"])
@pytest.mark.parametrize("name", ["cyton2-loss", "competing-risk", "branching-destiny"])
def test_slopes_agree_with_differences(name, family):
    model = kinetics.create("model", name, lifetime=family).with_parameters(["disintegration_mean"])
    data = kinetics.create("assay", model.assay).planned(Plan([20, 50, 110], 4), model.statuses)
    evaluate, row = model.bind(data.design), np.array([list(scattered(model, 3).values())])
    sloped = evaluate(row, np.ones(row.size, bool), Accuracy.EXACT)[0]
    steps = 1e-4 * np.diag(row[0])
    up, down = (evaluate(row + sign * steps, None, Accuracy.EXACT)[:, 0] for sign in (1, -1))
    assert np.abs((up - down) / 2e-4 - sloped[1:] * row.T).max() < 1e-3 * sloped[0].max()


@pytest.mark.parametrize("family", ALL_FAMILIES)
def test_a_clock_is_the_distribution_that_scipy_knows(family):
    clock = Clock.named("x", kinetics.create("lifetime", family))
    values = {name: {"x_mean": 20.0, "x_sd": 13.0, "x_shift": 4.0}[name] for name in clock.names}
    known, times, shares = (
        distribution(family, values, "x"),
        np.arange(0.5, 90),
        np.array([0.01, 0.7]),
    )
    assert clock.pdf(times, values) == pytest.approx(known.pdf(times), rel=1e-7)
    assert clock.cdf(times, values) == pytest.approx(known.cdf(times), rel=1e-7)
    assert clock.quantile(shares, values) == pytest.approx(known.ppf(shares), rel=1e-7)
    drawn = clock.sample(np.random.default_rng(0), 40_000, values)
    assert drawn.mean() == pytest.approx(known.mean(), rel=0.02)


def test_summaries_of_roederers_example():
    found = summarise(np.array([1.0, 0, 0, 8]))
    names = ("percent_divided", "division_index", "proliferation_index", "expansion_index")
    assert [found[name] for name in (*names, "replication_index")] == [50, 1.5, 3, 4.5, 8]
    assert found["bound_only"]
