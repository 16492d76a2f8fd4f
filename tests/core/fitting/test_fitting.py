from types import SimpleNamespace

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import kinetics_registry as kinetics
from core.simulated import CYTON2, TIMES, Line, experiment, line_data
from kinetics_core import Criterion, Declined, InputError, Setting
from kinetics_core.fitting.coordinates import Coordinates
from kinetics_registry.terminal import summary


@pytest.fixture(scope="module")
def noisy():
    return kinetics.read(experiment())


@pytest.mark.parametrize("estimator", ["least-squares", "desqp", "lmfit"])
def test_every_estimator_recovers_noiseless_parameters(estimator):
    fit = kinetics.fit(
        kinetics.predict("cyton2", CYTON2, times=TIMES), "cyton2", estimator=estimator
    )
    assert fit.values == pytest.approx(CYTON2, rel=2e-3)


@pytest.mark.parametrize("method", ["leastsq", "lbfgsb", "slsqp"])
def test_lmfit_methods_reach_the_default_optimum(noisy, method):
    fit = kinetics.fit(noisy, "cyton2", estimator={"use": "lmfit", "method": method, "starts": 1})
    assert fit.objective == pytest.approx(kinetics.fit(noisy, "cyton2").objective, rel=1e-3)


def test_a_constraint_holds_and_saves_a_parameter(noisy):
    tie = {"use": "lmfit", "constraints": {"death_sd": "max(0.3 * death_mean, 10)"}}
    fit = kinetics.fit(noisy, "cyton2", estimator=tie)
    assert fit.values["death_sd"] == pytest.approx(0.3 * fit.values["death_mean"])
    assert fit.problem.size == 7
    mean, sd = fit.estimates["death_mean"], fit.estimates["death_sd"]
    assert (sd.low, sd.high) == pytest.approx((0.3 * mean.low, 0.3 * mean.high), rel=0.01)


@pytest.mark.parametrize("formula", ["open('x')", "cycle.real", "deth_mean", "[1][0]", "1 +"])
def test_a_constraint_is_only_arithmetic(noisy, formula):
    with pytest.raises(InputError, match="constraint"):
        kinetics.fit(noisy, "cyton2", tie={"death_sd": formula})


def test_fixed_values_and_bounds_hold(noisy):
    fit = kinetics.fit(noisy, "cyton2", fix={"founders": 7000}, bounds={"cycle": (11, 20)})
    assert (fit.values["founders"], fit.values["cycle"]) == pytest.approx((7000, 11))
    assert any("cycle is on its lower bound" in doubt.text for doubt in fit.doubts())


@given(st.lists(st.floats(0, 1), min_size=13, max_size=13), st.floats(0, 0.9))
def test_fates_sum_to_at_most_one_anywhere_in_the_box(shares, fixed):
    parameters = kinetics.create("model", "branching-3").parameters
    box = Coordinates(parameters, {"p_die": Setting(fixed=fixed)}, ["p_first_die"])
    x = (box.lower + np.array(shares[1:]) * (box.upper - box.lower))[None]
    values = box.decode(x)[0]
    named = dict(zip((p.name for p in parameters), values[0]))
    assert named["p_first_divide"] + named["p_first_die"] <= 1 + 1e-12
    assert named["p_divide"] + fixed <= 1 + 1e-12
    assert box.decode(box.encode(values))[0] == pytest.approx(values, abs=1e-9)


def test_dead_counts_are_fitted_with_their_disintegration():
    truth = {"p_first_divide": 0.6, "p_divide": 0.6, "death_mean": 30, "disintegration_mean": 25}
    table = experiment(truth, "branching", dead=True)
    fit = kinetics.fit(table, {"use": "branching", "changes": []})
    assert {name: fit.values[name] for name in truth} == pytest.approx(truth, rel=0.2)
    assert (
        "disintegration_mean" not in kinetics.fit(table.drop(columns="dead"), "activation").values
    )


@pytest.mark.parametrize("noise", ["constant", "sd"])
def test_the_likelihood_is_the_normal_density(noise):
    table = line_data()
    fit = kinetics.fit(table, Line(), noise=noise, fix={"extra": 0})
    slope, level = np.polyfit(table["time"], table["count"], 1)
    assert (fit.values["level"], fit.values["slope"]) == pytest.approx((level, slope))
    density = stats.norm.logpdf(table["count"], fit.expected, np.sqrt(fit.rss / len(table)))
    assert fit.log_likelihood == pytest.approx(density.sum())


def test_the_log_likelihood_includes_the_transforms_jacobian():
    fit = kinetics.fit(line_data(), Line(), noise="log", fix={"extra": 0})
    offset, width = fit.problem.noise.offset_for(fit.data), np.sqrt(fit.objective / len(fit.data))
    density = stats.lognorm.logpdf(fit.data.observed, width, -offset, fit.expected + offset)
    assert fit.log_likelihood == pytest.approx(density.sum())


@pytest.mark.parametrize(
    ("rss", "parameters", "published"),
    [
        (59.0, 13, (35.1, 59.7, 45.1)),
        (59.9, 11, (31.8, 52.6, 38.8)),
        (60.2, 11, (32.1, 52.9, 39.1)),
        (42.1, 13, (18.6, 43.2, 28.6)),
        (42.0, 11, (14.5, 35.3, 21.5)),
        (49.4, 11, (22.4, 43.2, 29.4)),
    ],
)
def test_table_3_of_miao_follows_from_its_rss(rss, parameters, published):
    # The paper drops the likelihood's constant, and has 49 observations.
    likelihood = -49 / 2 * np.log(rss / 49)
    fit = SimpleNamespace(n_parameters=parameters, data=range(49), log_likelihood=likelihood)
    scores = [
        kinetics.create("criterion", name).score(fit, None) for name in ("aic", "bic", "aicc")
    ]
    # The printed AICc has its correction cut to a whole number: 10 for 10.4, and 7 for 7.14.
    correction = scores[2] - scores[0]
    assert correction == pytest.approx(2 * parameters * (parameters + 1) / (48 - parameters))
    assert [*scores[:2], scores[0] + int(correction)] == pytest.approx(published, abs=0.06)


def test_leaving_out_harvests_gives_the_press_statistic():
    table = line_data()
    results = kinetics.compare(
        table, [Line()], noise="constant", fix={"extra": 0}, criteria="cv-rmse"
    )
    design = np.vander(table["time"], 2)
    hat = design @ np.linalg.pinv(design)
    errors = (table["count"] - hat @ table["count"]) / (1 - np.diag(hat))
    assert results[0].criteria["cv-rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-4)


def test_the_generating_model_ranks_first_and_weights_sum_to_one(noisy):
    results = kinetics.compare(noisy, ["birth-death", "cyton2", "branching-2"], intervals=False)
    assert results.best().model == "cyton2"
    assert sum(entry.weights["aicc"] for entry in results) == pytest.approx(1)


def test_a_joint_fit_shares_a_value_and_counts_copied_wells_once():
    first, second = experiment(), experiment(CYTON2 | {"destiny_mean": 55}, seed=1, condition="B")
    second.loc[second["time"] == 0, "count"] = first.loc[first["time"] == 0, "count"]
    fit = kinetics.fit(pd.concat([first, second]), "cyton2", share="cycle")
    assert len(fit.data) == 2 * len(first) - 27
    assert fit.values["cycle"] == pytest.approx(9.5, rel=0.03)
    assert [fit.values[f"destiny_mean[{c}]"] for c in "AB"] == pytest.approx([70, 55], rel=0.03)


def test_empty_wells_after_full_ones_are_left_out_and_exclusions_recorded():
    table = experiment()
    table.loc[table["time"] == 144, "count"] = 0.0
    results = kinetics.compare(table, "cyton2", exclude="time=24,replicate=2", intervals=False)
    assert len(results[0].fit.data) == len(table) - 27 - 9
    assert "placeholders" in " ".join(results.notes) and "time=24,replicate=2" in " ".join(
        results.notes
    )


def test_the_published_series_has_one_optimum_from_any_seed(shared):
    data = kinetics.read(shared / "counts" / "SH1.119.xlsx")
    options = {"noise": "constant", "fix": {"founders": 7477.0917}}
    found = [kinetics.fit(data, "cyton2", seed=seed, **options).rss for seed in range(10)]
    assert found == pytest.approx([1.39893e9] * 10, rel=1e-5)


def test_an_unstimulated_control_gets_no_division_times(shared):
    data = kinetics.read(shared / "counts" / "drugs-rapa-mpa.xlsx", condition="unstimulated")
    entry = kinetics.compare(data, "cyton2")[0]
    assert "little or no division" in entry.warnings[0]
    assert (entry.parameters["cycle"].low, entry.parameters["cycle"].high) == (None, None)
    assert entry.parameters["death_mean"].low is not None


@attrs.frozen
class Choosy(Criterion):
    """Scores only fits with at most so many parameters."""

    most: int

    def score(self, fit, rng):
        return fit.rss if fit.problem.size <= self.most else Declined("it has too many parameters")


def test_a_fit_that_the_first_criterion_declines_is_not_ranked(tmp_path):
    data = kinetics.simulate("smith-martin", times=[0, 24, 48, 72], replicates=2, seed=1)
    models = ["birth-death", "smith-martin"]
    some = kinetics.compare(data, models=models, criteria=[Choosy(5), "aic"], intervals=False)
    assert [(e.model, e.rank) for e in some] == [("birth-death", 1), ("smith-martin", None)]
    assert some.best().model == "birth-death"

    none = kinetics.compare(data, models=models, criteria=[Choosy(0)], intervals=False)
    assert list(none.tables["ranking"]["rank"]) == [None, None]
    assert none[0].model == "smith-martin"  # The closer fit is shown, wherever it was listed.
    with pytest.raises(InputError, match=r"No model is ranked.*too many parameters"):
        none.best()
    assert "not ranked" in summary(none) and "ranks first" not in summary(none)
    assert "ven the best model" not in none.save(tmp_path).read_text(encoding="utf-8")
