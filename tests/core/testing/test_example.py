"""The example model, and the launcher."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from kinetics_core import Plan
from kinetics_core.testing import checks_for

ROOT = Path(__file__).parents[3]


@pytest.fixture
def lagged(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples" / "lagged-birth-death")
    import lagged

    return lagged.LaggedBirthDeath()


def test_the_example_passes_the_kit(lagged):
    outcomes = {check.name: check.outcome() for check in checks_for(lagged)}
    assert [o.reason for o in outcomes.values() if o.status == "failed"] == []
    assert outcomes["refits"].status == outcomes["pooled-generation"].status == "passed"


def test_the_example_solves_its_differential_equations(lagged, registry):
    from scipy.linalg import expm

    values = {"founders": 500, "lag": 10, "division_rate": 0.05, "death_rate": 0.02}
    data = registry.create("assay", "generation-counts").planned(Plan([70], last_generation=3))
    rates = np.diag([-0.07, -0.07, -0.07, 0.03]) + np.diag([0.1] * 3, -1)
    assert lagged.predict(values, data.design) == pytest.approx(500 * expm(60 * rates)[:, 0])


@pytest.fixture
def launcher(tmp_path, monkeypatch):
    """The launcher's `main` in an empty project, with the commands that it would have run."""
    for name in ("run.py", "setup.cfg", "pyproject.toml"):
        (tmp_path / name).write_bytes((ROOT / name).read_bytes())
    monkeypatch.delenv("KINETICS_VENV", raising=False)
    script, installs, broken = runpy.run_path(str(tmp_path / "run.py")), [], []

    def call(command, **_):
        if "venv" in command:
            script["PROGRAMS"].mkdir(parents=True, exist_ok=True)
            script["PYTHON"].touch()
        elif "pip" in command:
            installs.append(command[-1])
            return any(word in command[-1] for word in broken)
        return 7 if "pytest" in command else 0

    monkeypatch.setattr(subprocess, "call", call)
    return script["main"], installs, broken


def test_the_launcher_installs_only_what_is_new(launcher, tmp_path):
    main, installs, _ = launcher
    assert [main([word]) for word in ("demo", "demo", "test", "test", "demo")] == [0, 0, 7, 7, 0]
    assert installs == [".", ".[test,app,sbml,cluster]"]
    (tmp_path / "setup.cfg").write_text("[metadata]")
    main(["demo"])
    assert installs[2:] == ["."]


def test_the_launcher_goes_on_without_an_extra_that_does_not_install(launcher, capsys):
    main, installs, broken = launcher
    broken.append("sbml")
    assert main(["test"]) == 7
    assert installs[1:] == [".[test,app]", ".[sbml]", ".[cluster]"]
    assert "The sbml extra does not install" in capsys.readouterr().err


def test_a_failed_installation_is_tried_again(launcher):
    main, installs, broken = launcher
    broken.append(".")
    with pytest.raises(SystemExit, match="installation failed"):
        main(["demo"])
    broken.clear()
    assert main(["demo"]) == 0
    assert installs == [".", "."]


@pytest.mark.skipif(os.name == "nt", reason="the examples need bash")
@pytest.mark.parametrize(
    ("last", "code"), [("sh\ntest -e a.txt", 0), ("sh\nfalse | cat", 1), ("python\nx / 0", 1)]
)
def test_a_page_fails_when_any_of_its_examples_does(last, code, tmp_path):
    blocks = [
        "python\n# a.py\nx = 1",
        "python\nfrom a import x",
        "sh\ntouch a.txt",
        "text\n?",
        last,
    ]
    (tmp_path / "page.md").write_text("".join(f"```{block}\n```\n" for block in blocks))
    command = [sys.executable, ROOT / ".ci" / "run_page.py", "page.md"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == code
