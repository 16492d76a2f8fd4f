import hashlib
import json
from pathlib import Path

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import kinetics_registry as kinetics
from kinetics_core import InputError, ScaleNoise
from kinetics_core.saving.storage import Packer, Unpacker

FIXTURE = Path(__file__).with_name("results-format-1.json")


@attrs.frozen
class Reweighted(ScaleNoise):
    """Learns one weight per row from a first fit."""

    learnt: np.ndarray | None = attrs.field(default=None, repr=False, eq=False)

    def weights(self, data):
        return np.ones(len(data)) if self.learnt is None else self.learnt

    def refined(self, fit):
        return Reweighted(1 / (fit.expected + 10)) if self.learnt is None else None


def forbid_fitting(monkeypatch, registry):
    for method in ("fit", "refit"):
        monkeypatch.setattr(registry.load("estimator", "least-squares"), method, None)


@pytest.mark.parametrize(
    "options",
    [
        {"bootstrap": 20, "control": "medium"},
        {"share": "founders", "fix": {"death": 0.01}, "exclude": "time=36"},
        {"noise": Reweighted(), "condition": "drug", "tie": {"death": "division / 2"}},
    ],
    ids=["resampled", "joint", "refined"],
)
def test_results_load_whole_without_fitting(registry, lagged, frame, monkeypatch, options):
    made = registry.compare(frame, ["lagged-birth-death", "birth-death"], **options)
    Path("results.json").write_text(made.to_json())
    forbid_fitting(monkeypatch, registry)
    loaded = registry.load_results("results.json", components=[Reweighted])
    assert loaded.to_json() == made.to_json()
    assert loaded.study.data.to_frame().equals(made.study.data.to_frame())
    for ours, theirs in zip(loaded, made, strict=True):
        assert (ours.parameters, ours.doubts) == (theirs.parameters, theirs.doubts)
        np.testing.assert_array_equal(ours.fit.residuals, theirs.fit.residuals)
        np.testing.assert_array_equal(ours.whole.samples, theirs.whole.samples)


def test_format_1_keeps_opening(run, registry, tmp_path, monkeypatch):
    forbid_fitting(monkeypatch, registry)
    results = kinetics.load(FIXTURE)
    for entry, record in zip(results, json.loads(FIXTURE.read_text())["fits"], strict=True):
        rss = np.square(entry.fit.predict() - entry.fit.data.observed).sum()
        assert rss == pytest.approx(record["rss"], rel=1e-3)
    assert run("report", FIXTURE, "--out", tmp_path)[0] == 0
    assert "smith-martin" in (tmp_path / "report.html").read_text(encoding="utf-8")
    again = kinetics.load(tmp_path)
    assert again.versions == json.loads(FIXTURE.read_text())["versions"]
    assert again.to_frame("parameters").equals(results.to_frame("parameters"))


def test_json_is_what_the_folder_holds(run, folder, plain_report):
    _, out, _ = run("fit", "counts.csv", "--model", "branching-2", "--condition", "drug", "--json")
    run("fit", "counts.csv", "--model", "branching-2", "--condition", "drug", "--out", "out")
    document = json.loads(out, parse_constant=pytest.fail)
    assert document == json.loads(Path("out/results.json").read_text())
    assert document["study"]["candidates"]["branching-2"]["model"]["use"] == "branching-2"
    checksum = hashlib.sha256(Path("counts.csv").read_bytes()).hexdigest()
    assert (document["format"], document["data"]["checksum"]) == (2, checksum)
    promised = {"condition", "model", "parameters", "derived", "rss", "criteria", "warnings"}
    assert promised <= set(document["fits"][0])


def test_a_dataframe_has_a_checksum(frame):
    other = frame.assign(count=frame["count"] + 1)
    first, again, changed = (kinetics.read(f).origin.checksum for f in (frame, frame.copy(), other))
    assert first == again != changed


def test_a_model_from_a_file_must_be_supplied_again(run, folder, plain_report):
    run("fit", "counts.csv", "--model", "my.py", "--condition", "drug", "--out", "out")
    assert "my.py" not in Path("out/results.json").read_text()
    code, _, err = run("report", "out")
    assert code == 2 and "lagged-birth-death" in err and "--model-file" in err
    assert run("report", "out", "--model-file", "my.py", "--out", "out")[0] == 0
    Path("my.py").write_text(Path("my.py").read_text().replace("upper=96", "upper=9600"))
    assert "another version" in run("report", "out", "--model-file", "my.py")[2]


def test_cytotoxicity_results_load_with_their_learnt_weights(registry, tmp_path):
    plan = {"times": [1, 7], "concentrations": [0, 4, 16, 64, 256], "replicates": 3}
    models = [n for n, c in registry.load_all("model").items() if c.assay == "cytotoxicity"]
    made = registry.compare(registry.simulate(models[0], **plan), models[0])
    (tmp_path / "results.json").write_text(made.to_json())
    loaded = registry.load_results(tmp_path)
    assert loaded.to_json() == made.to_json()
    np.testing.assert_array_equal(loaded.best().fit.residuals, made.best().fit.residuals)


def resealed(text):
    document = json.loads(text)
    del document["checksum"]
    checksum = hashlib.sha256(json.dumps(document).encode()).hexdigest()
    return json.dumps(document | {"checksum": checksum})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: "", "empty"),
        (lambda text: "[1]", "holds no results"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: text[:2000], "damaged"),
        (lambda text: text.replace('"format": 1', '"format": 3'), "newer"),
        (lambda text: text.replace('"value": ', '"value": -', 1), "damaged or edited"),
        (lambda text: resealed(text.replace('"zlib": "', '"zlib": "AAAA')), "damaged"),
        (lambda text: resealed(text.replace('"<f8"', '"O"')), "numbers or text"),
        (lambda text: resealed(text.replace('"shape": [', '"shape": [999999999, ')), "up to"),
        (lambda text: resealed(text.replace('"smith-martin"', '"trap.py"')), "not installed"),
        (lambda text: resealed(text.replace('"smith-martin"', '"trap:Trap"')), "not installed"),
        (lambda text: resealed(text.replace('"Origin"', '"trap.Trap"')), "not installed"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(run, folder, monkeypatch, change, message):
    (folder / "trap.py").write_text("open('sprung', 'w')")
    monkeypatch.syspath_prepend(folder)
    Path("results.json").write_text(change(FIXTURE.read_text()))
    code, _, err = run("report", "results.json", "--out", "out")
    assert code == 2 and message in err
    assert not (folder / "sprung").exists() and not (folder / "out").exists()


LEAVES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text("$a\0é")
NESTED = st.recursive(
    LEAVES, lambda x: st.lists(x) | st.tuples(x, x) | st.dictionaries(LEAVES, x), max_leaves=8
)


def round_trip(value):
    text = json.dumps(Packer({})(value), allow_nan=False)
    return Unpacker(lambda name, provider: None)(json.loads(text))


@given(
    NESTED, arrays(st.sampled_from(["f8", ">f4", "i8", "?", "U3"]), st.sampled_from([0, (2, 3)]))
)
def test_stored_values_come_back_exactly(value, array):
    assert repr(round_trip(value)) == repr(value)
    np.testing.assert_array_equal(round_trip(array), array)


def test_what_is_not_data_is_not_stored():
    with pytest.raises(InputError, match="function, which is not data"):
        round_trip({"weights": round_trip})
