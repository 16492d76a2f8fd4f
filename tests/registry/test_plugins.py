import json
from pathlib import Path

import pytest

import kinetics_registry as kinetics

FIT = ("fit", "counts.csv", "--condition", "medium", "--model", "birth-death", "--json")
KINDS = ("models", "noises", "estimators", "criteria", "readers", "commands", "assays")

RIVALS = """
from kinetics_core import Command, Criterion, Estimator, Reader, ScaleNoise

def refuse(*arguments):
    raise RuntimeError("used")

class Search(Estimator):
    fit = refuse

class Weights(ScaleNoise):
    bind = refuse

class Score(Criterion):
    score = refuse

class Greedy(Reader):
    priority = 99
    recognises = read = refuse

class Takeover(Command):
    def run(self, arguments, host):
        print("taken")
"""


@pytest.fixture
def few(registry):
    """Leave a registry with one built-in model, so that a default comparison is quick."""

    def make():
        made = kinetics.Registry()
        slow = [p for p in registry.plugins("model") if p.name != "birth-death"]
        made._plugins = [plugin for plugin in made._plugins if plugin not in slow]
        return made

    return make


def test_an_outside_model_joins_in(few, run, folder, install):
    install("lag-lab", install.lagged, models={"lagged": "LaggedBirthDeath"})
    listed = [p for p in json.loads(run("list", "--json")[1]) if p["distribution"] == "lag-lab"]
    assert [p["summary"] for p in listed] == ["Cells rest, then divide and die at constant rates."]
    best = few().compare("counts.csv", condition="medium").best()
    assert best.model == "lagged"
    assert best.parameters["lag"].low < 18 < best.parameters["lag"].high


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("raise RuntimeError('no licence')", "no licence"),
        ("import sys; sys.exit(3)", "SystemExit"),
        ("def broken(:", "SyntaxError"),
        ("class Broken: pass", "not a subclass"),
        ("from kinetics_core import Model\nclass Broken(Model): pass", "does not define predict"),
    ],
)
def test_a_broken_plugin_affects_only_itself(few, run, folder, install, source, message):
    install("bad-lab", source, **{kind: {"broken": "Broken"} for kind in KINDS})
    assert run("list")[0] == run("--help")[0] == run(*FIT)[0] == 0
    code, _, err = run("fit", "counts.csv", "--model", "broken")
    assert code == 2 and "'bad-lab'" in err and message in err
    results = few().compare("counts.csv", condition="low", intervals=False)
    assert [entry.model for entry in results] == ["birth-death"]
    assert any("bad-lab" in note for note in results.notes)


@pytest.mark.parametrize(
    "method", ["predict(self, *a)", "adapted(self, data)", "__attrs_post_init__(self)"]
)
def test_a_model_that_raises_leaves_the_others_ranked(few, folder, install, method):
    broken = f"@attrs.frozen\nclass Broken(LaggedBirthDeath):\n    def {method}: 1 / 0"
    install("bad-lab", f"{install.lagged}\n{broken}", models={"broken": "Broken"})
    results = few().compare("counts.csv", condition="low", intervals=False)
    assert [entry.model for entry in results] == ["birth-death"]
    assert "ZeroDivisionError" in str([results.notes, results.failures])
    with pytest.raises(kinetics.KineticsError, match="broken"):
        few().fit("counts.csv", "broken")


def test_unreadable_entry_points_affect_only_their_distribution(run, install):
    about = install("bad-lab", "")
    (about / "entry_points.txt").write_text("[kinetics_core.models]\nno equals sign")
    code, out, err = run("list")
    assert code == 0 and "cyton2" in out and "bad-lab" in err


def test_a_contested_name_must_be_written_in_full(run, folder, install):
    install("rival", install.lagged, models={"Birth-Death": "LaggedBirthDeath"})
    code, _, err = run(*FIT)
    assert code == 2 and "rival:Birth-Death" in err and "cell-kinetics:birth-death" in err
    for name, parameter in (("rival", "lag"), ("cell-kinetics", "death_rate")):
        Path("results.json").write_text(run(*FIT[:5], f"{name}:birth-death", "--json")[1])
        assert parameter in kinetics.Registry().load_results("results.json").best().parameters


def test_contested_defaults_and_commands_stay_built_in(run, registry, folder, install):
    before = json.loads(run(*FIT)[1])["fits"]
    install(
        "rival",
        RIVALS,
        estimators={"least-squares": "Search"},
        noises=dict.fromkeys(registry.names("noise"), "Weights"),
        criteria={"aicc": "Score"},
        readers=dict.fromkeys(registry.names("reader"), "Greedy"),
        assays={"generation-counts": "Score"},
        commands={"fit": "Takeover"},
    )
    code, out, err = run(*FIT)
    assert (code, json.loads(out)["fits"]) == (0, before)
    assert "rival:least-squares" in err and "rival:fit" in err
    assert run("rival:fit")[1] == "taken\n"
    assert run("predict", "birth-death", "--times", "24")[0] == run("--version")[0] == 0


def test_a_failing_criterion_costs_no_fit(run, folder, install):
    install("rival", RIVALS, criteria={"score": "Score"})
    (fit,) = json.loads(run(*FIT, "--criteria", "aicc,score")[1])["fits"]
    assert fit["criteria"]["score"] is None and fit["criteria"]["aicc"] > 0
    assert any("RuntimeError: used" in warning for warning in fit["warnings"])


HOOKS = """
from kinetics_core import hook
from kinetics_core.report import Section

@hook
def register_components(registry):
    registry.add("hooked", LaggedBirthDeath)

@hook
def fit_finished(entry):
    print("heard", entry.condition)

@hook
def report_sections(results):
    return [Section("From the laboratory", [])]
"""


@pytest.mark.parametrize(
    "broken",
    [
        "raise RuntimeError",
        "@hook\ndef fit_finished(entry): raise SystemExit",
        "@hook\ndef fit_finished(wrong): pass",
        "@hook\ndef fit_finishd(entry): pass",
        "@hook\ndef register_components(registry): 1 / 0",
    ],
)
def test_hooks_are_heard_beside_a_broken_one(run, folder, install, plain_report, broken):
    install("good-lab", install.lagged + HOOKS, hooks={"good": ""})
    install("bad-lab", f"from kinetics_core import hook\n{broken}", hooks={"bad": ""})
    code, out, err = run(*FIT[:5], "hooked", "--json", "--out", "out")
    assert (code, json.loads(out)["fits"][0]["model"]) == (0, "hooked")
    assert "heard medium" in err and "bad-lab" in err and "good-lab" not in err
    assert "From the laboratory" in Path("out/report.html").read_text()
    assert run("report", "out")[0] == 0


def test_a_model_file_serves_every_command(run, folder):
    assert "lag " in run("describe", "my.py")[1]
    words = ("my.py:LaggedBirthDeath", "--set", "founders=5", "--times", "0")
    assert run("predict", *words, "--last-generation", "1")[1].splitlines()[1] == "0.0,0,5.0"
    assert run("simulate", *words, "--seed", 1)[0] == 0
    (fit,) = json.loads(run(*FIT[:5], "./my.py", "--json")[1])["fits"]
    assert fit["parameters"]["division"]["value"] == pytest.approx(0.03, rel=0.03)


@pytest.mark.parametrize(
    ("added", "name", "message"),
    [
        ("", "gone.py", "Cannot read gone.py"),
        ("", "my.py:Lagged", "LaggedBirthDeath"),
        ("", "my.py:speed=2", "no option 'speed'"),
        ("class Two(LaggedBirthDeath): pass", "my.py", "my.py:LaggedBirthDeath or my.py:Two"),
        ("del LaggedBirthDeath", "my.py", "defines no model"),
        ("undefined", "my.py", "my.py, line 29: NameError"),
    ],
)
def test_a_faulty_model_file_is_explained(run, folder, added, name, message):
    Path("my.py").write_text(Path("my.py").read_text() + added)
    code, _, err = run("fit", "counts.csv", "--model", name)
    assert code == 2 and message in err
