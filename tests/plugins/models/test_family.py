"""The family model, against films of its own cells, simpler models and real lymphocytes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import kinetics_registry as kinetics
from kinetics_core import Accuracy, Plan

MODEL = kinetics.create("model", "family")
TIMES = np.array([0, 30, 44.5, 70, 130])
DESIGN = kinetics.create("assay", MODEL.assay).planned(Plan(TIMES, 6)).design
UNEVEN = {
    "division_spread": 1.0,
    "division_slowing": 0.2,
    "start_coupling": 0.8,
    "p_divide_ratio": 0.8,
    "burst_mean": 45,
    "death_mean": 55,
    "death_sd": 15,
    "death_stretch": 1.15,
    "p_survive": 0.3,
}


def live(model, values, last=6):
    table = kinetics.predict(model, values, times=TIMES, last_generation=last)
    return table["count"].to_numpy().reshape(len(TIMES), -1)


def scattered(model, seed):
    rng = np.random.default_rng(seed)
    return {p.name: min(p.value * rng.uniform(0.6, 1.5), p.upper) for p in model.parameters}


@given(st.integers(0, 10**6))
def test_founders_are_conserved_without_death(seed):
    values = scattered(MODEL, seed) | {"p_respond": 1, "p_survive": 1}
    behind = live("family", values, 50) @ 0.5 ** np.arange(51)
    assert behind == pytest.approx(values["founders"], rel=1e-9)


def test_equal_families_that_never_stop_are_those_of_cyton2():
    shared = {"first_division_mean": 37, "first_division_sd": 8, "p_respond": 0.6}
    plain = {"division_spread": 1e-9, "division_slowing": 0}
    plain |= {"p_divide": 1, "p_divide_ratio": 1, "burst_mean": 1e3, "division_mean": 11}
    endless = {"destiny_mean": 1e3, "death_mean": 2e3, "cycle": 11}
    expected = live("cyton2-loss", shared | endless)
    assert live("family", shared | plain) == pytest.approx(expected, rel=1e-6, abs=1e-3)


def test_cells_that_stop_in_generation_1_die_on_the_family_clock():
    values = {"founders": 1, "p_respond": 1, "p_divide": 0, "start_coupling": 0, "p_survive": 0.25}
    values |= {"first_division_mean": 40, "first_division_sd": 10, "death_mean": 90, "death_sd": 30}
    counts = kinetics.predict("family", values, times=TIMES, last_generation=2, lifetime="gamma")
    started, dead = stats.gamma(16, scale=2.5).cdf(TIMES), stats.gamma(9, scale=10).cdf(TIMES)
    expected = np.column_stack([1 - started, 2 * started * (1 - 0.75 * dead), 0 * TIMES])
    assert counts["count"].to_numpy() == pytest.approx(expected.ravel(), abs=1e-8)


@pytest.mark.parametrize("values", [{}, UNEVEN], ids=["typical", "uneven"])
def test_a_film_of_its_cells_shows_its_counts_and_division_times(values):
    values = MODEL.complete(values | {"founders": 20_000})
    cells = kinetics.simulate("family", values, times=[75], trees=True, seed=5)
    divided = cells[cells.fate == "divided"]
    first, again = divided[divided.generation == 0], divided[divided.generation > 0]
    assert (again.ended - again.born).mean() == pytest.approx(MODEL.cycle(values, 75), rel=0.01)
    if values["start_coupling"] < 0.5:  # Otherwise the slowest have yet to start.
        assert first.ended.mean() == pytest.approx(values["first_division_mean"], rel=0.01)
    alive = cells[(cells.born <= 70) & ~(cells.ended <= 70)].generation.clip(upper=4)
    assert np.bincount(alive) == pytest.approx(live("family", values, 4)[3], rel=0.08)


@pytest.mark.parametrize("lifetime", ["lognormal", "shifted-gamma", "exponential", "weibull"])
def test_jacobian_agrees_with_differences(lifetime):
    model = kinetics.create("model", "family", lifetime=lifetime)
    evaluate = model.bind(DESIGN)
    rows = np.array([list(scattered(model, seed).values()) for seed in range(3)])
    for row, found in zip(rows, evaluate(rows, np.ones(rows.shape[1], bool), Accuracy.EXACT)):
        up, down = (
            evaluate(row + step * np.diag(row), None, Accuracy.EXACT) for step in (1e-5, -1e-5)
        )
        error = (up - down)[:, 0] / 2e-5 - found[1:] * row[:, None]
        assert np.abs(error).max() < 1e-5 * found[0].max()


@pytest.mark.parametrize("name", [p.name for p in MODEL.parameters if p.lower == 0])
def test_a_search_can_leave_a_bound_of_zero(name):
    row = np.array([list(MODEL.complete({name: 0}).values())])
    column, evaluate = [p.name for p in MODEL.parameters].index(name), MODEL.bind(DESIGN)
    found = evaluate(row, np.ones(row.size, bool), Accuracy.EXACT)[0]
    row[0, column] = 1e-7
    slope = (evaluate(row, None, Accuracy.EXACT)[0, 0] - found[0]) / 1e-7
    assert found[1 + column] == pytest.approx(slope, abs=0.01 + 1e-4 * np.abs(slope).max())


def test_the_cycle_is_recovered_where_branching_finds_it_too_short():
    truth = MODEL.complete({"founders": 10_000, "division_spread": 0.7, "death_mean": 100})
    times = [0, 24, 36, 48, 60, 72, 84, 96, 120]
    data = kinetics.read(kinetics.simulate("family", truth, times=times, replicates=3, seed=1))
    family, branching = (kinetics.fit(data, name).values for name in ("family", "branching"))
    cycle = MODEL.cycle(truth, 120)
    assert MODEL.cycle(family, 120) == pytest.approx(cycle, rel=0.05)
    assert branching["division_mean"] < 0.9 * cycle


def test_filmed_cycles_are_found_within_a_tenth_at_the_median(shared):
    filmed = {"B-CpG": 10.81, "T-IL2": 14.51, "T-costimulation-1": 9.48, "T-costimulation-3": 9.35}
    errors = []
    for name, cycle in filmed.items():
        fit = kinetics.fit(shared / "experiments" / "films" / f"{name}.csv", "family")
        errors.append(abs(MODEL.cycle(fit.values, fit.data["time"].max()) / cycle - 1))
    assert np.median(errors) < 0.1


def test_it_outranks_branching_on_real_lymphocytes(shared):
    data = shared / "counts" / "MR-70.csv"
    results = kinetics.compare(data, ["branching", "family"], condition="WT", intervals=False)
    assert results.best().model == "family"
