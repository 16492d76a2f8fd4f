"""Errors and progress say what they concern as fields."""

import io
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kinetics_registry as kinetics
from kinetics_core import InputError
from kinetics_core.runtime.parallel import map_tasks
from kinetics_core.saving.files import File

SPOILT = b'A title\n\nTime (h),Gen,Live cells,note\n24,0,-3,"two\nlines"\n24,1,5,\nsoon,0,9,\n'


def refusal(call, *arguments, **options):
    with pytest.raises(InputError) as caught:
        call(*arguments, **options)
    return caught.value


def places(error):
    return {(p.file, p.row, p.column) for p in error.problems}


def test_each_problem_has_its_own_place_which_survives_pickling():
    error = refusal(kinetics.read, File("mine.csv", SPOILT))
    for copy in (error, pickle.loads(pickle.dumps(error))):
        assert places(copy) == {("mine.csv", 4, "Live cells"), ("mine.csv", 7, "Time (h)")}
        assert {p.cell for p in copy.problems} == {(3, 2), (5, 0)}
        assert str(copy).splitlines() == [str(p) for p in copy.problems]
        assert copy.where == copy.problems[0].where


def test_fields_come_back_from_a_worker():
    files = [File("mine.csv", SPOILT)] * 2
    error = refusal(list, map_tasks(lambda file: kinetics.read(file), files, "Reading", jobs=2))
    assert ("mine.csv", 4, "Live cells") in places(error)


@given(st.integers(0, 143), st.sampled_from(["time", "generation", "count"]))
def test_a_bad_cell_is_found_where_its_error_says(frame, row, column):
    spoilt = frame.astype(object)
    spoilt.loc[row, column] = "oops"
    assert (None, row, column) in places(refusal(kinetics.read, spoilt))
    spoilt.to_excel(book := io.BytesIO(), sheet_name="day 1", index=False, startrow=2, startcol=1)
    problem = next(p for p in refusal(kinetics.read, book).problems if "oops" in str(p))
    assert (problem.sheet, problem.row, problem.column) == ("day 1", row + 4, column)
    assert problem.cell == (row + 3, 1 + list(frame).index(column))


@pytest.mark.parametrize("content", [b"", b"\0\1\2", b"PK\3\4", b"\x1f\x8b", b'a,"b\n1,2\n3,4\n'])
def test_a_fault_of_the_whole_file_names_it(content):
    for call in (kinetics.read, kinetics.load):
        assert refusal(call, File("mine", content)).file == "mine"


def test_a_problem_in_a_grid_of_a_plate_map_points_at_its_cell():
    export = b",1,2,3\nA,0.1,0.2,0.3\nB,0.4,0.5,0.6\n"
    names = b"condition,1,2,3\nA,blank,x,x\nB,x,x,x\n\n"
    layout = File("map.csv", names + b"concentration,1,2,3\nA,,0,1\nB,2,-4,8\n")
    error = refusal(kinetics.read, export, layout=layout)
    assert (error.file, error.row, error.column, error.cell) == ("map.csv", 7, "C", (6, 2))


@pytest.mark.parametrize("jobs", [1, 2])
def test_progress_names_each_fit_once(frame, jobs):
    steps = []
    kinetics.compare(frame, "birth-death", jobs=jobs, progress=lambda *step: steps.append(step))
    named = {(label.model, label.condition, label) for label, done, _ in steps if done}
    conditions = ("medium", "drug", "low")
    assert named == {("birth-death", c, f"Fitting: birth-death, {c}") for c in conditions}
    assert [step[1:] for step in steps] == [(done, 3) for done in range(4)]


def test_progress_within_a_fit_names_it_too(frame):
    labels = set()
    options = {"condition": ["drug", "low"], "share": "founders", "bootstrap": 8}
    kinetics.fit(frame, "birth-death", progress=lambda label, *_: labels.add(label), **options)
    assert labels == {"Resampling: birth-death, drug + low"}


@pytest.mark.parametrize(
    "options",
    [
        {"seed": -1},
        {"intervals": "false"},
        {"jobs": 0},
        {"noise": "sqr"},
        {"noise": "levels"},
        {"estimator": "least"},
        {"criteria": ["aic", "aic"]},
        {"lifetime": "gamma"},
        {"condition": "nothing"},
        {"control": "nothing"},
        {"exclude": "time=5"},
        {"fix": {"nothing": 1}},
        {"fix": {"death_rate": -1}},
        {"start": {"nothing": 1}},
        {"bounds": {"death_rate": (2, 1)}},
        {"tie": {"death_rate": "2 * nothing"}},
        {"share": "nothing"},
        {"bootstrap": 1},
        {"bootstrap_method": "nothing"},
        {"reader": "nothing"},
        {"assay": "cytotoxicity"},
        {"out": ""},
        {"nothing": 1},
    ],
    ids=str,
)
def test_a_wrong_option_is_named(frame, options):
    assert refusal(kinetics.compare, frame, "birth-death", **options).option in options
