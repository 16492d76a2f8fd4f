import re

import pandas as pd
import pytest

import kinetics_registry as kinetics
from kinetics_core.predictor import Predictor


def test_the_demo_saves_a_report_and_a_surrogate_that_matches_the_equations(run, tmp_path):
    code, out, errors = run("demo", "surrogate", "--out", tmp_path)
    assert code == 0, errors
    error, covered = re.search(r"its error is (\S+), and its 95% bands cover (\d+)%", out).groups()
    assert float(error) < 0.02 and 85 <= int(covered) <= 100

    saved = Predictor.load(tmp_path / "surrogate/surrogate.json")
    runs = pd.read_csv(tmp_path / "surrogate/runs.csv")
    true = runs[list(saved.outputs)].to_numpy()
    assert saved.predict(runs) == pytest.approx(true, abs=0.05 * true.max())
    ranking = kinetics.load(tmp_path).to_frame()
    assert len(ranking) == 6 and ranking["cv-mae"].is_monotonic_increasing
    assert f"Saved {ranking['model'][0]}" in out
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Predicted against true" in page and "could not be" not in page
