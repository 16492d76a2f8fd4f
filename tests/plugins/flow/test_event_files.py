import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinetics_core import InputError
from kinetics_plugins.flow.events import read_events
from kinetics_plugins.flow.files.channels import Channel, find_channel, scatter_channels
from kinetics_plugins.flow.files.fcs import fcs_bytes


def handmade(values, bits, order, extra="", overshoot=0):
    """An FCS 3.0 file of one integer channel, written byte by byte."""
    data = b"".join(int(v).to_bytes(bits // 8, order) for v in values)
    stop = 400 + len(data) - 1 + overshoot
    text = (
        f"/$PAR/1/$TOT/{len(values)}/$MODE/L/$DATATYPE/I/$P1N/FL1/$P1B/{bits}/$P1R/256/"
        f"$BYTEORD/{'1,2,3,4' if order == 'little' else '4,3,2,1'}/"
        f"$BEGINDATA/400/$ENDDATA/{stop}/{extra}"
    )
    header = "FCS3.0    " + "".join(f"{n:8}" for n in (58, 57 + len(text), 400, stop, 0, 0))
    return (header + text).ljust(400).encode() + data


@given(
    values=st.lists(st.integers(0, 255), min_size=1, max_size=20),
    bits=st.sampled_from([8, 16, 24, 32]),
    order=st.sampled_from(["little", "big"]),
    overshoot=st.sampled_from([-1, 0, 1]),
)
def test_integers_of_any_width_and_order_are_read(tmp_path_factory, values, bits, order, overshoot):
    path = tmp_path_factory.mktemp("fcs") / "x.fcs"
    path.write_bytes(handmade(values, bits, order, overshoot=overshoot))
    assert read_events(path)["FL1"].tolist() == values


@pytest.mark.parametrize(
    ("extra", "expected"),
    [("$P1E/4,0/", [1, 100]), ("$P1G/4/", [0, 32]), ("$P1G/0/", [0, 128])],
)
def test_amplifiers_and_gains_are_undone(tmp_path, extra, expected):
    (tmp_path / "x.fcs").write_bytes(handmade([0, 128 + 1024], 16, "big", extra))
    assert read_events(tmp_path / "x.fcs")["FL1"] == pytest.approx(expected)


def test_real_instruments_give_their_known_means(shared):
    folder = shared / "flow" / "instruments"
    expected = pd.read_csv(folder / "expected_means.csv")
    assert expected.file.nunique() == 13
    for file, rows in expected.groupby("file"):
        events = read_events(folder / file, rows.channel, compensate=False)
        means = [events[name].mean() for name in rows.channel]
        assert means == pytest.approx(rows.mean_linear.tolist(), rel=1e-5), file


def test_spillover_is_applied_once(tmp_path):
    true = np.array([[100.0, 0], [0, 200], [50, 70]])
    seen = true @ [[1, 0.3], [0.1, 1]]
    columns = {Channel("A"): seen[:, 0], Channel("B"): seen[:, 1], Channel("Comp-A"): true[:, 0]}
    (tmp_path / "x.fcs").write_bytes(fcs_bytes(columns, {"spillover": "2,A,B,1,0.3,0.1,1"}))
    events = read_events(tmp_path / "x.fcs")
    for name, column in (("A", 0), ("B", 1), ("Comp-A", 0)):
        assert events[name] == pytest.approx(true[:, column], abs=1e-4)
    assert read_events(tmp_path / "x.fcs", compensate=False)["A"] == pytest.approx(seen[:, 0])


@given(share=st.floats(0.005, 0.999))
def test_a_truncated_fcs_file_is_named(tmp_path_factory, share):
    whole = fcs_bytes({Channel("A"): np.arange(500.0)})
    path = tmp_path_factory.mktemp("cut") / "well-7.fcs"
    path.write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(InputError, match=r"well-7\.fcs is truncated"):
        read_events(path)


TEXT = "FSC-A,Comp-V450-A :: CTV,Time\n" + "".join(f"{i}.5,-{i}.25,7\n" for i in range(3000))


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode(),
        gzip.compress(TEXT.encode(), mtime=0),
        TEXT.replace(",", ";").replace(".", ",").encode(),
        TEXT.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        ("Exported events\n\n" + TEXT + ",,\n\n").encode("utf-8-sig"),
    ],
)
def test_exported_text_reads_however_it_was_saved(tmp_path, content):
    (tmp_path / "x.csv").write_bytes(content)
    assert read_events(tmp_path / "x.csv", ["ctv"])["ctv"].tolist() == [
        -i - 0.25 for i in range(3000)
    ]


@pytest.mark.parametrize(
    "content", [TEXT[:-6].encode(), gzip.compress(TEXT.encode(), mtime=0)[:-40]]
)
def test_truncated_text_is_named(tmp_path, content):
    (tmp_path / "x.csv").write_bytes(content)
    with pytest.raises(InputError, match=r"x\.csv is truncated"):
        read_events(tmp_path / "x.csv", ["FSC-A"])


def test_channels_are_found_by_name_or_stain():
    channels = [Channel(*c) for c in (["FS Lin"], ["SS Lin"], ["V-H", "CTV"], ["V-A", "CTV"])]
    assert [find_channel(channels, w, "f") for w in ("V-H", "ctv", "Comp-V-A")] == [2, 3, 3]
    assert scatter_channels(channels) == ("FS Lin", "SS Lin")
    with pytest.raises(InputError, match=r"f has no channel named 'CFSE'.*FS Lin.*V-A \(CTV\)"):
        find_channel(channels, "CFSE", "f")
