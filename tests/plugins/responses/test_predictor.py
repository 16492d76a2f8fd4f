import gzip
import io
import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinetics_core import InputError
from kinetics_core.predictor import OutsideRange, Predictor
from kinetics_plugins.responses import export, reading


@pytest.fixture(scope="module")
def small(ranking):
    return export(ranking, distil=True)


def test_every_kind_is_the_same_once_loaded(host, runs, fresh, predictor, small, tmp_path):
    kinds = ["linear", "svm", {"use": "ann", "steps": 5}, {"use": "random-forest", "trees": 30}]
    kinds.append({"use": "network-ensemble", "members": 2, "steps": 3})
    for made in (predictor, small, *map(export, host.compare(runs, kinds))):
        made.save(tmp_path / "s.json")
        loaded = Predictor.load(tmp_path / "s.json")
        assert loaded(fresh) == pytest.approx(made(fresh), rel=1e-6, abs=1e-6)
        assert np.allclose(loaded.band(fresh), made.band(fresh), rtol=1e-4)
        assert (loaded.ranges, loaded.errors) == ({"dose": (0, 1), "level": (1, 2)}, made.errors)


def test_loading_and_predicting_import_numpy_alone(saved):
    code = f"""
import sys, numpy
before = set(sys.modules)
from kinetics_core.predictor import Predictor
Predictor.load({str(saved)!r}).band([0.5, 1.5])
print(*{{name.split(".")[0] for name in set(sys.modules) - before}} - sys.stdlib_module_names)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert set(done.stdout.split()) - {"numpy"} == {"kinetics_core"}


def test_the_distilled_network_is_accurate_and_states_a_larger_error(
    small, predictor, fresh, truth
):
    y = truth(fresh)
    assert (np.abs(small(fresh) - y).mean(axis=0) / np.ptp(y, axis=0)).max() < 2e-3
    assert all(small.errors[name] > predictor.errors[name] for name in small.outputs)


@given(st.floats(0, 1), st.floats(1, 2))
def test_a_row_a_batch_and_named_columns_agree(small, dose, level):
    batch = small(np.array([[dose, level]] * 2))
    for row in ([dose, level], np.array([dose, level]), {"level": level, "dose": dose}):
        assert small(row) == pytest.approx(batch[0], rel=1e-4, abs=1e-3)


def test_inputs_outside_the_range_are_flagged_and_bad_ones_refused(small):
    assert small.outside([[0, 2], [0.5, 2.1], [-1, 1]]).tolist() == [False, True, True]
    with pytest.warns(OutsideRange):
        assert np.isfinite(small([-1.0, 1.5])).all()
    for bad, message in (([0.5, np.nan], "level is nan"), ([1], "give 2"), ({"dose": 1}, "level")):
        with pytest.raises(InputError, match=message):
            small(bad)


def test_working_memory_does_not_grow_with_the_rows(predictor):
    x = np.tile([0.5, 1.5], (200_000, 1))
    tracemalloc.start()
    y = predictor(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak - y.nbytes < 4e6  # One kernel matrix of all rows would take 80 MB.


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:500], "not complete JSON"),
        (lambda text: text.replace('"high":2.0', '"high":3.0'), "checksum"),
        (lambda text: text.replace('"format": 2', '"format": 3'), "format 3"),
        (lambda text: "[1]", "is not a surrogate"),
    ],
)
def test_a_damaged_file_is_refused(run, saved, change, message):
    saved.write_text(change(saved.read_text()))
    code, out, err = run("surrogate", "predict", saved, "unread.csv")
    assert (code, out) == (2, "") and message in err


def test_a_reformatted_file_still_loads(saved, predictor):
    saved.write_text(json.dumps(json.loads(saved.read_text()), indent=2, sort_keys=True))
    assert Predictor.load(saved).errors == predictor.errors


@pytest.mark.parametrize("block", [reading.BLOCK, 2000])
@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}, {"lineterminator": "\r\n"}])
def test_the_command_prints_every_row_in_order_however_the_file_is_split(
    run, saved, predictor, fresh, tmp_path, monkeypatch, block, style
):
    monkeypatch.setattr(reading, "BLOCK", block)
    x = np.vstack([fresh, [2, 1]])
    frame = pd.DataFrame({"Level": x[:, 1], "cell": "µ", "dose": x[:, 0]})
    (tmp_path / "x.gz").write_bytes(gzip.compress(frame.to_csv(index=False, **style).encode()))
    code, out, err = run("surrogate", "predict", saved, tmp_path / "x.gz", "--bands")
    table = pd.read_csv(io.StringIO(out))
    assert code == 0 and "1 of 501 rows" in err and "row 501, dose is 2" in err
    assert table[["bound", "free"]].to_numpy() == pytest.approx(predictor(x, warn=False), abs=1e-6)
    assert table["outside_range"].tolist() == [0] * 500 + [1]
    assert (table["bound_low"] < table["bound"]).all()


def test_a_bad_cell_deep_in_a_long_file_is_placed(run, saved, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "BLOCK", 100)
    (tmp_path / "x.csv").write_text("dose,level\n" + "0.5,1.5\n" * 98 + "0.5,oops\n")
    code, _, err = run("surrogate", "predict", saved, tmp_path / "x.csv")
    assert code == 2 and "x.csv, line 100: level is 'oops'" in err
