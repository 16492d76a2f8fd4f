import json
import re

import attrs
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import kinetics_registry as kinetics
from kinetics_core import InputError, Model, Parameter
from kinetics_core.inference.claims import withheld
from kinetics_core.report import report_files
from kinetics_core.report.sections.estimates import forest_panels
from kinetics_plugins.counts.plots import CountPlots

IDLE = {"first_division_mean": 400.0, "first_division_sd": 20.0}


@pytest.fixture(scope="module")
def one(counts):
    return kinetics.compare(counts({"CpG": {}}), ["survival", "cyton2", "birth-death"])


@pytest.fixture
def page(parse):
    def written(results):
        found = parse(report_files(results)["report.html"])
        assert not re.findall(".{60}could not be (?:drawn|written).{90}", found.text)
        return found

    return written


def test_the_report_leads_with_the_generating_model_and_holds_every_plot(one, parse):
    files = report_files(one)
    found = parse(files["report.html"])
    assert "Of 3 models, cyton2 describes CpG best, clearly ahead of birth-death" in found.text
    ranking = found.rows[[row[0] for row in found.rows].index("Rank") :]
    assert [row[1] for row in ranking[1:4]] == ["cyton2", "birth-death", "survival"]
    (cycle,) = (row for row in found.rows if row[0] == "cycle")
    assert float(cycle[1]) == pytest.approx(9.5, rel=0.05)
    plots = "totals by-generation by-generation-log by-harvest by-harvest-log lifetimes residuals"
    assert {f"figures/{name}-CpG.svg" for name in [*plots.split(), "profiles"]} <= set(files)
    assert "ranked by AICc" in found.text
    assert "profile-likelihood" in found.text
    assert "The worst miss" not in found.text


def test_a_wrong_model_is_said_to_lack_fit_and_the_methods_state_what_was_fixed(counts, page):
    results = kinetics.compare(
        counts({"a": {}}), ["birth-death", "survival"], fix={"founders": 8e3}
    )
    text = page(results).text
    assert re.search(
        r"The best fit misses the data by \d+%.*worst miss is at \d+ h, generation", text
    )
    assert "founders was fixed at 8000." in text


def test_no_model_presents_division_times_where_nothing_divided(counts, page):
    results = kinetics.compare(counts({"idle": IDLE}), ["cyton2", "branching-2", "survival"])
    found = page(results)
    assert "little or no division" in found.text.partition("Data and fit")[2].partition("Data")[0]
    named = {row[0] for row in found.rows}
    assert "death_mean" in named
    assert not [name for name in named if re.match("cycle|(first_)?division_|destiny_", name)]
    assert not {"cycle (h)", "First division", "Destiny"} & set(found.texts)


def test_a_fit_that_missed_the_lack_of_division_is_withheld_too(counts):
    results = kinetics.compare(counts({"idle": IDLE}), ["cyton2", "survival"])
    fits = [attrs.evolve(e, doubts=[]) if e.model == "cyton2" else e for e in results]
    (unwarned,) = (e for e in fits if e.model == "cyton2")
    hidden = withheld(unwarned, attrs.evolve(results, fits=fits))
    assert "cycle" in hidden
    assert "founders" not in hidden


def test_the_forest_has_a_bar_for_each_condition_that_divided(counts):
    results = kinetics.compare(counts({"a": {}, "idle": IDLE, "b": {"cycle": 13}}), ["cyton2"])
    forest = forest_panels(results)["cycle"]
    bars = {forest.y.ticks[m.y[0]]: m.x.tolist() for m in forest.marks if m.style.line != "none"}
    cycles = {name: results.best(name).parameters["cycle"] for name in "ab"}
    assert bars == {name: [e.low, e.high] for name, e in cycles.items()}


def test_summaries_follow_the_worked_example_and_mark_pooled_wells(counts):
    table = counts({"a": {}})
    wells = table.time == 60
    table.loc[wells, "count"] = [1000, 0, 0, 8000, 0, 0] * 2
    results = kinetics.compare(table, ["cyton2"], intervals=False)
    summaries = results.to_frame("summaries").set_index(["time", "replicate"])
    indices = ["division", "proliferation", "expansion", "replication"]
    row = summaries.loc[60, "1"]
    assert [row[f"{name}_index"] for name in indices] == [1.5, 3, 4.5, 8]
    assert row.percent_divided == 50
    wide = table.pivot(index=["time", "replicate"], columns="generation", values="count")
    pooled = wide[5] > 0.05 * wide.sum(axis=1)
    assert pooled.any()
    assert summaries.bound_only.tolist() == pooled.tolist()


def test_the_fitted_table_gives_back_each_rss(one):
    fitted = one.to_frame("fitted")
    squares = ((fitted.observed - fitted.expected) ** 2).groupby(fitted.model).sum()
    assert squares.to_dict() == pytest.approx({e.model: e.rss for e in one})


def test_curves_pass_through_the_fitted_values_inside_their_bands(one):
    fit = one.best().fit
    for g, panel in enumerate(CountPlots(fit).by_generation()):
        rows, line, (band,) = fit.data["generation"] == g, panel.marks[0], panel.bands
        at = np.interp(fit.data["time"][rows], line.x, line.y)
        assert at == pytest.approx(fit.expected[rows], abs=0.5)
        assert (band.low - 1 <= line.y).all()
        assert (line.y <= band.high + 1).all()


def test_dead_counts_are_drawn(counts, page):
    table = counts({"a": {}})
    results = kinetics.compare(table.assign(dead=0.1 * table["count"]), ["birth-death"])
    assert {"Wells, dead", "Fit, dead"} <= set(page(results).texts)


@attrs.frozen
class Outside(Model):
    assay = "generation-counts"
    parameters = (Parameter("size", 1e3, 1, 1e8),)

    def predict(self, values, design):
        return values["size"] / (1.0 + design["generation"])


@attrs.frozen
class Broken(Outside):
    def predict(self, values, design):
        raise ValueError("no <b>luck</b>")


def test_a_model_without_clocks_is_reported_beside_one_that_failed(counts, page):
    found = page(kinetics.compare(counts({"a": {}}), [Outside(), Broken()]))
    assert "1 fit failed" in found.text
    assert "no <b>luck</b>" in found.text
    assert "Fitted lifetimes" not in found.text


def test_a_joint_fit_with_awkward_names_stays_inside_its_folder(counts, tmp_path, parse):
    names = ["<script>", "=1+1", "$x^$", "../a", "_a"]
    table = counts(dict.fromkeys(names, {}))  # noqa: RUF024
    results = kinetics.compare(table, ["cyton2"], share=["cycle"], control="_a")
    found = parse(results.save(tmp_path / "out").read_text("utf-8"))
    assert "script" not in found.tags
    assert "could not be" not in found.text
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    forest = parse((tmp_path / "out/figures/forest.svg").read_text("utf-8"))
    assert set(names) <= set(forest.texts)
    assert "\n=1+1" not in (tmp_path / "out/summaries.csv").read_text("utf-8")


@pytest.mark.parametrize(
    "kind",
    [
        None,
        "generations-log",
        "total",
        "cohort",
        "lifetimes",
        "observed",
        "profile:cycle",
        "ranking",
    ],
)
def test_results_draw_on_a_given_axis(one, kind):
    ax = Figure().add_subplot()
    assert one.draw(ax, kind) is ax
    assert ax.lines


def test_the_total_plot_shows_the_wells_totals(one, counts):
    totals = counts({"CpG": {}}).groupby(["time", "replicate"])["count"].sum()
    points = one.best().fit.draw(kind="total").lines[-1]
    assert points.get_ydata() == pytest.approx(totals.to_numpy())


def test_an_unknown_kind_is_answered_with_a_suggestion(one):
    with pytest.raises(InputError, match="lifetimes"):
        one.draw(kind="lifetime")


def test_a_notebook_shows_estimates_and_a_plot(one, parse):
    for subject in (one, one.best(), one.best().fit):
        found = parse(subject._repr_html_())
        assert "svg" in found.tags
        assert "body" not in found.tags
        assert [row for row in found.rows if row[0] == "cycle" and " to " in row[2]]


def test_the_demo_recovers_the_drugs_effect(run, tmp_path):
    assert run("demo", "--out", tmp_path)[0] == 0
    fits = json.loads((tmp_path / "results.json").read_text("utf-8"))["fits"]
    best = {fit["condition"]: fit for fit in fits if fit["rank"] == 1}
    for name, cycle in (("control", 9.5), ("drug", 12)):
        assert best[name]["model"].startswith("cyton2")
        assert best[name]["parameters"]["cycle"]["value"] == pytest.approx(cycle, rel=0.05)
    assert len(pd.read_csv(tmp_path / "counts.csv")) == 2 * 9 * 3 * 8


def test_the_demo_does_not_replace_a_users_counts(run, tmp_path):
    (tmp_path / "counts.csv").write_text("mine")
    code, _, error = run("demo", "--out", tmp_path)
    assert (code, (tmp_path / "counts.csv").read_text()) == (2, "mine")
    assert "--out" in error


def test_the_real_unstimulated_control_is_said_not_to_divide(shared, page):
    data = kinetics.read(shared / "counts/drugs-rapa-mpa.csv", condition="unstimulated")
    found = page(kinetics.compare(data, ["cyton2", "survival"]))
    assert "little or no division" in found.text
    assert "cycle" not in {row[0] for row in found.rows}
