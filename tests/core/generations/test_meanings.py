"""What a quantity is about comes from its declaration or its effects, and never from its name."""

import attrs
import numpy as np
import pytest
from scipy.special import factorial

import kinetics_registry as kinetics
from kinetics_core import Derived, Model, Parameter, Plan, Process, WrappedModel
from kinetics_core.generations import divides, mean_times, processes
from kinetics_plugins.counts.assay import GenerationCounts, count_dataset

LAYOUT = GenerationCounts().planned(Plan([0, 24, 48, 72, 96], 4, replicates=3))
MODELS = [
    name
    for name in kinetics.Registry().names("model")
    if name.startswith(("b", "cyton", "activation", "competing", "smith", "survival"))
]


@attrs.frozen
class Outside(Model):
    """Birth and death after a lag, under any names."""

    assay = "generation-counts"
    names: tuple[str, ...] = ("size", "birth", "loss", "doubling", "halving")

    @property
    def parameters(self):
        size, birth, loss = self.names[:3]
        return (
            Parameter(size, 1e4, 1, 1e9),
            Parameter(birth, 0.03, 1e-4, 0.5),
            Parameter(loss, 0.01, 0, 0.5),
        )

    def predict(self, values, design):
        size, birth, loss = (values[name] for name in self.names[:3])
        time, g = design["time"], design["generation"]
        return size * np.exp(-(birth + loss) * time) * (2 * birth * time) ** g / factorial(g)

    def derived(self, values, data):
        return [Derived(self.names[i + 2], 0.7 / (values[self.names[i]] + 1e-12)) for i in (1, 2)]


@attrs.frozen
class Undeclared(Model):
    """A model's predictions, with nothing that it declares."""

    assay = "generation-counts"
    model: Model

    @property
    def parameters(self):
        return [attrs.evolve(p, about=None, statistic=None) for p in self.model.parameters]

    def predict(self, values, design):
        return self.model.predict(values, design)


def dying(relative=None, birth=0.0):
    values = {"size": 1e4, "birth": birth, "loss": 0.02}
    counts = np.random.default_rng(1).poisson(Outside().predict(values, LAYOUT.design))
    columns = (LAYOUT[name] for name in ("condition", "time", "replicate", "generation"))
    return count_dataset(*columns, counts, relative=relative)


NAMES = [
    ("a", "b", "c", "d", "e"),
    ("dividers", "death_rate", "undivided_death_rate", "time_to_die", "cycle"),
]


@pytest.mark.parametrize("names", NAMES)
def test_without_division_only_what_needs_it_is_withheld(names):
    entry = kinetics.compare(dying(), models=[Outside(names)]).best()
    (doubt,) = [d for d in entry.doubts if d.code == "no-division"]
    assert set(doubt.withheld) == {names[1], names[3]}
    loss = entry.parameters[names[2]]
    assert loss.determined and loss.value == pytest.approx(0.02, rel=0.02)


@pytest.mark.parametrize("names", NAMES)
def test_without_totals_size_and_death_are_withheld(names):
    fit = kinetics.fit(dying(np.ones(len(LAYOUT)), birth=0.01), Outside(names))
    (doubt,) = [d for d in fit.doubts() if d.code == "no-totals"]
    assert set(doubt.withheld) == {names[0], names[2], names[4]}


@pytest.mark.parametrize("name", MODELS)
def test_effects_agree_with_what_the_built_in_models_declare(name):
    model = kinetics.create("model", name)
    assert all(p.about for p in model.parameters)
    found = processes(Undeclared(model), LAYOUT)
    assert {n: about.needs_division for n, about in found.items()} == {
        p.name: p.about.needs_division for p in model.parameters
    }
    assert divides(Undeclared(model)) == (name != "survival")


def test_the_mean_of_a_shifted_wait_includes_its_shift_through_a_wrapper():
    @attrs.frozen
    class Wrapped(WrappedModel):
        def predict(self, values, design):
            return self.inner.predict(values, design)

    model = Wrapped(kinetics.create("model", "cyton2", lifetime="shifted-lognormal"))
    means = mean_times(model, LAYOUT)
    assert model.name == "cyton2" and means[Process.LATER_DIVISION] == "cycle"
    assert means[Process.FIRST_DIVISION] == "first_division_mean_with_shift"


def test_a_lag_before_everything_does_not_hide_death():
    @attrs.frozen
    class Lagged(Outside):
        parameters = (*Outside().parameters, Parameter("wait", 24, 0, 120))

        def predict(self, values, design):
            time = np.maximum(design["time"] - values["wait"], 0)
            return super().predict(values, {**design, "time": time})

    found = processes(Lagged(), LAYOUT)
    assert {name for name in found if found[name].needs_division} == {"birth", "wait", "doubling"}


@pytest.mark.parametrize("names", NAMES)
def test_the_search_starts_from_the_cells_counted_whatever_their_parameter_is_called(names):
    data = dying()
    guess = data.assay.guess(data.observing(50 * data.observed), Outside(names))
    assert guess == {names[0]: pytest.approx(5e5, rel=0.03)}
