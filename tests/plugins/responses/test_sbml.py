import io

import numpy as np
import pandas as pd
import pytest

from kinetics_core.surrogate import Runs
from kinetics_plugins.responses import sample

pytest.importorskip("roadrunner", reason="needs the sbml extra")

MATH = '<math xmlns="http://www.w3.org/1998/Math/MathML">{}</math>'


def math(term):
    if isinstance(term, tuple):
        return f"<apply><{term[0]}/>{''.join(map(math, term[1:]))}</apply>"
    return f"<ci>{term}</ci>" if isinstance(term, str) else f"<cn>{term}</cn>"


def write(folder, reactions, volume=1.0, assigned=None):
    """Write species A, B and idle, parameters k and copy, and reactions (from, to, rate)."""

    def side(name, species):
        reference = f'<speciesReference species="{species}"/>'
        return f"<listOf{name}>{reference}</listOf{name}>" if species else ""

    listed = "".join(
        f'<reaction id="r{i}">{side("Reactants", used)}{side("Products", made)}'
        f"<kineticLaw>{MATH.format(math(('times', 'cell', rate)))}</kineticLaw></reaction>"
        for i, (used, made, rate) in enumerate(reactions)
    )
    initial = "".join(
        f'<initialAssignment symbol="{key}">{MATH.format(math(term))}</initialAssignment>'
        for key, term in (assigned or {"idle": 1}).items()
    )
    path = folder / "model.xml"
    path.write_text(f"""<?xml version="1.0" encoding="UTF-8"?>
<sbml xmlns="http://www.sbml.org/sbml/level2/version4" level="2" version="4"><model id="m">
<listOfCompartments><compartment id="cell" size="{volume}"/></listOfCompartments>
<listOfSpecies>
<species id="A" name="free kinase" compartment="cell" initialConcentration="1"/>
<species id="B" name="active" compartment="cell" initialConcentration="0"/>
<species id="idle" compartment="cell" initialConcentration="1"/></listOfSpecies>
<listOfParameters><parameter id="k" value="1"/><parameter id="copy" value="1"/></listOfParameters>
<listOfInitialAssignments>{initial}</listOfInitialAssignments>
<listOfReactions>{listed}</listOfReactions></model></sbml>""")
    return path


EXCHANGE = [("A", "B", ("times", "copy", "A")), ("B", "A", "B")]
FEEDBACK = ("divide", ("times", 2, "B", "B"), ("plus", 1.1, ("times", "B", "B")))


@pytest.mark.parametrize("volume", [1.0, 4e-12])
def test_concentrations_match_a_closed_form_through_initial_assignments(host, tmp_path, volume):
    path = write(tmp_path, EXCHANGE, volume, {"copy": ("times", 2, "k")})
    data = sample(host, path, {"free kinase": (1, 5), "k": (0.1, 3)}, ["active"], points=12)
    runs = Runs.of(data)
    total, k = runs.x.T
    assert runs.y[:, 0] == pytest.approx(total * 2 * k / (1 + 2 * k), rel=1e-6)
    assert not data.notes  # A conserved total is not history.


def test_a_reused_solver_forgets_earlier_inputs(host, tmp_path):
    model = host.create("model", "sbml", file=write(tmp_path, EXCHANGE))
    model.respond(["A"], ["B"], np.array([[8.0]]))
    assert model.respond(["copy"], ["B"], np.array([[3.0]])) == pytest.approx(0.75)


def test_an_input_overrides_its_own_initial_assignment(host, tmp_path):
    path = write(tmp_path, EXCHANGE, assigned={"copy": "k"})
    y = Runs.of(sample(host, path, {"copy": (1, 3)}, ["B"], grid=2)).y
    assert y[:, 0] == pytest.approx([0.5, 0.75])


def test_workers_give_the_same_runs(host, tmp_path):
    arguments = (host, write(tmp_path, EXCHANGE), {"copy": (0, 1)}, ["B"])
    one, two = (sample(*arguments, points=20, jobs=jobs).observed for jobs in (1, 2))
    assert np.array_equal(one, two)


def test_only_outputs_must_settle_and_flat_or_bistable_ones_draw_warnings(run, tmp_path):
    switch = [(None, "B", ("plus", "k", FEEDBACK)), ("B", None, "B"), (None, "A", 1)]
    words = ["surrogate", "sample", write(tmp_path, switch), "--input", "k=0:0.5", "--grid", 6]
    code, _, err = run(*words, "--output", "B", "idle")
    assert code == 0 and "depends on history" in err and "idle is flat" in err
    code, out, err = run(*words, "--output", "A")
    assert (code, out) == (2, "") and "At k=0, model.xml does not settle: A still moves" in err


def test_an_oscillator_is_refused(run, tmp_path):
    prey = [(None, "A", ("minus", 2, "B")), (None, "B", ("times", "k", ("minus", "A", 2)))]
    words = ["surrogate", "sample", write(tmp_path, prey), "--input", "k=1:2", "--output", "B"]
    for extra in ([], ["--time", 50]):
        code, out, err = run(*words, "--grid", 2, *extra)
        assert (code, out) == (2, "") and "does not settle: B oscillates between" in err
        assert "about every 6.2" in err  # 2π/√k, at k = 1.


@pytest.mark.parametrize(
    ("old", "new", "output", "message"),
    [
        ("", "", "activ", "Did you mean 'active'?"),
        ("free kinase", "active", "active", "names A and B"),
        ("</model></sbml>", "", "B", "not well-formed XML"),
        ("sbml", "html", "B", "no <sbml> element"),
        ("<ci>copy</ci>", "<ci>absent</ci>", "B", "not valid SBML"),
    ],
)
def test_bad_models_and_names_are_explained(run, tmp_path, old, new, output, message):
    path = write(tmp_path, EXCHANGE)
    path.write_text(path.read_text().replace(old, new))
    code, out, err = run("surrogate", "sample", path, "--input", "k=0:1", "--output", output)
    assert (code, out) == (2, "") and message in err


def test_shuffled_rows_of_the_published_model_match_the_reference_grid(run, shared, tmp_path):
    grid = pd.read_csv(shared / "sbml/carbo_grid625.csv")
    rows = pd.concat([grid[:25:3], grid.sample(20, random_state=0)]).sample(frac=1, random_state=0)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    words = ["--input", *grid.columns[:4], "--output", "s73,s50,s68,s27,s40"]
    model = shared / "sbml/BIOMD0000000451.xml"
    _, out, err = run("surrogate", "sample", model, *words, "--rows", tmp_path / "rows.csv")
    assert np.abs(pd.read_csv(io.StringIO(out)).to_numpy() - rows.to_numpy()).max() < 1e-5
    assert "depends on history" in err


@pytest.mark.parametrize(("span", "bistable"), [((30, 70), True), ((60, 100), False)])
def test_the_published_switch_draws_the_warning_only_where_it_is_bistable(
    host, shared, span, bistable
):
    data = sample(host, shared / "sbml/BIOMD0000000027.xml", {"MAPKK": span}, ["Mpp"])
    assert any("history" in note for note in data.notes) == bistable


def test_the_published_model_takes_all_but_one_direction_seen_in_vitro(host, shared):
    from kinetics_plugins.reproductions.lu_protocol import IN_VITRO, INPUTS, OUTPUTS

    model = host.create("model", "sbml", file=shared / "sbml/BIOMD0000000451.xml")
    missed = []
    for _, output, before, after, seen in IN_VITRO:
        x = np.array([before, after], dtype=float)
        first, second = model.respond([*INPUTS.values()], [OUTPUTS[output]], x)[:, 0]
        if (second > first) != (seen == "up"):
            missed.append((output, seen))
    assert missed == [("FOXP3", "up")]


def test_the_reproduction_names_the_model_that_it_needs(run, tmp_path):
    code, _, err = run("reproduce", "lu", write(tmp_path, EXCHANGE), "--out", tmp_path / "out")
    assert code == 2 and "needs the model BIOMD0000000451" in err


@pytest.mark.parametrize("given", [bytes, io.BytesIO, lambda b: io.StringIO(b.decode())])
def test_a_model_may_be_bytes_or_an_open_file(host, tmp_path, given):
    content = write(tmp_path, [("A", "B", ("times", "k", "A")), ("B", "A", "B")]).read_bytes()
    runs = Runs.of(sample(host, given(content), {"k": (1, 3)}, ["B"], grid=3))
    assert runs.y[:, 0] == pytest.approx([1 / 2, 2 / 3, 3 / 4], rel=1e-5)
