"""Time courses: reading them, and fitting SBML and outside models."""

import json

import attrs
import numpy as np
import pandas as pd
import pytest

import kinetics_registry as kinetics
from kinetics_core import InputError, Model, Parameter, Runs
from kinetics_plugins.responses import sample

TIMES = np.array([0, 1, 2, 4, 6, 9, 12, 18, 24.0])
MINUTES = """<listOfUnitDefinitions><unitDefinition id="time"><listOfUnits>
<unit kind="second" multiplier="60"/></listOfUnits></unitDefinition></listOfUnitDefinitions>"""


def sbml(second="<ci>B</ci>", units=""):
    """A → B → nothing, at the global rate k1 and the local rate k2."""
    pytest.importorskip("roadrunner", reason="needs the sbml extra")
    law = '<math xmlns="http://www.w3.org/1998/Math/MathML"><apply><times/>{}</apply></math>'.format
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<sbml xmlns="http://www.sbml.org/sbml/level2/version4" level="2" version="4"><model id="m">{units}
<listOfCompartments><compartment id="c" size="1"/></listOfCompartments>
<listOfSpecies><species id="A" compartment="c" initialConcentration="1"/>
<species id="B" name="product" compartment="c" initialConcentration="0"/></listOfSpecies>
<listOfParameters><parameter id="k1" value="5"/></listOfParameters>
<listOfReactions><reaction id="r1">
<listOfReactants><speciesReference species="A"/></listOfReactants>
<listOfProducts><speciesReference species="B"/></listOfProducts>
<kineticLaw>{law("<ci>k1</ci><ci>A</ci>")}</kineticLaw></reaction>
<reaction id="r2"><listOfReactants><speciesReference species="B"/></listOfReactants>
<kineticLaw>{law("<ci>k2</ci>" + second)}
<listOfParameters><parameter id="k2" value="1"/></listOfParameters></kineticLaw></reaction>
</listOfReactions></model></sbml>"""


def course(k1=0.3, k2=0.1, start=1.0, noise=(0.002, 0.03), seed=0, **factors):
    time, rng = np.repeat(TIMES, 3), np.random.default_rng(seed)
    a = start * np.exp(-k1 * time)
    b = k1 / (k2 - k1) * (a - start * np.exp(-k2 * time))
    a, b = (true + rng.normal(0, sd, len(time)) for true, sd in zip((a, b), noise))
    return pd.DataFrame({**factors, "time": time, "A": a, "product": b})


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my.xml").write_text(sbml())
    (tmp_path / "other.xml").write_text(sbml("<ci>B</ci><ci>B</ci>"))
    both = [course(genotype="WT"), course(0.6, genotype="KO")]
    pd.concat(both).to_csv("course.csv", index=False)
    return tmp_path


def test_files_are_ranked_compared_saved_and_loaded_without_them(run, folder):
    words = ["course.csv", "--models", "other.xml,my.xml", "--estimate", "k1,k2", "--out", "out"]
    assert run("compare", *words)[0] == 0
    for path in folder.glob("*.xml"):
        path.unlink()
    results = kinetics.Registry().load_results("out")
    best = results.best("WT")
    assert best.model == "my.xml" and best.values == pytest.approx({"k1": 0.3, "k2": 0.1}, rel=0.1)
    changes = {change.quantity: change for change in results.changes}
    assert changes["k1"].low < 2 < changes["k1"].high and changes["k1"].verdict == "higher"
    assert changes["k2"].verdict == "not detected"
    later = best.fit.predict({"time": [10.0], "output": ["A"]})
    assert later == pytest.approx(np.exp(-10 * best.values["k1"]), rel=1e-6)
    assert "could not be written" not in (folder / "out/report.html").read_text(encoding="utf-8")


def test_a_study_file_finds_its_model_beside_itself(run, folder, monkeypatch):
    text = 'models = ["my.xml"]\nestimate = ["k1", "k2"]\n[data]\npath = "course.csv"\n'
    (folder / "typed.toml").write_text(text)
    study = kinetics.study("course.csv", "my.xml", estimate=["k1", "k2"])
    (folder / "written.toml").write_text(study.to_toml(folder))
    monkeypatch.chdir(folder.parent)
    typed, written = (run("run", folder / n, "--json")[1] for n in ("typed.toml", "written.toml"))
    assert json.loads(typed)["answers"] == json.loads(written)["answers"] != []


def test_each_output_gets_its_own_noise():
    fit = kinetics.fit(course(), sbml().encode(), estimate=["k1", "k2"])
    deviations = fit.problem.noise.weights(fit.data) ** -0.5
    for output, true in (("A", 0.002), ("product", 0.03)):
        assert deviations[fit.data["output"] == output].mean() == pytest.approx(true, rel=0.35)


def test_an_initial_value_can_be_estimated_and_others_held():
    results = kinetics.compare(
        course(start=2), sbml().encode(), estimate=["A", "k1"], fix={"k2": 0.1}
    )
    found = {a.quantity: a.value for a in results.answers if a.models}
    assert found == pytest.approx({"initial A": 2, "k1": 0.3}, rel=0.01)


@pytest.mark.parametrize(
    ("heading", "units", "k1"),
    [("time", MINUTES, 0.3), ("time (d)", "", 0.3), ("time (h)", MINUTES, 0.005)],
    ids=["file states none", "model states none", "both state one"],
)
def test_times_are_converted_only_if_both_state_a_unit(heading, units, k1):
    table = course().rename(columns={"time": heading})
    fit = kinetics.fit(table, sbml(units=units).encode(), estimate=["k1", "k2"])
    assert fit.values["k1"] == pytest.approx(k1, rel=0.01)


def test_a_factor_named_after_a_quantity_sets_it():
    table = pd.concat(course(start=dose, seed=dose).assign(A=dose) for dose in (1, 3, 10))
    results = kinetics.compare(table, sbml().encode(), estimate=["k1", "k2"])
    assert len(results.fits) == 3
    for entry in results.fits:
        assert entry.whole.values == pytest.approx({"k1": 0.3, "k2": 0.1}, rel=0.02)


@pytest.mark.parametrize(
    ("options", "columns", "message"),
    [
        ({}, {}, "name it with --estimate. It has k1, r2.k2"),
        ({"estimate": ["k1", "k11"]}, {}, "no parameter named 'k11'"),
        ({"estimate": ["r1"]}, {}, "computes 'r1'"),
        ({"estimate": ["k1"]}, {"product": "produce"}, "Did you mean 'product'"),
    ],
)
def test_mistakes_are_explained(options, columns, message):
    with pytest.raises(InputError, match=message):
        kinetics.fit(course().rename(columns=columns), sbml().encode(), **options)


@attrs.frozen
class Fading(Model):
    """One output that decays."""

    assay = "time-course"
    outputs = ("A",)
    parameters = (Parameter("start", 1, 0.01, 1e6), Parameter("rate", 0.1, 1e-3, 10))

    def predict(self, values, design):
        return values["start"] * np.exp(-values["rate"] * design["time"])


def test_an_outside_model_is_fitted_and_sampled_at_a_time(registry):
    fit = kinetics.fit(course().drop(columns="product"), Fading(), estimate=["rate"])
    assert fit.estimates["start"].fixed and fit.values["rate"] == pytest.approx(0.3, rel=0.01)
    runs = Runs.of(sample(registry, Fading(), {"rate": (1, 2)}, ["A@2"], grid=2))
    assert runs.y[:, 0] == pytest.approx(np.exp([-2, -4]))


@pytest.mark.parametrize("seed", range(4))
def test_wide_long_and_printed_tables_agree(seed):
    rng = np.random.default_rng(seed)
    wide = pd.DataFrame({"time": TIMES, "x (nM)": rng.normal(size=9), "Ca(ER)": rng.random(9)})
    wide.loc[rng.permutation(9)[:4], "Ca(ER)"] = np.nan
    long = wide.rename(columns={"x (nM)": "x"}).melt("time", var_name="output").dropna()
    tables = [
        kinetics.read(table).to_frame() for table in (wide, long, kinetics.read(wide).to_frame())
    ]
    assert tables[0]["value"].tolist() == long["value"].tolist()
    assert tables[0].equals(tables[1]) and tables[0].equals(tables[2])


def test_doses_replicates_and_spreads_are_not_outputs():
    rows = "".join(
        f"{t},{dose},{n},{dose + n / 7 + t:.2f},0.1{t}\n"
        for t in range(5)
        for dose in (0, 10)
        for n in (1, 2)
    )
    text = f"day,IL-2 (ng/ml),rep,BrdU (%),BrdU SD\n{rows}".encode()
    data = kinetics.read(text, assay="time-course")
    assert set(data["output"]) == {"BrdU"} and data["time"].max() == 96
    assert [factor.kind for factor in data.factors] == ["dose"]


@pytest.mark.parametrize(
    ("text", "assay"),
    [
        ("time,generation,count,output\n0,0,90,a\n24,0,50,a\n24,1,20,a\n", "generation-counts"),
        ("time,Gen 0,Gen 1\n0,90,0\n24,50,20\n", "generation-counts"),
        ("time,value\n0,9.5\n0,9.1\n2,5.5\n2,5.2\n", "cytotoxicity"),
        ("time,Glucose (mM),pH\n0,25,7.4\n1,21.5,7.3\n2,16,7.1\n", "time-course"),
        ("time,output,value\n0,A,9\n2,A,5\n", "time-course"),
        ("time,S1,S2\n0,1.5,0.1\n2,0.7,0.9\n4,0.3,1.2\n", "time-course"),
    ],
)
def test_each_reader_keeps_its_own_files(text, assay):
    assert kinetics.read(text.encode()).assay.name == assay


def test_a_model_or_an_assay_claims_a_table_that_could_be_counts():
    text = b"time,cells\n0,1000\n1,610\n2,370\n3,220\n4,140\n"
    assert kinetics.read(text).assay.name == "generation-counts"
    assert kinetics.read(text, assay="time-course").assay.name == "time-course"
    assert kinetics.fit(text, Fading()).values["rate"] == pytest.approx(0.5, rel=0.02)
