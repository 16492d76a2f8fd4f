"""Recovery studies, and the reproductions that are built on them."""

import io

import numpy as np
import pandas as pd
import pytest

from kinetics_core import Estimate
from kinetics_core.fitting.recovery import Outcome, recovery
from kinetics_plugins.reproductions.miao_published import ERRORS
from kinetics_plugins.reproductions.miao_scenarios import mean_times, scenario


def test_the_figures_of_a_worked_example():
    found = [(9, 8, 9.5), (10, 9, 12), (12, 11, None), (13, None, None)]
    outcomes = [Outcome({"a": Estimate("a", *e), "b": Estimate("b", 1, fixed=True)}) for e in found]
    (row,) = recovery({"a": 10, "b": 1}, [*outcomes, Outcome(failure="no cells")])
    assert (row["bias_percent"], row["error_percent"], row["fits"]) == (10, 15, 4)
    assert (row["coverage_percent"], row["closed_percent"]) == (50, 50)
    assert row["rmse"] == pytest.approx(np.sqrt(14 / 4))


def test_four_times_the_wells_halve_the_intervals(run, tmp_path):
    words = (
        "survival --times 0,30,60,90 --last-generation 0 --set founders=1000 --datasets 30 --csv"
    )
    code, out, _ = run("recover", *words.split(), "--plan", "replicates=12", "--out", tmp_path)
    table = pd.read_csv(io.StringIO(out)).set_index(["parameter", "plan"])
    base, more = table.loc["death_mean", "width_percent"]
    assert code == 0
    assert 0.35 < more / base < 0.6
    assert table.coverage_percent.mean() > 85
    assert (tmp_path / "recovery.csv").read_text() == out
    assert "replicates=12" in (tmp_path / "report.html").read_text()


def test_dead_cells_help_to_time_death(registry):
    table = registry.recover(
        "branching-2",
        {"founders": 2000},
        times=[0, 30, 50, 70, 90],
        plans={"dead": {"dead": True}},
        datasets=5,
        fit={"intervals": False},
    )
    live, both = table[table.parameter == "first_death_mean"].rmse
    assert both < live / 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("cyton2 --times 0,50 --dead", "has none"),
        ("cyton --times 0,50 --plan replicates=1.5", "whole number"),
        ("cyton --times 0,50 --plan dead=perhaps", "true or false"),
        ("cyton --times 0,50 --plan wells=3", "no option 'wells'"),
        ("cyton --times 0,50 --datasets 0", "datasets is 0"),
        ("cyton --times 50 --replicates 1", "too few points"),
    ],
)
def test_mistakes_exit_with_a_message(run, words, message):
    code, _, error = run("recover", *words.split())
    assert code == 2
    assert message in error


def test_culture_noise_whitens_the_counts_of_one_run(registry):
    plan = {"times": range(0, 100, 8), "last_generation": 3, "dead": False}
    table = registry.simulate("birth-death", {"founders": 1e5}, **plan)
    plain, white = (
        registry.fit(table, "birth-death", noise=noise).residuals.reshape(-1, 4)[1:]
        for noise in ("sqrt", "culture")
    )
    assert white.std() == pytest.approx(1, abs=0.3)
    following = [np.corrcoef(r[1:].ravel(), r[:-1].ravel())[0, 1] for r in (plain, white)]
    assert abs(following[1]) < 0.3
    assert following[1] < following[0]


def test_the_scenarios_are_the_papers():
    for number in (1, 2):
        assert mean_times(scenario(number)[1]) == [40, 8, 60, 60]
    assert np.min([rows[-1] for rows in ERRORS[2].values()], axis=0).tolist() == [
        11.6,
        23,
        14,
        58.8,
    ]


def test_one_run_of_scenario_1_has_the_expected_cells(run):
    table = pd.read_csv(io.StringIO(run("reproduce", "miao", "--counts")[1]))
    counts = table[table.time == 96]["count"].tolist()
    assert [counts[2], counts[6]] == pytest.approx([73_370, 10_209], rel=0.04)


def test_miao_is_beaten_on_a_data_set(run, tmp_path):
    code, out, _ = run("reproduce", "miao", "--datasets", 1, "--own", "--out", tmp_path)
    errors = pd.read_csv(tmp_path / "errors.csv").set_index(["scenario", "model", "range"])
    row = errors.loc[1, "branching-3", "overall"]
    assert code == 0
    assert "(44.7)" in out
    for name in ("first_division", "division", "first_death", "death"):
        assert row[name] < row[f"{name}_published"] / 10
    assert (tmp_path / "figures" / "miao-table-4.svg").exists()


def test_hyriens_full_model_wins_and_a_users_file_is_kept(run, tmp_path):
    (tmp_path / "counts.csv").write_text("my own")
    code, out, _ = run("reproduce", "hyrien", "--datasets", 1, "--out", tmp_path)
    assert code == 0
    assert "ranks first on 1 of 1" in out
    assert (tmp_path / "counts.kept-1.csv").read_text() == "my own"


@pytest.mark.parametrize("paper", ["miao", "hyrien", "renner"])
def test_an_unusable_folder_is_refused_before_the_work(run, tmp_path, paper):
    (tmp_path / "file").touch()
    code, out, error = run("reproduce", paper, "--datasets", 1, "--out", tmp_path / "file")
    assert (code, out) == (2, "")
    assert "not a folder" in error


def test_other_assays_are_recovered_through_their_own_simulator(registry):
    plan = {"times": [1, 2, 4, 7], "concentrations": [0, 0.3, 1, 3], "replicates": 6}
    table = registry.recover("hill-time", **plan, datasets=3, fit={"intervals": False})
    assert table.set_index("parameter").error_percent["lc50 time=2.0"] < 20


def test_the_mirror_optimum_of_scenario_2_is_escaped(registry):
    model, values = scenario(2)
    values |= {
        "p_divide": 0.61,
        "first_division_mean": 22.4,
        "division_mean": 6.3,
        "death_mean": 73,
    }
    table = registry.predict(model, values, times=range(0, 121, 12), last_generation=10)
    assert registry.fit(table.drop(columns="dead"), model).values == pytest.approx(values, rel=0.01)
