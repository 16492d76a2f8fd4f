import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinetics_core import InputError
from kinetics_core.saving.files import File
from kinetics_plugins.flow.events import open_samples, read_events
from kinetics_plugins.flow.files.channels import Channel
from kinetics_plugins.flow.files.fcs import fcs_bytes

RECORDS = np.array([(1.5, 7, 2.25), (-3, 300, 1e9)], dtype="<f4,<u2,<f8")
START, STOP = 600, 600 + RECORDS.nbytes - 1


def mixed(header=(START, STOP), **more):
    """An FCS 3.2 data set with a float, an integer and a double, written byte by byte."""
    keywords = {"PAR": 3, "TOT": 2, "DATATYPE": "F", "BYTEORD": "1,2,3,4"}
    keywords |= {"BEGINDATA": START, "ENDDATA": STOP, "P2DATATYPE": "I", "P3DATATYPE": "D"}
    for n, (name, bits) in enumerate(zip("ABC", (32, 16, 64)), 1):
        keywords |= {f"P{n}N": name, f"P{n}B": bits, f"P{n}R": 1024}
    pairs = ((k, str(v).replace("/", "//")) for k, v in (keywords | more).items() if v is not None)
    text = ("/" + "".join(f"${key}/{value}/" for key, value in pairs)).encode()
    head = "FCS3.2    " + "".join(f"{n:8}" for n in (58, 57 + len(text), *header, 0, 0))
    return (head.encode() + text).ljust(START) + RECORDS.tobytes()


@pytest.mark.parametrize(
    "content",
    [
        mixed(),
        mixed(BEGINDATA=None, ENDDATA=None),
        mixed((0, 0)),
        mixed((START, START), ENDDATA=START),
        mixed((START - 4, STOP)),
        mixed(BEGINDATA=START + 1),
        mixed(TOT=None),
        mixed(P1E="4.5,10"),
        mixed(SPILLOVER="2,A,C"),
        mixed(COM=""),
    ],
)
def test_dialects_give_the_stored_values(content):
    events = {name: values.tolist() for name, values in read_events(content).items()}
    assert events == {"A": [1.5, -3], "B": [7, 300], "C": [2.25, 1e9]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (mixed((START - 4, STOP - 4)), "nothing shows which is right"),
        (mixed((START - 4, STOP), BEGINDATA=START - 4), "4 bytes more"),
        (mixed(SPILLOVER="2,A,C,1,0,3,0,1"), "decimal commas.*--no-compensation"),
        (mixed(SPILLOVER="2,A,C,1,1,1,1"), "no inverse"),
        (mixed(P2B=None), "lacks the keyword"),
    ],
)
def test_what_is_ambiguous_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        read_events(content)


@given(st.text("ab/ µ$", min_size=1, max_size=12).map(str.strip).filter(bool))
def test_any_keyword_value_comes_back(value):
    assert open_samples(mixed(COM=value, ZZ="end"))[0].keywords["$COM"] == value


@given(place=st.integers(4, 330), byte=st.sampled_from(b"/0 9-.x"))
def test_a_damaged_byte_is_read_or_refused_but_never_crashes(place, byte):
    content = bytearray(mixed())
    content[place] = byte
    try:
        assert all(len(values) <= 2 for values in read_events(bytes(content)).values())
    except InputError as error:
        assert "events" in str(error)


def test_every_data_set_is_offered():
    both = File("plate.fcs", mixed(NEXTDATA=STOP + 1) + mixed(P1G=2))
    assert [sample.label for sample in open_samples(both)] == ["plate.fcs#1", "plate.fcs#2"]
    assert read_events(both, dataset=2)["A"].tolist() == [0.75, -1.5]
    with pytest.warns(UserWarning, match="2 data sets"):
        assert read_events(both)["A"].tolist() == [1.5, -3]


MTX = (
    '<?xml version="1.0"?><m><spilloverMatrix>'
    '<spillover parameter="A_1"><coefficient parameter="A_1" value="1"/>'
    '<coefficient parameter="B" value="0.3"/></spillover>'
    '<spillover parameter="B"><coefficient parameter="A_1" value="0.1"/>'
    '<coefficient parameter="B" value="1"/></spillover></spilloverMatrix></m>'
)


@pytest.mark.parametrize(
    "matrix",
    [
        "A/1,B\n1,0.3\n0.1,1\n",
        ",A_1 :: CTV,B :: CD4\nB :: CD4,10,100\nA_1 :: CTV,100,30\n",
        "My matrix\n;A/1;B;Remarks\nA/1;1;0,3;new\nB;0,1;1;\n",
        MTX,
    ],
)
def test_an_external_matrix_replaces_the_files_own(matrix):
    true = np.array([[100.0, 0], [0, 200], [50, 70]])
    seen = dict(zip(map(Channel, ("A/1", "B")), (true @ [[1, 0.3], [0.1, 1]]).T))
    content = fcs_bytes(seen, {"spillover": "2,A/1,B,1,0.5,0.5,1"})
    events = read_events(content, spillover=matrix.encode())
    assert np.column_stack(list(events.values())) == pytest.approx(true, abs=1e-4)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (",A,C\nA,n/a,0.3\nC,0.1,1\n", "not square, or has an empty cell"),
        ("X,Y\n1,0.3\n0.1,1\n", "names none of the file's channels"),
    ],
)
def test_a_matrix_that_does_not_fit_is_refused(matrix, message):
    with pytest.raises(InputError, match=message):
        read_events(mixed(), spillover=matrix.encode())


def test_every_real_instrument_opens_by_default(shared):
    files = [p for p in (shared / "flow/instruments").iterdir() if p.suffix != ".csv"]
    assert len(files) == 13 and all(map(read_events, files))
