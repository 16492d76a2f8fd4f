import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import kinetics_registry as kinetics
from kinetics_core import InputError
from kinetics_plugins.cytotoxicity.demo import simulated_plate

LETTERS = list("ABCDEFGHIJKLMNOP")


def grid(cells, corner="", sep=","):
    frame = pd.DataFrame(cells, LETTERS[: len(cells)], range(1, len(cells[0]) + 1))
    return frame.to_csv(sep=sep, index_label=corner, lineterminator="\n")


@pytest.fixture
def files(tmp_path):
    def write(*texts, encoding="utf-8"):
        paths = [tmp_path / f"file{i}.csv" for i in range(len(texts))]
        for path, text in zip(paths, texts):
            path.write_text(text, encoding=encoding)
        return paths

    return write


LABELS = [["blank", "untreated", "toxin", "harmless", "Total LDH"]] * 3
READINGS = np.array(
    [[0.1, 0.31, 0.93, 0.29, 1.35], [0.11, 0.28, 0.85, 0.33, 1.21], [0.09, 0.32, 0.9, 0.3, 1.3]]
)


@given(
    st.sampled_from([(8, 12), (16, 24)]), st.sampled_from(",;\t"), st.booleans(), st.integers(0, 99)
)
def test_a_grid_is_found_among_other_lines(tmp_path_factory, shape, sep, wide, seed):
    values = np.random.default_rng(seed).uniform(0, 2, shape).round(4)
    text = grid(values, sep=sep).replace(".", "," if sep == ";" else ".")
    path = tmp_path_factory.mktemp("plate") / "export.txt"
    path.write_text(f"Reader{sep}Model 7\n\n{text}\nEnd of run\n", "utf-16" if wide else "utf-8")
    table = kinetics.read(path).to_frame()
    assert list(table.value) == list(values.ravel())
    assert table.well.iloc[-1] == f"{LETTERS[shape[0] - 1]}{shape[1]}"


def test_percent_cytotoxicity_has_fiellers_interval_and_students_test(files):
    export, layout = files(grid(READINGS), grid(LABELS))
    results = kinetics.compare(kinetics.read(export, layout=layout), noise="constant")
    found = results.to_frame("samples").set_index("condition")
    control, toxin, lysis = READINGS.mean(axis=0)[[1, 2, 4]]
    variance = READINGS.var(axis=0, ddof=1)[[1, 2, 4]].mean() / 3
    assert found.percent_cytotoxicity["toxin"] == pytest.approx(
        100 * (toxin - control) / (lysis - control)
    )
    for share in found.loc["toxin", ["low", "high"]] / 100:
        miss = toxin - (1 - share) * control - share * lysis
        error = np.sqrt(variance * (1 + (1 - share) ** 2 + share**2))
        assert abs(miss) / error == pytest.approx(stats.t.ppf(0.975, 6), rel=0.02)
    t = (toxin - control) / np.sqrt(2 * variance)
    assert found.p_value["toxin"] == pytest.approx(2 * stats.t.sf(t, 6), rel=1e-3)
    assert found.p_adjusted["harmless"] > 0.5


def test_read_and_compare_give_the_same_percentages_from_either_shape_of_map(files, run):
    rows = [f"{r}{c + 1:02},{name}" for r in "ABC" for c, name in enumerate(LABELS[0])]
    export, as_grid, as_list = files(
        grid(READINGS), grid(LABELS), "\n".join(["Well,Sample", *rows])
    )
    out = run("read", export, "--layout", as_list)[1]
    read = pd.read_csv(io.StringIO(out)).query("condition == 'toxin'").iloc[0]
    compared = kinetics.compare(kinetics.read(export, layout=as_grid)).to_frame("samples").iloc[0]
    names = ["percent_cytotoxicity", "low", "high", "p_adjusted"]
    assert list(read[names]) == pytest.approx(list(compared[names]), rel=1e-4)
    assert read.value == pytest.approx(0.93 - 0.1)


def test_a_treatment_uses_its_own_lysis_wells(files):
    labels = [[*row, "toxin + lysis"] for row in LABELS]
    export, layout = files(grid(np.c_[READINGS, [0.95, 1.0, 1.05]]), grid(labels))
    found = kinetics.compare(kinetics.read(export, layout=layout)).to_frame("samples")
    control, toxin = READINGS.mean(axis=0)[1:3]
    assert found.percent_cytotoxicity[0] == pytest.approx(100 * (toxin - control) / (1 - control))


def test_text_saturation_and_failed_controls_are_named_and_left_out(files):
    values = READINGS.astype(object)
    values[0, 2], values[:, 4] = "OVRFLW", [3.5, 3.5, 0.12]
    export, layout = files(grid(values), grid(LABELS))
    results = kinetics.compare(kinetics.read(export, layout=layout))
    said, found = " ".join(results.notes), results.to_frame("samples")
    assert all(
        s in said
        for s in ("A3 left out (reads OVRFLW)", "A5, B5 left out (saturated", "C5 left out (failed")
    )
    assert found.percent_cytotoxicity.isna().all() and list(found.wells) == [2, 3]
    assert found.p_adjusted[0] < 0.01


def test_released_ldh_at_two_wavelengths_gives_the_true_lc50(files, tmp_path):
    export, layout = files(*simulated_plate())
    data = kinetics.read(export, layout=layout)
    lit, dark = (
        pd.read_csv(io.StringIO(t), index_col=0).to_numpy()
        for t in simulated_plate()[0].split("\n\n")
    )
    net = lit - dark
    assert data.observed[data["well"] == "A6"] == pytest.approx(net[:, 11].mean() - net[0, 5])
    results = kinetics.compare(data, ["ldh-dose"], out=tmp_path / "out")
    lc50 = next(d for d in results.best("propofol").derived if d.name == "lc50")
    assert lc50.low < 53.8246798858 < lc50.high and (lc50.unit, lc50.at) == ("µM", {"time": 7})
    assert (tmp_path / "out" / "figures" / "plates.svg").is_file()
    again = kinetics.compare(data.to_frame(), ["ldh-dose"], intervals=False)
    assert again[0].criteria == pytest.approx(results[0].criteria)


def test_compounds_share_a_plates_controls_and_units_are_converted(files):
    labels = [["vehicle", f"{name} 500 nM", f"{name} 2 uM", f"{name} 0.01 mM"] for name in "XY"]
    export, layout = files(grid([[1.0, 0.9, 0.5, 0.2], [1.1, 1.0, 0.8, 0.6]]), grid(labels))
    table = kinetics.read(export, layout=layout).select("Y").to_frame()
    assert list(table["concentration (nM)"]) == [0, 0, 500, 2000, 10000]
    assert list(table.value) == [1.0, 1.1, 1.0, 0.8, 0.6]


def test_a_condition_with_no_dose_serves_compounds_that_lack_controls(files):
    rows = ["condition,concentration,value", "medium,0,2", "X,1,1", "Y,1,0.5"]
    data = kinetics.read(*files("\n".join(rows)))
    assert data.conditions == ("X", "Y") and list(data.assay.on_model_scale(data)) == [
        1,
        1,
        0.5,
        0.25,
    ]


def test_plates_titled_by_day_are_a_time_series(files):
    plates = [f"Day {day}\n{grid([[1.0, 0.9, 0.5], [1.1, 0.8, 0.4]])}" for day in (1, 3)]
    export, layout = files("\n".join(plates), grid([[0, 1, 10]] * 2, "Dose (mM)"))
    table = kinetics.read(export, layout=layout).to_frame()
    assert list(table["time (d)"]) == [1] * 6 + [3] * 6 and table["concentration (mM)"].max() == 10


def test_a_kinetic_read_is_reduced_to_its_slope_on_request(files):
    rows = ["Time,A1,A2,A3,B1,B2,B3", "0:00:00,.1,.2,.3,.1,.2,.3", "0:02:00,.9,.6,.5,.7,.6,.4"]
    export, layout = files("\n".join(rows), grid([[0, 1, 10]] * 2))
    with pytest.raises(InputError, match="kinetic=slope"):
        kinetics.read(export, layout=layout)
    data = kinetics.read(export, layout=layout, reader={"use": "plate", "kinetic": "slope"})
    assert data.observed == pytest.approx([0.4, 0.2, 0.1, 0.3, 0.2, 0.05])


def test_a_tidy_table_with_roles_is_released_ldh(files):
    rows = [
        "Compound;Day;Dose (uM);Role;OD",
        ";2;;blank;0,1",
        ";2;;lysis;2,1",
        "A;2;0;;0,3",
        "A;2;5;;1,2",
    ]
    data = kinetics.read(*files("\n".join(rows)))
    assert data.assay.on_model_scale(data) == pytest.approx([1, 0.5])
    assert list(data.to_frame())[1:3] == ["time (d)", "concentration (uM)"]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["time,concentration,value\n1,0,1\n1,-2,1.0O"], "line 3: concentration is -2"),
        (["time,concentration,value\n1,0,1\n1,2,1.0O"], "line 3: value is '1.0O'"),
        (["time,concentration,value\n1,0,1\n1,,1\n1,2,1"], "line 3: concentration is empty"),
        (["time,concentration,value\n"], "empty"),
        (["time,concentration,value\n,0,1\n1,0,1\n1,2,1"], "line 2: time is empty"),
        (["condition,concentration,value\nAPAP,0,1\napap,2,1"], "differ only in case"),
        ([grid(READINGS)], "--layout"),
        ([grid(READINGS), "a,b\n1,2"], "not a plate map"),
        ([grid(READINGS), "well,sample\nA1,x\nA1,y"], "A1 is listed twice"),
        ([grid(READINGS), "well,sample\nZ1,x"], "A1 to P24"),
        ([grid(READINGS), grid([["x", "y", "z"]] * 3)], "no untreated controls"),
        ([grid(READINGS) + "\n" + grid(READINGS), grid(LABELS)], "several reads"),
        ([grid(READINGS), grid([["blank", "x 0 uM", "x 1 uM", "x 1 mg/ml"]] * 3)], "well A4"),
        ([grid(READINGS), grid([["lysis", "x 0 uM", "x 1 uM"]] * 3)], "no valid lysis control"),
    ],
)
def test_mistakes_are_explained(files, run, texts, message):
    export, *layout = files(*texts)
    code, _, error = run("compare", export, *(f"--layout={path}" for path in layout))
    assert code == 2 and message in error


@pytest.mark.parametrize(
    ("pattern", "readings", "well", "value"),
    [
        ("*/190831*", 96, "A1", 1.231),
        ("*/190921*", 96, "H12", 2.301),
        ("*/190924*", 96, "A1", 0.574),
        ("*/all_LDH.csv", 288, "A5", 0.501),
        ("*/*non_numeric*", 96, "H12", 2.5),
        ("*/*stdcurve*", 96, "B4", 0.999),
        ("*/*measurement_labels*", 192, "C2", 2.0261),
        ("*/*kinetic*", 480, "A3", -0.054),
        ("*/*example01*", 192, "B1", 1.13886),
        ("*/*example03*", 72, "D5", 0.07373),
        ("*/*abs_endpoint_plates*", 288, "A2", 0.02),
        ("*/tecan*", 96, "B1", 0.2118),
    ],
)
def test_real_exports_yield_their_wells(shared, pattern, readings, well, value):
    table = kinetics.read(next((shared / "ldh").glob(pattern))).to_frame()
    assert len(table) == readings
    assert table.value[table.well == well].iloc[0] == pytest.approx(value, abs=1e-4)


def test_real_plates_give_percentages_only_with_a_valid_lysis_control(shared):
    folder = shared / "ldh" / "intoxsa"
    bad, good = (
        kinetics.read(next(folder.glob(p)), layout=folder / "plate_02.csv")
        for p in ("190831*", "190921*")
    )
    assert bad.to_frame().percent_cytotoxicity.isna().all()
    assert (
        "H10, H11 left out (saturated" in bad.excluded[0]
        and "H12 left out (failed" in bad.excluded[1]
    )
    samples = good.to_frame().groupby("condition").percent_cytotoxicity.first().dropna()
    sample, low, high = 1.898 + 1.944 + 1.907, 0.443 + 0.481 + 0.534, 1.745 + 1.7 + 2.301
    assert len(samples) == 30 and samples["BPH2750"] == pytest.approx(
        100 * (sample - low) / (high - low)
    )


def test_the_untreated_wells_can_be_named_as_the_control(files):
    export, layout = files(grid(READINGS), grid(LABELS))
    results = kinetics.compare(kinetics.read(export, layout=layout), control="untreated")
    assert results.best("untreated").derived[0].value == pytest.approx(0, abs=1e-6)
    assert results.tables["samples"]["condition"] == ["toxin", "harmless"]


@pytest.mark.parametrize(
    ("heading", "cell", "expected"),
    [
        ("U/mL", "500 mU/mL", 0.5),
        ("IU/L", "2 U/mL", 2000),
        ("mg/dL", "1 mg/mL", 100),
        ("ug/mL", "3 mg/L", 3),
        ("umol/L", "2 mM", 2000),
        ("mg/kg", "1 mg/mL", None),
        ("ug/mL", "1 uM", None),
        ("pM", "1 ppm", None),
    ],
)
def test_a_concentration_is_converted_to_its_headings_unit_or_refused(
    files, heading, cell, expected
):
    (table,) = files(f"concentration ({heading}),value\n0,2\n{cell},1\n")
    if expected is None:
        with pytest.raises(InputError, match="cannot be converted"):
            kinetics.read(table)
    else:
        assert list(kinetics.read(table)["concentration"]) == [0, expected]
