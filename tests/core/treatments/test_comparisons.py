import json

import attrs
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import kinetics_registry as kinetics
from kinetics_core import Derived, Model, Parameter, treatments
from kinetics_core.report import page_files
from kinetics_core.report.prose.treatments import summary
from kinetics_core.report.sections.treatments import sections
from kinetics_core.treatments.analysis import analysed
from kinetics_core.treatments.sources.fitted import Readings

TIMES = (0, 24, 40, 48, 64, 72, 96, 120)
TRUTH = {"first_division_mean": 38, "destiny_mean": 62, "death_mean": 85, "death_sd": 25}


def counts(changes, seed=1, model="cyton2"):
    rng, parts = np.random.default_rng(seed), []
    for name, values in changes.items():
        clean = kinetics.predict(model, (TRUTH if model == "cyton2" else {}) | values, times=TIMES)
        for replicate in (1, 2, 3):
            well = np.repeat(rng.lognormal(0, 0.05, len(TIMES)), len(clean) // len(TIMES))
            count = rng.poisson(0.3 * well * clean["count"]) / 0.3
            part = clean[["time", "generation"]].assign(count=count)
            parts.append(part.assign(condition=name, replicate=replicate))
    return pd.concat(parts, ignore_index=True)


def table(results, name, *index):
    return results.to_frame(name).set_index(list(index)).sort_index()


@pytest.fixture(scope="module")
def drugs():
    """A slows the cycle, with half its effect at 3; B delays the first division."""
    cycle = {dose: {"cycle": 10 + 6 * dose / (dose + 3)} for dose in (1, 3, 10)}
    late = {"first_division_mean": 46}
    changes = {"none": {}, **{f"A{dose}": change for dose, change in cycle.items()}, "B": late}
    changes |= {"sum": cycle[3] | late, "more": {"cycle": 15} | late}
    changes["resting"] = {"first_division_mean": 400, "death_mean": 50}
    doses = {"A (nM)": [0, 1, 3, 10, 0, 3, 1, 0], "B (nM)": [0, 0, 0, 0, 5, 5, 5, 0]}
    conditions = pd.DataFrame({"condition": list(changes), **doses})
    return kinetics.compare(
        counts(changes), ["survival", "cyton2"], control="none", conditions=conditions
    )


def test_the_changed_parameters_are_found_and_no_others(drugs):
    rows = table(drugs, "treatments", "condition", "parameter").query("kind == 'parameter'")
    found = rows[rows["verdict"].isin(["higher", "lower"])]
    assert set(found.index) == {
        *((name, "cycle") for name in ("A1", "A3", "A10", "sum", "more")),
        *((name, "first_division_mean") for name in ("B", "sum", "more")),
        ("resting", "death_mean"),
    }
    assert found.loc[("A3", "cycle"), "effect"] == pytest.approx(1.3, rel=0.04)
    assert set(rows["model"]) == {"cyton2"}


def test_division_gets_no_verdict_in_cells_that_do_not_divide(drugs):
    row = table(drugs, "treatments", "condition", "parameter").loc["resting", "cycle"]
    assert row["verdict"] == "no verdict" and pd.isna(row["effect"]) and "resting" in row["note"]


def test_the_half_effect_dose_is_recovered_or_declined(drugs):
    rows = table(drugs, "half_effects", "drug", "parameter")
    assert 1 < rows.loc[("A", "cycle"), "low"] < 3 < rows.loc[("A", "cycle"), "high"] < 10
    assert "no dependence" in rows.loc[("A", "death_mean"), "note"]
    assert rows.loc["B", "half_effect_dose"].isna().all()


def test_only_the_synergy_departs_from_the_sum(drugs):
    rows = table(drugs, "combinations", "condition", "parameter").query("kind == 'parameter'")
    assert list(rows.index[rows["verdict"] != "not detected"]) == [("more", "cycle")]
    assert rows.loc[("more", "cycle"), "effect"] == pytest.approx(15 / 11.5, rel=0.06)


def test_the_summary_and_the_page_say_so(drugs):
    assert "A3 against none: cycle +" in summary(drugs)
    files = page_files("Drugs", sections(drugs))
    assert {"treatment-effects", "doses-1", "combinations"} <= {
        name.split("/")[-1].removesuffix(".svg") for name in files
    }


@attrs.frozen
class Line(Model):
    """A model whose tests have closed forms."""

    assay = "generation-counts"
    parameters = (Parameter("start", 100, -1e4, 1e4), Parameter("slope", 1, -100, 100))

    def predict(self, values, design):
        return values["start"] + values["slope"] * design["time"]

    def derived(self, values, data):
        return [Derived("level", values["start"] + 10 * values["slope"], at={"time": 10.0})]


def lines(slopes, seed=2):
    rng, time = np.random.default_rng(seed), np.repeat([0.0, 5, 10, 20], 6)
    return pd.concat(
        pd.DataFrame(
            {"condition": name, "time": time, "replicate": np.tile(range(6), 4), "generation": 0}
        ).assign(count=1000 + slope * time + rng.normal(0, 5, len(time)))
        for name, slope in slopes.items()
    )


def compare_lines(data, **options):
    return kinetics.compare(data, [Line()], noise="constant", **options)


def test_a_linear_model_gets_the_regressions_interval():
    data = lines({"a": 1, "b": 2})
    rows = table(compare_lines(data, control="a"), "treatments", "label")
    a, b = (stats.linregress(part["time"], part["count"]) for _, part in data.groupby("condition"))
    reach = stats.t.ppf(0.975, 44) * np.hypot(a.stderr, b.stderr)
    slope = rows.loc["slope"]
    assert slope["measure"] == "difference"
    assert slope["effect"] == pytest.approx(b.slope - a.slope, rel=1e-4)
    assert slope["high"] - slope["effect"] == pytest.approx(reach, rel=0.05)
    ratio = (b.intercept + 10 * b.slope) / (a.intercept + 10 * a.slope)
    assert rows.loc["level at time 10", "effect"] == pytest.approx(ratio)


def test_an_effect_follows_a_lopsided_interval():
    results = compare_lines(lines({"a": 1, "b": 2}), control="a")
    control, treated = results
    slope = treated.parameters["slope"]
    lopsided = {**treated.parameters, "slope": attrs.evolve(slope, low=slope.value - 10)}
    results = attrs.evolve(results, fits=[control, attrs.evolve(treated, parameters=lopsided)])
    row = table(analysed(results), "treatments", "label").loc["slope"]
    assert row["verdict"] == "not detected" and row["high"] - row["effect"] < 0.6
    assert row["effect"] - row["low"] == pytest.approx(10, rel=0.01)


def test_compounds_are_compared_by_their_lc50():
    rng, doses = np.random.default_rng(4), np.array([0, 1, 3, 10, 30, 100, 300.0])
    wells = [
        (name, time, dose, replicate, rng.normal(1000, 40) / (1 + (dose / half) ** 2))
        for name, scale in (("known", 1), ("potent", 0.25))
        for time in (1, 2, 7)
        for half in [scale * (10 + 30 / time)]
        for dose in doses
        for replicate in (1, 2, 3)
    ]
    data = pd.DataFrame(wells, columns=["condition", "time", "concentration", "replicate", "value"])
    rows = table(kinetics.compare(data, ["hill-time"], control="known"), "treatments", "parameter")
    assert rows.loc["lc50", "verdict"].tolist() == ["lower"] * 3
    assert rows.loc["lc50", "effect"].tolist() == pytest.approx([0.25] * 3, rel=0.1)


def test_copied_wells_cancel_in_a_difference():
    data = lines({"a": 1, "b": 1})
    start = (data["time"] == 0).to_numpy()
    data.loc[start, "count"] = np.tile(data["count"].to_numpy()[:6], 2)
    results = compare_lines(data, control="a")
    row = table(results, "treatments", "label").loc["start"]
    parts = [part for _, part in data.groupby("condition")]
    variance = sum(stats.linregress(p["time"], p["count"]).intercept_stderr ** 2 for p in parts)
    weights = np.linalg.pinv(np.vander(parts[0]["time"], 2))[1] ** 2
    reach = stats.t.ppf(0.975, 44) * np.sqrt(variance * weights[6:].sum() / weights.sum())
    assert row["high"] - row["effect"] == pytest.approx(reach, rel=0.15)


def test_a_joint_fit_tests_what_is_free_and_what_is_shared():
    data = lines({"a": 1, "b": 2, "c": 1})
    right = compare_lines(data, control="a", share=["start"])
    rows = table(right, "treatments", "label", "condition")
    assert "start" not in rows.index
    assert rows.loc["slope", "verdict"].tolist() == ["higher", "not detected"]
    assert right.treatments["sharing"]["verdict"] == ["not detected"]
    assert right.treatments["overall"]["verdict"] == ["differs", "not detected"]
    wrong = compare_lines(data, share=["slope"]).treatments["sharing"]
    assert (wrong["verdict"], wrong["restrictions"]) == (["differs"], [2])


def test_groups_have_the_donor_as_their_unit():
    slopes = {"a1": 1, "a2": 3, "b": 4, "c": 2.5, "d": 5, "e": 7, "f": 4.5}
    conditions = pd.DataFrame(
        {"condition": list(slopes), "donor": list("aabcdef"), "group": list("xxxxyyy")}
    )
    results = compare_lines(lines(slopes), conditions=conditions)
    fitted = [entry.values["slope"] for entry in results]
    welch = stats.ttest_ind(fitted[4:], [np.mean(fitted[:2]), *fitted[2:4]], equal_var=False)
    row = table(results, "groups", "label").loc["slope"]
    assert (row["donors"], row["reference_donors"]) == (3, 3)
    assert row["p_value"] == pytest.approx(welch.pvalue)
    assert any("groups-1" in name for name in page_files("Groups", sections(results)))


@pytest.mark.parametrize(
    ("truth", "verdict"), [("smith-martin", "fits better"), ("birth-death", "not detected")]
)
def test_nested_models_are_tested(truth, verdict):
    results = kinetics.compare(counts({"a": {}}, model=truth), ["birth-death", "smith-martin"])
    nested = treatments.tables(results)["nested"]
    assert (nested["verdict"], nested["on_bound"]) == ([verdict], [1])


def test_nothing_applies_to_a_plain_fit():
    results = compare_lines(lines({"a": 1, "b": 2}))
    assert not (treatments.tables(results) or summary(results))
    assert sections(results) == []


def test_the_command_line_prints_the_tables_as_json(run, tmp_path):
    counts({"none": {}, "drug": {"cycle": 13}}).to_csv(tmp_path / "counts.csv", index=False)
    (tmp_path / "table.csv").write_text("condition,control\ndrug,none\n")
    words = ("fit", tmp_path / "counts.csv", "--model", "cyton2", "--json")
    code, out, _ = run(*words, "--conditions", tmp_path / "table.csv")
    rows = json.loads(out)["treatments"]["treatments"]
    assert code == 0 and [r["parameter"] for r in rows if r["verdict"] == "higher"] == ["cycle"]


def test_cells_that_never_halve_survive_longer():
    data = counts({"WT": {}, "KO": {"death_mean": 2000}})
    (change,) = (c for c in kinetics.compare(data, ["cyton2"]).changes if c.quantity == "survival")
    halved = stats.lognorm.median(np.sqrt(np.log1p((25 / 85) ** 2)), scale=85**2 / np.hypot(85, 25))
    assert (change.condition, change.verdict, change.high) == ("KO", "higher", None)
    assert 1.2 < change.low < TIMES[-1] / halved


def test_a_real_knockout_of_apoptosis_survives_longer(shared):
    results = kinetics.compare(shared / "counts/MR-70.csv", ["branching"], control="WT")
    (change,) = (c for c in results.changes if c.quantity == "survival")
    assert change.verdict == "higher" and "cohort number" in change.test


def test_a_test_that_fails_costs_only_its_own_verdict(monkeypatch):
    def singular(*_):
        raise np.linalg.LinAlgError

    monkeypatch.setattr(Readings, "spreads", singular)
    rows = table(compare_lines(lines({"a": 1, "b": 2}), control="a"), "treatments", "label")
    assert set(rows["verdict"]) == {"no verdict"}


def test_donors_within_a_compound_are_paired():
    rng, halves = np.random.default_rng(0), np.array([1.5, 3, 6, 12, 20])
    shifts = np.array([1.3, 1.5, 1.4, 1.25, 1.6])
    wells = [
        (name, donor, dose, replicate, rng.normal(1000, 1) / (1 + dose / half))
        for name, own in (("known", halves), ("weaker", halves * shifts))
        for donor, half in zip("abcde", own)
        for dose in (0, 0.3, 1, 3, 10, 30, 100)
        for replicate in (1, 2)
    ]
    columns = ["condition", "donor", "concentration", "replicate", "value"]
    changes = kinetics.compare(pd.DataFrame(wells, columns=columns), control="known").changes
    change = next(change for change in changes if change.quantity == "lc50")
    limits = np.exp(stats.ttest_1samp(np.log(shifts), 0).confidence_interval())
    assert (change.low, change.high) == pytest.approx(limits, rel=0.02)
    assert (change.verdict, change.test) == ("higher", "paired t test on donors")
