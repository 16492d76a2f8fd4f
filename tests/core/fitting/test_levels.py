"""Models that ask for the design's factors."""

import attrs
import numpy as np
import pandas as pd
import pytest

from kinetics_core import InputError, Model, Parameter
from kinetics_core.testing import checks_for

HALF = {"WT": 2.0, "KO": 8.0}


@attrs.frozen
class Rescued(Model):
    """Undivided cells die more slowly with IL-2."""

    assay = "generation-counts"
    factors = ("IL-2",)
    parameters = (Parameter("founders", 1e4, 1, 1e9), Parameter("half", 1, 0.01, 1e3))

    def predict(self, values, design):
        rate = 0.05 / (1 + design["IL-2"] / values["half"])
        return values["founders"] * np.exp(-rate * design["time"]) * (design["generation"] == 0)


@attrs.frozen
class Converting(Model):
    """Naive cells become memory cells."""

    assay = "generation-counts"
    factors = ("phenotype",)
    parameters = (Parameter("founders", 1e4, 1, 1e9), Parameter("rate", 0.1, 1e-3, 1))

    def predict(self, values, design):
        naive = np.exp(-values["rate"] * design["time"])
        share = np.where(design["phenotype"] == "naive", naive, 1 - naive)
        return values["founders"] * share * (design["generation"] == 0)


def counts(rows, *factors):
    table = pd.DataFrame(rows * 2, columns=[*factors, "time", "count"]).assign(generation=0)
    table["count"] *= np.random.default_rng(0).lognormal(0, 0.02, len(table))
    return table


DOSED = counts(
    [
        (genotype, dose, time, 5000 * np.exp(-0.05 * time / (1 + dose / half)))
        for genotype, half in HALF.items()
        for dose in (0, 3, 10)
        for time in (0, 12, 24, 48, 72)
    ],
    "genotype",
    "IL-2 (ng/ml)",
)


def test_one_set_of_values_describes_every_dose_of_each_genotype(registry, tmp_path):
    registry.compare(DOSED, [Rescued(), "survival"], out=tmp_path)
    results = registry.load_results(tmp_path, components=[Rescued])
    for genotype, half in HALF.items():
        best = results.best(f"{genotype}, 3")
        assert best.model == "rescued" and len(best.whole.data.conditions) == 3
        assert best.parameters["half"].low < half < best.parameters["half"].high
    design = {"time": [20.0], "generation": [0], "pooled": [False]}
    assert best.fit.predict(design) == pytest.approx(5000 * np.exp(-8 / 11), rel=0.02)
    assert best.fit.predict(design | {"IL-2": [8.0]}) == pytest.approx(5000 / np.e**0.5, rel=0.02)
    assert "could not be written" not in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_model_predicts_two_phenotypes(registry):
    naive = {time: 800 * np.exp(-0.03 * time) for time in (6, 12, 24, 48)}
    rows = [r for t, n in naive.items() for r in (("naive", t, n), ("memory", t, 800 - n))]
    fit = registry.fit(counts(rows, "Phenotype"), Converting())
    assert fit.values == pytest.approx({"founders": 800, "rate": 0.03}, rel=0.02)


def test_a_missing_factor_is_named(registry):
    with pytest.raises(InputError, match="needs the factor 'phenotype'"):
        registry.compare(DOSED, [Converting()])
    with pytest.raises(InputError, match="--set IL-2=1"):
        registry.predict(Rescued(), times=[1])
    found = registry.predict(Rescued(), {"IL-2": 4}, times=[100])
    assert found["count"][0] == pytest.approx(1e4 / np.e)


def test_such_a_model_passes_its_checks_on_a_dataset(registry):
    data = registry.read(DOSED, condition="WT, 3")
    outcomes = [check.outcome() for check in checks_for(Rescued(), data)]
    assert [outcome.reason for outcome in outcomes if outcome.status == "failed"] == []
