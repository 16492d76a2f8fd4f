import errno
import json
import subprocess
import sys
from pathlib import Path

import pytest

from kinetics_core import InputError
from kinetics_core.saving.folder import LISTING, write_folder


def contents(folder):
    files = (p for p in Path(folder).rglob("*") if p.is_file() and not p.name.startswith("."))
    return {path.relative_to(folder).as_posix(): path.read_text(errors="replace") for path in files}


def test_an_earlier_runs_files_go_and_other_peoples_stay(tmp_path):
    write_folder(tmp_path, {"a.csv": "1", "b.csv": "1", "c.csv": "1", "figures/x.svg": "1"})
    for name in ("c.csv", "notes.txt", "d.csv", "figures/mine.svg"):
        (tmp_path / name).write_text("theirs")
    write_folder(tmp_path, {"a.csv": "2", "d.csv": "2"})
    theirs = ["c.kept-1.csv", "d.kept-1.csv", "notes.txt", "figures/mine.svg"]
    assert contents(tmp_path) == {"a.csv": "2", "d.csv": "2"} | dict.fromkeys(theirs, "theirs")


def test_an_earlier_output_that_became_an_input_stays(tmp_path):
    write_folder(tmp_path, {"peaks.csv": "1"})
    write_folder(tmp_path, {"a.csv": "2"}, [tmp_path / "peaks.csv"])
    write_folder(tmp_path, {"a.csv": "3"})
    assert contents(tmp_path) == {"peaks.csv": "1", "a.csv": "3"}


def test_a_second_study_leaves_no_table_of_the_first(run, folder, plain_report):
    run("fit", "counts.csv", "--model", "my.py", "--control", "medium", "--out", "out")
    assert {"treatments.csv", "figures/drug.svg"} <= set(contents("out"))
    for out in ("out", "fresh"):
        run("fit", "counts.csv", "--model", "my.py", "--condition", "low", "--out", out)
    assert contents("out") == contents("fresh")


def test_the_listing_cannot_reach_outside_its_folder(tmp_path):
    write_folder(tmp_path / "other", {"a.csv": "1"})
    (checksums,) = json.loads((tmp_path / "other" / LISTING).read_text())["files"].values()
    (out := tmp_path / "out").mkdir()
    (out / "link").symlink_to(tmp_path / "other")
    names = ["../other/a.csv", "link/a.csv", str(tmp_path / "other/a.csv")]
    (out / LISTING).write_text(json.dumps({"files": dict.fromkeys(names, checksums)}))
    write_folder(out, {"b.csv": "2"})
    assert contents(tmp_path / "other") == {"a.csv": "1"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["counts.csv", "--out", "counts.csv"], "not a folder"),
        (["counts.csv", "--out", "counts.csv/below"], "not a folder"),
        (["counts.csv", "--out", "x" * 300], "too long"),
        (["counts.csv", "--out", ""], "no name"),
        (["ranking.csv", "--out", "."], "overwrite an input"),
        (["counts.csv", "--conditions", "derived.csv", "--out", "."], "overwrite an input"),
    ],
)
def test_a_bad_folder_is_refused_before_fitting(run, folder, monkeypatch, words, message):
    Path("ranking.csv").write_text(Path("counts.csv").read_text())
    Path("derived.csv").write_text("condition,control\nmedium,\ndrug,medium\nlow,medium\n")
    before = contents(folder)
    monkeypatch.setattr("kinetics_registry.running.run_study", None)
    code, _, err = run("fit", *words, "--model", "my.py")
    assert code == 2 and message in err
    assert contents(folder) == before


def test_a_table_gives_way_to_an_input_of_its_name(run, folder, plain_report):
    table = "condition,control\nmedium,\ndrug,medium\nlow,medium\n"
    Path("treatments.csv").write_text(table)
    words = ["--model", "my.py", "--conditions", "treatments.csv", "--out", "."]
    assert run("fit", "counts.csv", *words)[0] == 0
    assert Path("treatments.csv").read_text() == table
    assert "division" in Path("treatments.results.csv").read_text()


def test_a_full_disk_leaves_earlier_results_whole(tmp_path, monkeypatch):
    earlier = {"a.csv": "1", "b.csv": "1", "stale.csv": "1"}
    write_folder(tmp_path, earlier)
    write = Path.write_bytes

    def fill(path, content):
        write(path, content[:1])
        if content == b"large":
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill)
    with pytest.raises(InputError, match="No space left"):
        write_folder(tmp_path, {"a.csv": "2", "b.csv": "large"})
    assert contents(tmp_path) == earlier
    assert not list(tmp_path.glob("*.part"))


@pytest.mark.parametrize("step", ["pathlib.Path.write_bytes", "os.replace"])
def test_a_kill_leaves_every_file_whole_and_the_next_run_tidy(tmp_path, step):
    write_folder(tmp_path, {"a.csv": "old", "results.json": "old", "stale.csv": "old"})
    script = f"""
import os, pathlib, sys
from kinetics_core.saving.folder import write_folder
real, calls = {step}, []
def die(*arguments):
    calls.append(1)
    return os._exit(9) if len(calls) == 3 else real(*arguments)
{step} = die
write_folder(sys.argv[1], {{"a.csv": "new", "results.json": "new"}})
"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == 9
    assert contents(tmp_path)["results.json"] == "old"
    assert set(contents(tmp_path).values()) <= {"old", "new"}
    write_folder(tmp_path, {"results.json": "last"})
    assert contents(tmp_path) == {"results.json": "last"}
