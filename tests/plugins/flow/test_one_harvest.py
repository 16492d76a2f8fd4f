import io

import numpy as np
import pandas as pd
import pytest

from kinetics_core import InputError
from kinetics_core.saving.files import File
from kinetics_core.tables.source import Source
from kinetics_plugins.flow.reader import SampleSheet


def described(plate, names, sheet=None, keywords=None, **options):
    files = plate(dict.fromkeys(names, (0.01,)), keywords=keywords)
    files += [File("sheet.csv", sheet.encode())] if sheet else []
    return SampleSheet(dye="CTV", **options).wells(list(map(Source, files))).samples


@pytest.mark.parametrize(
    ("names", "conditions"),
    [
        ("control sample", "control|sample"),
        ("unstim aCD3_1 aCD3_2", "unstim|aCD3|aCD3"),
        ("WT_48h_r1 WT_48h_r2 KO_48h_r1 KO_72h_r1", "WT|WT|KO|KO"),
        ("WT_IL2_1 WT_none_1 KO_IL2_1 KO_none_1", "WT, IL2|WT, none|KO, IL2|KO, none"),
        ("Tube_001 Tube_002 Tube_003", "Tube_001|Tube_002|Tube_003"),
        ("Tresp_alone Treg_1-1 Treg_1-4 unstim", "unstimulated|alone|1:4|1:1"),
        ("a b Compensation_Controls_FITC", "a|b"),
    ],
)
def test_names_give_conditions(plate, names, conditions):
    assert "|".join(described(plate, names.split()).condition) == conditions


def test_names_give_times_or_ask(plate):
    assert described(plate, ["x_0h", "x_day2", "x_72h"]).time.tolist() == [0, 48, 72]
    with pytest.raises(InputError, match="give a time, but not x_late"):
        described(plate, ["x_0h", "x_48h", "x_late"])


def test_keywords_name_files_whose_names_say_nothing(plate):
    tubes = dict(zip(["data_001", "data_002", "data_003"], ["medium", "PHA 1", "PHA 2"]))
    keywords = {file: {"tube name": tube, "mouse": tube[0]} for file, tube in tubes.items()}
    assert described(plate, tubes, None, keywords).condition.tolist() == ["medium", "PHA", "PHA"]
    assert described(plate, tubes, None, keywords, keyword="mouse").condition.tolist() == list(
        "mPP"
    )


@pytest.mark.parametrize(
    "layout",
    [
        "drug,1,2\nA,none,CsA\nB,none,CsA\n\ngenotype\n,1,2\nA,WT,WT\nB,KO,KO\n",
        "Well,drug,genotype\nA01,none,WT\nA02,CsA,WT\nB01,none,KO\nB02,CsA,KO\n",
    ],
)
def test_a_plate_map_gives_factors(plate, layout):
    found = described(plate, ["s_A1", "s_A2", "s_B1", "s_B2", "s_C9"], layout=layout.encode())
    assert found.condition.tolist() == ["none, WT", "CsA, WT", "none, KO", "CsA, KO"]
    assert [f.heading for f in found.factors] == ["drug", "genotype"]
    assert "s_C9.fcs" in " ".join(found.notes)


def test_a_sheets_columns_and_roles_tell_conditions_apart(plate):
    sheet = (
        "file,condition,genotype,time,role\na.fcs,CpG,WT,72,\nb.fcs,CpG,KO,72,\n"
        "c.fcs,CpG,KO,,Unstimulated\nd.fcs,,,,unstained\n"
    )
    found = described(plate, "abcd", sheet)
    assert found.condition[:3].tolist() == ["WT", "KO", "KO, unstimulated"]
    assert found.unstained.tolist() == [False, False, False, True]


@pytest.mark.parametrize(
    ("names", "conditions"), [("WT_1 KO_1 WT_2 KO_2", "WT KO WT KO"), ("A1 B1 A2 B2", "all " * 4)]
)
def test_a_sheet_with_no_conditions_takes_them_from_names_but_not_wells(plate, names, conditions):
    rows = "".join(f"{n}.fcs,{t}\n" for n, t in zip(names.split(), (0, 0, 48, 48)))
    found = described(plate, names.split(), f"file,time\n{rows}")
    assert found.condition.tolist() == conditions.split()


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("ratio", "0 1:1 1:4"),
        ("Tresp:Treg", "1:0 1:1 4:1"),
        ("ratio", "1:0 1:1 1:0.25"),
        ("suppressor ratio", "0 1 0.25"),
        ("condition", "alone 01:01:00 01:04:00"),
    ],
)
def test_ratios_are_suppressors_per_responder(plate, heading, cells):
    sheet = f"file,{heading}\n" + "".join(f"{f}.fcs,{c}\n" for f, c in zip("abc", cells.split()))
    assert described(plate, "abc", sheet).ratio.tolist() == [0, 1, 0.25]


def profile(responding):
    cells = np.array([1 - responding, responding, 2 * responding])  # Half divide once, half twice.
    return tuple(cells / cells.sum())


def test_a_suppression_assay_from_a_folder(run, registry, plate, tmp_path):
    design = {"unstim": 0.01, "alone": 0.8, "Treg_1to4": 0.6, "Treg_1to1": 0.2}
    wells = {
        f"{name}_{row}0{n}": profile(share * scale)
        for row, (name, share) in zip("ABCD", design.items())
        for n, scale in enumerate((0.96, 1, 1.04), 1)
    }
    (folder := tmp_path / "files").mkdir()
    for file in plate(wells, feeders={name: 900 for name in wells if "Treg" in name}):
        (folder / file.name).write_bytes(file.content)
    code, out, err = run("peaks", folder, "--dye=CTV", "--out", tmp_path / "out")
    assert code == 0 and "counts founders" in err, err
    answers, changes = (pd.read_csv(tmp_path / f"out/{n}.csv") for n in ("answers", "changes"))
    found = answers.query("quantity == 'suppression'").set_index("concentration")
    assert found.value.to_dict() == pytest.approx({0: 0, 0.25: 25, 1: 75}, abs=1.5)
    assert found.low[0.25] < 22 and found.high[0.25] > 28
    tested = changes.query("quantity == 'suppression'")
    assert set(zip(tested.control, tested.verdict)) == {("alone", "higher")}
    index = answers.query("quantity == 'stimulation_index' and condition == 'alone'").value
    assert index.item() == pytest.approx((2.4 / 2.6) / (0.03 / 1.02), rel=0.15)
    assert {"plate", "suppression"} <= {p.stem for p in (tmp_path / "out/figures").iterdir()}
    again = pd.read_csv(io.StringIO(run("peaks", tmp_path / "out/samples.csv", "--dye=CTV")[1]))
    first = pd.read_csv(io.StringIO(out))
    totals = [t.groupby(["condition", "generation"])["count"].sum() for t in (first, again)]
    assert totals[1].to_dict() == pytest.approx(totals[0].to_dict(), abs=3)
    loaded = registry.load_results(tmp_path / "out")
    assert len(loaded.answers) == len(answers)


def indices(registry, files):
    return registry.compare(files, dye="CTV").to_frame("indices").set_index("condition")


def test_a_smear_gives_expansion_by_the_mean_and_no_other_index(registry, plate):
    shares = (0.05, 0.15, 0.3, 0.3, 0.2)
    row = indices(registry, plate({"control": (1,), "sample": shares}, cv=0.45)).loc["sample"]
    assert row.expansion_index == pytest.approx(1 / (shares @ 0.5 ** np.arange(5)), rel=0.05)
    assert row[["percent_divided", "division_index", "proliferation_index"]].isna().all()


def test_a_cell_line_that_divides_in_step_is_not_called_undivided(registry, plate):
    files = plate({f"HeLa_{24 * d}h": (0,) * d + (1,) for d in range(4)}, cv=0.2)
    table = indices(registry, files)
    assert table.mean_divisions.tolist() == pytest.approx([0, 1, 2, 3], abs=0.05)
    assert table.expansion_index.iloc[-1] == pytest.approx(8, rel=0.05)
    assert not (table.percent_divided.iloc[1:] < 50).any()


def test_real_pkh26_expands_as_its_means_say(shared, registry):
    files = sorted((shared / "flow/quah-parish").glob("*PROL*"))
    results = registry.compare(files, dye="FL2-Height LOG", per_decade=256)
    found = {a.quantity: a.value for a in results.answers if a.condition == "PROL"}
    assert (
        found["expansion_index"] == pytest.approx(4.1, abs=0.05) and "division_index" not in found
    )


def test_bytes_and_open_files_are_wells_too(registry, plate):
    files = plate({"unstim": (1,), "PHA": (0.5, 0.5)}, keywords={"PHA": {"fil": "PHA.fcs"}})
    data = registry.read([io.BytesIO(files[0].content), files[1].content], dye="CTV")
    assert data.conditions[1] == "PHA" and len(data.conditions) == 2


def test_a_stimulation_index_over_controls_that_did_not_divide_is_a_lower_limit(registry, plate):
    wells = {f"unstim_{n}": (1,) for n in (1, 2, 3)}
    wells |= {f"anti-CD3_{n}": profile(0.5 + 0.1 * n) for n in (1, 2, 3)}
    results = registry.compare(plate(wells), dye="CTV")
    (index,) = [answer for answer in results.answers if answer.quantity == "stimulation_index"]
    assert index.high is None
    assert 100 < index.low < index.value
