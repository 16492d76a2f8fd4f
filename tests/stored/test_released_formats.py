"""What each release stored, with the tables that it printed, must open whole."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kinetics_registry as kinetics

HERE = Path(__file__).parent
STORED = HERE / "format-1"
RESULTS = sorted(f"{p.parents[1].name}/{p.parent.name}" for p in HERE.glob("*/*/results.json"))
SURROGATES = [f"format-{n}/{name}" for n in (1, 2) for name in ("surrogate", "distilled")]


def assert_holds(table, released, rtol=1e-6):
    """Every released column is there, with its values."""
    pd.testing.assert_frame_equal(table[released.columns], released, check_dtype=False, rtol=rtol)


@pytest.mark.parametrize("name", RESULTS)
def test_results_give_their_tables_and_a_report_again(name, run, tmp_path):
    code, _, errors = run("report", HERE / name / "results.json", "--out", tmp_path)
    assert code == 0, errors
    for path in (HERE / name).glob("*.csv"):
        # Format 1 did not store the special cases, whose refits stop anywhere along flat valleys.
        rtol = 0.05 if path.stem == "nested_models" else 1e-6
        assert_holds(pd.read_csv(tmp_path / path.name), pd.read_csv(path), rtol)
    assert "could not be" not in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", sorted(path.stem for path in STORED.glob("*.toml")))
def test_study_files_reach_the_same_fits(name):
    ranking = kinetics.run(STORED / f"{name}.toml").to_frame("ranking")
    released = pd.read_csv(STORED / name / "ranking.csv")
    both = released.merge(ranking, on=["condition", "model"])
    assert len(both) == len(released) == len(ranking)
    np.testing.assert_allclose(both["rss_y"], both["rss_x"], rtol=1e-3)


@pytest.mark.parametrize("name", SURROGATES)
def test_surrogates_predict_as_they_did(name, run):
    _, out, _ = run("surrogate", "predict", HERE / f"{name}.json", STORED / "asked.csv", "--bands")
    assert_holds(pd.read_csv(io.StringIO(out)), pd.read_csv(HERE / f"{name}-predictions.csv"))
