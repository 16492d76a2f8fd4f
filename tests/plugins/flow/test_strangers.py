"""Files as other laboratories label, name and record them."""

import numpy as np
import pytest

from kinetics_core.saving.files import File
from kinetics_plugins.flow.events import read_events
from kinetics_plugins.flow.files.channels import Channel, find_channel, scatter_channels
from kinetics_plugins.flow.files.fcs import fcs_bytes
from kinetics_plugins.flow.indices import well_readings
from kinetics_plugins.flow.samples.words import role_in
from kinetics_plugins.flow.wells import AnalysedWells

DIVIDED = (0.1, 0.1, 0.3, 0.3, 0.2)


def changed(file, change):
    events = change(read_events(file))
    return File(file.name, fcs_bytes({Channel(name): own for name, own in events.items()}))


def dimmed(file, factor):
    return changed(file, lambda events: events | {"CTV": events["CTV"] * factor})


def shares(data, file, size):
    wells = AnalysedWells.of(data)
    counts = wells.counts(wells.file.tolist().index(file))[0]
    return (counts / counts.sum())[:size]


@pytest.mark.parametrize("groups", [("donor1", "donor2"), ("WT", "KO"), ("rep1", "rep2")])
def test_cells_labelled_apart_are_numbered_from_their_own_control(registry, plate, groups):
    wells = {"unstim": (1,), "stim": DIVIDED, "late": (0, 0.1, 0.3, 0.4, 0.2)}
    files = plate({f"{name} {group}": own for group in groups for name, own in wells.items()})
    data = registry.read(files[:3] + [dimmed(file, 0.3) for file in files[3:]], dye="CTV")
    for file, truth in zip(files, 2 * list(wells.values())):
        assert shares(data, file.name, len(truth)) == pytest.approx(truth, abs=0.03)


def test_dead_cells_are_no_generation_without_a_viability_dye(registry, plate):
    def with_dead(events):
        factors = {"FSC-A": 0.5, "FSC-H": 0.5, "SSC-A": 1.3, "CTV": 0.5, "CD4": 1}
        return {name: np.append(own, own[::3] * factors[name]) for name, own in events.items()}

    files = plate({"unstim": (1,), "stim": DIVIDED}, debris=500)
    data = registry.read([changed(file, with_dead) for file in files], dye="CTV")
    assert shares(data, "unstim.fcs", 1) > 0.97
    assert shares(data, "stim.fcs", 5) == pytest.approx(DIVIDED, abs=0.03)


def test_a_gate_on_live_cells_does_not_show_that_none_died(registry, harvest):
    sheet = harvest()
    assert "dead" in registry.read(sheet, dye="CTV", cells="CTV > 100").to_frame()
    assert "dead" not in registry.read(sheet, dye="CTV", cells="R780-A < 1500").to_frame()


def test_a_sample_is_compared_with_its_unstimulated_control(registry, plate):
    changes = registry.compare(plate({"PHA": DIVIDED, "US": (1,)}), dye="CTV").changes
    assert {(change.condition, change.control) for change in changes} == {("PHA", "US")}


def test_a_control_that_seems_to_have_divided_is_flagged_in_the_conclusion(registry, plate):
    data = registry.read(plate({"unstim": (0.8, 0.2), "stim": DIVIDED}), dye="CTV")
    assert "flagged control (unstim.fcs)" in " ".join(data.assay.caveats(data))


@pytest.mark.parametrize("names", [("day0", "day2", "day3"), ("arrested", "drug", "medium")])
def test_a_cell_line_is_never_called_undivided(registry, plate, names):
    files = plate(dict.fromkeys(names, (1,)), cv=0.16)
    data = registry.read(list(map(dimmed, files, (1, 1 / 4, 1 / 8))), dye="CTV")
    values = well_readings(data).values
    assert values["expansion_index"] == pytest.approx([1, 4, 8], rel=0.05)
    assert np.isnan(values["percent_divided"][1:]).all()


def test_kinds_of_suppressor_and_short_names_of_donors_are_kept_apart(registry, plate):
    wells = {"alone": (0.2, 0.8), "Treg 1to1": (0.9, 0.1), "Tconv 1to1": (0.2, 0.8)}
    files = plate({f"{d} {name}": own for d in ("D1", "D2") for name, own in wells.items()})
    data = registry.read(files, dye="CTV")
    found = dict(zip(AnalysedWells.of(data).condition, well_readings(data).values["suppression"]))
    assert len(found) == 6 and "donor" in {factor.kind for factor in data.factors}
    assert [found["Treg, D2, 1:1"], found["Tconv, D2, 1:1"]] == pytest.approx([92, 0], abs=4)


@pytest.mark.parametrize("ratios", [("1/2", "1/4"), (".5", "2.5e-1")])
def test_an_unnamed_resting_well_is_not_among_the_responders_alone(registry, plate, ratios):
    files = plate({"a": (1,), "b": (0.2, 0.8), "c": (0.6, 0.4), "d": (1 / 3, 2 / 3)})
    rows = "a.fcs,neg,\nb.fcs,pos,\nc.fcs,Treg,{}\nd.fcs,Treg,{}\n".format(*ratios)
    sheet = File("sheet.csv", f"file,condition,ratio\n{rows}".encode())
    data = registry.read([sheet, *files], dye="CTV")
    assert AnalysedWells.of(data).ratio[2:].tolist() == [0.5, 0.25]
    assert well_readings(data).values["suppression"][1:] == pytest.approx([0, 62.5, 25], abs=2)


def test_names_give_the_order_of_a_ratio(registry, plate):
    names = ("Tconv alone", "Tconv-Treg 1to2", "Tconv-Treg 1to4")
    data = registry.read(plate(dict.fromkeys(names, DIVIDED)), dye="CTV")
    assert AnalysedWells.of(data).ratio.tolist() == [0, 2, 4]


def test_roles_and_channels_by_other_names():
    names = ("pbmc_us", "CFSE FMO", "FMO CD25", "Compensation Controls_Unstained Control", "virus")
    assert list(map(role_in, names)) == ["unstimulated", "unstained", "ignore", "ignore", ""]
    for pair in (("FSC 488/10-A", "SSC 488/10-A"), ("FSC-A", "SSC (Violet)-A"), ("FSC-A", "BSC-A")):
        assert scatter_channels([Channel(name) for name in ("Time", *pair)]) == pair
    channels = [Channel("FL1-H", "CFSE FITC-H"), Channel("FL1-A", "CFSE FITC-A")]
    assert find_channel(channels, "cfse", "a.fcs") == 1
