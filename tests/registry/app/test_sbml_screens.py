"""An SBML model in a browser: its surrogate, and its fit to a time course."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest

from kinetics_core import Predictor

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright").expect
pytest.importorskip("roadrunner", reason="needs the sbml extra")

MATH = '<kineticLaw><math xmlns="http://www.w3.org/1998/Math/MathML">{}</math></kineticLaw>'.format
#: The product is made at a rate that saturates with the dose, and settles at dose/(K + dose)/loss.
MODEL = f"""<sbml xmlns="http://www.sbml.org/sbml/level2/version4" level="2" version="4">
<model id="m"><listOfCompartments><compartment id="c" size="1"/></listOfCompartments>
<listOfSpecies><species id="s2" name="product" compartment="c" initialConcentration="0"/>
<species id="s1" name="dose" compartment="c" initialConcentration="1" boundaryCondition="true"/>
</listOfSpecies><listOfParameters><parameter id="K" name="&lt;b&gt;K" value="1"/>
<parameter id="loss" value="0.5"/></listOfParameters><listOfReactions>
<reaction id="made"><listOfProducts><speciesReference species="s2"/></listOfProducts>
<listOfModifiers><modifierSpeciesReference species="s1"/></listOfModifiers>
{MATH("<apply><divide/><ci>s1</ci><apply><plus/><ci>K</ci><ci>s1</ci></apply></apply>")}</reaction>
<reaction id="lost"><listOfReactants><speciesReference species="s2"/></listOfReactants>
{MATH("<apply><times/><ci>loss</ci><ci>s2</ci></apply>")}</reaction>
</listOfReactions></model></sbml>"""


@pytest.fixture
def model(tmp_path):
    (path := tmp_path / "model.xml").write_text(MODEL)
    return path


def test_a_surrogate_is_trained_explored_and_saved(user, model, run, tmp_path, monkeypatch):
    page = user.page

    def enter(label, text):
        page.get_by_label(label, exact=True).fill(text)
        page.keyboard.press("Enter")

    user.open(model)
    expect(page.get_by_role("cell", name="<b>K").first).to_be_visible()
    user.mark("dose")
    user.mark("product", 1)
    enter("dose to", "4")
    enter("Runs of the model", "90000")
    user.press("Train")
    expect(page.get_by_text(re.compile(r"Sampling \(\d+ of"))).to_be_visible()
    user.press("Cancel")
    enter("Runs of the model", "16")
    user.press("Train")

    value = page.get_by_role("row").filter(has_text="product").first.get_by_role("cell").nth(1)
    track = page.get_by_role("slider", name="dose").bounding_box()
    y = track["y"] + track["height"] / 2
    user.drag((track["x"] + track["width"] / 2, y), (track["x"] + track["width"] + 9, y))
    expect(value).to_have_text(re.compile(r"^1\.(6|59|61)$"))
    enter("Value of dose", "1")
    expect(value).to_have_text(re.compile(r"^(1|1\.0[01]|0\.99\d?)$"))
    user.press("Check against the equations")
    expect(page.locator("th", has_text="Equations")).to_be_visible()

    user.visit(page.url)
    saved = Predictor.load(user.download("Save the surrogate", tmp_path / "saved"))
    assert saved.ranges == {"dose": (0, 4)}
    assert saved([3.0]) == pytest.approx([1.5], abs=0.02)
    commands = page.get_by_text("kinetics surrogate sample").inner_text().splitlines()
    sampling, training = (shlex.split(line.partition(">")[0])[1:] for line in commands)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs.csv").write_text(run(*sampling)[1])
    assert run(*training)[0] == 0
    assert Predictor.load("surrogate.json")([3.0]) == pytest.approx(saved([3.0]), rel=1e-6)
    user.press("Undo")
    expect(page.get_by_role("slider")).to_have_count(0)


def test_a_time_course_beside_the_model_is_fitted(user, model, tmp_path):
    time = np.repeat([0, 1, 2, 4, 8, 16, 32], 2)
    product = (1 - np.exp(-0.2 * time)) / 4 / 0.2 + np.random.default_rng(0).normal(0, 1e-4, 14)
    pd.DataFrame({"time": time, "product": product}).to_csv(tmp_path / "course.csv", index=False)
    page = user.page
    user.open(model, tmp_path / "course.csv")
    expect(page.get_by_role("button", name="Fit", exact=True)).to_be_disabled()
    for name in ("K", "loss"):
        user.mark(name)
    expect(page.locator(".q-chip")).to_have_count(2)
    user.press("Fit")
    expect(
        page.get_by_role("row").filter(has_text=re.compile(r"loss.*0\.2\b")).first
    ).to_be_visible()
    expect(page.get_by_role("row").filter(has_text=re.compile(r"K.*\b3\b")).first).to_be_visible()
