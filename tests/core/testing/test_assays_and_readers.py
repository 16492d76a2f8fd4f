"""The checks of assays and readers, and what a new assay gets with no code of its own."""

import attrs
import numpy as np
import pytest

from kinetics_core import (
    Assay,
    Dataset,
    Estimator,
    Fit,
    InputError,
    Measurement,
    Model,
    Parameter,
    Reader,
    Sampling,
)
from kinetics_core.tables import find_table
from kinetics_core.testing import checks_for
from kinetics_plugins.estimators.least_squares import LeastSquares

GLOW = b"depth,glow\n" + b"".join(
    b"%d,%.3f\n" % (d, 5 * 0.8**d + (-1) ** d / 50) for d in range(12)
)
FILES = {
    "tidy-counts": b"time,generation,count\n0,0,90\n24,0,50\n24,1,20\n48,0,20\n48,1,60\n",
    "wide-counts": b"time,Gen 0,Gen 1\n0,90,0\n24,50,20\n48,20,60\n",
    "tidy-cytotoxicity": b"time,concentration,value\n"
    + b"".join(b"1,%d,%d\n" % (dose, 90 - 9 * dose + i) for dose in (0, 1, 3, 9) for i in (0, 1)),
    "tidy-course": b"time,output,value\n0,A,1\n0,A,1.1\n1,A,0.5\n1,B,0.4\n2,B,0.7\n",
    "wide-course": b"time,A,B\n0,1.1,0.1\n0,0.9,0.2\n1,0.5,0.4\n2,0.2,0.7\n",
}


@attrs.frozen
class Glow(Assay):
    """Light at several depths; `fault` spoils it."""

    fault: str = ""

    def table(self, data):
        return {"depth": data["depth"][self.fault == "table" :], "glow": data.observed}

    def defaults(self, data):
        return super().defaults(data) | ({"noise": "pink"} if self.fault == "defaults" else {})

    def prepared(self, data):
        match self.fault:
            case "valid-data":
                return data.observing(data.observed * np.nan)
            case "prepares-once":
                return data.observing(data.observed - 1)
            case "leaves-inputs":
                data.observed[0] = 0
            case "saves":
                return attrs.evolve(data, meta={"lamp": object()})
        return data

    def strata(self, data):
        return np.zeros(len(data) - (self.fault == "groups-rows"), int)

    def measurements(self, data):
        stray = Measurement("glow", data["condition"], data.unit, data.observed)
        return [stray] * (self.fault == "measurements")

    def sections(self, results):
        return 1 / 0 if self.fault == "reports" else super().sections(results)


@attrs.frozen
class GlowReader(Reader):
    """A table of depths; `fault` spoils it."""

    fault: str = ""
    expects = "depth and glow"

    def find(self, source):
        return find_table(source.sheets, {"depth": [], "glow": []}, ["depth", "glow"])

    def recognises(self, source, options):
        answers = {"recognises": False, "leaves-other-files": True}
        return answers[self.fault] if self.fault in answers else self.find(source) is not None

    def read(self, source, options):
        table = self.find(source)
        if self.fault == "refuses-damage":
            list(map(float, table.cells("glow")))
        if self.fault == "reads-bytes":
            source.file.path.read_bytes()
        depth, glow = table.numbers("depth"), table.numbers("glow")
        table.problems.raise_if_any()
        columns = {"condition": np.full(len(glow), "all"), "depth": depth}
        meta = {"lamp": lambda: None} if self.fault == "pickles" else {}
        unit = np.arange(len(glow) - (self.fault == "valid-data"))
        return Dataset(Glow(), columns, glow, unit, ("depth",), meta)


@attrs.frozen
class Fading(Model):
    """Light fades with depth."""

    assay = "glow"
    parameters = (Parameter("top", 1, 0.01, 100), Parameter("rate", 0.1, 1e-3, 10))

    def predict(self, values, design):
        return values["top"] * np.exp(-values["rate"] * design["depth"])


@pytest.fixture
def file(tmp_path):
    (tmp_path / "glow.csv").write_bytes(GLOW)
    return tmp_path / "glow.csv"


@pytest.fixture
def data(registry, file):
    return registry.read(file, reader=GlowReader())


def unpassed(*given, **options):
    outcomes = {check.name: check.outcome() for check in checks_for(*given, **options)}
    return {name: o.reason for name, o in outcomes.items() if o.status != "passed"}


def test_sound_ones_pass_with_nothing_skipped_but_not_with_nothing_to_try(data, file):
    assert unpassed(Glow(), data, model=Fading()) == {}
    assert "Give checks_for a model" in unpassed(Glow(), data)["reports"]
    assert unpassed(GlowReader(), file) == {}
    assert "Give checks_for a dataset" in unpassed(Glow())["table"]
    assert "Give checks_for a file" in unpassed(GlowReader())["valid-data"]
    with pytest.raises(InputError, match="Only a reader"):
        checks_for(Fading(), file)


@pytest.mark.parametrize("name", [check.name for check in checks_for(Glow())[1:]])
def test_an_assays_fault_fails_the_check_of_its_name(data, name):
    assert f":{name} failed" in unpassed(Glow(name), data, model=Fading())[name]


@pytest.mark.parametrize("name", [check.name for check in checks_for(GlowReader())[1:]])
def test_a_readers_fault_fails_the_check_of_its_name(file, name):
    assert f":{name} failed" in unpassed(GlowReader(name), file)[name]


@pytest.mark.parametrize("name", FILES)
def test_built_in_readers_and_their_assays_pass(registry, name):
    assert unpassed(registry.create("reader", name), FILES[name]) == {}
    data = registry.read(FILES[name], reader=name)
    model = registry.create("model", "hill-floor") if name == "tidy-cytotoxicity" else None
    assert unpassed(data.assay, data, model=model) == {}


def test_a_new_assay_gets_a_figure_and_a_fitted_table(registry, data, tmp_path):
    results = registry.compare(data, [Fading()], out=tmp_path / "out")
    table = results.to_frame("fitted")
    assert table["fitted"].to_numpy() == pytest.approx(5 * 0.8 ** table["depth"], abs=0.02)
    assert table["residual"].to_numpy() == pytest.approx(data.observed - table["fitted"])
    assert ">Depth<" in (tmp_path / "out/figures/fit-all.svg").read_text()
    assert len(results.draw().patches) == 1  # The band.
    curves = results.to_frame("smooth_curves")
    assert len(curves) > 100 and (curves["low"] < curves["high"]).all()


@attrs.frozen
class Drawing(Estimator):
    """Draws around the optimum."""

    count: int

    def fit(self, problem, rng):
        x = LeastSquares().fit(problem, rng).x
        draws = x + 0.01 * rng.standard_normal((self.count, len(x)))
        return Fit(problem, x, self, samples=draws, sampling=Sampling.POSTERIOR)


@pytest.mark.parametrize("count", [3, 200])
def test_draws_are_a_table_and_too_few_give_no_interval(registry, data, count):
    results = registry.compare(data, [Fading()], estimator=Drawing(count))
    draws = results.to_frame("draws").query("parameter == 'rate'")["value"]
    rate = results.best().parameters["rate"]
    assert len(draws) == count and draws.mean() == pytest.approx(-np.log(0.8), rel=0.03)
    if count == 3:
        assert (rate.low, rate.high) == (None, None)
        assert any("different draws" in warning for warning in results.best().warnings)
    else:
        assert (rate.low, rate.high) == pytest.approx(draws.quantile([0.025, 0.975]), rel=0.003)
