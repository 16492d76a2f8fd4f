"""What the app keeps and computes, apart from any page."""

import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kinetics_registry as kinetics
from kinetics_core.report import Selection

pytest.importorskip("nicegui", reason="needs the extra `app`")

from kinetics_registry.app.state.export import write_archive
from kinetics_registry.app.state.fitting import Fits
from kinetics_registry.app.state.opening import arranged, study_options, unpacked
from kinetics_registry.app.state.reading import Library
from kinetics_registry.app.state.wells import Wells
from kinetics_registry.app.state.workspace import Step, Workspace, plain_name


@pytest.fixture
def plate(tmp_path):
    """An export and its map, in folders of their own."""
    from kinetics_plugins.cytotoxicity.demo import simulated_plate

    paths = tmp_path / "reader" / "export.csv", tmp_path / "private" / "map.csv"
    for path, text in zip(paths, simulated_plate()):
        path.parent.mkdir()
        path.write_text(text)
    return paths


def test_leaving_out_a_well_refits_one_condition_to_the_numbers_of_a_fresh_run(tmp_path):
    from kinetics_core.output import csv_text
    from kinetics_plugins.counts.demo import TRUTH, simulated_counts

    (path := tmp_path / "counts.csv").write_text(csv_text(simulated_counts(TRUTH)))
    fits, study = Fits(), kinetics.study(path, ["cyton2"], control="control")
    before = fits.run(study)
    study = kinetics.revise(study, exclude="condition=drug,time=48,replicate=1")
    after = fits.run(study)
    assert [a.whole is b.whole for a, b in zip(before, after)] == [True, False]
    assert after.to_json() == kinetics.run(study).to_json()
    assert fits.run(kinetics.revise(study, seed=1))[0].whole is not after[0].whole


def test_a_map_is_told_from_its_export_and_travels_with_the_study(registry, plate, tmp_path):
    library = Library(registry)
    editors = [registry.create("editor", name) for name in registry.names("editor")]
    options = arranged(library, editors, {"data": []}, plate[::-1])
    assert options == {"data": [plate[0]], "layout": plate[1]}
    study = library.reading(options).study
    write_archive(registry, options, study, None, archive := tmp_path / "plate.zip")
    assert not any("private" in name for name in zipfile.ZipFile(archive).namelist())
    for path in plate:
        path.unlink()
    zipfile.ZipFile(archive).extractall(tmp_path / "elsewhere")
    again = registry.load_study(tmp_path / "elsewhere" / "plate" / "study.toml")
    assert again.data.observed.tolist() == study.data.observed.tolist()


def test_a_click_on_any_well_of_a_plate_leaves_out_just_that_well_everywhere(registry, plate):
    data = registry.read(plate[0], layout=plate[1])
    for row in range(0, len(data), 3):
        mark = Selection({name: column[row].item() for name, column in data.columns.items()})
        wells = Wells(data, [rule := Wells(data, []).rule_for(mark)])
        assert wells.left_out.tolist() == (data["well"] == data["well"][row]).tolist()
        assert wells.covering(mark) == [rule]
    assert Wells(data, []).rule_for(Selection({"condition": "propofol"})) is None


def test_a_file_that_changes_on_disk_is_read_again(registry, tmp_path):
    path, library = tmp_path / "totals.csv", Library(registry)
    for last in (5, 50):
        path.write_text(f"time,count\n0,100\n24,70\n48,60\n72,{last}\n")
        assert library.reading({"data": [path]}).data.observed[-1] == last


def test_uploads_stay_in_their_folder_and_name_nothing_outside_it(registry, tmp_path):
    (home := tmp_path / "home").mkdir()
    (outside := tmp_path / "outside.csv").write_text("mine")
    with zipfile.ZipFile(archive := home / "a.zip", "w") as file:
        file.writestr("../outside.csv", "theirs")
        file.writestr("/study.toml", f"out = 'x'\n[data]\npath = '{outside}'")
    [study] = unpacked([archive], home)
    assert study.is_relative_to(home) and outside.read_text() == "mine"
    assert study_options(registry, study, home) == {"data": [home / "outside.csv"]}


@given(st.text(st.sampled_from("./\\:a \n"), max_size=6))
def test_no_name_leads_to_another_folder(tmp_path_factory, name):
    folder = tmp_path_factory.getbasetemp().resolve()
    assert (folder / plain_name(name)).resolve().parent == folder


def test_two_apps_keep_their_work_apart_and_a_damaged_history_is_set_aside(tmp_path):
    with Workspace.opened(tmp_path) as first, Workspace.opened(tmp_path) as second:
        folder = first.new_folder()
        (first.path(folder) / "counts.csv").write_text("kept")
        first.push(Step("Open", folder, folder, "counts.csv"))
        assert first.root != second.root and second.step is None
    with Workspace.opened(tmp_path) as again:
        assert again.step == first.step and again.path(folder).exists()
    (first.root / "history.json").write_text("{")
    with Workspace.opened(tmp_path) as again:
        assert again.step is None
        assert [path.read_text() for path in tmp_path.rglob("counts.csv")] == ["kept"]
