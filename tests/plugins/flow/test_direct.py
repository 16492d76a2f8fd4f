import json

import attrs
import numpy as np
import pytest

import kinetics_registry as kinetics
from kinetics_core import Accuracy
from kinetics_core.inference.bootstrap import Bootstrap, bootstrapped
from kinetics_plugins.flow.demo import TRUTH
from kinetics_plugins.flow.pseudo_likelihood import PseudoLikelihood


def gradient_errors(problem, x):
    """Compare the problem's own gradient with differences of its objective."""
    steps = 1e-5 * np.eye(problem.size)
    up, down = (problem.objective(x + s, Accuracy.EXACT) for s in (steps, -steps))
    own = 2 * problem.gram(x[None], Accuracy.EXACT)[0, 1:, 0]
    return np.abs(own - (up - down) / 2e-5).max() / np.abs(own).max()


@pytest.fixture(scope="module")
def fit(histograms):
    return kinetics.fit(histograms, "activation", bootstrap=30)


def test_the_activation_model_is_recovered(fit):
    assert fit.sampling == "bootstrap (wells)"
    for name, true in TRUTH.items():
        loose = name.endswith("_sd") or any(word in name for word in ("die", "death", "disint"))
        assert fit.values[name] == pytest.approx(true, rel=0.2 if loose else 0.06), name


def test_the_objective_has_the_gradient_that_it_claims(fit):
    assert gradient_errors(fit.problem, fit.x + 0.05) < 1e-3


def test_bins_are_scored_by_multinomial_deviance(fit):
    data, residuals = fit.data, PseudoLikelihood((1, 1, 1)).residuals(fit.data, fit.expected)
    rows = (data["kind"] == "bin") & (data["events"] * data.observed > 200)
    seen, mean = (data["events"][rows] * p[rows] for p in (data.observed, fit.expected))
    deviance = 2 * (seen * np.log(seen / mean) - seen + mean)
    assert residuals[rows] ** 2 == pytest.approx(deviance, rel=5e-3)
    back = PseudoLikelihood((1, 1, 1)).observations(data, fit.expected, residuals)
    assert back == pytest.approx(data.observed, rel=1e-5, abs=1e-7)


def test_empty_bins_do_not_hide_the_scatter_of_full_ones(fit):
    # Simulated cells are independent, so full bins scatter as sampling does. Residuals are
    # measured against the dispersion.
    bins = next(source for source in fit.uncertainty.sources() if source.name == "bin")
    assert bins.scale.max() ** 2 * fit.problem.noise.dispersion[0] == pytest.approx(1, abs=0.3)


def test_a_wrong_model_lacks_fit_and_gets_wider_intervals(fit, histograms):
    assert fit.uncertainty.lack_of_fit().p_value > 0.01
    wrong, profiled = (kinetics.fit(histograms, "smith-martin", bootstrap=n) for n in (30, 0))
    assert "lack-of-fit" in [doubt.code for doubt in wrong.uncertainty.report()[2]]
    resampled = [
        wrong.problem.values(x)[0, wrong.problem.names.index("delay")] for x in wrong.samples
    ]
    found, least = wrong.estimates["delay"], profiled.estimates["delay"]
    assert found.low <= least.low < least.high <= found.high
    assert found.high - found.low > 2 * np.ptp(resampled)


def test_a_study_file_compares_models_on_a_sheet(run, experiment, tmp_path):
    (tmp_path / "study.toml").write_text(
        f"""
        [data]
        path = {json.dumps(str(experiment / "samples.csv"))}
        reader = {{ use = "sample-sheet", dye = "CTV", dead = "Viability > 2500" }}
        [candidates.activation]
        model = "activation"
        [candidates.smith-martin]
        model = "smith-martin"
        [bootstrap]
        replicates = 5
        """
    )
    code, _, err = run("run", tmp_path / "study.toml", "--out", tmp_path / "out")
    assert code == 0, err
    fits = json.loads((tmp_path / "out" / "results.json").read_text())["fits"]
    assert [entry["model"] for entry in fits] == ["activation", "smith-martin"]
    assert (tmp_path / "out" / "figures" / "fitted-live-B.svg").is_file()


def test_the_printed_counts_can_be_fitted(run, experiment, tmp_path):
    (tmp_path / "counts.csv").write_text(run("peaks", experiment / "samples.csv", "--dye=CTV")[1])
    code, out, err = run("fit", tmp_path / "counts.csv", "--model=activation", "--json")
    assert code == 0, err
    found = json.loads(out)["fits"][0]["parameters"]
    assert found["division_mean"]["value"] == pytest.approx(12, rel=0.05)


def test_without_totals_only_proportions_count(registry, histograms):
    table = histograms.to_frame().drop(columns=["dead", "total_se"]).assign(relative=1)
    scaled = table.assign(count=table["count"] * np.where(table.time == 56, 3, 1))
    fit, other = (registry.fit(t, "cyton2") for t in (table, scaled))
    assert other.values["cycle"] == pytest.approx(fit.values["cycle"], rel=0.05)
    assert gradient_errors(fit.problem, fit.x + 0.05) < 1e-3
    parameters, _, doubts = fit.uncertainty.report()
    assert parameters["founders"].low is None and parameters["cycle"].determined
    assert any("proportions" in doubt.text and "founders" in doubt.text for doubt in doubts)


def test_histograms_without_totals_leave_the_founders_open(registry, experiment):
    import pandas as pd

    sheet = pd.read_csv(experiment / "samples.csv").drop(columns="beads_added")
    sheet["file"] = [str(experiment / name) for name in sheet.file]
    fit = registry.fit(registry.read(sheet, dye="CTV"), "activation", bootstrap=0)
    parameters, _, doubts = fit.uncertainty.report()
    assert parameters["division_mean"].value == pytest.approx(12, rel=0.05)
    assert parameters["founders"].low is None and "no-totals" in {d.code for d in doubts}


def test_the_simulator_averages_to_its_model(registry):
    from kinetics_core import Plan

    model, simulator = (
        registry.create("model", "cyton2"),
        registry.create("simulator", "flow-events"),
    )
    design = registry.create("assay", model.assay).planned(Plan([60], 3, replicates=400)).columns
    values = model.complete({})
    drawn = attrs.evolve(simulator, well_cv=0.1).simulate(
        model, values, design, np.random.default_rng(0)
    )
    expected = model.predict(values, design)
    assert drawn.reshape(400, 4).mean(axis=0) == pytest.approx(expected[:4], rel=0.03)


class Refitted(PseudoLikelihood):
    row_by_row = False


def test_reweighting_rows_finds_what_refitting_resampled_wells_does(histograms):
    quick = kinetics.fit(histograms, "activation", bootstrap=0)
    noise = Refitted(quick.problem.noise.dispersion, 0)
    slow = attrs.evolve(quick, problem=attrs.evolve(quick.problem, noise=noise))
    ours, refits = (
        bootstrapped(fit, Bootstrap(8, "wells"), np.random.default_rng(3)).samples
        for fit in (quick, slow)
    )
    assert (np.abs(ours - refits) < 0.15 * refits.std(axis=0)).all()
