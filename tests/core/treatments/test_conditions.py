import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinetics_core import InputError
from kinetics_core.treatments import read_conditions
from kinetics_core.treatments.planning.comparisons import Design
from kinetics_core.treatments.planning.layout import Layout
from kinetics_plugins.counts.assay import count_dataset

NAMES = ["No drug", "A low", "B low", "Both"]
DOSES = [{}, {"A": 0.5}, {"B": 20}, {"A": 0.5, "B": 20}]


def dataset(names=NAMES):
    zeros = np.zeros(len(names))
    return count_dataset(names, zeros, zeros, zeros, zeros + 1)


@pytest.fixture
def read(tmp_path):
    def call(text, names=NAMES):
        path = tmp_path / "conditions.csv"
        path.write_text(text.replace("|", "\n"))
        return read_conditions(path, dataset(names))

    return call


@pytest.mark.parametrize(
    "text",
    [
        "condition,A (nM),B (nM)|No drug,0,0|A low,0.5,0|B low,0,20|Both,0.5,20",
        "Condition;A dose;B_nM|no  drug;;0|A LOW;0,5;|B low;-;20|Both;0,5;20",
        "condition,A,B,age|No drug,0,0,31|A low,0.5,0,31|B low,0,20,31|Both,0.5,20,0",
        "condition,drug,dose|No drug,,|A low,A,0.5|B low,B,20|Both,A,0.5|Both,b,20",
        "condition,drug,dose|No drug,none,0|A low,A,.5|B low,B,2e+1|Both,A + B,0.5 + 20",
        "Plate 3||condition,drug,dose|No drug,DMSO,|A low,A,0.5 µM|B low,B,20 ng/mL|"
        "Both,A+B,500 nM + 0.02 ug/ml",
        "condition,drug,dose,unit|No drug,PBS,0,|A low,A,0.5,uM|B low,B,20,nM|Both,A+B,500+20,nM",
        "condition,drug 1,dose 1,drug 2,dose 2|No drug,,0,,|A low,A,0.5,,|B low,B,20,,|"
        "Both,A,0.5,B,20",
    ],
)
def test_every_shape_gives_the_same_doses_and_control(read, text):
    records = json.loads(json.dumps(read(text)))
    found = {r["condition"]: {k: v for k, v in r["doses"].items() if v} for r in records}
    assert found == dict(zip(NAMES, DOSES))
    assert Layout(records, None, NAMES).controls == dict.fromkeys(NAMES[1:], "No drug")


@given(st.lists(st.floats(1e-6, 1e6), min_size=4, max_size=4))
def test_doses_survive_a_dataframe(doses):
    table = pd.DataFrame({"condition": NAMES, "drug": "X", "dose (nM)": doses})
    records = read_conditions(table, dataset())
    assert [r["doses"]["X"] for r in records] == pytest.approx(doses)
    assert records[0]["units"] == {"X": "nM"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("condition,control|A lwo,No drug", r"line 2: the condition 'A lwo'.*mean 'A low'"),
        ("condition,control|A low,No drg", r"the control 'No drg'.*mean 'No drug'"),
        ("condition,contorl,donor|A low,No drug,1", r"'contorl'.*mean 'control'"),
        ("condition,drug,dose|A low,A,-1", "cannot be negative"),
        ("condition,drug,dose|A low,A,high", "line 2: dose is 'high'"),
        ("condition,drug,dose|A low,A,", "one dose for each drug"),
        ("condition,drug,dose|A low,,5", "name the drug"),
        ("condition,drug,dose|Both,A + B,5", "one dose for each drug"),
        ("condition,drug,dose|A low,A,1|A low,A,2", "two doses of A"),
        ("condition,drug,dose|A low,A,1 nM|Both,A,2 ng/mL", "first given in nM"),
        ("condition,donor|A low,d1|A low,d2", "an earlier row"),
        ("condition,colour|A low,red", "no column says anything"),
        ("well,control|A1,A2", "headed 'condition'"),
    ],
)
def test_mistakes_are_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_table_may_list_more_than_was_selected(read):
    records = read("condition,control,age|No drug,,|A low,No drug,3|Both,No drug,4", ["A low"])
    notes = " ".join(Layout(records, None, ["A low"]).notes())
    assert "'No drug', which was not fitted" in notes and "not used: age" in notes


def test_the_control_option_serves_conditions_that_name_none(read):
    records = read("condition,control|Both,B low|A low,")
    assert Layout(records, "No drug", NAMES).controls == {"Both": "B low", "A low": "No drug"}


def test_groups_are_compared_within_a_treatment(read):
    rows = [(f"{d}{x}", "sick" if d in "ab" else "well", d, x) for d in "abcd" for x in (0, 5)]
    names = [row[0] for row in rows]
    text = "|".join(["condition,group,donor,X (nM)", *(",".join(map(str, r)) for r in rows)])
    layout = Layout(read(text, names), None, names)
    assert layout.controls == {f"{d}5": f"{d}0" for d in "abcd"}
    untreated, treated = Design(dataset(names), None, layout.records).comparisons[:2]
    assert untreated.terms[1][1] == {"a": ["a0"], "b": ["b0"]}
    assert (treated.within, treated.terms[0][1]) == ("X 5 nM", {"c": ["c5"], "d": ["d5"]})
