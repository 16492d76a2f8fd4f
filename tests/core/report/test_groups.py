"""Figures by group, and the workbook."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import stats

import kinetics_registry as kinetics
from kinetics_core.report import build_document, report_files

#: Each mouse's undivided cells of 1,000, in duplicate wells that differ by 20.
UNDIVIDED = {"WT": [100, 140, 180, 120, 160], "=1+1": [500, 420, 460, 580, 540]}


def percent_divided(undivided):
    return 100 * (1000 - undivided) / 2 / (undivided + (1000 - undivided) / 2)


def mouse_means(genotype):
    return [np.mean([percent_divided(u + d) for d in (-10, 10)]) for u in UNDIVIDED[genotype]]


def table(names=None, times=(72,)):
    rows = [
        ((names or {}).get(genotype, genotype), f"m{g}{m}", time, replicate, generation, count)
        for g, (genotype, mice) in enumerate(UNDIVIDED.items())
        for m, undivided in enumerate(mice)
        for time in times
        for replicate, own in enumerate([undivided - 10, undivided + 10], 1)
        for generation, count in enumerate([own, 1000 - own, 0])
    ]
    headings = ["genotype", "mouse", "time", "replicate", "generation", "count"]
    return pd.DataFrame(rows, columns=headings)


@pytest.fixture(scope="module")
def mice():
    return kinetics.compare(table(), control="WT")


def sheets(results):
    return openpyxl.load_workbook(io.BytesIO(results.to_xlsx()))


def test_a_dot_plot_has_a_point_for_each_mouse_and_the_interval_of_their_mean(mice):
    panel = build_document(mice).parts["answers-measured"].panels[0]
    assert list(panel.x.ticks.values()) == ["WT", "=1+1"]
    control, _ = (mark for mark in panel.marks if mark.where)
    own = mouse_means("WT")
    assert control.y == pytest.approx(own)
    limits = stats.t.interval(0.95, 4, np.mean(own), stats.sem(own))
    bars = [mark.y[:2] for mark in panel.marks if mark.style.line != "none"]
    assert any(np.allclose(bar, limits) for bar in bars if len(bar) == 2)


def test_a_course_overlays_group_means_with_their_standard_errors():
    results = kinetics.compare(table(times=(48, 72)), control="WT")
    panel = build_document(results).parts["courses-measured"].panels[0]
    lines = {mark.label: mark for mark in panel.marks if mark.label}
    for genotype in UNDIVIDED:
        own = mouse_means(genotype)
        assert lines[genotype].y == pytest.approx([np.mean(own)] * 2)
        bar = panel.marks[[mark.label for mark in panel.marks].index(genotype) + 1]
        assert bar.y[1] - bar.y[0] == pytest.approx(2 * stats.sem(own))
    assert results.draw(kind="course:percent_divided").get_ylabel() == "Percent divided (%)"
    header, first, second = sheets(results)["Percent divided"].values
    assert header == ("Time (h)", *["WT"] * 5, *["=1+1"] * 5)
    assert first == pytest.approx([48, *mouse_means("WT"), *mouse_means("=1+1")])
    assert second[0] == 72


def test_one_harvest_is_a_column_table_of_mice(mice):
    header, *rows = sheets(mice)["Percent divided"].values
    assert header == ("Mouse", "WT", "=1+1")
    for i, genotype in enumerate(UNDIVIDED, 1):
        assert [row[i] for row in rows if row[i]] == pytest.approx(mouse_means(genotype))


@pytest.mark.parametrize(
    "name", ["=SUM(A1)", "{=A1}", "<r><t>x</t></r>", "http://a.example", "007"]
)
def test_names_stay_text_in_the_workbook_and_the_page(name, parse):
    results = kinetics.compare(table({"=1+1": name}), control="WT")
    book = sheets(results)
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert not [cell for cell in cells if cell.data_type == "f" or cell.hyperlink]
    assert book["Percent divided"]["C1"].value == name
    page = parse(report_files(results)["report.html"])
    assert f"{name} lowers percent divided" in page.text
    assert "could not be" not in page.text


def test_the_saved_workbook_is_the_one_that_python_gives(mice, tmp_path):
    mice.save(tmp_path)
    assert (tmp_path / "results.xlsx").read_bytes() == kinetics.load(tmp_path).to_xlsx()


def test_donors_harvested_hours_apart_share_a_mean():
    frame = table(times=(48, 72))
    frame["time"] += np.where(frame.mouse.str.endswith(("0", "1")), 3, 0)
    panel = (
        build_document(kinetics.compare(frame, control="WT")).parts["courses-measured"].panels[0]
    )
    (line,) = (mark for mark in panel.marks if mark.label == "WT")
    assert line.x.tolist() == [48, 72]
    assert line.y == pytest.approx([np.mean(mouse_means("WT"))] * 2)
