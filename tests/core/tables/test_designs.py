"""What each column is read as, for counts and doses alike."""

import itertools
import json
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kinetics_registry as kinetics
from kinetics_core import InputError
from kinetics_core.saving.files import File
from kinetics_core.tables.design.dose_names import doses_in_names
from kinetics_registry.cli import main

STRAINS = {"Stamm": ["WT", "KO"]}
SHAPES = ["wide", "tidy", "doses"]
#: Made-up words, which no list of headings can know.
HEADINGS = st.text("bfjkqvxzäø", min_size=5, max_size=9).filter(lambda text: text.isalpha())


def experiment(design, shape="wide", wells=3, points=None, **more):
    """Lay out wells for each combination of levels. `more` computes a column from a well."""
    if isinstance(design, dict):
        design = [dict(zip(design, levels)) for levels in itertools.product(*design.values())]
    rng, rows, number = np.random.default_rng(0), [], itertools.count()
    points = points or ([0, 0.1, 1, 10, 100] if shape == "doses" else [0, 24, 48, 72])
    for (i, levels), x, r in itertools.product(enumerate(design), points, range(1, wells + 1)):
        well = levels | {"x": x, "r": r, "n": next(number)}
        row = levels | {"concentration" if shape == "doses" else "time": x}
        row |= {name: cell(well) for name, cell in more.items()}
        if shape == "doses":
            rows.append(row | {"value": round(100 / (1 + x / 4**i) + rng.normal(0, 2), 3)})
            continue
        profile = np.exp(-((np.arange(4) - x / (24 + 9 * i)) ** 2))
        counts = np.round(profile * (5000 + 90 * x) * rng.lognormal(0, 0.03))
        if shape == "wide":
            rows.append(row | {f"Gen {g}": count for g, count in enumerate(counts)})
        else:
            rows += [row | {"generation": g, "count": count} for g, count in enumerate(counts)]
    return pd.DataFrame(rows)


def saved(frame, name="data.csv"):
    return File(name, frame.to_csv(index=False).encode())


def kinds(data):
    return {factor.heading: factor.kind for factor in data.factors}


def roles(data):
    return {role.heading: role.role for role in data.roles}


@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    st.lists(HEADINGS, min_size=2, max_size=2, unique=True),
    st.sampled_from(
        [["WT", "KO"], [0, 1], [1, 2], ["1 nM", "10 nM", "1 uM"], ["B6", "NOD", "129"]]
    ),
    st.sampled_from(SHAPES),
    st.integers(2, 4),
)
def test_renaming_factors_changes_nothing_and_the_table_reads_back(names, levels, shape, wells):
    frame = experiment({"strain": levels, "medium": ["RPMI", "IL-2"]}, shape, wells)
    known = kinetics.read(saved(frame))
    renamed = kinetics.read(saved(frame.rename(columns=dict(zip(["strain", "medium"], names)))))
    expected = {f"{level}, {medium}" for level in levels for medium in ("RPMI", "IL-2")}
    assert set(known.conditions) == expected and list(kinds(renamed)) == names
    assert [f.levels for f in renamed.factors] == [f.levels for f in known.factors]
    assert np.array_equal(renamed.to_frame().to_numpy(), known.to_frame().to_numpy())
    again = kinetics.read(saved(renamed.to_frame()))
    assert again.factors == renamed.factors and again.to_frame().equals(renamed.to_frame())


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.sampled_from(SHAPES), st.integers(0, 999))
def test_each_reading_keeps_its_condition_in_any_order_of_rows(shape, seed):
    frame = experiment(STRAINS | {"Rx": ["a", "b"]}, shape, replicate=lambda well: well["r"])
    frame = frame.sample(frac=1, random_state=seed)
    data = kinetics.read(frame)
    for (strain, rx), own in frame.groupby(["Stamm", "Rx"]):
        total = own.filter(regex="^(Gen|count|value)").to_numpy().sum()
        assert data.select(f"{strain}, {rx}").observed.sum() == pytest.approx(total)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "cell, role",
    [
        (lambda well: well["r"], "replicate"),
        (lambda well: f"rep{well['r']}", "replicate"),
        (lambda well: 101 + well["n"], "replicate"),
        (lambda well: f"{'ABCDEFGHIJ'[well['n'] // 3]}0{well['r']}", "replicate"),
        (lambda well: {3: "bubble", 10: "low volume"}.get(well["n"]), "ignore"),
        (lambda well: {3: "bubble", 10: "bubble"}.get(well["n"], "ok"), "ignore"),
        (lambda well: "Kim", "ignore"),
        (lambda well: f"2024-03-{1 + int(well['x']) % 23:02}", "ignore"),
        (lambda well: 80 + well["n"] * 7 % 19, "ignore"),
    ],
)
def test_columns_that_name_or_describe_wells_make_no_conditions(shape, cell, role):
    data = kinetics.read(saved(experiment(STRAINS, shape, zqx=cell)))
    assert data.conditions == ("WT", "KO") and roles(data)["zqx"] == role


@pytest.mark.parametrize("ids", [[f"m{n}" for n in range(6)], [4711, 4720, 4788, 4801, 4850, 4999]])
def test_ids_nested_in_a_factor_are_its_units(ids):
    mice = [{"Stamm": s, "zqx": i} for s, i in zip(["WT"] * 3 + ["KO"] * 3, ids)]
    assert kinds(kinetics.read(experiment(mice))) == {"Stamm": "category", "zqx": "donor"}


def test_crossed_ids_are_units_by_their_word_or_the_users():
    treated = {"Rx": ["PBS", "IL-2"]}
    spoken = kinetics.read(experiment({"zqx": ["Spender 1", "Spender 2"]} | treated))
    plain = experiment({"zqx": ["Jurkat", "K562"]} | treated)
    assert (kinds(spoken)["zqx"], kinds(kinetics.read(plain))["zqx"]) == ("donor", "category")
    assert kinds(kinetics.read(plain, column={"zqx": "donor"}))["zqx"] == "donor"
    assert "mouse strain" in kinds(kinetics.read(plain.rename(columns={"zqx": "mouse strain"})))


@pytest.mark.parametrize("wells, points", [(1, [72]), (3, None)])
@pytest.mark.parametrize(
    "levels, kind",
    [
        (["D1", "D2", "D4"], "donor"),
        (["HD07", "HD12", "HD31"], "donor"),
        ([101, 102, 103, 104], "donor"),
        (["BC2301", "BC2317", "BC2344"], "donor"),
        (["H1299", "H1975", "H2228"], "category"),
        (["CD4", "CD8", "CD19"], "category"),
        (["Th0", "Th1", "Th2"], "category"),
        (["A549", "K562", "U937"], "category"),
    ],
)
def test_crossed_tags_that_count_up_are_donors(levels, kind, wells, points):
    frame = experiment({"zqx": levels, "Rx": ["PBS", "IL-2"]}, wells=wells, points=points)
    assert kinds(kinetics.read(frame)) == {"zqx": kind, "Rx": "category"}


@pytest.mark.parametrize("levels", [[1, 2, 3], ["Dárce 1", "Dárce 2", "Dárce 3"]])
@pytest.mark.parametrize("role, kind", [("donor", "donor"), ("factor", "category")])
def test_other_crossed_numbers_are_asked_about_once(levels, role, kind):
    frame = experiment({"zqx": levels, "Rx": ["PBS", "IL-2"]})
    with pytest.raises(InputError, match=f'--column "zqx={role}"'):
        kinetics.read(frame)
    data = kinetics.read(frame, column={"zqx": role})
    assert kinds(data)["zqx"] == kind
    assert kinetics.read(saved(data.to_frame())).factors == data.factors


@pytest.mark.parametrize(
    "levels, role", [(["Anna", "Ben"], "donor"), (["D1", "D2", "D3"], "factor"), ([0, 5], "dose")]
)
def test_the_printed_table_keeps_the_roles_that_were_given(levels, role):
    frame = experiment({"zqx": levels, "Rx": ["PBS", "IL-2"]})
    data = kinetics.read(frame, column={"zqx": role})
    assert data.factors != kinetics.read(frame).factors
    again = kinetics.read(saved(data.to_frame()))
    assert again.factors == data.factors and again.to_frame().equals(data.to_frame())
    assert "column roles" not in kinetics.read(frame).to_frame()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("values", [(96, 100), (97, 99), (7, 10)])
def test_a_measurement_of_few_whole_numbers_is_no_factor(shape, values):
    found = []
    for rng in map(np.random.default_rng, range(5)):
        frame = experiment(STRAINS, shape, 5, zqx=lambda _, rng=rng: rng.integers(*values))
        with suppress(InputError):  # One in a hundred falls into a pattern, and is asked about.
            found.append(kinetics.read(frame).conditions)
    assert len(found) >= 4 and set(found) == {("WT", "KO")}


@pytest.mark.parametrize("shape", SHAPES)
def test_close_numbers_that_were_laid_out_are_a_factor_though_nothing_differs(shape):
    frame = experiment({}, shape, 8, zqx=lambda well: (37, 39)[well["r"] % 2])
    gapped = frame.drop(frame.index[[0, 15]]) if shape != "tidy" else frame.iloc[4:]
    numbered = gapped.assign(
        rep=gapped.groupby([*gapped.filter(regex="^(zqx|ti|con|gene)")]).cumcount()
    )
    for table in (gapped, numbered.sample(frac=1, random_state=0)):
        assert set(kinetics.read(table).conditions) == {"37", "39"}


@pytest.mark.parametrize("shape", ["wide", "tidy"])
def test_numbers_from_1_are_not_pooled_if_their_profiles_differ_a_little(shape):
    frame = experiment({}, points=[24, 36, 48, 60, 72], zqx=lambda well: well["r"])
    moved = 0.06 * (frame["zqx"] - 1) * frame["Gen 2"]
    frame["Gen 2"], frame["Gen 1"] = frame["Gen 2"] - moved, frame["Gen 1"] + moved
    if shape == "tidy":
        frame = frame.melt(["time", "zqx"], var_name="generation", value_name="count")
    with pytest.raises(InputError, match="may number replicates"):
        kinetics.read(frame)


@pytest.mark.parametrize(
    "before, after",
    [
        (["WT", "cells per well"], ["KO", "cells per well"]),
        (["WT"], ["KO", "checked by Kim"]),
        (["Experiment 12, March", "WT"], ["KO"]),
        (["WT", "counted on Monday"], ["KO", "counted on Tuesday"]),
    ],
)
def test_remarks_beside_the_titles_of_stacked_tables_name_no_condition(before, after):
    table = experiment({}).to_csv(index=False)
    text = "\n".join([*before, table, *after, table])
    assert kinetics.read(text.encode()).conditions == ("WT", "KO")


def test_an_undivided_peak_headed_1_is_told_from_a_cell_line_that_has_divided_once():
    def table(*later):
        rows = [[24, 12, 86, 2, 0, 0, 0], [72, *later]]
        return pd.DataFrame(rows, columns=["time", *(f"Gen {g} (%)" for g in range(6))])

    lingering, moving = table(1, 7, 6, 16, 50, 20), table(0, 1, 14, 60, 25, 0)
    assert kinetics.read(lingering).to_frame()["count"].tolist()[:5] == [98, 2, 0, 0, 0]
    for data in (kinetics.read(moving), kinetics.read(lingering, undivided=0)):
        assert data.to_frame()["count"].tolist()[:3] == [12, 86, 2]


def test_unmarked_percentages_are_no_cell_numbers():
    frame = experiment(STRAINS).set_index(["Stamm", "time"])
    percent = (100 * frame.div(frame.sum(axis=1), axis=0)).round(1)
    assert kinetics.read(percent.iloc[[9, 21]].reset_index())["relative"].all()
    gated = percent.mul(np.random.default_rng(0).uniform(0.6, 0.9, len(frame)), axis=0)
    with pytest.raises(InputError, match="--relative"):
        kinetics.read(gated.reset_index())
    assert "relative" not in kinetics.read(gated.assign(relative=0).reset_index()).columns


def test_doses_are_numbers_in_one_unit():
    [factor] = kinetics.read(experiment({"zqx": ["none", "10 nM", "1 µM"]})).factors
    assert (factor.doses, factor.unit) == ({"none": 0, "10 nM": 10, "1 µM": 1000}, "nM")


def test_a_level_with_few_wells_is_no_remark():
    frame = pd.concat([experiment({"x_": ["stim"]}), experiment({"x_": [""]}, points=[72])])
    assert kinetics.read(saved(frame)).conditions == ("stim", "none")


@pytest.mark.parametrize(
    "frame, heading, role, conditions",
    [
        (experiment({"zqx": [1, 2]}, wells=1), "zqx", "factor", 2),
        (experiment({"zqx": [1, 2]}, wells=1), "zqx", "replicate", 1),
        (experiment({}, points=[0, 20, 40]).rename(columns={"time": "Zeit"}), "Zeit", "time", 1),
        (experiment({}, "doses", zqx=lambda w: 99 / (1 + w["x"]) + w["n"] % 7), "zqx", "ignore", 1),
    ],
)
def test_what_is_unclear_is_asked_and_then_settled(frame, heading, role, conditions):
    with pytest.raises(InputError, match=f'--column "{heading}={role}"') as caught:
        kinetics.read(frame)
    assert caught.value.option == "column"
    assert len(kinetics.read(frame, column={heading: role}).conditions) == conditions


@pytest.mark.parametrize(
    "told, words", [({"Stam": "factor"}, "mean 'Stamm'"), ({"Stamm": "tiem"}, "mean 'time'")]
)
def test_a_role_for_no_column_or_of_no_kind_is_refused(told, words):
    with pytest.raises(InputError, match=words):
        kinetics.read(experiment(STRAINS), column=told)


@pytest.mark.parametrize(
    "pattern", ["{s}_{x}h_{r}.fcs", "{x} h {s} rep{r}", "Specimen_001_{s}-{x}h-{r}_{n:03}.fcs"]
)
def test_sample_names_give_conditions_times_and_replicates(pattern):
    def name(well):
        return pattern.format(s=well["Stamm"], x=well["x"], r=well["r"], n=well["n"] + 1)

    frame = experiment(STRAINS, zqx=name)
    plain = kinetics.read(frame.drop(columns="zqx")).to_frame().to_numpy()
    for dropped in (["Stamm"], ["Stamm", "time"]):
        assert np.array_equal(
            kinetics.read(frame.drop(columns=dropped)).to_frame().to_numpy(), plain
        )


def test_one_harvest_needs_no_time_and_each_mouse_is_a_replicate():
    frame = experiment(STRAINS, wells=5, points=[72], mouse=lambda well: f"m{well['n']}")
    data = kinetics.read(frame.drop(columns="time"))
    assert (data.conditions, len(set(data.unit)), data.meta["timed"]) == (("WT", "KO"), 10, False)
    assert kinetics.read(data.to_frame()).meta["timed"] is False


@pytest.mark.parametrize(
    "files, conditions, wells",
    [
        ({"WT.csv": {}, "KO.csv": {}}, ["WT", "KO"], 3),
        ({"a.csv": {"g": ["WT"]}, "b.csv": {"g": ["KO"]}}, ["WT", "KO"], 3),
        ({"rep1.csv": STRAINS, "rep2.csv": STRAINS}, ["WT", "KO"], 6),
        ({"a.csv": STRAINS, "b.csv": STRAINS}, ["WT, a", "KO, a", "WT, b", "KO, b"], 3),
    ],
)
def test_a_file_is_a_factor_where_it_alone_separates_wells(files, conditions, wells):
    frames = {name: experiment(design) for name, design in files.items()}
    for n, frame in enumerate(frames.values()):
        frame["Gen 0"] += n
    data = kinetics.read([saved(frame, name) for name, frame in frames.items()])
    assert list(data.conditions) == conditions
    assert len(set(data.unit)) == len(conditions) * wells * 4
    assert kinetics.read(data.to_frame()).to_frame().equals(data.to_frame())


def test_files_of_single_harvests_make_a_time_course():
    files = [
        saved(experiment(STRAINS, points=[24 * day]).drop(columns="time"), f"day{day}.csv")
        for day in (1, 2, 3)
    ]
    data = kinetics.read(files)
    assert (data.conditions, sorted(set(data["time"]))) == (("WT", "KO"), [24, 48, 72])
    with pytest.raises(InputError, match="same content"):
        kinetics.read([files[0], files[0]])


def test_a_conditions_table_adds_factors_to_each_file():
    series = {"condition": ["p", "q", "r", "s"]}
    files = [saved(experiment(series, wells=n), f"{name}.csv") for n, name in ((1, "a"), (2, "b"))]
    table = b"condition,Diagnose,donor,age\np,well,1,30\nq,well,2,41\nr,ill,3,35\ns,ill,4,52\n"
    data = kinetics.read(files, conditions=table)
    assert kinds(data) == {"Diagnose": "category", "donor": "donor", "file": "category"}
    assert data.factors[0].levels["r, b"] == "ill"
    assert kinetics.read(data.to_frame()).factors == data.factors
    named = kinetics.read(files, conditions=b"file,medium\na.csv,TCM\nb.csv,IL-2\n")
    assert set(kinds(named)) == {"medium", "condition"}


def test_a_slip_in_a_donors_name_makes_no_new_donor():
    table = b"condition,donor\np,Anna\nq,anna.\nr,Ben\ns,Ben\n"
    data = kinetics.read(experiment({"condition": list("pqrs")}), conditions=table)
    assert set(data.factors[0].levels.values()) == {"Anna", "Ben"}


def test_a_tables_control_is_the_one_in_the_same_file():
    series = {"condition": ["ctrl", "drug"]}
    files = [saved(experiment(series, wells=n), f"{name}.csv") for n, name in ((1, "a"), (2, "b"))]
    study = kinetics.study(files, "cyton2", conditions=b"condition,control\ndrug,ctrl\n")
    controls = {record["condition"]: record["control"] for record in study.conditions}
    assert controls == {"drug, a": "ctrl, a", "drug, b": "ctrl, b"}


def test_levels_select_and_exclude():
    frame = experiment(STRAINS | {"Rx (type)": ["a", "b"]})
    assert kinetics.read(frame, condition="KO").conditions == ("KO, a", "KO, b")
    assert kinetics.read(frame, condition=["KO", "Rx=b"]).conditions == ("KO, b",)
    assert kinetics.read(frame, exclude="Rx=b").conditions == ("WT, a", "KO, a")
    left = kinetics.read(frame, exclude="stamm=KO,time=24")
    assert set(left["condition"][left["time"] == 24]) == {"WT, a", "WT, b"}
    assert kinetics.study(frame, "cyton2", condition="KO", control="b").data.conditions == (
        "KO, a",
        "KO, b",
    )


def test_shared_controls_serve_their_own_cell_line():
    wells = [("DMSO", 0, 100), ("x", 1, 60), ("x", 10, 20), ("y", 1, 80), ("y", 10, 50)]
    rows = [(line, d, c, v * size) for line, size in (("A", 1), ("B", 5)) for d, c, v in wells]
    data = kinetics.read(pd.DataFrame(rows, columns=["line", "zqx", "conc", "value"]))
    assert data.select("B, y").observed.tolist() == [500, 400, 250]


def test_the_command_line_and_study_files_take_several_files(tmp_path, capsys):
    for n, name in enumerate(("WT", "KO"), 1):
        experiment({"zqx": [1, 2]}, wells=1).assign(note=n).to_csv(
            tmp_path / f"{name}.csv", index=False
        )
    paths = [str(tmp_path / f"{name}.csv") for name in ("WT", "KO")]
    assert main(["read", *paths, "--column", "zqx=replicate"]) == 0
    out, err = capsys.readouterr()
    assert out.startswith("condition,file,time,") and "'zqx' as replicate" in err
    (tmp_path / "study.toml").write_text(
        'models = ["birth-death"]\nintervals = false\n'
        '[data]\npath = ["WT.csv", "KO.csv"]\ncolumn = {zqx = "replicate"}\n'
    )
    results = kinetics.run(tmp_path / "study.toml", out=tmp_path / "out")
    assert results.study.data.conditions == ("WT", "KO")
    assert {"heading": "zqx", "role": "replicate"}.items() <= json.loads(results.to_json())[
        "roles"
    ][0].items()
    assert (
        kinetics.Registry().load_results(tmp_path / "out").study.data.factors
        == results.study.data.factors
    )
    (tmp_path / "again.toml").write_text(results.study.to_toml(tmp_path))
    assert kinetics.run(tmp_path / "again.toml").study.data.conditions == ("WT", "KO")


def test_names_give_drugs_and_doses():
    names = ["No drug", "US", "A 1 nM", "a 0.5uM + B 2 ng/mL"]
    first, second = doses_in_names(names)
    assert first.levels == {"No drug": "0", "A 1 nM": "1", names[3]: "500"}
    assert (second.heading, second.unit, second.levels["A 1 nM"]) == ("B", "ng/mL", "0")


def test_the_coeliac_workbooks_have_group_donor_and_medium(shared):
    folder = shared / "experiments/coeliac"
    data = kinetics.read(sorted(folder.glob("*.xlsx")), conditions=folder / "donors.csv")
    assert kinds(data) == {"group": "category", "donor": "donor", "file": "category"}
    assert all(len(factor.levels) == len(data.conditions) for factor in data.factors)
