"""Wherever a path is accepted, so are bytes and open files."""

import gzip
import io
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kinetics_registry as kinetics
from kinetics_core import InputError, Predictor
from kinetics_core.saving.files import File
from kinetics_plugins.flow.events import read_events
from kinetics_plugins.flow.files.channels import Channel
from kinetics_plugins.flow.files.fcs import fcs_bytes
from kinetics_plugins.responses.reading import read_inputs, read_runs

STORED = Path(__file__).parents[1] / "stored" / "format-1"


class Trickle:
    """A stream that has only `read`, and gives a few bytes at a time."""

    def __init__(self, content):
        self.stream = io.BytesIO(content)

    def read(self, size):
        return self.stream.read(min(size, 7))


def just_written(path):
    file = tempfile.TemporaryFile()  # noqa: SIM115
    file.write(path.read_bytes())
    return file


BINARY = {
    "bytes": Path.read_bytes,
    "memoryview": lambda path: memoryview(path.read_bytes()),
    "buffer": lambda path: io.BytesIO(path.read_bytes()),
    "binary": lambda path: path.open("rb"),
    "just written": just_written,
    "trickle": lambda path: Trickle(path.read_bytes()),
}
TEXT = {
    "text": lambda path: path.open(encoding="utf-8"),
    "string": lambda path: io.StringIO(path.read_text("utf-8")),
}


@pytest.fixture(params=[*BINARY, *TEXT])
def given_as(request):
    with ExitStack() as stack:

        def give(path):
            value = (BINARY | TEXT)[request.param](Path(path))
            return stack.enter_context(value) if isinstance(value, io.IOBase) else value

        give.is_text = request.param in TEXT
        yield give


def test_tables_and_workbooks(given_as, folder, frame):
    expected = kinetics.read("counts.csv").to_frame()
    file = given_as("counts.csv")
    assert kinetics.read(file).to_frame().equals(expected)
    assert not getattr(file, "closed", False)
    frame.to_excel("counts.xlsx", index=False)
    if not given_as.is_text:
        assert kinetics.read(given_as("counts.xlsx")).to_frame().equals(expected)


def test_results_and_surrogates(given_as):
    loaded = kinetics.load(given_as(STORED / "joint" / "results.json"))
    assert loaded.to_json() == kinetics.load(STORED / "joint").to_json()
    predictor = Predictor.load(given_as(STORED / "distilled.json"))
    assert predictor.to_json() == Predictor.load(STORED / "distilled.json").to_json()


@pytest.mark.parametrize("buffer", [io.BytesIO, io.StringIO])
def test_a_surrogate_is_saved_to_an_open_file(buffer):
    made = Predictor.load(STORED / "surrogate.json")
    made.save(file := buffer())
    np.testing.assert_array_equal(Predictor.load(file)([0.3, 0.6]), made([0.3, 0.6]))
    file.close()
    with pytest.raises(InputError, match="closed"):
        made.save(file)


def test_events_and_runs(given_as, tmp_path):
    (path := tmp_path / "x.csv").write_text("a,b\n" + "".join(f"{i},{i * i}\n" for i in range(12)))
    assert read_events(given_as(path))["b"][-1] == 121
    assert read_runs(given_as(path), ["a"], ["b"]).observed.max() == 121
    assert np.vstack(list(read_inputs(given_as(path), ["b", "a"], [])))[-1].tolist() == [121, 11]
    if not given_as.is_text:
        path.write_bytes(gzip.compress(path.read_bytes()))
        assert read_events(given_as(path))["b"][-1] == 121
        path.write_bytes(fcs_bytes({Channel("FL1"): np.array([1.5, 300])}))
        assert read_events(given_as(path))["FL1"].tolist() == [1.5, 300]


def test_an_open_file_is_an_input_that_no_output_replaces(folder):
    Path("counts.csv").rename("ranking.csv")
    with open("ranking.csv") as file, pytest.raises(InputError, match="overwrite an input"):
        kinetics.compare(file, "birth-death", out=".")


def test_an_uploads_name_is_no_path(folder):
    upload = io.BytesIO(b"time,generation,count\n24,0,7\n")
    upload.name = "counts.csv"
    data = kinetics.read(upload)
    assert (data.origin.name, data.origin.paths, list(data.observed)) == ("counts.csv", (), [7])


def test_an_unusable_file_is_explained(folder, frame):
    frame.to_excel("counts.xlsx", index=False)
    with open("counts.xlsx", encoding="utf-8") as text, open("new.csv", "wb") as writing:
        for file, message in ((text, "binary mode"), (writing, "Cannot read"), (b"", "empty")):
            with pytest.raises(InputError, match=message):
                kinetics.read(file)
    with pytest.raises(InputError, match="closed"):
        kinetics.read(text)


@given(st.binary(max_size=40), st.integers(0, 40))
def test_a_stream_is_taken_whole_or_refused(content, limit):
    if len(content) <= limit:
        assert File.of(Trickle(content), limit=limit).read() == content
    else:
        with pytest.raises(InputError, match="larger than"):
            File.of(Trickle(content), limit=limit)


def test_study_files_conditions_and_plate_maps(given_as, folder):
    Path("study.toml").write_text("models = 'birth-death'\n[data]\npath = 'counts.csv'\n")
    assert len(kinetics.run(given_as("study.toml"))) == 3
    Path("groups.csv").write_text("condition,control\nmedium,\ndrug,medium\nlow,medium\n")
    study = kinetics.Registry().study("counts.csv", conditions=given_as("groups.csv"))
    assert [c["control"] for c in study.conditions] == [None, "medium", "medium"]
    Path("plate.csv").write_text(",1,2,3\nA,0.1,0.9,0.7\nB,0.6,0.5,0.3\n")
    Path("map.csv").write_text(",1,2,3\nA,blank,0,1\nB,2,4,8\n")
    read = kinetics.read(given_as("plate.csv"), layout=given_as("map.csv"))
    assert read.to_frame().equals(kinetics.read("plate.csv", layout="map.csv").to_frame())
