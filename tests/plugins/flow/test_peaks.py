import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr

from kinetics_plugins.flow.events import read_events
from kinetics_plugins.flow.peaks import mixture
from kinetics_plugins.flow.wells import AnalysedWells

WELL = ["condition", "time", "replicate"]
LIVE = np.array([600, 900, 1500, 1400, 600])


def shares(table, last, column="count"):
    table = table.astype({"replicate": int}).assign(generation=table.generation.clip(upper=last))
    wide = table.pivot_table(column, WELL, "generation", "sum")
    wide = wide.reindex(columns=range(last + 1), fill_value=0)
    return wide.div(wide.sum(axis=1), axis=0)


def peaks(run, *words):
    code, out, err = run("peaks", *words)
    assert code == 0, err
    return pd.read_csv(io.StringIO(out), dtype={"flag": str}).fillna({"flag": ""}), err


def stimulated(table, size=5):
    return table.query("condition == 'stimulated'")["count"].to_numpy()[:size]


def test_a_bright_peak_is_lognormal():
    shape = np.array([[np.log(1000), 0, -6, np.log(0.2), 0, 0, 0, np.log(2), 1]])
    edges = np.geomspace(100, 3000, 40)
    below = mixture.Peaks(shape, edges, 2).shares[0, 1].cumsum()[:-1]
    assert below == pytest.approx(ndtr(np.log(edges / 500) / 0.2), abs=1e-3)


@given(seed=st.integers(0, 1000))
def test_slopes_agree_with_differences(seed):
    rng, edges = np.random.default_rng(seed), np.sinh(np.linspace(-2, 5, 60))
    shape = [3.5, 0, 0, -1.7, 0.2, 0, 0.2, 0.69, 0.3] + 0.05 * rng.standard_normal((1, 9))
    weights, steps = rng.dirichlet(np.ones(8)), 1e-6 * np.eye(9)
    up, down = (weights @ mixture.Peaks(shape + s, edges, 8).shares for s in (steps, -steps))
    slopes = mixture.Peaks(shape, edges, 8).slopes(weights[None])[0]
    assert slopes == pytest.approx((up - down) / 2e-6, abs=1e-7)


def test_simulated_fractions_and_totals_are_recovered(experiment, histograms):
    table, truth = histograms.to_frame(), pd.read_csv(experiment / "truth.csv")
    last = table.generation.max()
    assert last >= 6 and not (table.flag != "").any()
    assert (shares(table, last) - shares(truth, last)).abs().max().max() < 0.02
    dead = (shares(table, last, "dead") - shares(truth, last, "dead")).query("time > 50")
    assert dead.abs().max().max() < 0.02
    wells, held = (
        AnalysedWells.of(histograms),
        truth.groupby(WELL)[["count", "dead"]].sum().sum(axis=1),
    )
    z = (wells.total - held.to_numpy()) / wells.total_error
    assert abs(z).max() < 3 and 0.5 < z.std() < 1.6


def test_one_harvest_gives_its_indices_and_a_report(run, harvest, tmp_path):
    table, err = peaks(run, harvest(), "--dye", "CTV", "--out", tmp_path / "out")
    assert stimulated(table) == pytest.approx(LIVE, abs=50)
    assert table.relative.all() and "expansion index" in err
    index = pd.read_csv(tmp_path / "out" / "indices.csv").expansion_index
    assert index.tolist() == pytest.approx([1, 5000 / (LIVE / 2.0 ** np.arange(5)).sum()], rel=0.02)
    assert {"scatter.svg", "viability.svg", "undivided.svg", "peaks-live-stimulated.svg"} <= {
        path.name for path in (tmp_path / "out" / "figures").iterdir()
    }


def test_a_vanished_undivided_peak_is_placed_by_the_control(run, harvest):
    table, _ = peaks(run, harvest(live=(0, 0, 1000, 2000, 1000)), "--dye", "CTV")
    assert stimulated(table) == pytest.approx([0, 0, 1000, 2000, 1000], abs=50)


def test_the_user_may_place_the_undivided_peak(run, harvest):
    sheet = harvest(live=(0, 0, 1000, 2000, 1000), first_day_loss=0)
    sheet.write_text("file,condition,time\nb.fcs,stimulated,72\n")
    assert "numbering" in peaks(run, sheet, "--dye", "CTV")[0].flag[0]
    table, _ = peaks(run, sheet, "--dye", "CTV", "--undivided", 60000)
    assert stimulated(table) == pytest.approx([0, 0, 1000, 2000, 1000], abs=50)
    assert table.flag[0] == ""


def test_events_below_zero_are_counted(run, harvest):
    live = (500, 500, 500, 500, 500, 500, 500, 500, 1000, 1000)
    sheet = harvest(live=live, background=0, noise=150)
    assert (read_events(sheet.parent / "b.fcs")["V450-A"] <= 0).sum() > 400
    counts = stimulated(peaks(run, sheet, "--dye", "CTV")[0], 12)
    assert counts[:5] == pytest.approx(live[:5], abs=60)
    assert counts[5:].sum() == pytest.approx(3500, abs=80)


@pytest.mark.parametrize("options", [{"dye_cv": 0.5}, {"dye_cv": 0.8}, {"division_cv": 0.4}])
def test_a_smear_is_unresolvable_and_pooled(run, harvest, options):
    table, err = peaks(run, harvest(**options), "--dye", "CTV")
    smear = table.query("condition == 'stimulated'")
    assert "unresolvable" in err and smear.flag.str.contains("unresolvable").all()
    assert smear.generation.max() <= 1


def test_log10_text_reads_like_the_fcs_files(run, harvest):
    sheet = harvest()
    for name in "ab":
        events = pd.DataFrame(read_events(sheet.parent / f"{name}.fcs")).clip(lower=1)
        events[["V450-A", "R780-A"]] = np.log10(events[["V450-A", "R780-A"]])
        events.to_csv(sheet.parent / f"{name}.csv", index=False)
    sheet.write_text(sheet.read_text().replace(".fcs", ".csv"))
    code, _, err = run("peaks", sheet, "--dye", "V450-A")
    assert code == 2 and "--log10" in err
    table, _ = peaks(run, sheet, "--dye", "V450-A", "--log10", "--viability", "R780-A")
    assert stimulated(table) == pytest.approx(LIVE, abs=50)


@pytest.mark.parametrize(
    ("name", "dye"), [("MR-70", "Comp-450_50 (V)-A"), ("MR-92A", "Comp-CTV-A")]
)
def test_real_courses_agree_with_their_authors(shared, registry, name, dye):
    table = registry.read(shared / "flow" / name / "samples.csv", dye=dye).to_frame()
    theirs = shares(
        pd.read_csv(shared / "flow" / name / "authors-counts.csv").query("time >= 48"), 8
    )
    ours = shares(table, 8).loc[theirs.index]
    assert ((ours - theirs).abs().sum(axis=1) / 2).median() <= 0.06
    assert ((ours - theirs) @ np.arange(9)).abs().max() < 0.6


def test_real_numbering_outlasts_the_undivided_peak(shared, registry):
    sheet = shared / "flow" / "MR-23.12" / "samples.csv"
    wells = AnalysedWells.of(registry.read(sheet, dye="Comp-Cell Trace Violet-A"))
    late = (wells.condition == "WTstim") & (wells.time >= 60)
    position = np.log10(wells.peaks().dye[late, 0] * wells.unit)
    # The unstimulated wells end at 6.11, and a miscount would move the position by 0.3.
    assert position.min() > 5.88 and position.max() < 6.16
    assert wells.fractions[0, late, 0].max() < 0.01


def test_real_cfse_agrees_with_flowfit(shared, registry):
    names = ("All_CD4_T_Nonstim", "CFSE_CD4_T_Stim")
    files = [str(shared / f"flow/quah-parish/Fig_2a_{name}.csv.gz") for name in names]
    sheet = pd.DataFrame({"file": files, "condition": ["control", "stimulated"]})
    table = registry.read(sheet, dye="<FITC-A>", log10=True, condition="stimulated").to_frame()
    published = [10.13, 18.53, 19.46, 20.03, 17.12, 10.22, 3.61, 0.83]
    assert 100 * shares(table, 7).to_numpy()[0] == pytest.approx(published, abs=2)
    founders = (table["count"] / 2.0**table.generation).sum()
    assert table["count"].sum() / founders == pytest.approx(3.545, rel=0.03)
