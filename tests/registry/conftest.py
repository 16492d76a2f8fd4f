import sys
import textwrap

import numpy as np
import pandas as pd
import pytest
from scipy.stats import poisson

LAGGED = '''
import attrs
import numpy as np
from scipy.special import gammainc

from kinetics_core import Model, Parameter


@attrs.frozen
class LaggedBirthDeath(Model):
    """Cells rest, then divide and die at constant rates."""

    assay = "generation-counts"
    vectorised = True
    parameters = (
        Parameter("founders", 1e4, lower=1, upper=1e8),
        Parameter("lag", 20, lower=0, upper=96, unit="h"),
        Parameter("division", 0.04, lower=1e-4, upper=0.3, unit="1/h"),
        Parameter("death", 0.01, lower=0, upper=0.3, unit="1/h"),
    )

    def predict(self, values, design):
        active = np.maximum(design["time"] - values["lag"], 0)
        growth = np.exp((values["division"] - values["death"]) * active)
        generation, divisions = design["generation"], 2 * values["division"] * active
        reached = np.where(generation == 0, 1, gammainc(generation, divisions))
        share = reached - np.where(design["pooled"], 0, gammainc(generation + 1, divisions))
        return values["founders"] * growth * share
'''


@pytest.fixture(scope="session")
def frame():
    """Cells that rest for 18 h, then divide at 0.03/h (medium), 0.02/h or 0.025/h."""
    rng, rows = np.random.default_rng(1), []
    for condition, rate in (("medium", 0.03), ("drug", 0.02), ("low", 0.025)):
        for time in (12, 36, 60, 84):
            active = max(time - 18, 0)
            shares = poisson.pmf(np.arange(6), 2 * rate * active)
            shares[-1] += 1 - shares.sum()
            for replicate in (1, 2):
                total = 8000 * np.exp((rate - 0.01) * active) * rng.lognormal(0, 0.03)
                counts = rng.poisson(total * shares)
                rows += [(condition, time, replicate, g, n) for g, n in enumerate(counts)]
    return pd.DataFrame(rows, columns=["condition", "time", "replicate", "generation", "count"])


@pytest.fixture
def folder(tmp_path, monkeypatch, frame):
    """The working folder, with counts.csv and the model file my.py."""
    monkeypatch.chdir(tmp_path)
    frame.to_csv("counts.csv", index=False)
    (tmp_path / "my.py").write_text(LAGGED)
    return tmp_path


@pytest.fixture
def lagged(folder, registry):
    """The class in my.py, which `registry` knows as lagged-birth-death."""
    registry.add_file("my.py")
    return registry.load("model", "lagged-birth-death")


@pytest.fixture
def plain_report(monkeypatch):
    """Stand in for the figures, which take most of the time of saving."""
    import kinetics_core.report

    def files(results, sections=()):
        figures = {f"figures/{name}.svg": "<svg/>" for name in results.by_condition}
        return {"report.html": " ".join(section.title for section in sections), **figures}

    monkeypatch.setattr(kinetics_core.report, "report_files", files, raising=False)


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Install a distribution of one module; `points` maps a group to {name: class}."""
    site, modules = tmp_path / "site", []
    site.mkdir()

    def add(name, source, version="1.0", **points):
        module = name.replace("-", "_")
        modules.append(module)
        (site / f"{module}.py").write_text(textwrap.dedent(source))
        (about := site / f"{module}.dist-info").mkdir(exist_ok=True)
        (about / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
        lines = []
        for group, entries in points.items():
            lines.append(f"[kinetics_core.{group}]")
            lines += [f"{key} = {module}{':' if cls else ''}{cls}" for key, cls in entries.items()]
        (about / "entry_points.txt").write_text("\n".join(lines))
        monkeypatch.syspath_prepend(site)
        return about

    add.lagged = LAGGED
    yield add
    for module in modules:
        sys.modules.pop(module, None)
