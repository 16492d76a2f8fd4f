import json
import os
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pandas as pd
import pytest

from kinetics_core import Cancelled, FitError, InputError, hook
from kinetics_core.runtime import cluster as dask
from kinetics_core.runtime import parallel
from kinetics_core.runtime.progress import monitored

MODELS = ["lagged-birth-death", "birth-death"]


class Listener:
    """Counts finished fits, and may ask to stop after some."""

    def __init__(self, registry, stop_after=None):
        self.heard, self.stop_after, self.stop = [], stop_after, threading.Event()
        registry.hooks.register(self)

    @hook
    def fit_finished(self, entry):
        self.heard.append((entry.condition, entry.model))
        if len(self.heard) == self.stop_after:
            self.stop.set()


@pytest.mark.parametrize(
    "words",
    [
        ["--models", "my.py,birth-death,smith-martin"],
        ["--model", "my.py", "--condition", "low", "--bootstrap", 60],
    ],
    ids=["fits", "replicates"],
)
def test_workers_change_no_number(run, folder, words):
    alone, shared = (run("compare", "counts.csv", *words, "--json", "--jobs", n) for n in (1, 2))
    assert alone[0] == shared[0] == 0
    assert alone[1] == shared[1]


def test_entries_return_from_workers_with_their_costly_values(registry, lagged, frame):
    listener = Listener(registry)
    results = registry.compare(frame, MODELS, jobs=2)
    assert all({"expected", "rss", "objective"} <= set(vars(entry.fit)) for entry in results)
    assert len(listener.heard) == 6


def test_the_seed_alone_decides_a_conditions_numbers(registry, lagged, frame):
    def samples(seed, **options):
        results = registry.compare(frame, lagged, bootstrap=4, seed=seed, **options)
        return results.best("drug").whole.samples.tolist()

    assert samples(1) == samples(1, condition="drug") != samples(2, condition="drug")


@pytest.fixture
def cluster():
    """One single-threaded worker, on this machine."""
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    ) as local:
        yield local


def test_a_dask_cluster_does_the_work_and_gives_the_same_numbers(registry, lagged, frame, cluster):
    results = registry.compare(frame, MODELS, scheduler=cluster.scheduler_address)
    assert cluster.workers[0].state.executed_count >= len(results)
    assert results.to_json() == registry.compare(frame, MODELS).to_json()


def test_losing_the_last_worker_ends_the_wait(registry, lagged, frame, cluster, monkeypatch):
    def progress(label, done, total):
        if label.stage == "Fitting" and not done:
            cluster.sync(cluster.workers[0].close)
            monkeypatch.setattr(dask, "_PATIENCE_SECONDS", 0.6)

    with pytest.raises(FitError, match="last worker has gone"):
        registry.compare(frame, MODELS, scheduler=cluster.scheduler_address, progress=progress)


def test_a_worker_of_another_version_is_refused(registry, lagged, frame, cluster, monkeypatch):
    monkeypatch.setattr(dask, "_version", lambda name: "99.0" if name == "cell-kinetics" else None)
    with pytest.raises(InputError, match=r"this machine has cell-kinetics 99\.0"):
        registry.compare(frame, MODELS, scheduler=cluster.scheduler_address)


def test_an_absent_scheduler_is_named(registry, lagged, frame, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(dask, "_PATIENCE_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="Cannot reach a Dask scheduler"):
            registry.compare(frame, lagged, scheduler=f"tcp://127.0.0.1:{unused.getsockname()[1]}")


def test_work_that_cannot_reach_a_worker_is_explained():
    with pytest.raises(FitError, match="one job"):
        list(parallel.map_tasks(id, [threading.Lock(), threading.Lock()], "Testing", 2))


@pytest.mark.skipif(os.name != "posix", reason="a process learns of its parent's end only on POSIX")
def test_workers_end_with_a_killed_parent():
    script = """
import os, time
from kinetics_core.runtime.parallel import as_finished
seen = set()
for _, worker in as_finished(lambda _: time.sleep(0.05) or os.getpid(), range(9999), "", 2):
    seen.add(worker)
    if len(seen) == 2:
        os._exit(9)
"""
    # The workers hold the same pipes, so this returns only once they have ended too.
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert done.returncode == 9


@pytest.mark.filterwarnings("error")
def test_cancelling_stops_workers_quietly():
    stop = threading.Event()
    with pytest.raises(Cancelled), monitored(lambda label, done, total: done and stop.set(), stop):
        list(parallel.map_tasks(time.sleep, [0, 0, 0.5, 60, 60, 60], "Testing", 2))


def interrupt(registry, **options):
    listener = Listener(registry, stop_after=2)
    with pytest.raises(Cancelled, match="2 finished fit"):
        registry.compare("counts.csv", MODELS, out="out", cancel=listener.stop, **options)


def test_an_interrupted_batch_resumes_to_the_same_results(registry, lagged, plain_report):
    options = {"control": "medium", "bootstrap": 4}
    interrupt(registry, **options)
    listener = Listener(registry)
    registry.compare("counts.csv", MODELS, out="out", **options)
    assert len(listener.heard) == 4
    whole = registry.compare("counts.csv", MODELS, **options)
    assert Path("out/results.json").read_text() == whole.to_json()
    assert not Path("out/.unfinished").exists()


@pytest.mark.parametrize("change", ["data", "study", "model", "version", "checkpoint"])
def test_nothing_resumes_after_a_change(registry, lagged, frame, plain_report, monkeypatch, change):
    interrupt(registry)
    if change == "data":
        frame.assign(count=frame["count"] + 1).to_csv("counts.csv", index=False)
    elif change == "model":
        Path("my.py").write_text(Path("my.py").read_text().replace("2 * values", "2.1 * values"))
        registry.add_file("my.py")
    elif change == "version":
        monkeypatch.setattr(
            "kinetics_core.saving.results_json._installed_versions", lambda: {"numpy": "9"}
        )
    elif change == "checkpoint":
        for path in Path("out/.unfinished").iterdir():
            path.write_text(path.read_text()[:100])
    listener = Listener(registry)
    registry.compare("counts.csv", MODELS, out="out", seed=int(change == "study"))
    assert len(listener.heard) == 6


def test_a_bad_condition_is_reported_and_the_rest_go_on(run, folder, frame):
    few, empty = frame[:3].assign(condition="few"), frame[:12].assign(condition="empty", count=None)
    pd.concat([frame, few, empty]).to_csv("counts.csv", index=False)
    code, out, err = run("fit", "counts.csv", "--model", "my.py", "--json")
    document = json.loads(out)
    assert (code, [fit["condition"] for fit in document["fits"]]) == (0, ["medium", "drug", "low"])
    assert [failure["condition"] for failure in document["failures"]] == ["few"]
    assert "too few points" in err and "empty has no values" in err


def test_only_the_best_of_several_is_said_to_be_the_best(registry, frame):
    def misfits(models):
        results = registry.compare(frame, models, condition="medium", fix={"founders": 2000})
        return [d.text for entry in results for d in entry.doubts if d.code == "lack-of-fit"]

    best, second = misfits(["birth-death", "cyton2"])
    assert best.startswith("Even the best model lacks fit")
    assert "best" not in second and "best" not in misfits("birth-death")[0]
