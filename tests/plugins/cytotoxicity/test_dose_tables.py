"""Tables of doses as laboratories lay them out, against the truths that they were made from."""

import re

import numpy as np
import pandas as pd
import pytest

import kinetics_registry as kinetics
from kinetics_registry.terminal import summary

DOSES = np.array([0, 0.05, 0.15, 0.5, 1.5, 5, 15, 50])
RATIOS = np.array([16, 8, 4, 2, 1, 0.5])


def alive(dose, half=3.0):
    return 1 / (1 + (dose / half) ** 1.4)


def noisy(values, sd=1.0):
    return values + np.random.default_rng(len(values)).normal(0, sd, np.shape(values))


def halves(table, **options):
    found = kinetics.compare(table, **options).answers
    return {(a.condition, a.time): a.value for a in found if a.quantity == "lc50"}


def near(*values):
    return pytest.approx(list(values), rel=0.12)


@pytest.mark.parametrize(
    ("heading", "full", "first"),
    [("% dead", 100, 0), ("Growth inhibition", 100, 3), ("mortality", 1, 0), ("Lysis (%)", 100, 2)],
)
def test_a_share_killed_has_an_lc50(heading, full, first):
    dose = np.repeat(DOSES[first:], 3)
    table = pd.DataFrame({"dose": dose, heading: noisy(full * (1 - alive(dose)), full / 100)})
    assert list(halves(table).values()) == near(3)
    assert not halves(table, signal="inside")


@pytest.mark.parametrize("heading", ["% CD69+", "LDH release (OD)", "dead cells"])
def test_other_rising_signals_have_none_unless_told(heading):
    dose = np.repeat(DOSES, 3)
    table = pd.DataFrame({"dose": dose, heading: noisy(100 - 95 * alive(dose))})
    assert not halves(table)
    assert list(halves(table, signal="killed").values()) == near(3)


def test_an_inactive_compound_among_percentages_is_kept():
    dose = np.tile(np.repeat(DOSES, 3), 2)
    active = np.arange(len(dose)) < len(dose) / 2
    effect = noisy(100 * (1 - alive(dose)) * active - 2)
    table = pd.DataFrame({"drug": np.where(active, "A", "B"), "dose": dose, "% inhibition": effect})
    (inactive,) = (a for a in kinetics.compare(table).answers if a.low == 50)
    assert (inactive.condition, inactive.quantity, inactive.value) == ("B", "lc50", None)


def test_ratios_beside_groups_of_columns_with_mock_effectors():
    killed = noisy(np.column_stack([0 * RATIOS + 3] * 2 + [100 * (1 - alive(RATIOS))] * 2))
    names = [f"{r:g}:1" if r >= 1 else "1:2" for r in RATIOS]
    table = pd.DataFrame(killed, pd.Index(names, name="E:T ratio"), ["Mock", "Mock", "NK", "NK"])
    found = halves(table.to_csv().encode())
    assert found == {("Mock", None): None, ("NK", None): pytest.approx(3, rel=0.1)}


def test_killing_beyond_100_percent_does_not_move_the_ratio():
    ratio = np.repeat([0, *RATIOS], 4)
    killed = noisy(np.where(ratio == 16, 170, 100 * (1 - alive(ratio))))
    table = pd.DataFrame({"E:T": ratio, "% specific lysis": killed})
    assert list(halves(table).values()) == near(3)


def test_dilutions_are_not_effectors():
    fold = np.repeat([2, 4, 8, 16, 32, 64], 2)
    table = pd.DataFrame({"Serum dilution": [f"1:{n}" for n in fold]})
    table["OD"] = noisy(alive(1 / fold, 0.1), 0.01)
    assert {a.unit for a in kinetics.compare(table).answers} == {""}


@pytest.mark.parametrize("unit", ["", " nM"])
def test_doses_may_head_the_columns(unit):
    half = np.repeat([1, 8], 3)[:, None]
    table = pd.DataFrame(noisy(100 * alive(DOSES, half)), columns=[f"{d:g}{unit}" for d in DOSES])
    table.insert(0, "Inhibitor", np.repeat(["P", "Q"], 3))
    assert list(halves(table).values()) == near(1, 8)


@pytest.mark.parametrize(
    ("total", "part", "dies"),
    [("No. tested", "No. dead", True), ("total", "immobile", True), ("n", "swimming", False)],
)
def test_counts_are_found_by_what_they_do(total, part, dies):
    left = (400 * alive(DOSES)).round()
    table = pd.DataFrame({"ppm": DOSES, total: 400, part: 400 - left if dies else left})
    assert "total" in kinetics.read(table).columns
    assert list(halves(table).values()) == near(3)


def test_the_dead_may_be_counted_at_several_times():
    table = pd.DataFrame({"mg/L": DOSES, "exposed": 200})
    for hours, half in ((24, 6), (72, 1)):
        table[f"dead {hours} h"] = (200 * (1 - alive(DOSES, half))).round()
    assert halves(table) == pytest.approx({("all", 24): 6, ("all", 72): 1}, rel=0.05)


@pytest.mark.parametrize(("by_day", "curves"), [((3, 5, 3.5), 1), ((5, 3, 2), 3), ((2, 3, 5), 3)])
def test_days_are_runs_only_without_a_trend(by_day, curves):
    plate, dose = (grid.ravel() for grid in np.meshgrid(range(6), np.repeat(DOSES, 2)))
    value = noisy(100 * alive(dose, np.array(by_day)[plate // 2]))
    table = pd.DataFrame({"day": plate // 2 + 1, "plate": plate, "conc": dose, "value": value})
    assert len(halves(table)) == curves
    assert len(halves(table, column={"day": "time"})) == 3


def test_an_incucyte_export_of_means():
    hours, cells = np.arange(0, 49, 6), "U2OS (1) 3K / well"
    labels = [f"{cells} DMSO 0.1%", *(f"{cells} AZD {dose:g} µM" for dose in DOSES[1:])]
    means = noisy(10 * (6 * alive(DOSES)) ** (hours[:, None] / 48), 0.05)
    table = pd.DataFrame({"Date Time": "5/3/2024", "Elapsed": hours, **dict(zip(labels, means.T))})
    table[[f"{label} (Std Err Well)" for label in labels]] = means / 20
    export = "Metric: Confluence\n\n" + table.to_csv(sep="\t", index=False)
    results = kinetics.compare(export.encode())
    last = {a.quantity: a.value for a in results.answers if a.time == 48}
    assert [last["lc50"]] == near(3) and last["gr50"]


def test_the_report_writes_ratios_as_such_and_invents_no_time(tmp_path):
    ratio = np.repeat([0, *RATIOS], 4)
    wavy = 100 * (1 - alive(ratio)) + 8 * (ratio == 1)
    table = pd.DataFrame({"cells": "NK", "E:T": ratio, "% lysis": noisy(wavy, 0.3)})
    idle = table.assign(cells="B", **{"% lysis": noisy(0 * wavy, 0.3)})
    text = summary(kinetics.compare(pd.concat([idle, table])))
    assert "at least 16:1" in text and re.search(r"worst miss is at [\d.]+:1,", text)
    assert not re.search(r"\b1 h\b|time[ =]1\b", text)


@pytest.mark.parametrize("dark", ["lysis buffer only", "Triton X-100"])
def test_lysis_buffer_without_cells_corrects_the_maximum(dark):
    levels = {"RPMI": 0.1, "untreated": 0.4, "HL60 maximum": 1.5, dark: 0.2, "toxin": 0.9}
    table = pd.DataFrame({"label": np.repeat(list(levels), 3)})
    table["well"] = [f"{row}{column}" for column in range(1, 6) for row in "ABC"]
    export = table[["well"]].assign(A490=table.label.map(levels) + np.tile([-0.01, 0, 0.01], 5))
    found = {a.condition: a.value for a in kinetics.compare(export, layout=table).answers}
    assert found["toxin"] == pytest.approx(100 * (0.8 - 0.3) / (1.3 - 0.3))


@pytest.mark.parametrize(
    ("headings", "doses", "assay"),
    [
        (["pSTAT5", "CD25"], [0, 10], "time-course"),
        (["pSTAT5"], [1, 10], "time-course"),
        (["pSTAT5 (MFI)", "CD25 (MFI)"], [], "time-course"),
        (["line A", "line B"], [0, 1, 10, 100], "cytotoxicity"),
    ],
)
def test_outputs_over_time_are_not_taken_for_survival_or_cells(headings, doses, assay):
    time, dose = (grid.ravel() for grid in np.meshgrid([1, 2, 4, 8, 24] * 2, doses or [1]))
    table = pd.DataFrame({"time": time, "dose": dose} if doses else {"time": time})
    for i, heading in enumerate(headings, 1):
        table[heading] = noisy(900 * i * alive(dose * time, 50), 20).round(2 * bool(doses))
    assert kinetics.read(table).assay.name == assay


def test_a_cell_counters_viability_does_not_displace_its_counts():
    time = np.repeat([0, 24, 48, 72], 3)
    cells = noisy(1e4 * 2 ** (time / 24), 300).round()
    table = pd.DataFrame({"time": time, "cells": cells, "viability": noisy(97 + 0 * time).round(1)})
    assert sorted(kinetics.read(table).observed) == sorted(cells)


def test_an_inactive_compound_is_less_potent_by_at_least_its_top_dose():
    dose = np.repeat(DOSES, 3)
    active = pd.DataFrame({"drug": "A", "hours": 48, "dose": dose, "od": noisy(100 * alive(dose))})
    inactive = active.assign(drug="B", od=noisy(100 + 0 * dose)[::-1])
    results = kinetics.compare(pd.concat([active, inactive]))
    assert any(doubt.code == "flat" for doubt in results.by_condition["B"][0].doubts)
    (change,) = (c for c in results.changes if c.quantity == "lc50")
    assert (change.verdict, change.high) == ("higher", None)
    assert [change.low] == near(50 / 3)
    assert not any("not compared" in note for note in results.notes)
    assert {c.time for c in results.changes} == {48}
    assert summary(results).count("not estimable") == 1


def test_a_first_row_without_plain_numbers_is_not_one_of_units():
    killed = [f"{value:.0f}%" for value in 100 * (1 - alive(RATIOS))]
    table = pd.DataFrame({"cells": "NK", "E:T": [f"{r:g}:1" for r in RATIOS], "lysis": killed})
    assert set(kinetics.read(table)["concentration"]) == {0, *RATIOS}


def test_a_row_of_means_under_doses_is_no_compound():
    table = pd.DataFrame(noisy(100 * alive(np.tile(DOSES, (3, 1)))), ["P"] * 3)
    table.loc["Mean"] = table.mean()
    table.columns = [f"{dose:g} UM" for dose in DOSES]
    assert list(kinetics.read(table.rename_axis("drug").reset_index()).conditions) == ["P"]
