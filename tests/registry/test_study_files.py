import json
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kinetics_core import InputError, KineticsError
from kinetics_registry import Registry, options, study_file

STUDY = """\
seed = 7
criteria = ["aicc", "cv-rmse"]

[data]
path = "counts.csv"
assay = "generation-counts"
condition = "medium"

[estimator]
use = "least-squares"
starts = 3

[candidates.lagged]
model = "lagged-birth-death"
parameters.death = { fixed = 0.01 }

[candidates.cyton]
model = { use = "cyton2", lifetime = "normal" }

[bootstrap]
replicates = 20
"""


def test_a_study_runs_from_anywhere_and_records_itself(run, folder, install, monkeypatch):
    install("lag-lab", install.lagged, "2.5", models={"lagged-birth-death": "LaggedBirthDeath"})
    (folder / "study.toml").write_text("\ufeff" + STUDY, encoding="utf-8", newline="\r\n")
    monkeypatch.chdir(folder / "site")
    code, out, _ = run("run", "../study.toml", "--json")
    document = json.loads(out)
    best, study = document["fits"][0], document["study"]
    assert (code, best["model"], list(best["criteria"])) == (0, "lagged", ["aicc", "cv-rmse"])
    assert best["parameters"]["division"]["value"] == pytest.approx(0.03, rel=0.03)
    assert best["parameters"]["death"]["value"] == 0.01
    assert study["candidates"]["cyton"]["model"]["lifetime"] == {"use": "normal"}
    assert (study["seed"], study["estimator"]["starts"]) == (7, 3)
    assert study["bootstrap"]["replicates"] == 20
    assert document["versions"]["lag-lab"] == "2.5"
    assert {"cell-kinetics", "python", "numpy", "scipy", "numba"} <= set(document["versions"])
    assert str(folder) not in out


def test_a_file_gives_what_the_same_options_give(registry, lagged, folder, plain_report):
    (folder / "study.toml").write_text(
        """
        format = 1
        models = "lagged-birth-death"
        noise = "log"
        control = "medium"
        share = "lag"
        fix.death = 0.01
        bounds.division = [0.01, inf]
        start.lag = 15
        out = "out"
        [data]
        path = "counts.csv"
        exclude = ["low", { time = 36, replicate = 2 }]
        """
    )
    direct = registry.compare(
        "counts.csv",
        "lagged-birth-death",
        exclude=["low", {"time": 36, "replicate": 2}],
        noise="log",
        control="medium",
        share="lag",
        fix={"death": 0.01},
        bounds={"division": (0.01, float("inf"))},
        start={"lag": 15},
    )
    registry.run("study.toml")
    assert (folder / "out/results.json").read_text() == direct.to_json()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seed", "sed", "Did you mean 'seed'"),
        ("path =", "pth =", "Did you mean 'path'"),
        ("starts", "start", "Did you mean 'starts'"),
        ("fixed", "fixd", "'candidates.lagged.parameters.death.fixd'. Did you mean 'fixed'"),
        ("parameters.death", "parameters.deth", "Did you mean 'death'"),
        ("lifetime =", "lifetme =", "Did you mean 'lifetime'"),
        ('"normal"', '{ use = "normal", shap = 1 }', "no option 'shap'"),
        ("replicates", "replicate", "Did you mean 'replicates'"),
        ("condition =", "seed =", "Move it to the top"),
        ("seed = 7", 'seed = "7"', "give a whole number"),
        ("seed = 7", "format = 2", "newer"),
        ("seed = 7", "seed = ", "line 1"),
        ("seed = 7", 'scheduler = "anywhere"', "--scheduler"),
        ("counts.csv", "gone.csv", "gone.csv: no such file"),
        ('"generation-counts"', '"generation"', "No assay is named"),
        (STUDY, "", "is empty"),
    ],
)
def test_mistakes_are_named(run, folder, old, new, message):
    (folder / "study.toml").write_text(STUDY.replace(old, new))
    code, out, err = run("run", "study.toml", "--model-file", "my.py")
    assert (code, out) == (2, "")
    assert message in err and "study.toml" in err


def test_all_unknown_keys_are_reported_together(registry, folder):
    (folder / "study.toml").write_text(STUDY.replace("seed", "sed").replace("fixed", "fxed"))
    with pytest.raises(InputError, match=r"(?s)'sed'.*fxed"):
        registry.load_study("study.toml")


@pytest.mark.parametrize("name", ["trap.py", "trap.py:Trap", "trap:Trap", "trap.Trap"])
@pytest.mark.parametrize("key", ["models", "noise", "data.reader"])
def test_a_study_file_runs_no_code(run, folder, monkeypatch, key, name):
    (folder / "trap.py").write_text("open('sprung', 'w')")
    monkeypatch.syspath_prepend(folder)
    (folder / "study.toml").write_text(f'data.path = "counts.csv"\n{key} = "{name}"')
    assert run("run", "study.toml")[0] == 2
    assert not (folder / "sprung").exists()


def test_the_study_file_is_never_overwritten(run, folder):
    (folder / "study.toml").write_text('data.path = "counts.csv"')
    shutil.move("study.toml", "results.json")
    code, _, err = run("run", "results.json", "--out", ".")
    assert code == 2 and "overwrite an input" in err


VALUES = st.sampled_from(
    [
        *('""', '"x"', '"\\u0000"', "0", "-1", "1.5", "nan", "inf", "9" * 400, "true"),
        *("[]", "[[]]", "[1, 2, 3]", '["a", 1]', "{}", "{ use = 1 }", "{ use = {} }", "2020-01-01"),
        *('{ use = "log", offset = [] }', '{ use = "cyton2", lifetime = 3 }', "{ a = { b = 1 } }"),
    ]
)
KEYS = st.sampled_from(
    [
        *study_file.top_keys(),
        *(f"data.{key}" for key in ("path", *options.reading_options(Registry()))),
    ]
)


@st.composite
def damaged(draw):
    if draw(st.booleans()):
        pairs = {"data.path": '"counts.csv"', "models": '"birth-death"'}
        pairs |= draw(st.dictionaries(KEYS, VALUES, min_size=1, max_size=1))
        return "\n".join(f"{key} = {value}" for key, value in pairs.items()).encode()
    start = draw(st.integers(0, len(STUDY)))
    stop = start + draw(st.integers(0, 12))
    return STUDY[:start].encode() + draw(st.binary(max_size=3)) + STUDY[stop:].encode()


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(content=damaged())
def test_a_damaged_file_gives_a_study_or_our_own_error(registry, lagged, folder, content):
    (folder / "study.toml").write_bytes(content)
    try:
        study = registry.load_study("study.toml")
    except KineticsError as error:
        assert "study.toml" in str(error)
    else:
        assert study.candidates and json.dumps(study.resolved(), allow_nan=False)
