"""Other systems: case-blind disks, files held open, full disks and Windows paths."""

import errno
import io
import os
import subprocess
import sys
from pathlib import Path

import pytest

from kinetics_core import InputError
from kinetics_core.options import options_of
from kinetics_core.saving.folder import write_folder
from kinetics_registry.flags import typed_value
from kinetics_registry.options import Input
from kinetics_registry.stdout import checked_stdout


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def visible(folder):
    return {name: text for name, text in contents(folder).items() if name[0] != "."}


@pytest.fixture
def case_blind(monkeypatch):
    """Find a file under any letter case, and keep its first spelling, as macOS does."""

    def found(path):
        if isinstance(path, int) or not os.access(os.path.dirname(path), os.X_OK):
            return path
        folder, name = os.path.split(path)
        same = [other for other in os.listdir(folder) if other.casefold() == name.casefold()]
        return os.path.join(folder, same[0]) if same else path

    def blind(real):
        return lambda path, *more, **options: real(found(path), *more, **options)

    replace = os.replace
    monkeypatch.setattr(os, "replace", lambda old, new: replace(found(old), found(new)))
    for name in ("stat", "lstat", "unlink"):
        monkeypatch.setattr(os, name, blind(getattr(os, name)))
    monkeypatch.setattr("io.open", blind(open))


def hold_open(monkeypatch, name):
    """Refuse to replace or remove a file, as Windows does while Excel shows it."""

    def guarded(real):
        def call(*paths, **options):
            if name in map(os.path.basename, paths):
                raise PermissionError(errno.EACCES, "Access is denied")
            return real(*paths, **options)

        return call

    for function in ("replace", "rename", "unlink"):
        monkeypatch.setattr(os, function, guarded(getattr(os, function)))


@pytest.mark.parametrize("edited", [False, True])
def test_a_name_that_changes_case_keeps_its_new_file(tmp_path, case_blind, edited):
    write_folder(tmp_path, {"cpg.svg": "old"})
    assert (tmp_path / "CPG.svg").read_text() == "old"
    if edited:
        (tmp_path / "cpg.svg").write_text("mine")
    write_folder(tmp_path, {"CpG.svg": "new"})
    assert visible(tmp_path) == {"CpG.svg": "new"} | ({"cpg.kept-1.svg": "mine"} if edited else {})


def test_where_case_counts_the_old_spelling_goes(tmp_path):
    write_folder(tmp_path, {"cpg.svg": "old"})
    write_folder(tmp_path, {"CpG.svg": "new"})
    assert visible(tmp_path) == {"CpG.svg": "new"}


@pytest.mark.parametrize("held", ["a.csv", "z.csv", "stale.csv", "edited.csv"])
def test_a_file_held_open_leaves_the_earlier_run_whole(tmp_path, monkeypatch, held):
    write_folder(tmp_path, dict.fromkeys(["a.csv", "z.csv", "stale.csv", "edited.csv"], "1"))
    (tmp_path / "edited.csv").write_text("mine")
    before, second = (
        contents(tmp_path),
        dict.fromkeys(["a.csv", "n.csv", "edited.csv", "z.csv"], "2"),
    )
    with monkeypatch.context() as patch, pytest.raises(InputError, match="close it") as caught:
        hold_open(patch, held)
        write_folder(tmp_path, second)
    assert caught.value.file == held and "space" not in str(caught.value)
    assert contents(tmp_path) == before
    write_folder(tmp_path, second)
    assert visible(tmp_path) == second | {"edited.kept-1.csv": "mine"}


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("words", ["read long.csv", "list", "read --help", "--version >&-"])
def test_output_that_cannot_be_written_is_an_error(tmp_path, words):
    rows = "".join(f"{time},0,5\n" for time in range(1, 2000))
    (tmp_path / "long.csv").write_text("time,generation,count\n" + rows)
    line = ["sh", "-c", f'"$0" -m kinetics_registry > /dev/full {words}', sys.executable]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1].startswith("error: Cannot write standard output")
    assert "Traceback" not in done.stderr


def test_both_streams_are_utf_8_whatever_the_system_prefers(tmp_path):
    line = [sys.executable, "-m", "kinetics_registry", "read", "β 5 µM.csv"]
    western = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(line, cwd=tmp_path, env=western, capture_output=True)
    assert "β 5 µM.csv: no such file" in done.stderr.decode()
    (tmp_path / line[-1]).write_bytes("condition,time,generation,count\nβ µ,1,0,5\n".encode())
    done = subprocess.run(line, cwd=tmp_path, env=western, capture_output=True)
    assert "β µ" in done.stdout.decode()


@pytest.mark.parametrize(("system", "raised"), [("win32", BrokenPipeError), ("linux", InputError)])
def test_windows_calls_a_closed_pipe_an_invalid_argument(monkeypatch, system, raised):
    class Closed(io.StringIO):
        def write(self, text):
            raise OSError(errno.EINVAL, "Invalid argument")

    with monkeypatch.context() as patch, pytest.raises(raised):
        patch.setattr(sys, "stdout", Closed())
        patch.setattr(sys, "platform", system)
        with checked_stdout():
            print("a row")


def test_wildcards_that_no_shell_expanded_name_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("b [1].fcs", "a [1].fcs", "a 1.fcs", "sheet.csv"):
        Path(name).touch()
    found = typed_value(options_of(Input)["data"], ["* [1].fcs", "shee?.csv", "none*.csv"])
    assert found == ["a [1].fcs", "b [1].fcs", "sheet.csv", "none*.csv"]


STUDY = "models = 'birth-death'\nintervals = false\n{top}\n[data]\npath = {path}\n"


@pytest.mark.parametrize("path", ["new.csv", "table.csv", "results.csv", "b.csv", "counts.csv"])
def test_a_windows_path_in_double_quotes_gets_a_hint(run, folder, path):
    for top, data in (("", f'"data\\{path}"'), (f'out = "runs\\{path}"', "'counts.csv'")):
        Path("study.toml").write_text(STUDY.format(top=top, path=data))
        code, _, err = run("run", "study.toml")
        assert code == 2 and "backslash" in err and "single quotes" in err


@pytest.mark.parametrize("path", [r"'data\new.csv'", r'"data\\new.csv"', r"'.\data/new.csv'"])
def test_a_windows_path_that_is_well_quoted_works_anywhere(run, folder, path):
    Path("data").mkdir()
    Path("counts.csv").rename("data/new.csv")
    Path("study.toml").write_text(STUDY.format(top=r"out = 'runs\first'", path=path))
    assert run("run", "study.toml")[0] == 0
    assert Path("runs/first/results.json").is_file()


def test_a_second_study_changes_nothing_until_the_table_is_closed(run, folder, monkeypatch):
    def fit(condition):
        return run(
            "fit", "counts.csv", "--model", "my.py", "--condition", condition, "--out", "out"
        )

    def saved():
        return {p: p.read_bytes() for p in Path("out").rglob("*.*") if ".unfinished" not in p.parts}

    fit("drug")
    before = saved()
    with monkeypatch.context() as patch:
        hold_open(patch, "parameters.csv")
        code, _, err = fit("low")
    assert code == 2 and "parameters.csv" in err and "close it" in err
    assert saved() == before
    assert "Resuming: 1 of 1" in fit("low")[2]
