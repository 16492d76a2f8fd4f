"""Few harvests, totals only, and proportions."""

import numpy as np
import pandas as pd
import pytest

import kinetics_registry as kinetics
from kinetics_core import InputError
from kinetics_core.report import build_document, report_files
from kinetics_plugins.counts.demo import CONTROL

pytestmark = pytest.mark.filterwarnings("error")


def sampled(times, events=4000, seed=0):
    """Draw a fixed number of events from each of three wells."""
    rng, truth = np.random.default_rng(seed), CONTROL | {"cycle": 11.0}
    expected = kinetics.predict("cyton2", truth, times=times, last_generation=7)
    rows = [
        (time, replicate, generation, count)
        for time, well in expected.groupby("time")
        for replicate in (1, 2, 3)
        for generation, count in enumerate(
            rng.multinomial(events, well["count"] / well["count"].sum())
        )
    ]
    return pd.DataFrame(rows, columns=["time", "replicate", "generation", "count"])


def values(results, quantity):
    return [answer.value for answer in results.answers if answer.quantity == quantity]


def test_indices_follow_roederers_worked_example():
    table = pd.DataFrame({"time": 72, "generation": range(5), "count": [1000, 0, 0, 8000, 0]})
    results = kinetics.compare(table)
    found = {answer.quantity: answer.value for answer in results.answers}
    expected = {"percent_divided": 50, "division_index": 1.5, "expansion_index": 4.5}
    assert found == pytest.approx(expected | {"total": 9000, "cohort": 2000})


def test_a_well_that_lacks_a_large_count_gives_no_index():
    table = sampled([72]).astype({"count": float})
    table.loc[table["count"].idxmax(), "count"] = np.nan
    data = kinetics.read(table)
    assert {len(measurement.values) for measurement in data.assay.measurements(data)} == {2}


@pytest.mark.parametrize("times", [[72], [0, 72], [0, 48, 72]])
def test_too_few_harvests_rank_no_model_but_a_named_one_is_fitted(times):
    results = kinetics.compare(table := sampled(times))
    assert not results.fits
    assert len(values(results, "division_index")) == len(times)
    document = build_document(results)
    assert "not how fast" in " ".join(text.text for text in document.sections[0].parts)
    assert len(document.parts["generation-profiles"].panels) == np.count_nonzero(times)
    assert [entry.model for entry in kinetics.compare(table, ["smith-martin"])] == ["smith-martin"]
    with pytest.raises(InputError, match="name one"):
        kinetics.compare(table, fix={"cycle": 10})


@pytest.mark.parametrize(("rate", "models"), [(-0.02, ["survival"]), (0.02, [])])
def test_totals_are_fitted_only_as_survival_and_only_if_they_do_not_grow(rate, models):
    time = np.repeat([0, 12, 24, 48, 72], 3)
    count = np.round(2e4 * np.exp(rate * time) * np.tile([0.97, 1, 1.03], 5))
    results = kinetics.compare(pd.DataFrame({"time": time, "generation": 0, "count": count}))
    assert [entry.model for entry in results] == models
    assert not values(results, "division_index")
    assert "could not be" not in report_files(results)["report.html"]
    (panel,) = build_document(results).parts["survival"].panels
    (line,) = (mark for mark in panel.marks if mark.style.line != "none" and len(mark.x) == 5)
    assert line.y == pytest.approx(100 * np.exp(rate * line.x), rel=1e-3)


@pytest.mark.parametrize(
    ("total", "label"), [(100, "Cells (% of well)"), (4000, "Cells (of 4,000)")]
)
def test_proportions_are_fitted_and_drawn_on_the_wells_own_scale(total, label):
    table = sampled([44, 66, 90]).assign(count=lambda t: t["count"] * total / 4000, relative=1)
    results = kinetics.compare(table, ["cyton2"])
    (entry,), fitted = results, results.to_frame("fitted")
    assert fitted.groupby(["time", "replicate"]).expected.sum().tolist() == pytest.approx(
        [total] * 9
    )
    assert entry.rss == pytest.approx(((fitted.observed - fitted.expected) ** 2).sum())
    assert entry.values["cycle"] == pytest.approx(11, rel=0.05)
    assert "lack-of-fit" not in [doubt.code for doubt in entry.doubts]
    assert not values(results, "total")
    for panel in build_document(results).parts["by-harvest-all"].panels:
        (band,), curve = panel.bands, panel.marks[0].y
        assert panel.y.label == label
        assert curve.sum() == pytest.approx(total)
        assert (band.low <= curve + 1e-3 * total).all()
        assert (curve <= band.high + 1e-3 * total).all()
        assert (band.high - band.low).max() < 0.1 * total
