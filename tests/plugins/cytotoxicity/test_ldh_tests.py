"""Tests between fits belong to their estimator, and are made once, while the study runs."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import kinetics_registry as kinetics
from kinetics_core import Problem
from kinetics_core.inference.nested import nested_test
from kinetics_plugins.cytotoxicity.estimators.paper import PaperEstimator
from kinetics_plugins.cytotoxicity.models.dose_chain import EQUAL_TERMS

ESTIMATORS = ["least-squares", "ratio-likelihood", "ratio-least-squares"]


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_conditions_differ_only_if_their_truths_do(wells, estimator):
    tables = [wells(seed=i, cv=0.1).assign(condition=name) for i, name in enumerate("ABC")]
    tables[2]["concentration (uM)"] *= 4
    results = kinetics.compare(pd.concat(tables), ["ldh-dose"], estimator=estimator, control="A")
    assert results.treatments["overall"]["verdict"] == ["not detected", "differs"]
    effects = results.to_frame("treatments").query("condition == 'B'")
    assert not effects["verdict"].isin(["higher", "lower"]).any()


def test_the_papers_tests_are_those_of_its_own_objectives(wells):
    table, rng = wells(cv=0.02), np.random.default_rng(0)
    for name in ESTIMATORS[1:]:
        full = kinetics.fit(table, "ldh-dose", estimator={"use": name, "cells": 1000})
        equal = EQUAL_TERMS["rates"].fit(full, rng)
        test = nested_test(equal, full)
        f = (equal.rss - full.rss) / 2 / (full.rss / 56)
        assert (test.f, test.degrees_of_freedom) == pytest.approx((f, 56), rel=0.02)
        gain = 2 * (full.log_likelihood - equal.log_likelihood)
        assert test.likelihood_ratio == pytest.approx(gain)
        assert full.n_parameters == 4 + (name == "ratio-least-squares")


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_saving_loading_and_reporting_never_fit(wells, estimator, run, tmp_path, monkeypatch):
    table = pd.concat(
        wells(seed=3 * i + j, n=2, donor=f"D{j}").assign(condition=name)
        for i, name in enumerate("AB")
        for j in range(2)
    )
    results = kinetics.compare(table, ["ldh-dose"], estimator=estimator, control="A")

    def refuse(*arguments, **options):
        pytest.fail("something was fitted")

    monkeypatch.setattr(Problem, "gram", refuse)
    monkeypatch.setattr(PaperEstimator, "fit", refuse)
    monkeypatch.setattr(PaperEstimator, "refit", refuse)
    results.save(tmp_path / "a")
    assert run("report", tmp_path / "a" / "results.json", "--out", tmp_path / "b")[0] == 0
    tables = {path.name: path.read_text() for path in (tmp_path / "a").glob("*.csv")}
    assert {"nested_models.csv", "donors.csv", "overall.csv"} <= tables.keys()
    assert tables == {path.name: path.read_text() for path in (tmp_path / "b").glob("*.csv")}
    loaded = kinetics.load(tmp_path / "a" / "results.json")[0].whole
    assert loaded.log_likelihood == pytest.approx(results[0].whole.log_likelihood)
    assert loaded.uncertainty.method == results[0].whole.uncertainty.method


def test_estimates_of_format_1_get_the_flags_of_a_new_run():
    stored = Path(__file__).parents[2] / "stored" / "format-1"
    old, new = (
        [d.flags for entry in results for d in entry.derived if d.name != "ec50"]
        for results in (kinetics.load(stored / "ldh"), kinetics.run(stored / "ldh.toml"))
    )
    assert old == new and any(old)


def test_donors_are_tested_by_their_extra_sum_of_squares(wells):
    parts = [wells(seed=i, donor=f"D{i}") for i in range(3)]
    options = {"estimator": "ratio-least-squares", "intervals": False}
    pooled = kinetics.compare(pd.concat(parts), ["ldh-dose"], **options)
    apart = sum(kinetics.compare(part, ["ldh-dose"], **options)[0].rss for part in parts)
    p = stats.f.sf((pooled[0].rss - apart) / 8 / (apart / 168), 8, 168)
    assert pooled.tables["donors"]["p_donors_alike"][0] == pytest.approx(p, rel=0.02)


def test_groups_and_the_donors_within_a_condition_keep_a_table_each(wells, tmp_path):
    table = pd.concat(
        wells(seed=3 * i + j, n=2, donor=f"D{j}").assign(condition=name)
        for i, name in enumerate("ABCD")
        for j in range(2)
    )
    groups = pd.DataFrame({"condition": list("ABCD"), "group": list("xxyy")})
    kinetics.compare(table, ["hill-time"], conditions=groups, out=tmp_path)
    assert "group" in pd.read_csv(tmp_path / "donors.csv")
    assert "lc50" in pd.read_csv(tmp_path / "cytotoxicity_donors.csv")
    assert "could not be" not in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("fall", [0.03, 0.05, 0.06, 0.07, 0.09])
def test_a_response_is_flat_unless_the_f_test_rejects_no_effect(wells, fall):
    table = wells(lambda t, c: 1 - fall * c / 256, times=(5,), n=3, cv=0.03, seed=2)
    (entry,) = kinetics.compare(table, ["hill-time"], noise="constant", intervals=False)
    ratio = table.value / table.value[:3].mean()
    p = stats.f.sf((np.square(ratio - 1).sum() - entry.rss) / 2 / (entry.rss / 12), 2, 12)
    assert any(doubt.code == "flat" for doubt in entry.doubts) == (p > 0.05)


def test_a_screen_corrects_for_its_number_of_samples(tmp_path):
    levels = {"untreated": 0.3, "lysis": 1.5, "weak": 0.333, "strong": 0.9, "a": 0.3, "b": 0.305}
    readings = np.array(list(levels.values())) + np.array([[-0.015], [0], [0.015]])
    for name, cells in (("plate", readings), ("map", [list(levels)] * 3)):
        grid = pd.DataFrame(cells, index=list("ABC"), columns=range(1, 7))
        grid.reindex(index=list("ABCDEFGH"), columns=range(1, 13)).to_csv(tmp_path / f"{name}.csv")
    data = kinetics.read(tmp_path / "plate.csv", layout=tmp_path / "map.csv")
    found = kinetics.compare(data, noise="constant", out=tmp_path / "out").to_frame("samples")
    p = 2 * stats.t.sf(np.array([0.033, 0.6, 0, 0.005]) / (0.015 * np.sqrt(2 / 3)), 6)
    assert list(found.p_value) == pytest.approx(p, rel=0.01)
    assert list(found.p_adjusted) == pytest.approx(np.minimum(p * [3, 4, 1, 2], 1), rel=0.01)
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert p[0] < 0.05 and "1 of 4 samples released more LDH" in page
