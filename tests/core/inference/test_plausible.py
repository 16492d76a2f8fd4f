"""Answers where no model is right, and noise that wells share."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import kinetics_registry as kinetics
from kinetics_core import Plan, Scatter
from kinetics_core.inference.variance import Misses, estimated_variances
from kinetics_plugins.counts.assay import GenerationCounts
from kinetics_plugins.simulators.agents import Agents

TIMES = (0, 24, 42, 54, 66, 78, 96, 120)
CYTON2 = {"first_division_mean": 38, "destiny_mean": 68, "death_mean": 90, "death_sd": 30}


def wells(expected, seed=0, condition="a"):
    rng, parts = np.random.default_rng(seed), []
    for replicate in (1, 2, 3):
        factor = np.repeat(rng.lognormal(0, 0.04, len(TIMES)), len(expected) // len(TIMES))
        count = rng.poisson(factor * expected["count"])
        parts.append(expected[["time", "generation"]].assign(count=count, replicate=replicate))
    return pd.concat(parts, ignore_index=True).assign(condition=condition)


def cyton2(**values):
    return kinetics.predict("cyton2", CYTON2 | values, times=TIMES)


def answer(results, quantity, condition="a"):
    (found,) = (a for a in results.answers if (a.quantity, a.condition) == (quantity, condition))
    return found


@pytest.fixture(scope="module")
def mixed():
    """Half the families cycle in 7 h, and half in 13 h: neither model has that."""
    fast, slow = cyton2(cycle=7), cyton2(cycle=13)
    data = wells(fast.assign(count=(fast["count"] + slow["count"]) / 2))
    return kinetics.compare(data, ["cyton2", "branching-destiny", "survival"])


def test_answers_span_the_models_that_miss_about_as_far(mixed):
    assert {e.model for e in mixed.plausible()} == {"cyton2", "branching-destiny"}
    own = [e for entry in mixed.plausible() for e in entry.answers if e.name == "first_division"]
    found = answer(mixed, "first_division")
    assert (found.low, found.high) == (min(e.low for e in own), max(e.high for e in own))
    assert min(e.value for e in own) < found.value < max(e.value for e in own)


def test_independent_cycles_do_not_give_the_estimate(mixed):
    (entry,) = (e for e in mixed if e.model == "cyton2")
    assert answer(mixed, "cycle").value == pytest.approx(entry.values["cycle"])


def test_a_misfit_is_measured_and_tempers_the_weights(mixed, tmp_path):
    (misfit,), best, second = mixed.misfits, mixed[0], mixed[1]
    table = best.fit.data.table()
    at = (table["time"] == misfit.at["time"]) & (table["generation"] == misfit.at["generation"])
    assert misfit.observed == pytest.approx(table["count"][at].mean())
    assert misfit.ratio > 2 and 0.01 < misfit.share < 0.3
    odds = second.weights["aicc"] / best.weights["aicc"]
    assert np.exp(-second.differences["aicc"] / 8) < odds < 1
    mixed.save(tmp_path)
    loaded = kinetics.load(tmp_path / "results.json")
    assert loaded.misfits == mixed.misfits and loaded.answers == mixed.answers


def test_a_model_that_fits_answers_alone():
    results = kinetics.compare(wells(cyton2()), ["cyton2", "branching-destiny"])
    found = answer(results, "cycle")
    assert found.models == ("cyton2",) and not results.misfits
    assert found.low < 10 < found.high < 1.05 * found.low


def test_a_cohort_that_never_halves_has_a_lower_limit():
    found = answer(kinetics.compare(wells(cyton2(death_mean=1500)), ["cyton2"]), "survival")
    assert (found.value, found.low, found.high) == (None, 120, None)


def test_division_times_are_withheld_where_nothing_divides():
    results = kinetics.compare(wells(cyton2(first_division_mean=450)), ["cyton2"])
    assert answer(results, "cycle").value is answer(results, "first_division").value is None
    assert answer(results, "survival").value == pytest.approx(90 / np.sqrt(10 / 9), rel=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_with_harvest_noise_a_mean_has_the_error_of_the_harvests_means(seed):
    rng, harvest = np.random.default_rng(seed), np.repeat(np.arange(12), 4)
    values = rng.normal(0, 2, 12)[harvest] + rng.normal(0, 1, 48)
    ones = np.ones(48)
    sources = [Scatter("own", ones), Scatter("harvest", ones, True, groups=harvest)]
    mean = ones[:, None] / 48
    misses = Misses(
        values - values.mean(), mean, sources, np.arange(48), harvest, np.zeros((48, 0))
    )
    (variance,) = estimated_variances([misses])
    found = variance.sizes @ variance.parts(mean)[:, 0, 0] * variance.inflation
    assert found**0.5 == pytest.approx(stats.sem(values.reshape(12, 4).mean(axis=1)), rel=0.02)


def test_one_culture_counted_at_every_time_has_errors_as_large_as_its_repeats_show():
    model, layout = kinetics.create("model", "cyton2"), GenerationCounts().planned(Plan(TIMES))
    values, rng = model.complete(CYTON2), np.random.default_rng(0)
    cultures = (Agents().simulate(model, values, layout.design, rng) for _ in range(40))
    fits = [kinetics.fit(layout.observing(counts), model) for counts in cultures]
    claimed = np.median([np.sqrt(np.diag(fit.uncertainty.covariance)) for fit in fits[:3]], axis=0)
    ratios = claimed / np.std([fit.x for fit in fits], axis=0)
    assert np.median(ratios) == pytest.approx(1, abs=0.25)


def test_the_chance_fates_of_families_in_single_wells_are_no_misfit():
    model, layout = kinetics.create("model", "cyton2"), GenerationCounts().planned(Plan(TIMES))
    simulator, rng = Agents(well_noise=0.07, events=5000), np.random.default_rng(0)
    counts = simulator.simulate(model, model.complete({"founders": 3000}), layout.design, rng)
    assert kinetics.fit(layout.observing(counts), model).uncertainty.misfit_ratio == 1


def test_a_large_study_skips_the_models_that_trail_and_keeps_its_answers(monkeypatch):
    monkeypatch.setattr("kinetics_core.fitting.shortlist._FEW", 2)
    monkeypatch.setattr(GenerationCounts, "many_conditions", 5)
    cultures = [cyton2(cycle=8 + i) for i in range(7)]
    cultures[1] = cyton2(first_division_mean=450)
    data = pd.concat(wells(counts, i, f"c{i}") for i, counts in enumerate(cultures))
    models = ["cyton2", "cyton2-loss", "birth-death", "survival"]
    quick = kinetics.compare(data, models)
    assert {e.model for e in quick.fits_to("c3")} == {"cyton2", "cyton2-loss"}
    assert "survival" in {e.model for e in quick.fits_to("c1")}
    full = kinetics.compare(data[data["condition"] == "c3"], models)
    ours, theirs = (answer(results, "cycle", "c3") for results in (quick, full))
    assert ours.value == pytest.approx(theirs.value)
    assert ours.high - ours.low == pytest.approx(theirs.high - theirs.low, rel=0.1)


@pytest.mark.parametrize(("folder", "name"), [("joint", "division_age"), ("flow", "cycle")])
def test_results_of_format_1_get_answers_with_no_fit(folder, name, monkeypatch):
    monkeypatch.setattr("kinetics_core.inference.profile.descend", None)
    results = kinetics.load(Path(__file__).parents[2] / "stored/format-1" / folder / "results.json")
    entry = results[0]
    stored = next(e for e in (*entry.parameters.values(), *entry.derived) if e.name == name)
    found = answer(results, "cycle", entry.condition)
    assert found.low < found.value == pytest.approx(stored.value, rel=1e-4)


def test_only_hopeless_models_go_without_profiles():
    table = wells(cyton2())
    models = [
        "survival",
        "birth-death",
        "smith-martin",
        "cyton2",
        "cyton2-loss",
        "branching-destiny",
    ]
    quick, full = (kinetics.compare(table, models, shortcuts=on) for on in (True, False))
    behind = {e.model for e in quick if any(doubt.code == "far-behind" for doubt in e.doubts)}
    assert behind == set(models[:3])
    assert quick.to_frame().equals(full.to_frame())
    assert quick.answers[0] == full.answers[0]
    for ours, profiled in zip(quick, full):
        if ours.model not in behind:
            assert ours.parameters == profiled.parameters
    linear = [p for e in quick if e.model in behind for p in e.parameters.values()]
    assert sum(p.low < p.value < p.high for p in linear if p.low and p.high) >= 3
