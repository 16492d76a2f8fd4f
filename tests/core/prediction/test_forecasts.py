"""Predictions from saved fits, against the cultures that the truth would have given."""

import io

import attrs
import numpy as np
import pandas as pd
import pytest

import kinetics_registry as kinetics
from kinetics_core import Factor, InputError
from kinetics_core.prediction.dosing import Dosing
from kinetics_core.tables.design.dose_names import doses_in_names

TIMES = [0, 24, 40, 48, 64, 72, 96, 120]
DOSES = {"none": (0, 0), "A 10": (10, 0), "A 100": (100, 0), "B 5": (0, 5), "both": (100, 5)}


def truth(a, b, times):
    """A slows the cycle in step with its log dose, and B delays the first division."""
    values = {"cycle": 9 * max(a, 1) ** 0.06, "first_division_mean": 36 * (1 + 0.04 * b)}
    return kinetics.predict("cyton2", values | {"destiny_mean": 70, "death_mean": 95}, times=times)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    rng, wells = np.random.default_rng(3), []
    for name, doses in DOSES.items():
        table = truth(*doses, TIMES)
        for replicate in (1, 2, 3):
            count = rng.poisson(table["count"] * np.repeat(rng.lognormal(0, 0.03, len(TIMES)), 9))
            wells.append(table.assign(condition=name, replicate=replicate, count=count))
    data = kinetics.read(
        pd.concat(wells)[["condition", "time", "replicate", "generation", "count"]]
    )
    factors = [
        Factor(
            drug,
            {name: str(doses[i]) for name, doses in DOSES.items()},
            "dose",
            {str(doses[i]): doses[i] for doses in DOSES.values()},
            "nM",
        )
        for i, drug in enumerate("AB")
    ]
    folder = tmp_path_factory.mktemp("fitted")
    kinetics.compare(attrs.evolve(data, factors=tuple(factors)), "cyton2", out=folder)
    return folder


def assert_predicts(table, expected):
    many = expected["count"].to_numpy() > 0.05 * expected["count"].max()
    np.testing.assert_allclose(table["count"][many], expected["count"][many], rtol=0.1)
    held = (table["low"] <= expected["count"]) & (expected["count"] <= table["high"])
    assert held[many].mean() >= 0.75
    assert np.median((table["high"] / table["low"])[many]) < 1.3


def test_other_times(saved, run):
    code, out, _ = run("predict", saved / "results.json", "--times", "56,84", "--condition", "B 5")
    assert code == 0
    assert_predicts(pd.read_csv(io.StringIO(out)), truth(0, 5, [56, 84]))


def test_an_untested_dose(saved):
    assert_predicts(kinetics.predict(saved, dose={"a": 30}, times=[60, 90]), truth(30, 0, [60, 90]))


def test_a_combination_from_its_single_drugs_is_drawn_over_its_wells(saved, tmp_path):
    table = kinetics.predict(kinetics.load(saved), combinations=True, out=tmp_path)
    assert set(table["condition"]) == {"both"}
    assert_predicts(table, truth(100, 5, TIMES))
    for folder in (tmp_path, saved):
        assert "Predicted" in (folder / "figures" / "predicted-both.svg").read_text(
            encoding="utf-8"
        )


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"dose": {"A": 1000}}, "tested up to 100"),
        ({"dose": {"C": 1}}, "no doses of 'C'"),
        ({"use": "cyton"}, "was not fitted"),
        ({"concentrations": [1]}, "no concentration"),
    ],
)
def test_what_the_fits_cannot_tell_is_refused(saved, asked, message):
    with pytest.raises(InputError, match=message):
        kinetics.predict(saved, **asked)


def test_the_fitted_results_are_never_replaced(saved):
    with pytest.raises(InputError, match="holds fitted results"):
        kinetics.predict(saved, out=saved)


def test_a_dose_curve_at_untested_concentrations(tmp_path):
    plan = {"times": [1, 3], "concentrations": [0, 1, 3, 10, 30]}
    results = kinetics.compare(kinetics.simulate("ldh-dose", replicates=6, **plan), "ldh-dose")
    asked = {"times": [2], "concentrations": [5, 20]}
    table = kinetics.predict(results, out=tmp_path, **asked)
    np.testing.assert_allclose(
        table["value"], kinetics.predict("ldh-dose", **asked)["value"], atol=0.05
    )
    assert list((tmp_path / "figures").glob("*.svg"))


def test_doses_may_be_written_in_the_names_of_conditions():
    names = ["DMSO (A)", "A 10 nM", "A 1 uM", "DMSO (B)", "B 5 nM", "A 10 nM + B 5 nM", "resting"]
    dosing = Dosing(doses_in_names(names), names)
    recipe = dosing.recipe({"A": 100})
    assert recipe.untreated == ("DMSO (A)",)
    assert recipe.effects == pytest.approx({"A 10 nM": 0.5, "A 1 uM": 0.5})
    (both,) = dosing.combinations()
    assert both.effects == pytest.approx({"A 10 nM": 1, "B 5 nM": 1})
