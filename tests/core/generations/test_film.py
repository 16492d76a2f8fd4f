"""The five quantities, against cells that are followed one by one and against closed forms."""

import attrs
import numpy as np
import pytest
from scipy.special import factorial

import kinetics_registry as kinetics
from kinetics_core import Model, Parameter, Plan
from kinetics_core.generations.film import Film
from kinetics_plugins.counts.assay import GenerationCounts
from kinetics_plugins.simulators.agents import Agents


def filmed(model, values, last):
    data = GenerationCounts().planned(Plan((0, last)))
    row = np.array([values[p.name] for p in model.parameters])
    return Film(model, data.observing(np.ones(len(data))), row), row


def quantities(model, values, last):
    return {d.name: d.value for d in filmed(model, values, last)[0].derived}


CULTURES = {
    "birth-death": {"division_rate": 0.03, "death_rate": 0.06, "first_death_rate": 0.02},
    "smith-martin": {"death_rate": 0.05},
    "cyton": {"first_death_mean": 45, "p_progress": 0.5, "death_mean": 15, "death_sd": 8},
    "branching-destiny": {"destiny_mean": 2},
    "branching": {"p_divide": 0.4, "division_mean_g2": 16},
    "activation": {"p_divide": 0.4, "p_die": 0.55},
    "competing-risk": {"death_mean": 9, "death_sd": 6},
    "cyton2-loss": {"destiny_mean": 55, "death_mean": 70, "death_sd": 25},
}


@pytest.mark.parametrize("name", CULTURES)
def test_quantities_are_those_of_cells_followed_one_by_one(name):
    model = kinetics.create("model", name).with_parameters(CULTURES[name])
    values = model.complete(CULTURES[name] | {"founders": 40_000})
    design = GenerationCounts().planned(Plan((0, 400))).design
    cells = Agents().trees(model, values, design, np.random.default_rng(0))
    generation, born, ended = cells["generation"], cells["born"], cells["ended"]
    divided = cells["fate"] == "divided"

    def founders_at(time):
        return ((born <= time) & ~(ended <= time)) / 2.0**generation / values["founders"]

    found = quantities(model, values, 150)
    first = divided & (generation == 0)
    assert found["first_division"] == pytest.approx(ended[first].mean(), rel=0.02)
    assert found["responding"] == pytest.approx(first.sum() / values["founders"], abs=0.01)
    again = divided & ~first & (born < 150)
    assert found["cycle"] == pytest.approx((ended - born)[again].mean(), rel=0.02)
    behind, divisions = founders_at(70), quantities(model, values, 70)["divisions"]
    assert divisions == pytest.approx(behind @ generation / behind.sum(), rel=0.03)
    assert founders_at(found["survival"]).sum() == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("name", ["cyton", "cyton2-loss", "family"])
def test_slopes_match_differences(name):
    model = kinetics.create("model", name)
    film, row = filmed(model, model.complete({}), 120)
    move = 1e-4 * row * np.random.default_rng(1).standard_normal(len(row))
    which, varied = np.arange(5), np.ones(len(row), dtype=bool)
    up, down = (film(np.tile(row + m, (5, 1)), which, None)[:, 0] for m in (move, -move))
    slopes = film(np.tile(row, (5, 1)), which, varied)[:, 1:]
    np.testing.assert_allclose(slopes @ move, (up - down) / 2, rtol=0.02)


@attrs.frozen
class Waiting(Model):
    """Cells wait, and then divide and die at constant rates."""

    assay = "generation-counts"
    parameters = (
        Parameter("cells", 1e4, 1, 1e9),
        Parameter("wait", 20, 0, 100),
        Parameter("b", 0.04, 1e-4, 1),
        Parameter("d", 0.02, 0, 1),
    )

    def predict(self, values, design):
        hours, g = np.maximum(design["time"] - values["wait"], 0), design["generation"]
        left = np.exp(-(values["b"] + values["d"]) * hours)
        return values["cells"] * left * (2 * values["b"] * hours) ** g / factorial(g)


@pytest.mark.parametrize("seed", range(4))
def test_a_model_that_only_predicts_gets_its_closed_forms(seed):
    wait, b, d = np.random.default_rng(seed).uniform((5, 0.02, 0.01), (30, 0.05, 0.03))
    found = quantities(Waiting(), {"cells": 500, "wait": wait, "b": b, "d": d}, 100)
    exact = wait + 1 / (b + d), 1 / (b + d), b / (b + d), b * (100 - wait), wait + np.log(2) / d
    assert list(found.values()) == pytest.approx(exact, rel=0.01)


@attrs.frozen
class Hidden(Model):
    """A built-in model, of which only the live counts can be seen."""

    assay = "generation-counts"
    inner: Model

    @property
    def parameters(self):
        return self.inner.parameters

    def predict(self, values, design):
        return self.inner.predict(values, design)


@pytest.mark.parametrize("name", ["smith-martin", "cyton", "branching-2", "cyton2"])
def test_counts_alone_give_a_figure_rightly_or_not_at_all(name):
    model = kinetics.create("model", name)
    values = model.complete({})
    seen, known = quantities(Hidden(model), values, 100), quantities(model, values, 100)
    given = [name for name, value in seen.items() if np.isfinite(value)]
    assert len(given) > 2
    assert [seen[name] for name in given] == pytest.approx([known[n] for n in given], rel=0.04)
