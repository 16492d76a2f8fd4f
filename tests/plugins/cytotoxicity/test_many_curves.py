"""Many curves share their work, and each still gets the numbers that it would get alone."""

import threading

import attrs
import numpy as np
import pandas as pd
import pytest
from scipy import optimize

import kinetics_registry as kinetics
from kinetics_core import Cancelled, Model, Parameter
from kinetics_core.report.renderers import page
from kinetics_core.runtime.progress import monitored
from kinetics_core.treatments import analysis
from kinetics_plugins.cytotoxicity.models.logistic import Logistic


def logistic(dose, start, end, ec50, h):
    return end + (start - end) / (1 + (dose / ec50) ** h)


def screen(count, seed=0, start=100, ends=(5, 5, 40, 100, 400), lost=0.05):
    """Make full, partial, flat and rising curves, each on its own doses, with some wells lost."""
    rng, tables = np.random.default_rng(seed), []
    for i in range(count):
        top = 10 ** rng.uniform(0, 3)
        doses = np.append(0, top / rng.choice([2, 3.0]) ** np.arange(rng.integers(6, 14))[::-1])
        dose = np.repeat(doses, 3)
        value = logistic(dose, start, ends[i % len(ends)], doses[-4], rng.uniform(1, 2))
        value += rng.normal(0, 4, len(dose))
        table = pd.DataFrame({"compound": f"c{i:03}", "concentration": dose, "value": value})
        tables.append(table[rng.random(len(dose)) >= lost])
    return pd.concat(tables, ignore_index=True)


def numbers(entry):
    return entry.parameters, entry.derived, entry.criteria, entry.doubts, entry.objective


def assert_as_alone(table, *models, **options):
    results = kinetics.compare(table, *models, **options)
    for name in list(results.by_condition)[:10]:
        alone = kinetics.compare(results.study.data.select(name), *models, **options)
        assert numbers(results.best(name)) == numbers(alone.best())
    return results


@pytest.mark.parametrize(("seed", "noise"), [(0, None), (1, "levels"), (2, "constant")])
def test_a_curves_numbers_are_exactly_those_that_it_gets_alone(seed, noise):
    assert_as_alone(screen(20, seed), noise=noise)


def test_so_are_those_of_counts():
    table, rng = screen(12, ends=(0,)), np.random.default_rng(0)
    alive = rng.binomial(30, np.clip(table.pop("value") / 105, 0.01, 1))
    assert_as_alone(table.assign(alive=alive, total=30))


def test_every_curve_of_a_batch_is_at_its_least_squares():
    table = screen(15, ends=(5, 40, 400))
    for entry in kinetics.compare(table, keep_outliers=True):
        own, values = table[table.compound == entry.condition], entry.values
        guess = 100, own.value.iloc[-1], values["ec50"], values["h"]
        known = optimize.curve_fit(logistic, own.concentration, own.value, guess)[0]
        assert values["ec50"] == pytest.approx(known[2], rel=0.01)


@attrs.frozen
class Decay(Model):
    assay = "cytotoxicity"
    parameters = (Parameter("scale", 10, 1e-4, 1e5),)

    def predict(self, values, design):
        if design["concentration"].max() > 1e4:
            raise ValueError("too strong")
        return np.exp(-design["concentration"] / values["scale"])


def test_an_outside_model_joins_a_batch_and_fails_for_one_curve_alone():
    table = screen(24, ends=(0,))
    table.loc[table.compound == "c004", "concentration"] *= 1e5
    results = assert_as_alone(table, [Decay()])
    assert [failure.condition for failure in results.failures] == ["c004"]
    assert len(results) == 23


def test_a_cancelled_screen_resumes_from_its_finished_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(Logistic, "together", 4)
    table, stop, counts = screen(12), threading.Event(), []

    def progress(step, done, total):
        counts.append((done, total))
        if done == 8:
            stop.set()

    with monitored(progress, stop), pytest.raises(Cancelled) as cancelled:
        kinetics.compare(table, out=tmp_path)
    assert counts == [(0, 12), (4, 12), (8, 12)]
    assert cancelled.value.__notes__[0].startswith("8 finished")
    with monitored(progress):
        resumed = kinetics.compare(table, out=tmp_path)
    assert counts[3:5] == [(0, 4), (4, 4)]
    assert resumed.tables["derived"] == kinetics.compare(table).tables["derived"]


def test_pairs_are_tested_together_as_apart_and_long_tables_are_cut(tmp_path, monkeypatch):
    monkeypatch.setattr(analysis, "_MANY", 4)
    monkeypatch.setattr(page, "_MOST_ROWS", 5)
    table = screen(8, ends=(5, 40, 100))
    results = kinetics.compare(table, control="c000")
    overall = results.to_frame("overall").set_index("condition")
    for name in ("c002", "c003"):
        pair = kinetics.compare(table[table.compound.isin(["c000", name])], control="c000")
        assert overall.f[name] == pair.to_frame("overall").f[0]
    assert "the first 5 of 8 rows" in results.save(tmp_path).read_text(encoding="utf-8")
    assert kinetics.load(tmp_path).to_frame("overall").f.tolist() == overall.f.tolist()


@pytest.mark.parametrize("seed", range(3))
def test_the_inactive_compounds_of_an_inhibition_table_are_flat(seed):
    table = screen(24, seed, start=0, ends=(95, 0, 0), lost=0)
    results = kinetics.compare(table)
    flat = {e.condition for e in results if any(doubt.code == "flat" for doubt in e.doubts)}
    inactive = {f"c{i:03}" for i in range(24) if i % 3}
    assert len(results) == 24
    assert flat <= inactive
    assert len(inactive - flat) <= 2
    assert {answer.quantity for answer in results.answers} == {"ec50"}


@pytest.mark.parametrize("times", [(3, 7, 14), (1, 2, 3, 7, 14)])
def test_a_condition_read_once_gets_the_endpoint_curve_beside_others(wells, times):
    once = wells(times=(7,), seed=1).assign(condition="once")
    results = kinetics.compare(pd.concat([wells(times=times), once]))
    assert [entry.model for entry in results.fits_to("once")] == ["logistic"]
    assert "ldh-dose" in [entry.model for entry in results.fits_to("drug")]
    assert not results.failures
    assert "could not be" not in results._repr_html_()
