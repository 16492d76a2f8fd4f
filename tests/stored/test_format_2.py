"""Saved results do not depend on what the code calls its classes and fields."""

import json
import re
from pathlib import Path

import attrs
import pytest

import kinetics_registry as kinetics
from kinetics_core import InputError, Predictor, Results
from kinetics_core.saving import renames
from kinetics_core.saving.storage import Packer, Unpacker

STORED = Path(__file__).with_name("format-1")
RESULTS = sorted(path.parent.name for path in STORED.glob("*/results.json"))


@pytest.mark.parametrize("name", RESULTS)
def test_migrated_results_name_no_class_and_keep_their_tables(name, monkeypatch):
    migrated = kinetics.load(STORED / name)
    text = migrated.to_json()
    assert json.loads(text)["format"] == 2
    assert not re.search(r'"class"|"lost"|kinetics_(core|plugins)|"_\w+":', text)
    for method in ("fit", "refit"):
        monkeypatch.setattr(type(migrated.study.estimator), method, None)
    again = kinetics.load(text.encode())
    assert again.to_json() == text
    assert again.versions == json.loads((STORED / name / "results.json").read_text())["versions"]
    assert list(again.tables) == list(migrated.tables)
    for table in migrated.tables:
        assert again.to_frame(table).to_csv() == migrated.to_frame(table).to_csv()


def test_both_kinds_share_one_seal_and_are_told_apart():
    surrogate = Predictor.load(STORED / "surrogate.json").to_json()
    results = kinetics.load(STORED / "joint").to_json()
    for text, load, other, refusal in (
        (surrogate, Predictor.load, kinetics.load, "holds no results"),
        (results, kinetics.load, Predictor.load, "not a surrogate"),
    ):
        document = json.loads(text)
        assert list(document)[:3] == ["type", "format", "checksum"]
        assert load(json.dumps(document, indent=1).encode("utf-16")).to_json() == text
        for damaged in (text.replace('"low":', '"Low":', 1), text.replace(": 2,", ": 1,", 1)):
            with pytest.raises(InputError, match="checksum"):
                load(damaged.encode())
        with pytest.raises(InputError, match=refusal):
            other(text.encode())


def test_a_model_that_its_estimator_wrapped_needs_no_class_name():
    loaded = kinetics.load(STORED / "abc.json")
    assert '"class"' not in loaded.to_json()
    again = kinetics.load(loaded.to_json().encode()).best().whole
    assert type(again.model) is type(loaded.best().whole.model) is not type(again.model.unwrapped)


def test_an_edited_surrogate_of_format_1_is_refused():
    with pytest.raises(InputError, match="checksum"):
        Predictor.load((STORED / "surrogate.json").read_bytes().replace(b":1.0", b":2.0", 1))


def test_results_with_no_fits_are_saved_and_loaded(registry, tmp_path):
    study = registry.study(STORED / "counts.csv", "birth-death")
    table = {"condition": ["medium", "drug"], "value": [41.5, None]}
    made = Results(attrs.evolve(study, candidates=()), analyses={"harvests": table})
    assert "41.5" in made.save(tmp_path).read_text("utf-8")
    loaded = kinetics.load(tmp_path)
    assert (len(loaded), loaded.tables["harvests"]) == (0, table)
    assert loaded.study.data.to_frame().equals(study.data.to_frame())
    assert loaded.to_json() == made.to_json()


@attrs.frozen
class Span:
    ends: tuple[float, float]
    units: str
    scratch: int


@attrs.frozen
class Before:
    spans: dict[str, Span]


@attrs.frozen
class Interval:
    low: float
    high: float
    unit: str
    closed: bool = True


@attrs.frozen
class After:
    spans: "dict[str, Interval | None]"


def test_classes_are_renamed_freely_and_fields_by_one_line(monkeypatch):
    stored = json.loads(json.dumps(Packer({})(Before({"a": Span((1, 2), "h", 0)}), [Before])))
    unpack = Unpacker(lambda name, provider: None)
    with pytest.raises(InputError, match="field 'ends'"):
        unpack(stored, [After])
    lines = {"ends": lambda old: {"low": old[0], "high": old[1]}, "units": "unit", "scratch": None}
    monkeypatch.setitem(renames.FIELDS, "Interval", lines)
    assert unpack(stored, [After]) == After({"a": Interval(1, 2, "h", True)})


def test_recorded_renames_name_classes_that_exist():
    root = Path(__file__).parents[2]
    files = [*root.glob("kinetics_core/**/*.py"), *root.glob("plugins/**/*.py")]
    source = "\n".join(path.read_text("utf-8") for path in files)
    assert set(renames.FIELDS) <= set(re.findall(r"^class (\w+)", source, re.MULTILINE))
