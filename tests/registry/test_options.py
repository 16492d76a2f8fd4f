"""One declaration gives an option's flag, keyword, study-file key, schema and reference entry."""

import io
import json
from pathlib import Path

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinetics_core import Candidate, Component, InputError, Setting, option
from kinetics_registry import Registry, reference
from kinetics_registry.discovery import KINDS
from kinetics_registry.schemas import option_groups

OUTSIDE = '''
from pathlib import Path

import attrs

import kinetics_registry
from kinetics_core import Reader, option
from kinetics_plugins.counts.assay import GenerationCounts


@attrs.frozen
class Diluted(GenerationCounts):
    """Counts of a diluted sample."""

    name = "generation-counts"
    dilution: float = option(1.0, "How many times the sample was diluted.", minimum=1)

    def table(self, data):
        return {"count": data.observed * self.dilution}


@attrs.frozen
class Scaled(Reader):
    """Counts in a file that ends in .lab."""

    priority = 99
    scale: float = 1.0
    channel: int = 0
    seed: int = 0
    bound: int = 0
    offsets: Path | None = None

    def recognises(self, source, options):
        return source.path.suffix == ".lab"

    def read(self, source, options):
        data = kinetics_registry.read(source.path.with_suffix(".csv"))
        files = filter(None, (self.offsets, options.layout))
        added = self.channel + self.seed + sum(float(open(path).read()) for path in files)
        return attrs.evolve(data, assay=Diluted(), observed=data.observed * self.scale + added)
'''


@pytest.fixture
def outside(folder, install):
    install("lab", OUTSIDE, readers={"scaled": "Scaled"}, assays={"diluted": "Diluted"})
    (folder / "counts.lab").write_text("counts")
    (folder / "seven.txt").write_text("7")
    return Registry()


def test_every_built_in_option_has_help(registry):
    classes = [cls for kind in KINDS for cls in registry.load_all(kind).values()]
    classes += [
        step for cls in registry.load_all("command").values() for step in cls.steps.values()
    ]
    options = [
        (cls.__name__, declared)
        for cls in classes
        for group in option_groups(registry, cls).values()
        for declared in group.values()
    ]
    assert len(options) > 200
    assert [(name, o.name) for name, o in options if not o.help.endswith(".")] == []


def test_the_reference_page_is_current():
    page = (Path(__file__).parents[2] / "docs/reference.md").read_text(encoding="utf-8")
    assert "| `--dye CHANNEL` |" in page
    assert page == reference.updated(page), reference.MARK


@attrs.frozen
class Limited(Component):
    count: int = option(3, "How many.", minimum=1, maximum=9)


@given(st.integers(-3, 12) | st.floats(-3, 12) | st.booleans() | st.text(max_size=2) | st.none())
def test_only_a_whole_number_within_its_limits_is_taken(value):
    if type(value) in (int, float) and value in range(1, 10):
        assert repr(Limited(value).count) == str(int(value))
    else:
        with pytest.raises(InputError, match="a whole number from 1 to 9") as caught:
            Limited(value)
        assert caught.value.option == "count"


@pytest.mark.parametrize(
    ("key", "value", "named"),
    [
        ("intervals", "false", "intervals"),
        ("intervals", 0, "intervals"),
        ("seed", True, "seed"),
        ("log10", "no", "log10"),
        ("first_generation", 2, "first_generation"),
        ("layout", 3, "layout"),
        ("fix", {"cycle": "9"}, "fix.cycle"),
        ("bootstrap", "many", "bootstrap"),
        ("estimator", {"use": "least-squares", "starts": "3"}, "starts"),
    ],
)
def test_a_value_of_the_wrong_type_is_named_in_python_and_in_toml(
    registry, folder, key, value, named
):
    import tomli_w

    document = {"models": "cyton2", "data": {"path": "counts.csv"}}
    (document["data"] if key in ("log10", "layout", "first_generation") else document)[key] = value
    with pytest.raises(InputError, match=f"{named} is") as in_python:
        registry.study("counts.csv", "cyton2", **{key: value})
    with pytest.raises(InputError, match=f"study.toml: .*{named} is") as in_file:
        registry.load_study(io.StringIO(tomli_w.dumps(document)))
    assert in_python.value.option == in_file.value.option.removeprefix("data.") == named


def test_an_outside_readers_and_assays_fields_are_flags_keywords_and_keys(
    outside, folder, frame, capsys
):
    expected = np.sort(frame["count"] * 2.5 + 3 + 7)
    asked = outside.read("counts.lab", scale=2.5, channel=3, offsets="seven.txt", dilution=10)
    assert np.sort(asked.observed) == pytest.approx(expected) and asked.assay.dilution == 10
    words = "read counts.lab --scale 2.5 --channel 3 --offsets seven.txt --dilution 10"
    outside.run_command(words.split())
    assert sorted(map(float, capsys.readouterr().out.split()[1:])) == pytest.approx(expected * 10)
    (folder / "in").mkdir()
    study = outside.study("counts.lab", "cyton2", scale=2.5, channel=3, offsets="seven.txt")
    (folder / "in/study.toml").write_text(study.to_toml("in"))
    assert np.sort(outside.load_study("in/study.toml").data.observed) == pytest.approx(expected)
    assert outside.schema("command", "compare")["properties"]["scale"]["type"] == "number"


def test_plain_fields_are_checked_by_their_annotations(outside):
    with pytest.raises(InputError, match="scale is '2'; give a number"):
        outside.create("reader", "scaled", scale="2")
    with pytest.raises(InputError, match="channel is 'red'; give a whole number"):
        outside.read("counts.lab", channel="red")


def test_a_reader_still_finds_a_path_in_its_options(outside, frame):
    assert outside.read("counts.lab", layout="seven.txt").observed.min() == frame["count"].min() + 7


def test_a_readers_field_does_not_take_over_a_common_option(outside, frame):
    study = outside.study("counts.lab", "cyton2", seed=5)
    assert (study.seed, study.data.observed.min()) == (5, frame["count"].min())
    named = outside.read("counts.lab", reader={"use": "scaled", "seed": 5})
    assert named.observed.min() == frame["count"].min() + 5


def test_an_option_of_another_reader_is_not_dropped_silently(registry, folder):
    assert "no option saturation" in registry.read("counts.csv", saturation=3).notes[-1]


def test_schemas_hold_types_limits_choices_and_help(run):
    compare = json.loads(run("describe", "compare", "--json")[1])
    seed, method = compare["properties"]["seed"], compare["properties"]["bootstrap_method"]
    assert (seed["type"], seed["minimum"], seed["default"]) == ("integer", 0, 0)
    assert method["anyOf"][0]["enum"] == ["parametric", "wells", "residuals"]
    assert compare["properties"]["intervals"]["x-flag"] == "--no-intervals"
    assert compare["required"] == ["data"] and compare["properties"]["dye"]["description"]
    lifetime = json.loads(run("describe", "cyton2", "--json")[1])["properties"]["lifetime"]
    assert "weibull" in lifetime["anyOf"][0]["enum"]


def test_a_written_study_repeats_the_numbers_from_any_folder(registry, lagged, folder, monkeypatch):
    (folder / "conditions.csv").write_text("condition,control\ndrug,medium\n")
    models = [
        Candidate("held", lagged, {"death": Setting(fixed=0.01)}),
        registry.create("model", "cyton2", lifetime="normal"),
        "birth-death",
    ]
    study = registry.study(
        "counts.csv",
        models,
        exclude=["low", {"time": np.int64(36), "replicate": 2}],
        conditions="conditions.csv",
        lifetime="gamma",
        estimator=registry.create("estimator", "least-squares", starts=2),
        noise={"use": "log"},
        bounds={"lag": (None, 30)},
        tie={"death_sd": "0.5 * death_mean"},
        intervals=False,
        seed=np.int64(4),
    )
    (elsewhere := folder / "a" / "b").mkdir(parents=True)
    monkeypatch.chdir(elsewhere)
    (folder / "a/study.toml").write_text(text := study.to_toml(folder / "a"))
    results = registry.run(study).to_json()
    assert registry.run("../study.toml").to_json() == results
    assert registry.load_study("../study.toml").to_toml("..") == text
    assert folder.name not in text + results


def test_a_plates_map_and_reading_options_are_written(registry, folder, monkeypatch):
    doses, rng = np.array([0, 1, 3, 10, 30, 100]), np.random.default_rng(0)
    wells = [(f"{row}{i + 1}", dose) for row in "ABC" for i, dose in enumerate(doses)]
    values = [f"{well},{rng.lognormal(0, 0.05) / (1 + dose / 10)}" for well, dose in wells]
    (folder / "plate.csv").write_text("\n".join(["well,value", *values]))
    lines = [f"{well},drug,24,{dose}" for well, dose in wells]
    (folder / "map.csv").write_text("\n".join(["well,condition,time,concentration", *lines]))
    plate = registry.create("reader", "plate", layout="map.csv", saturation=0.95)
    for asked in ({"reader": plate}, {"reader": {"use": "plate", **plate.changed_options()}}):
        monkeypatch.chdir(folder)
        study = registry.study("plate.csv", **asked)
        monkeypatch.chdir(folder.parent)
        again = registry.load_study(study.to_toml().encode())
        assert 0 < len(again.data) < len(wells)
        assert again.data.observed.tolist() == study.data.observed.tolist()


def test_a_revised_study_is_read_again(registry, folder, frame):
    study = registry.study("counts.csv", "cyton2", exclude="time=12", seed=3)
    assert len(study.data) == (frame.time != 12).sum()
    again = registry.revise(study, exclude=None, models=["cyton"])
    assert (len(again.data), again.seed, again.candidates[0].label) == (len(frame), 3, "cyton")


def test_a_study_that_no_file_could_repeat_is_not_written(registry, folder, frame):
    study = registry.study(frame, "cyton2")
    with pytest.raises(InputError, match=r"data\.path, which is a DataFrame"):
        study.to_toml()
    with pytest.raises(InputError, match="no record"):
        attrs.evolve(registry.study("counts.csv", "cyton2"), seed=1).to_toml()


def test_open_files_serve_every_revision(registry, folder):
    table = io.StringIO("condition,control\ndrug,medium\nlow,medium\n")
    with open("counts.csv", "rb") as file:
        study = registry.study(file, "cyton2", conditions=table)
    again = registry.revise(study, seed=1)
    assert len(again.data) == len(study.data) and again.conditions == study.conditions != ()
