import json

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import kinetics_registry as kinetics
from kinetics_core.inference.nested import nested_test
from kinetics_core.output import as_rows
from kinetics_plugins.cytotoxicity.models.ldh_time import EQUAL_STEPS


def figures(entry, name="lc50"):
    return {d.at["time"]: d for d in entry.derived if d.name == name}


def hill(t, c):
    return 1 / (1 + (c / (20 + 100 / t)) ** 3)


def test_noiseless_readings_give_back_their_rates_whatever_each_plates_level(wells):
    table = wells(cv=0)
    table["group"] = table.replicate % 2
    table["value"] *= (1 + table.group) * table["time (d)"]
    expected = {"a0": 0.0636, "a1": 0.0008, "d0": 0.03, "d1": 0.037}
    assert kinetics.fit(table, "ldh-dose").values == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("curve", "winners"),
    [
        (None, ("ldh-dose", "ldh-power")),
        (hill, ("hill-time",)),
        (lambda t, c: 0.05 + 0.95 * hill(t, c), ("hill-floor",)),
        (lambda t, c: (1 + c / 10) / (1 + (c / 30) ** 3), ("hormesis",)),
    ],
)
def test_the_model_that_made_the_data_ranks_first(wells, curve, winners):
    assert kinetics.compare(wells(curve), intervals=False).best().model in winners


def test_constant_noise_is_least_squares_on_values_over_their_control_mean(wells):
    table = wells(hill, times=(5,))
    ratio = table.value / table.value[table["concentration (uM)"] == 0].mean()

    def curve(c, ec50, h):
        return 1 / (1 + (c / ec50) ** h)

    best = optimize.curve_fit(curve, table["concentration (uM)"], ratio, (30, 2))[0]
    fit = kinetics.fit(table, "hill-time", noise="constant")
    assert fit.values == pytest.approx({"ec50": best[0], "h": best[1]}, rel=1e-4)
    assert fit.rss == pytest.approx(
        ((curve(table["concentration (uM)"], *best) - ratio) ** 2).sum()
    )


def test_the_interval_is_where_a_refit_with_free_levels_reaches_the_f_threshold(wells):
    table = wells(hill, times=(5,), cv=0.1)
    fit = kinetics.fit(table, "hill-time", noise="levels")
    root = np.sqrt(fit.problem.noise.variances(fit.data)[0])

    def least(ec50):
        def misses(x):
            return (
                x[0] / (1 + (fit.data["concentration"] / ec50) ** x[1]) - fit.data.observed
            ) / root

        return 2 * optimize.least_squares(misses, (1000, 3)).cost

    spare = len(table) - 3
    for end in fit.uncertainty.interval("lc50", {"time": 5}):
        rise = (least(end) - fit.objective) / (fit.objective / spare)
        assert rise == pytest.approx(stats.f.ppf(0.95, 1, spare), rel=0.03)


def test_weights_learn_the_coefficient_of_variation(wells):
    spread = kinetics.fit(wells(cv=0.1, n=30), "ldh-dose").problem.noise.spreads["drug"]
    assert spread.proportional**0.5 == pytest.approx(0.1, rel=0.1)
    assert spread.misfit == 0


def test_dead_wells_that_agree_closely_do_not_decide_a_curve_that_misfits(wells):
    def floor(t, c):  # No Hill curve levels off above 0.
        return 0.03 + 0.97 / (1 + (c / 10) ** 4)

    table = wells(floor, times=(5,), cv=0.05, doses=(0, 1, 3, 6, 10, 16, 30, 100, 300, 1000))
    fit = kinetics.fit(table, "hill-time", noise="levels")
    assert fit.problem.noise.spreads["drug"].misfit > 0
    assert fit.values["ec50"] == pytest.approx(10.2, rel=0.1)


def test_the_likelihood_of_released_ldh_counts_the_error_of_the_lysis_mean(wells):
    table = wells(hill, times=(5,), maximum=1200.0, lysis_wells=2)
    fit = kinetics.fit(table, "hill-time")
    noise, y, curve = fit.problem.noise, fit.data.observed, fit.expected
    variance, shared = noise.variances(fit.data)
    inverse = np.linalg.inv(covariance := np.diag(variance) + shared[0])
    misses = y - curve * (curve @ inverse @ y) / (curve @ inverse @ curve)
    scale = misses @ inverse @ misses / len(y)
    exact = stats.multivariate_normal(cov=scale * covariance).logpdf(misses)
    assert shared[0] > 0 and fit.log_likelihood == pytest.approx(exact)
    assert noise.observations(fit.data, curve, fit.residuals) == pytest.approx(y)


def test_means_without_replicates_are_fitted_too(wells):
    means = wells().groupby(["time (d)", "concentration (uM)"], as_index=False).value.mean()
    lc50, whole = (figures(kinetics.compare(t, ["ldh-dose"])[0])[7] for t in (means, wells()))
    assert lc50.low < whole.value < lc50.high


def test_an_untreated_time_course_gives_p_and_w(wells):
    def curve(t, c):
        return np.exp(-2 * t) * (np.cosh(t) + 2 * np.sinh(t))

    table = wells(curve, cv=0.002, times=np.arange(11) / 4, doses=(0,))
    table["group"] = table["time (d)"]  # A plate for each time must not absorb the course.
    (entry,) = results = kinetics.compare(table)
    found = {d.name: d.value for d in entry.derived}
    assert entry.model == "ldh-time"
    assert [found["p"], found["w"], found["lifetime"]] == pytest.approx([2, 1, 4 / 3], rel=0.02)
    assert results.tables["nested_models"]["p_f"][1] < 1e-6


@pytest.mark.parametrize("estimator", ["least-squares", "ratio-likelihood", "ratio-least-squares"])
def test_a_boundary_restriction_halves_the_p_value(wells, estimator):
    def curve(t, c):
        return np.exp(-2 * t) * (np.cosh(t / 5) + 10 * np.sinh(t / 5))

    fit = kinetics.fit(
        wells(curve, 0.001, times=np.arange(6) / 4, doses=(0,)), "ldh-time", estimator=estimator
    )
    test = nested_test(EQUAL_STEPS.fit(fit, np.random.default_rng(0)), fit, 1)
    assert test.likelihood_ratio > 0.1
    assert test.p_likelihood_ratio == pytest.approx(stats.chi2.sf(test.likelihood_ratio, 1) / 2)
    assert test.p_f == pytest.approx(stats.f.sf(test.f, 1, test.degrees_of_freedom) / 2)


def test_the_nested_table_rejects_what_is_false(wells):
    table = kinetics.compare(wells(cv=0.1), ["ldh-power"], intervals=False).tables["nested_models"]
    rows = {row["restriction"]: row for row in as_rows(table)}
    assert all(
        rows[name]["p_f"] < 0.01 for name in ("equal slopes", "equal rates", "one slope zero")
    )
    assert rows["h = 1"]["p_f"] > 0.05 and rows["equal rates"]["restrictions"] == 2


@pytest.mark.parametrize("estimator", ["ratio-likelihood", "ratio-least-squares"])
def test_the_papers_estimators_agree_with_a_general_optimiser(wells, estimator):
    table, cells = wells(cv=0.03), 500
    fit = kinetics.fit(
        table, "ldh-dose", estimator={"use": estimator, "cells": cells}, fix={"d0": 0.03}
    )
    t, c = table["time (d)"].to_numpy(), table["concentration (uM)"].to_numpy()
    z = (table.value / table.value.where(c == 0).groupby(t).transform("mean")).to_numpy()

    def moments(logs):
        a0, a1, d1 = np.exp(logs)
        s, s0 = (
            (d * np.exp(-a * t) - a * np.exp(-d * t)) / (d - a)
            for a, d in ((a0 + a1 * c, 0.03 + d1 * c), (a0, 0.03))
        )
        r = s / s0
        return (
            r,
            np.sqrt((s * (1 - s) + r**2 * s0 * (1 - s0) / 4) / cells / s0**2 + 1 / 12 / cells**2),
            r * (1 + (1 - s0) / (4 * cells * s0)),
        )

    start = np.log([fit.values[name] for name in ("a0", "a1", "d1")])
    if estimator == "ratio-likelihood":
        best = optimize.minimize(
            lambda x: -stats.norm.logpdf(z, *moments(x)[:2]).sum(), start + 0.01
        )
        assert fit.log_likelihood == pytest.approx(-best.fun, abs=1e-3)
        assert start == pytest.approx(best.x, abs=2e-3)
    else:
        best, covariance = optimize.curve_fit(lambda _, *x: moments(x)[2], t, z, start + 0.01)
        limits = np.exp(best[1] + np.array([-1.96, 1.96]) * covariance[1, 1] ** 0.5)
        assert (fit.estimates["a1"].low, fit.estimates["a1"].high) == pytest.approx(
            limits, rel=1e-3
        )


def test_both_readings_are_reported_and_ordered_by_slope(wells):
    results = kinetics.compare(wells(), ["ldh-dose"], start={"a1": 0.04, "d1": 0.001})
    first, second = (part for _, part in results.to_frame("waiting_times").groupby("reading"))
    assert results[0].values["d1"] > results[0].values["a1"]
    assert list(first.healthy) == list(second.stressed)
    assert (first.healthy_low < 1 / (0.0636 + 0.0008 * first.concentration)).all()


def donor_table(wells, factors):
    return pd.concat(
        wells(lambda t, c, f=f: hill(t, c / f), seed=i, times=(5,), donor=f"D{i}")
        for i, f in enumerate(factors)
    )


def test_donors_get_their_own_lc50_a_test_and_a_wider_interval(wells):
    results = kinetics.compare(donor_table(wells, (0.6, 1, 1.7)), ["hill-time"])
    donors, pooled = results.to_frame("donors"), figures(results[0])[5]
    assert list(donors.lc50) == pytest.approx([24, 40, 68], rel=0.1)
    assert donors.p_donors_alike[0] < 1e-6 and "Donors differ" in " ".join(results[0].warnings)
    logs = np.log(donors.lc50)
    limits = np.exp(stats.t.interval(0.95, 2, logs.mean(), stats.sem(logs)))
    assert (pooled.low, pooled.high) == pytest.approx(limits)
    alike = kinetics.compare(donor_table(wells, (1, 1, 1)), ["hill-time"])
    assert alike.to_frame("donors").p_donors_alike[0] > 0.05


def test_donors_that_cannot_be_fitted_alone_are_said_to_be_pooled(wells):
    sparse = wells(hill, times=(5,), doses=(0, 64), n=1, donor="sparse")
    results = kinetics.compare(pd.concat([donor_table(wells, (1,)), sparse]), ["ldh-dose"])
    assert "donors are not compared" in " ".join(results[0].warnings)


def test_compounds_are_compared_jointly_and_against_a_control(wells):
    weaker = wells(lambda t, c: hill(t, c / 2), seed=1, times=(5,)).assign(condition="weaker")
    table = pd.concat([wells(hill, times=(5,)), weaker])
    results = kinetics.compare(table, ["hill-time"], share=["h"], control="drug", noise="levels")
    assert results[0].values["h"] == results[1].values["h"] == pytest.approx(3, rel=0.05)
    assert figures(results[1])[5].value / figures(results[0])[5].value == pytest.approx(2, rel=0.1)


@pytest.mark.parametrize("cv", [0, 0.1])
def test_a_flat_response_gives_a_statement_and_no_numbers(wells, cv):
    for entry in kinetics.compare(wells(lambda t, c: 1.0 + 0 * c, cv=cv)):
        assert "flat" in entry.warnings[0]
        assert all(d.value is d.high is None for d in entry.derived)
        top = entry.fit.data["concentration"].max()
        assert {d.low for d in entry.derived if d.name == "lc50"} == {top}
        assert all(d.low is None for d in entry.derived if not d.name.startswith("lc"))


def test_an_lc50_that_is_not_reached_is_not_given(wells):
    for entry in kinetics.compare(wells(lambda t, c: hill(t, c / 12), cv=0.02)):
        lc50 = figures(entry)[3]
        assert lc50.value is None and "above the highest tested concentration, 256 uM" in lc50.note
        assert "above-range" in lc50.flags
        assert figures(entry, "lc10")[14].value < 256


def test_an_lc50_below_every_tested_concentration_is_not_invented(wells):
    for entry in kinetics.compare(wells(lambda t, c: 1.0 * (c == 0), cv=0.1)):
        assert figures(entry)[7].value is None and "below the lowest" in figures(entry)[7].note
        assert figures(entry)[7].flags == ("below-range",)


def test_a_fall_between_two_concentrations_is_bounded_on_both_sides(wells):
    table = wells(lambda t, c: np.where(c < 30, 1.0, 0.0), cv=0.1)
    table["value"] += np.random.default_rng(0).normal(0, 20, len(table))
    for entry in kinetics.compare(table, ["hill-time", "ldh-power"]):
        assert all(16 <= d.low < d.value < d.high <= 64 for d in figures(entry).values())


def test_figures_outside_the_tested_range_are_marked(wells):
    entry = kinetics.compare(wells(), [{"use": "ldh-dose", "times": [5, 28]}])[0]
    assert "extrapolated" in figures(entry)[28].note and figures(entry)[5].note == ""
    assert "extrapolated below" in figures(entry, "lc10")[14].note
    assert [figures(entry)[t].flags for t in (5, 28)] == [(), ("extrapolated",)]


def test_diverging_rates_give_no_waiting_times(wells):
    entry = kinetics.compare(wells(lambda t, c: hill(t + 30, c / 3) * 0.9 + 0.1), ["ldh-dose"])[0]
    assert "rates diverge" in " ".join(entry.warnings)
    assert all(d.value is None for d in entry.derived if d.name == "lifetime")


def test_wells_without_controls_are_named(wells):
    table = wells()
    some = table[(table["concentration (uM)"] > 0) | (table["time (d)"] > 3)]
    results = kinetics.compare(some, ["ldh-dose"], intervals=False)
    assert "No controls in drug (time 3)" in results.notes[0] and list(figures(results[0])) == [
        7,
        14,
    ]


def test_hepatocyte_fits_reach_the_best_known_sums_of_squares(shared, run):
    path = shared / "ldh" / "hepatocytes.csv"
    best = pd.read_csv(shared / "expected" / "hepatocytes-rss.csv", index_col="condition")
    columns = {"ldh-dose": "rss_linear", "ldh-power": "rss_power", "hill-time": "rss_hill_time"}
    _, out, _ = run(
        "compare",
        path,
        "--noise=constant",
        "--no-intervals",
        "--json",
        "--models",
        ",".join(columns),
    )
    fits = json.loads(out)["fits"]
    for model, column in columns.items():
        close = [
            f["rss"] < 1.02 * best[column][f["condition"]] for f in fits if f["model"] == model
        ]
        assert sum(close) >= 28


def test_the_demo_writes_every_part_of_the_report(run, tmp_path):
    assert run("demo", "cytotoxicity", "--out", tmp_path)[0] == 0
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "could not be written" not in page and "Nested models" in page and "Lack of fit" in page
    drawn = {path.stem for path in tmp_path.glob("figures/*.svg")}
    assert {"dose-response", "time-by-dose", "waiting-times"} <= drawn
    again = kinetics.load(tmp_path / "results.json").to_frame("lethal_concentrations")
    lc50 = again.query("condition == 'propofol' and name == 'lc50' and time == 7").iloc[0]
    assert lc50.low < 53.8246798858 < lc50.high


def test_the_reproduction_sets_its_figures_beside_the_published_ones(run, tmp_path):
    code, out, _ = run("reproduce", "renner", "--datasets", 1, "--out", tmp_path)
    table = pd.read_csv(tmp_path / "renner.csv")
    assert code == 0 and "58–78 / 77–87" in out and table.estimator.nunique() == 3
    assert table[table.measure.str.startswith("bias")]["mean"].abs().median() < 0.02
