"""The reference cases of counts, through the command line, with the tables that it promises."""

import io
import json

import pandas as pd
import pytest

import kinetics_registry as kinetics

FILMED = {"first_division", "cycle", "responding", "divisions", "survival"}
MEASURED = {"percent_divided", "division_index", "expansion_index", "total", "cohort"}
CYTON2 = ("fit", "--model", "cyton2")
BOTH = [CYTON2, ("compare",)]


@pytest.fixture
def cases(shared):
    return shared.parent / "cases"


@pytest.fixture
def analysed(cases, run):
    def analyse(name, command, *more):
        code, out, err = run(command[0], cases / name, *command[1:], *more, "--json", "--jobs", 1)
        assert code == 0 and "Warning" not in err
        found = json.loads(out, parse_constant=pytest.fail)
        for row in found["answers"]:
            assert row.keys() >= {"condition", "time", "concentration", "value", "unit"}
            assert row["quantity"] in (FILMED if row["models"] else MEASURED)
            assert_ordered(row["low"], row["value"], row["high"])
        for row in found["changes"]:
            assert row.keys() >= {"condition", "control", "within", "time", "p_value"}
            assert row["verdict"] in ("higher", "lower", "not detected", "none")
            assert (row["verdict"] == "none") == (row["p_adjusted"] is None)
            assert_ordered(row["low"], row["effect"], row["high"])
        assert bool(found["changes"]) == (len({a["condition"] for a in found["answers"]}) > 1)
        return found | {"said": err}

    return analyse


def assert_ordered(*values):
    known = [value for value in values if value is not None]
    assert known == sorted(known)


def answer(found, quantity):
    return next(row for row in found["answers"] if row["quantity"] == quantity)


def changed(found):
    return {
        (row["condition"], row["within"], row["quantity"]): row
        for row in found["changes"]
        if row["verdict"] in ("higher", "lower")
    }


def test_two_harvests_reach_the_best_optimum_or_fit_nothing(analysed):
    first = answer(analysed("answers/two-harvests.csv", CYTON2), "first_division")
    assert first["low"] < 36.8 < first["high"] < 45
    plain = analysed("answers/two-harvests.csv", ("compare",))
    assert {row["quantity"] for row in plain["answers"]} == MEASURED


@pytest.mark.parametrize("command", BOTH)
@pytest.mark.parametrize("name, control", [("identical-pair", "control"), ("harvest-noise", "A")])
def test_like_conditions_do_not_change(analysed, command, name, control):
    assert not changed(analysed(f"answers/{name}.csv", command, "--control", control))


def test_harvest_noise_is_not_called_a_difference_as_a_whole(cases, run):
    out = run("fit", cases / "answers/harvest-noise.csv", *CYTON2[1:], "--control", "A")[1]
    assert "No change is detected for B" in out.split("\n\n")[0]


def test_one_harvest_sets_no_upper_limit_on_the_founders(cases, run):
    out = run("fit", cases / "answers/one-harvest.csv", *CYTON2[1:])[1]
    assert "to open" in next(line for line in out.splitlines() if line.startswith("founders"))


def test_the_interval_holds_both_mirror_optima(analysed):
    command = "fit", "--model", "branching-2", "--lifetime", "exponential"
    first = answer(analysed("answers/mirror.csv", command), "first_division")
    assert first["low"] < 40 and first["high"] > 73


@pytest.mark.parametrize("command", [("fit", "--model", "survival"), ("compare",)])
def test_cells_that_never_die_survive_longer_by_a_stated_factor(analysed, command):
    found = changed(analysed("answers/no-death-in-ko.csv", command, "--control", "WT"))
    row = found["KO", "", "survival"]
    assert (row["verdict"], row["high"]) == ("higher", None) and row["low"] > 2


@pytest.mark.parametrize("command", BOTH)
def test_an_outlying_well_is_named_and_decides_nothing(analysed, command):
    found = analysed("answers/outlier-well.csv", command)
    assert "replicate 1 of control at 72 h" in found["said"]
    assert answer(found, "cycle")["value"] == pytest.approx(9.5, rel=0.02)


def test_copied_wells_give_a_result(analysed):
    assert answer(analysed("answers/copied-well.csv", CYTON2), "cycle")["high"]


@pytest.mark.parametrize(
    "name, cycle",
    [("percent", 10), ("percent-flowjo", 10), ("percent-under-100", 9.5), ("fixed-events", 9.5)],
)
def test_proportions_give_the_cycle_and_nothing_about_death(analysed, name, cycle):
    found = analysed(f"designs/{name}.csv", CYTON2)
    assert answer(found, "cycle")["value"] == pytest.approx(cycle, rel=0.02)
    assert not [
        a for a in found["answers"] if a["quantity"] in ("survival", "total") and a["value"]
    ]


def test_patients_differ_in_opposite_ways_in_two_media(analysed, cases):
    table = cases / "designs/donors-conditions.csv"
    found = changed(analysed("designs/donors-counts.csv", CYTON2, "--conditions", table))
    for within, ratio in (("medium", 1.25), ("IL-2", 0.8)):
        row = found["patient", within, "cycle"]
        assert row["low"] < ratio < row["high"] and row["control"] == "healthy"


@pytest.mark.parametrize(
    "name, conditions",
    [
        *((name, 2) for name in ("file-names.csv", "strain.csv", "phenotype.csv")),
        *((name, 2) for name in ("stacked-tables.csv", "merged-samples.xlsx")),
        ("two-factors.csv", 4),
    ],
)
def test_read_prints_a_column_for_each_factor(cases, run, name, conditions):
    table = pd.read_csv(io.StringIO(run("read", cases / "designs" / name)[1]), dtype=str)
    levels = table.iloc[:, 1 : table.columns.get_loc("time")]
    assert table["condition"].nunique() == conditions
    assert levels.empty or table["condition"].equals(levels.agg(", ".join, axis=1))


def test_real_percentages_with_the_undivided_peak_headed_1_have_not_divided_by_day_1(shared):
    table = pd.read_csv(shared / "experiments/luzyanina-percent.csv")
    for last in (3, 5):
        first = kinetics.read(table[table["day"] <= last]).to_frame().query("time == 24")
        assert first.query("generation == 0")["count"].min() > 95
