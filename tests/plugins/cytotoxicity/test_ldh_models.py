import io

import mpmath
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad

from kinetics_core import Accuracy, Model, Plan
from kinetics_plugins.cytotoxicity.assay import Cytotoxicity
from kinetics_plugins.cytotoxicity.chain import log_alive, states
from kinetics_plugins.cytotoxicity.estimators.ratios import Ratio
from kinetics_plugins.cytotoxicity.models.hill_floor import HillFloor
from kinetics_plugins.cytotoxicity.models.hill_time import HillTime
from kinetics_plugins.cytotoxicity.models.hormesis import Hormesis
from kinetics_plugins.cytotoxicity.models.ldh_dose import LdhDose
from kinetics_plugins.cytotoxicity.models.ldh_power import LdhPower
from kinetics_plugins.cytotoxicity.simulator import LdhWells

P1 = {"d0": 0, "a0": 0.0636, "d1": 0.0370, "a1": 0.0008}
P2 = {"d0": 0.0787, "a0": 0.0787, "d1": 0.0477, "a1": 0.0008}
D = {"d0": 1.1, "a0": 3.3, "d1": 1.7, "a1": 5.1}
TRANSFORMS = ("linear", "log", "exp", "sqrt", "saturating")
CURVES = [*map(LdhDose, TRANSFORMS), LdhPower(), HillTime(), HillFloor(), Hormesis()]
rates = st.one_of(st.just(0.0), st.floats(1e-3, 30))


def planned(times, doses, replicates=1):
    return Cytotoxicity().planned(Plan(times, concentrations=doses, replicates=replicates))


@pytest.mark.parametrize(
    ("t", "a", "b", "e", "d", "expected"),
    [
        (0.7, 2, 4.5, 0.3, 3.5, (0.416011157945, 0.118635933714, 0.534647091659)),
        (0.5, 10, 30, 0, 10, (0.291383147832, 0.0768559812695, 0.368239129102)),
        (1, 1.5, 0, 0, 1.5, (0.223130160148, 0.334695240223, 0.557825400371)),
        (1, 1.5, 0, 0, 1.500000001, (0.223130160148, 0.334695240055, 0.557825400204)),
    ],
)
def test_state_probabilities_match_the_reference_values(run, t, a, b, e, d, expected):
    _, out, _ = run("predict", "ldh-time", "--set", f"a={a},b={b},e={e},d={d}", "--times", t)
    table = pd.read_csv(io.StringIO(out))
    assert list(table) == ["time", "concentration", "value"]
    assert [*states(t, a, d, b, e), table.value[0]] == pytest.approx(expected, abs=1e-11)


@given(st.floats(0, 2), rates, rates, rates, rates, st.sampled_from([None, 0, 1e-12, 1e-8]))
def test_survival_matches_a_matrix_exponential_at_high_precision(t, a, b, e, d, gap):
    if gap is not None:
        b, e, d = 0, 0, a + gap
    with mpmath.workdps(50):
        a_, b_, e_, d_ = map(mpmath.mpf, (a, b, e, d))
        exact = mpmath.expm(mpmath.matrix([[-a_ - e_, b_], [a_, -b_ - d_]]) * t)
    assert np.exp(log_alive(t, a, d, b, e)) == pytest.approx(float(sum(exact[:, 0])), abs=1e-13)


@pytest.mark.parametrize(
    ("values", "ratios", "lc50", "healthy", "stressed"),
    [
        (P1, (0.733162771869, 0.139343108956), (54.0775040424, 7.35748961886), (14, 7), (2.7, 6.5)),
        (
            P2,
            (0.718147753617, 0.160491214677),
            (53.8246798858, 10.3126362007),
            (11.5, 6.3),
            (1.8, 5),
        ),
    ],
)
def test_propofol_fits_give_the_published_figures(values, ratios, lc50, healthy, stressed):
    data, found = planned((7, 14), (10, 100)), {}
    assert LdhDose().predict(values, data.design)[[0, 3]] == pytest.approx(ratios, abs=1e-11)
    for figure in LdhDose().derived(values, data):
        found.setdefault(figure.name, []).append(float(figure.value))
    assert found["lc50"] == pytest.approx(lc50, abs=1e-9)
    assert found["time_healthy"] == pytest.approx(healthy, rel=0.01)
    # Published in days at 10 µM, and in hours at 100 µM.
    assert np.multiply(found["time_stressed"], (1, 24)) == pytest.approx(stressed, rel=0.011)


def test_moments_and_density_of_the_ratio_match_the_reference_values():
    ratio = Ratio.of(LdhDose(), D, {"time": 0.5, "concentration": 0.4}, 100, 3)
    found = ratio.first_order_mean, ratio.normal_variance**0.5, ratio.second_order_mean
    assert found == pytest.approx((0.755598774194, 0.068423078034, 0.756353653805), abs=1e-11)
    assert ratio.density(0.8) == pytest.approx(4.66832995173, abs=1e-9)
    assert quad(ratio.density, 0, 2)[0] == pytest.approx(1)


@pytest.mark.parametrize("model", CURVES, ids=repr)
@given(seed=st.integers(0, 999))
def test_lethal_concentrations_lie_on_the_curve(model, seed):
    rng, data = np.random.default_rng(seed), planned((0.5, 3), (1,))
    values = {
        p.name: np.clip(p.value * rng.lognormal(0, 1), p.lower, p.upper) for p in model.parameters
    }
    for i, figure in enumerate(model.derived(values, data)[:8]):
        if figure.name == "ec50":
            continue
        alive, reached = 1 - int(figure.name[2:]) / 100, np.isfinite(figure.value)
        at = {
            "time": np.array([figure.at["time"]]),
            "concentration": figure.value if reached else 1e9,
        }
        signal = model.predict(values, at)
        assert signal == pytest.approx(alive, abs=1e-9) if reached else signal > alive
        batch = {name: np.array([value]) for name, value in values.items()}
        assert model.derived_each(batch, data, np.array([i])) == pytest.approx(float(figure.value))


def test_single_waiting_times_equal_those_of_the_full_list():
    data = planned((7, 14), (10, 30, 100))
    every = [float(figure.value) for figure in LdhDose().derived(P2, data)]
    batch = {name: np.full(len(every), value) for name, value in P2.items()}
    assert LdhDose().derived_each(batch, data, np.arange(len(every))) == pytest.approx(every)


def test_no_lc50_exists_while_a_step_that_ignores_the_compound_keeps_half_alive():
    lc10, lc50 = LdhDose().lethal(P1 | {"a1": 0}, np.array(7.0), np.array([0.9, 0.5]))
    assert np.exp(-0.0636 * 7) > 0.5 and lc50 == np.inf and lc10 < 10


@pytest.mark.parametrize(
    "model",
    [LdhDose("log"), LdhPower(), LdhPower(equal="slopes"), LdhDose(equal="rates")],
    ids=repr,
)
def test_exact_slopes_agree_with_differences(model):
    design = planned((0, 0.5, 2), (0, 0.3, 2)).design
    values = np.array([[p.value for p in model.parameters]]) * [[1], [1.3]]
    values[1, 0] *= 2
    varied = np.array([p.lower < p.upper for p in model.parameters])
    exact, rough = (
        b(design)(values, varied, Accuracy.FIT)
        for b in (model.bind, lambda d: Model.bind(model, d))
    )
    assert exact[:, [True, *varied]] == pytest.approx(rough[:, [True, *varied]], abs=1e-5)


def test_simulated_wells_have_binomial_and_lognormal_variance():
    design = planned((0.5,), (0.4,), 20_000).design
    alive, control = (np.exp(log[0]) for log in LdhDose().log_alive(D, design))
    drawn = LdhWells(100, 0.1).simulate(LdhDose(), D, design, np.random.default_rng(1))
    assert drawn.mean() == pytest.approx(alive / control, rel=0.003)
    assert drawn.var() / drawn.mean() ** 2 == pytest.approx(
        (1 + (1 - alive) / (100 * alive)) * 1.01 - 1, rel=0.04
    )
