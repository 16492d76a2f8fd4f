"""Painted plate maps, without a browser."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kinetics_registry as kinetics
from kinetics_core import InputError
from kinetics_core.saving.files import File
from kinetics_core.tables.source import Source
from kinetics_plugins.cytotoxicity.painting.editor import PlateMapEditor
from kinetics_plugins.cytotoxicity.painting.painted import Painted, load
from kinetics_plugins.cytotoxicity.painting.picture import ROLES
from kinetics_plugins.cytotoxicity.painting.plates import exports
from kinetics_plugins.cytotoxicity.painting.series import (
    block,
    dilution,
    parse_amounts,
    parse_wells,
    wells_text,
)
from kinetics_plugins.cytotoxicity.plates.maps import read_map

KILLING = """,1,2,3,4,5,6,7
A,1.75,1.11,0.72,0.50,0.30,1.31,0.10
B,1.71,1.14,0.70,0.48,0.31,1.28,0.09
C,0.74,0.42,0.27,0.18,0.29,1.30,0.11
D,0.75,0.41,0.25,0.19,,,
"""
CONTROLS = "target spontaneous,target maximum,medium only"
MAPS = {
    "ratios": f"""condition,1,2,3,4,5,6,7
A,NK 32:1,NK 16:1,NK 8:1,NK 4:1,{CONTROLS}
B,NK 32:1,NK 16:1,NK 8:1,NK 4:1,{CONTROLS}
C,NK only 32:1,NK only 16:1,NK only 8:1,NK only 4:1,{CONTROLS}
D,NK only 32:1,NK only 16:1,NK only 8:1,NK only 4:1,,,
""",
    "doses": """condition,1,2,3,4,5,6,7
A,X 1 mM,X 100 µM,X 10 µM,X 1 µM,DMSO 0.1%,1% Triton,medium
B,X 1 mM,X 100 µM,X 10 µM,X 1 µM,DMSO 0.1%,1% Triton,medium
C,Y 1 mM,Y 100 µM,Y 10 µM,Y 1 µM,DMSO 0.1%,1% Triton,medium
D,Y 1 mM,Y 100 µM,Y 10 µM,Y 1 µM,,,
""",
    "samples": """condition,1,2,3,4,5,6,7
A,a,b,c,d,untreated,lysis,blank
B,a,b,c,d,untreated,lysis,blank
C,e,f,g,h,untreated,lysis,blank
D,e,f,g,h,,,
""",
}


def wells(text):
    return parse_wells(text, (16, 24))


def file(text, name="map.csv"):
    return File(name, text.encode())


def read(layout):
    return kinetics.read(file(KILLING, "plate.csv"), layout=file(layout))


def same(first, second):
    assert first.assay == second.assay and first.conditions == second.conditions
    assert first.observed == pytest.approx(second.observed)
    for name in first.design_columns:
        assert first[name].tolist() == second[name].tolist()


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.sets(st.sampled_from(sorted(block((12, 20), (15, 23)) | block((0, 0), (1, 10))))))
def test_any_selection_is_written_so_that_it_reads_back(selected):
    assert wells(wells_text(selected)) == selected


def test_rows_columns_and_mistakes_in_a_selection():
    assert parse_wells("b, 2 - 3", (2, 3)) == {"B1", "B2", "B3", "A2", "A3"}
    assert wells_text(wells("C3:A1 h12")) == "A1:C3, H12"
    for wrong in ("I1", "A13", "0", "A1:", "what"):
        with pytest.raises(InputError, match="not on this plate"):
            parse_wells(wrong, (8, 12))


def test_series():
    assert dilution(wells("A1:A3"), [90], 3, "left") == {"A3": 90, "A2": 30, "A1": 10}
    found = dilution(wells("A1:F1"), [8], 2, "down", repeats=2, ends_at_zero=True)
    assert list(found.values()) == [8, 8, 4, 4, 0, 0]
    assert dilution(wells("A1, A5"), parse_amounts("0,5; 4:1")) == {"A1": 0.5, "A5": 4}
    assert parse_amounts("100,30,10") == parse_amounts("100, 30, 10") == [100, 30, 10]
    with pytest.raises(InputError, match="3 amounts are listed, but the wells make 2 steps"):
        dilution(wells("A1:A2"), [1, 2, 3])
    for wrong in ("1,000", "-1", "nan", "ten"):
        with pytest.raises(InputError):
            parse_amounts(wrong)


def test_a_painted_killing_plate_reads_as_the_written_one():
    painted = Painted().with_ratios("", dilution(wells("A1:B4"), [32], 2), "NK")
    painted = painted.with_ratios("", dilution(wells("C1:D4"), [32], 2), "NK", "effector")
    for text, role in (("A5:C5", "control"), ("A6:C6", "lysis"), ("A7:C7", "blank")):
        painted = painted.with_role("", wells(text), role)
    same(read(painted.to_csv()), read(MAPS["ratios"]))


@pytest.mark.parametrize("name", MAPS)
def test_a_written_map_means_the_same_once_it_is_painted_over(name):
    painted = load(Source(file(MAPS[name])))
    same(read(painted.to_csv()), read(MAPS[name]))
    assert load(Source(file(painted.to_csv()))) == painted


@pytest.mark.parametrize("name", ["=1+1", '<b>a, "b"</b>', "007", "1e3", "NA", "β; γ"])
def test_a_half_painted_map_is_kept_word_for_word(name):
    painted = Painted().with_doses("p 1", dilution(wells("O23:P24"), [1e-7], 10), "M", name)
    painted = painted.with_level("p 2", wells("A1"), "time (h)", "24")
    painted = painted.with_level("p 1", wells("P24"), "cell line", name)
    assert load(Source(file(painted.to_csv()))) == painted


@pytest.mark.parametrize("role", ROLES)
def test_every_role_that_can_be_painted_is_read(role):
    painted = Painted().with_role("", ["A1"], role).with_doses("", {"A2": 1}, "µM", "X")
    assert read_map(Source(file(painted.to_csv()))).columns["role"].tolist() == [role, "sample"]


def test_units_are_converted_or_refused():
    painted = Painted().with_doses("", {"A1": 5}, "µM", "X").with_doses("", {"A2": 5}, "nM", "Y")
    assert (painted.unit, painted.on("")["A2"]["concentration"]) == ("µM", "0.005")
    for unit in ("ng/mL", ""):
        with pytest.raises(InputError, match="cannot be converted"):
            painted.with_doses("", {"A3": 5}, unit, "Z")
    assert painted.with_doses("", {"A1": 1, "A2": 2}, "ng/mL", "").unit == "ng/mL"


def test_files_that_are_dropped_together_find_their_places(tmp_path):
    (export := tmp_path / "b.csv").write_text(KILLING)
    (layout := tmp_path / "a.csv").write_text(MAPS["ratios"])
    arrange = PlateMapEditor().arrange
    assert arrange({"data": [layout, export]}) == {"data": [export], "layout": layout}
    assert arrange({"data": [export, export]}) == {}
    (plate,) = exports({"data": [export]}).plates
    assert plate.shape == (8, 12) and plate.values["B2"] == 1.14
    assert np.isnan(plate.values.get("D7", np.nan))
