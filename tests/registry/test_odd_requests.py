"""Odd but real experiments and options, as a user would type them."""

import json

import numpy as np
import pandas as pd
import pytest

from kinetics_core import InputError

TIMES = [0, 30, 50, 70, 90]


@pytest.fixture
def table(registry):
    clean = registry.predict("cyton2", times=TIMES, last_generation=5)
    wells = pd.concat(clean.assign(condition=c, replicate=r) for c in "abc" for r in (1, 2))
    wells["count"] *= np.random.default_rng(0).lognormal(0, 0.05, len(wells))
    return wells.reset_index(drop=True)


@pytest.fixture
def path(table, tmp_path):
    table.to_csv(tmp_path / "counts.csv", index=False)
    return tmp_path / "counts.csv"


@pytest.mark.parametrize(
    "words",
    [
        "birth-death --times 24,5000",
        "birth-death --times 100000",
        "cyton2 --set cycle=0.01 --times 100",
        "cyton2 --set founders=1e308 --set death_mean=2000 --times 100",
    ],
)
def test_an_exploding_prediction_is_refused(run, words):
    code, out, err = run("predict", *words.split())
    assert (code, out) == (2, "") and ("-fold by" in err or "no finite prediction" in err)


def test_a_vast_population_leaves_no_noise_in_early_generations(registry):
    found = registry.predict("birth-death", {"founders": 1}, times=[850], last_generation=3)
    early = found[:-1]
    assert (early["count"] + early["dead"] <= 2.0 ** early["generation"]).all()
    # Founders leave at 0.03/h, two thirds of them by division, and then grow at 0.04/h.
    assert found["count"].sum() == pytest.approx(0.04 / 0.07 * np.exp(0.04 * 850), rel=1e-5)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--start cycle=nan", "finite"),
        ("--fix cycle=9 --fix cycle=10", "twice"),
        ("--fix cycle=9 --bound cycle=10:12", "outside the bounds"),
        ("--control a --exclude a", "no values left"),
    ],
)
def test_contradictory_options_are_refused(run, path, words, cause):
    code, _, err = run("fit", path, "--model", "cyton2", *words.split())
    assert code == 2 and cause in err


def test_the_control_is_kept_beside_chosen_conditions(registry, table):
    study = registry.study(table, "cyton2", condition="c", control="a")
    assert study.data.conditions == ("a", "c")


def test_exclusions_may_overlap(registry, table):
    data = registry.read(table, exclude=["time=30", "time=30,replicate=2", "replicate=2"])
    assert len(data) == ((table.time != 30) & (table.replicate != 2)).sum()


def test_a_tied_parameter_does_not_cost_the_profiles(registry, table, tmp_path):
    tie = {"death_sd": "0.5 * death_mean"}
    registry.compare(table, "cyton2", condition="a", tie=tie, out=tmp_path)
    assert (tmp_path / "figures" / "profiles-a.svg").exists()


def test_percentages_headed_count_are_not_taken_for_cells(registry, table):
    totals = table.groupby(["condition", "time", "replicate"])["count"].transform("sum")
    table["count"] *= 100 / totals
    assert registry.study(table, "cyton2").noise.name == "proportions"
    marked = table.rename(columns={"count": "percent"}).assign(relative=1)
    assert registry.study(marked, "cyton2").noise.name == "proportions"


def test_a_missing_count_does_not_lower_the_stated_total(registry, table):
    table = table[table.condition == "a"].copy()
    table.loc[(table.time == 0) & (table.generation == 0), "count"] = 10_000
    table.loc[table.time == 90, "count"] = [100] * 11 + [np.nan]
    answers = registry.compare(table, "cyton2", intervals=False).answers
    assert [a.value for a in answers if (a.quantity, a.time) == ("total", 90)] == [600]


def test_resting_cells_get_no_division_times_or_nested_tests(run, table, tmp_path):
    table = table[table.condition == "a"].copy()
    undivided = 1e4 * np.exp(-table.time / 60) * (1 + 0.03 * table.replicate)
    table["count"] = np.where(table.generation == 0, undivided, 5.0 * (table.time == 50))
    table.to_csv(tmp_path / "rest.csv", index=False)
    words = ("compare", tmp_path / "rest.csv", "--models", "birth-death,smith-martin")
    _, out, _ = run(*words)
    (line,) = [line for line in out.splitlines() if " division_rate" in f" {line}"]
    assert line.startswith("not estimable:") and "Nested" not in out
    assert "nested" not in json.loads(run(*words, "--json")[1])["treatments"]


@pytest.mark.parametrize(
    "given", [{"times": "24"}, {"last_generation": 2.5}, {"values": {"cycle": None}}]
)
def test_a_malformed_plan_is_refused(registry, given):
    with pytest.raises(InputError):
        registry.predict("cyton2", **{"times": [24], **given})


def test_too_few_points_are_said_of_the_smallest_model(registry, table):
    with pytest.raises(InputError, match="'survival' has 3"):
        registry.compare(table[6:8], ["cyton2", "survival"])


def test_a_ranking_that_lacks_a_model_says_so(registry, table, tmp_path):
    table = table[(table.condition == "a") & (table.replicate == 1) & table.time.isin([50, 70])]
    registry.compare(table, ["cyton", "survival", "birth-death"], intervals=False, out=tmp_path)
    assert "could not score cyton" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_models_own_lifetime_outranks_the_common_one(registry, table):
    models = ["cyton2", {"use": "cyton2", "lifetime": "normal"}]
    study = registry.study(table, models, lifetime="gamma")
    assert [c.model.lifetime.name for c in study.candidates] == ["gamma", "normal"]


def test_trees_never_replace_the_model_file(run, tmp_path):
    source = "from kinetics_plugins.models.birth_death import BirthDeath\n"
    source += "class Mine(BirthDeath): 'Mine.'\n"
    (file := tmp_path / "mine.py").write_text(source)
    code, _, err = run("simulate", file, "--times", 5, "--set", "founders=5", "--trees", file)
    assert code == 2 and "overwrite" in err and file.read_text() == source
