"""An input means what writing its value into the file would mean."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kinetics_core import Cancelled, InputError, Runs
from kinetics_plugins.responses import sample, symbols, train
from kinetics_plugins.responses.models.sbml import Sbml

roadrunner = pytest.importorskip("roadrunner", reason="needs the sbml extra")


def math(term, inner=False):
    if isinstance(term, tuple):
        text = f"<apply><{term[0]}/>{''.join(math(part, True) for part in term[1:])}</apply>"
    elif isinstance(term, str):
        text = term if "<" in term else f"<ci> {term} </ci>"
    else:
        text = f"<cn>{term}</cn>"
    return text if inner else f'<math xmlns="http://www.w3.org/1998/Math/MathML">{text}</math>'


def symbol(name):
    return f'<csymbol definitionURL="http://www.sbml.org/sbml/symbols/{name}">{name}</csymbol>'


def species(key, home, start, amounts="false", fixed="false"):
    return (
        f'<species id="{key}" compartment="{home}" {start} hasOnlySubstanceUnits="{amounts}" '
        f'boundaryCondition="{fixed}" constant="false"/>'
    )


START = {"cell": 2, "A": 3, "N": 40, "S": 1.5, "k": 0.7, "ratio": 0.25, "r1.k": 0.2, "z": 1, "n": 2}


def tangle(**edits):
    """A model with each hard case, whose `dose`, `B` and `yield` are assigned unless given."""
    v = START | edits
    assigned = {
        "dose": ("times", 2, "k"),
        "B": ("plus", "dose", "A", "twice"),
        "yield": ("times", "n", "ratio"),
    }
    initial = "".join(
        f'<initialAssignment symbol="{key}">{math(term)}</initialAssignment>'
        for key, term in assigned.items()
        if key not in v
    )

    def own(key, attribute):
        return f'{attribute}="{v[key]}"' if key in v else ""

    return f"""<?xml version="1.0" encoding="UTF-8"?>
<sbml xmlns="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2"><model id="m">
<listOfCompartments><compartment id="cell" size="{v["cell"]}" constant="true"/>
<compartment id="nucleus" constant="false"/></listOfCompartments>
<listOfSpecies>{species("A", "cell", own("A", "initialConcentration"))}
{species("B", "nucleus", own("B", "initialConcentration"))}
{species("C", "nucleus", 'initialConcentration="5"')}{species("D", "cell", 'initialAmount="6"')}
{species("N", "cell", own("N", "initialAmount"), "true")}
{species("M", "cell", 'initialConcentration="7"', "true")}
{species("S", "cell", own("S", "initialConcentration"), fixed="true")}</listOfSpecies>
<listOfParameters><parameter id="k" name="uptake" value="{v["k"]}" constant="true"/>
<parameter id="dose" {own("dose", "value")} constant="true"/>
<parameter id="ratio" value="{v["ratio"]}" constant="true"/>
<parameter id="n" value="{v["n"]}" constant="true"/><parameter id="twice" constant="false"/>
<parameter id="z" value="{v["z"]}" constant="false"/></listOfParameters>
<listOfInitialAssignments>{initial}</listOfInitialAssignments>
<listOfRules>
<assignmentRule variable="nucleus">{math(("times", "ratio", "cell"))}</assignmentRule>
<assignmentRule variable="twice">{math(("times", 2, "S"))}</assignmentRule>
<rateRule variable="z">{math(("minus", "B", "z"))}</rateRule></listOfRules>
<listOfReactions><reaction id="r0" reversible="false">
<listOfReactants><speciesReference species="A" stoichiometry="1" constant="true"/></listOfReactants>
<listOfProducts><speciesReference id="yield" species="B" constant="true"/></listOfProducts>
<kineticLaw>{math(("times", "k", "A", "S", "cell"))}</kineticLaw></reaction>
<reaction id="r1" name="loss" reversible="false">
<listOfReactants><speciesReference species="N" stoichiometry="1" constant="true"/></listOfReactants>
<listOfProducts><speciesReference species="C" stoichiometry="1" constant="true"/></listOfProducts>
<kineticLaw>{math(("times", "k", "N", "D"))}
<listOfLocalParameters><localParameter id="k" value="{v["r1.k"]}"/></listOfLocalParameters>
</kineticLaw></reaction></listOfReactions>
<listOfEvents><event id="wash" useValuesFromTriggerTime="true">
<trigger initialValue="false" persistent="true">{math(("gt", symbol("time"), "n"))}</trigger>
<listOfEventAssignments><eventAssignment variable="S">{math(0.1)}</eventAssignment>
</listOfEventAssignments></event></listOfEvents></model></sbml>"""


SHOWN = {"A": "[A]", "B": "[B]", "C": "[C]", "D": "[D]", "N": "N", "M": "M", "S": "[S]", "z": "z"}
TIMES = [0, 0.4, 5]
OUTPUTS = [f"{name}@{time}" for time in TIMES for name in SHOWN]
MODEL = Sbml(tangle().encode())


def agrees(edits):
    runner = roadrunner.RoadRunner(tangle(**edits))
    runner.integrator.relative_tolerance = 1e-10
    wanted = np.array(runner.simulate(times=TIMES, selections=[*SHOWN.values()])).ravel()
    x = np.array(list(edits.values())) * [[3.0], [1.0]]
    assert MODEL.respond(list(edits), OUTPUTS, x)[1] == pytest.approx(wanted, rel=1e-6, abs=1e-8)


@pytest.mark.parametrize("name", [*START, "dose", "B"])
def test_each_kind_of_input_agrees_with_an_edited_file(name):
    agrees({name: 1.3})


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.dictionaries(st.sampled_from([*START, "dose", "B"]), st.floats(0.5, 4), min_size=2))
def test_inputs_in_any_combination_agree_with_an_edited_file(edits):
    agrees(edits)


def test_a_files_quantities_are_listed_with_kinds_and_values():
    found = {s.id: (s.name, s.kind, s.input, s.value) for s in symbols(tangle().encode())}
    assert found["k"] == ("uptake", "parameter", True, 0.7)
    assert found["r1.k"] == ("loss.k", "local parameter", True, 0.2)
    assert found["dose"][2:] == (True, 1.4) and found["nucleus"][1:] == ("compartment", False, 0.5)
    assert found["M"][1:] == ("amount", True, 14) and found["D"][1:] == ("concentration", True, 3)
    assert found["r0"][1:3] == ("reaction", False)


def test_an_event_that_overwrites_an_input_is_named(host):
    data = sample(host, MODEL, {"S": (1, 2)}, ["S@9"], grid=2)
    assert "overwritten by the event wash" in data.notes[0]


def test_delays_are_not_called_invalid(host):
    late = f"<apply>{symbol('delay')}<ci>B</ci><cn>1</cn></apply>"
    text = tangle().replace(math(("minus", "B", "z")), math(("minus", late, "z")))
    with pytest.raises(InputError, match="has delays"):
        sample(host, text.encode(), {"k": (1, 2)}, ["z"])


def test_runs_that_fail_are_reported_and_the_others_kept(host):
    # z' = (k − 2)z has no limit above k = 2.
    growth = math(("times", ("minus", "k", 2), "z"))
    text = tangle().replace(math(("minus", "B", "z")), growth)
    data = sample(host, text.encode(), ["k"], ["z"], rows=[[1.0], [3.0], [2.0]])
    runs = Runs.of(data)
    assert runs.x[:, 0].tolist() == [1, 2] and runs.y[:, 0] == pytest.approx([0, 1], abs=1e-9)
    assert "1 of 3 runs failed and are left out (rows 2)" in data.notes[0]
    assert data.notes[1].startswith("At k=3,")


def test_one_object_serves_many_threads():
    rows = np.linspace(0.5, 2, 160).reshape(4, -1, 1)

    def respond(x):
        return MODEL.respond(["k"], ["B", "z@1"], x)

    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(respond, rows)), list(map(respond, rows)))


def test_sampling_and_training_report_progress_and_can_be_cancelled(host, tmp_path):
    heard, stop = [], threading.Event()
    asked = (host, MODEL, {"k": (0.5, 2)}, ["A@1"])
    runs = sample(*asked, points=12, progress=lambda *step: heard.append(step))
    chosen = train(host, runs, models="linear", progress=lambda *step: heard.append(step))
    assert ("Sampling", 3, 3) in heard and "Fitting" in {step.stage for step, _, _ in heard}
    assert chosen.predictor.outputs == ("A@1",) and chosen.report is None
    with pytest.raises(Cancelled):
        sample(*asked, progress=lambda *_: stop.set(), cancel=stop)
    with pytest.raises(Cancelled):
        train(host, runs, out=tmp_path / "x.json", cancel=stop)
    assert not list(tmp_path.iterdir())
