import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import kinetics_core
import kinetics_registry as kinetics


def python(script):
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    return done.stdout + done.stderr


def test_a_host_is_left_undisturbed_by_first_use_from_several_threads(folder):
    script = """
import gc, logging, os, signal, sys
from concurrent.futures import ThreadPoolExecutor
import numpy as np

def state():
    return repr([dict(os.environ), sys.path, np.geterr(), np.random.get_state(), gc.get_threshold(),
                 logging.root.handlers, logging.root.level, signal.getsignal(signal.SIGINT)])

before = state()
import kinetics_registry as kinetics
with ThreadPoolExecutor(3) as pool:
    fit = lambda name: kinetics.compare("counts.csv", "birth-death", condition=name).to_json()
    assert len(set(pool.map(fit, ["medium", "drug", "low"]))) == 3
assert state() == before
heavy = {"pandas", "matplotlib", "sklearn", "lmfit", "joblib", "scipy.stats", "scipy.optimize"}
assert not heavy & set(sys.modules), heavy & set(sys.modules)
"""
    assert python(script) == ""


def test_listing_and_help_import_no_numerics():
    script = """
import contextlib, io, sys
from kinetics_registry.cli import main
with contextlib.redirect_stdout(io.StringIO()):
    assert main(["list"]) == main(["--help"]) == 0
assert not {"numpy", "kinetics_plugins"} & set(sys.modules)
"""
    assert python(script) == ""


def test_two_registries_differ(lagged):
    ours, theirs = kinetics.Registry(), kinetics.Registry()
    ours.add("mine", lagged)
    assert isinstance(ours.create("model", "mine"), lagged)
    for create in (theirs.create, kinetics.create):
        with pytest.raises(kinetics.InputError, match="No model is named 'mine'"):
            create("model", "mine")
    assert kinetics.Registry(discover=False).plugins() == []


def test_threads_get_their_own_numbers_and_progress(registry, frame):
    def compare(seed):
        steps = []
        results = registry.compare(
            frame, "birth-death", seed=seed, progress=lambda *step: steps.append(step)
        )
        assert [s[1:] for s in steps if s[0].stage == "Fitting"] == [(0, 3), (1, 3), (2, 3), (3, 3)]
        return results.to_json()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(compare, range(3))) == list(map(compare, range(3)))


@pytest.mark.filterwarnings("error")
def test_work_stops_when_cancelled(registry, lagged, frame):
    stop, steps = threading.Event(), []

    def progress(label, done, total):
        steps.append(done)
        if done:
            stop.set()

    with pytest.raises(kinetics.Cancelled):
        registry.fit(frame, lagged, condition="low", bootstrap=5000, progress=progress, cancel=stop)
    assert steps == [0, 1]
    with pytest.raises(kinetics.Cancelled):
        registry.fit(frame, lagged, cancel=stop)


@pytest.mark.parametrize(
    "options",
    [
        {"sed": 1},
        {"seed": 1.5},
        {"jobs": 0},
        {"jobs": "2"},
        {"noise": 3},
        {"fix": {"founders": "many"}},
        {"fix": ["founders"]},
        {"bounds": {"founders": 3}},
        {"bootstrap": "yes"},
        {"bootstrap_method": "wells"},
        {"criteria": ["aic", "aic"]},
        {"exclude": 3},
        {"conditions": 3},
    ],
    ids=str,
)
def test_errors_share_one_base_class(frame, options):
    with pytest.raises(kinetics_core.KineticsError):
        kinetics.compare(frame, "birth-death", **options)


def test_dataframes_go_in_and_come_out(registry, lagged, frame):
    untouched = frame.copy()
    results = registry.compare(frame, {"mine": lagged}, control="medium")
    rates = results.to_frame("parameters").query("parameter == 'division'")
    assert rates["value"].tolist() == pytest.approx([0.03, 0.02, 0.025], rel=0.04)
    assert results.best("drug").to_frame()["name"].tolist()[:2] == ["founders", "lag"]
    assert registry.read(frame).to_frame()["count"].tolist() == frame["count"].tolist()
    assert frame.equals(untouched)


def test_results_draw_on_a_given_axis_and_display_in_a_notebook(registry, lagged, frame):
    from matplotlib.figure import Figure

    results = registry.compare(frame[:48].assign(condition="<b>"), lagged)
    for shown in (results, results.best()):
        ax = Figure().subplots()
        assert shown.draw(ax) is ax and ax.has_data()
        page = shown._repr_html_()
        assert "lagged-birth-death" in page and "<b>" not in page
