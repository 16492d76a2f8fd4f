import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import attrs
import matplotlib
import numpy as np
import pandas as pd
import pytest

import kinetics_registry as kinetics
from kinetics_core.inference.profile import Profiler
from kinetics_core.report import build_document, lay_out, report_files
from kinetics_core.tables.exclusion import exclude
from kinetics_plugins.cytotoxicity.wells import wells_of


@pytest.fixture(scope="module")
def two(counts):
    return kinetics.compare(
        counts({"a": {}, "b": {"cycle": 12}}), ["cyton2", "birth-death"], control="a"
    )


@pytest.fixture(scope="module")
def doses():
    time, dose, well = (g.ravel() for g in np.meshgrid([1, 3], [0, 1, 4, 16, 64], range(3)))
    value = np.random.default_rng(0).lognormal(0, 0.05, len(time)) / (1 + dose * time / 12)
    columns = {"time": time, "concentration": dose, "replicate": well, "value": value}
    return kinetics.compare(pd.DataFrame({"condition": "drug", **columns}), ["hill-time"])


def clicked(chart, panel, x, y):
    drawing = lay_out(chart)
    return drawing.select(*drawing.panels[panel].to_pixels(x, y))


def test_a_click_on_a_count_leaves_out_its_well_and_the_ids_outlast_the_refit(two):
    data, parts = two.study.data, build_document(two).parts
    there = (data["condition"] == "b") & (data["time"] == 60)
    row = np.flatnonzero(there & (data["generation"] == 2))[-1]
    found = clicked(parts["by-generation-b"], 2, 60, data.observed[row])
    assert found.rows(data).tolist() == [row]
    left = exclude(data, found.wells(data))
    assert set(data.unit) - set(left.unit) == {data.unit[row]}
    assert len(left) == len(data) - 6
    again = build_document(kinetics.compare(left, ["cyton2", "birth-death"], control="a")).parts
    lasting = {name for name in parts if not name.startswith("report.warnings.")}
    assert lasting <= set(again)


def test_each_point_stands_at_the_value_of_its_rows(two, doses):
    data, parts = two.study.data, build_document(two).parts
    for name in ("by-harvest-a", "by-generation-b", "total-cells"):
        for placed in lay_out(parts[name]).panels:
            for mark in (mark for mark in placed.panel.marks if mark.where):
                found = placed.select(*placed.to_pixels(mark.x[-1], mark.y[-1]), 1e-9)
                assert data.observed[found.rows(data)].sum() == pytest.approx(mark.y[-1], abs=1e-3)
    data = doses.study.data
    ratio = data.observed / wells_of(data).levels(doses[0].fit.expected)
    row = np.flatnonzero((data["time"] == 3) & (data["concentration"] == 4))[1]
    found = clicked(build_document(doses).parts["dose-response"], 0, 4, ratio[row])
    assert found.rows(data).tolist() == [row]


def test_loading_saving_and_drawing_in_threads_refit_nothing(two, tmp_path, monkeypatch):
    page, before = two.save(tmp_path / "first").read_text(), dict(matplotlib.rcParams.copy())
    calls = []
    for owner, name in ((Profiler, "_hold"), (type(two.study.estimator), "fit")):
        monkeypatch.setattr(owner, name, lambda *_, name=name, **__: calls.append(name))

    def use(folder):
        results = kinetics.load(tmp_path / "first" / "results.json")
        for kind in ("lifetimes", "profile:cycle"):
            assert results.draw(None, kind, "b").lines
        assert results._repr_html_()
        return results.save(tmp_path / folder).read_text()

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(use, "ab")) == [page, page]
    assert "profiles-b" in page and not calls
    assert dict(matplotlib.rcParams.copy()) == before


def test_writing_a_report_does_not_import_matplotlib(doses, tmp_path):
    doses.save(tmp_path)
    program = (
        "import sys, kinetics_registry as k; k.load('results.json').save('again');"
        "sys.exit('matplotlib' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert (tmp_path / "again/figures/time-by-dose.svg").exists()


def test_smooth_curves_of_counts_pass_through_the_fitted_table(two):
    curves, fitted = two.to_frame("smooth_curves"), two.to_frame("fitted")
    assert ((curves.low - 1 <= curves.value) & (curves.value <= curves.high + 1)).all()
    fitted["generation"] = fitted.generation.astype(str).replace("5", "5+")
    both = fitted.merge(curves)
    assert len(both) == len(fitted)
    assert both.value.to_numpy() == pytest.approx(both.expected.to_numpy(), rel=2e-3, abs=0.5)
    wide = curves.pivot(index=["condition", "model", "time"], columns="generation", values="value")
    assert wide.pop("total").to_numpy() == pytest.approx(wide.sum(axis=1).to_numpy(), rel=2e-3)
    assert "smooth_curves" not in two.tables


def test_smooth_dose_curves_are_those_of_the_chart(doses):
    curves = doses.to_frame("smooth_curves")
    (panel,) = build_document(doses).parts["dose-response"].panels
    for band, (_, rows) in zip(panel.bands, curves.groupby("time"), strict=True):
        np.testing.assert_array_equal(band[:3], rows[["concentration", "low", "high"]].T)
    at_wells = doses.to_frame("curves").merge(curves)
    assert len(at_wells) == 8
    assert at_wells.value.to_numpy() == pytest.approx(at_wells.fitted.to_numpy())


def test_a_plate_screen_names_its_toxin_and_shows_its_plate(tmp_path, parse):
    readings = np.array([0.1, 0.3, 1.1, 0.3, 1.9]) + np.array([[0.0], [0.02], [-0.02]])
    labels = [["blank", "untreated", "toxin", "harmless", "lysis"]] * 3
    for name, cells in (("plate", readings), ("map", labels)):
        pd.DataFrame(cells, list("ABC"), range(1, 6)).to_csv(tmp_path / f"{name}.csv")
    results = kinetics.compare(kinetics.read(tmp_path / "plate.csv", layout=tmp_path / "map.csv"))
    page = parse(report_files(results)["report.html"])
    assert "could not be" not in page.text
    assert "1 of 2 samples released more LDH than untreated wells" in page.text
    assert "0.05): toxin." in page.text
    assert [row for row in page.rows if row[0] == "toxin" and row[1].startswith("50")]
    parts, data = build_document(results).parts, results.study.data
    assert clicked(parts["samples"], 0, 50, 0).where == {"condition": "toxin"}
    (row,) = clicked(parts["plates"], 0, 3, 7).rows(data)
    assert (data["well"][row], data["condition"][row]) == ("B3", "toxin")


def test_results_with_no_fits_report_their_tables(two, parse):
    study = attrs.evolve(two.study, candidates=())
    bare = type(two)(study, analyses={"mean_divisions": {"mouse": ["m1"], "mean": [2.5]}})
    assert not {"ranking", "forest", "total-cells"} & set(build_document(bare).parts)
    assert ["m1", "2.5"] in parse(report_files(bare)["report.html"]).rows
    assert "No model was fitted" in bare._repr_html_()
