import numpy as np
import pytest

from kinetics_core import InputError
from kinetics_core.report import Chart, lay_out
from kinetics_core.saving.files import File
from kinetics_plugins.flow.events import read_events
from kinetics_plugins.flow.files.channels import Channel
from kinetics_plugins.flow.files.fcs import fcs_bytes
from kinetics_plugins.flow.gating import kinds as k
from kinetics_plugins.flow.pages.report import peak_sections
from kinetics_plugins.flow.wells import AnalysedWells

TRUTH = (0.1, 0.2, 0.3, 0.25, 0.15)
PAIR = {"left": (1,), "right": TRUTH}


def wells(registry, files, **options):
    return AnalysedWells.of(registry.read(files, dye="CTV", **options))


def distance(found, well, truth):
    return abs(found.fractions[0, well] - np.pad(truth, (0, 12 - len(truth)))).sum() / 2


def with_events(file, extra):
    events = {Channel(n): np.append(v, extra[n]) for n, v in read_events(file).items()}
    return File(file.name, fcs_bytes(events))


@pytest.mark.parametrize("height", [True, False])
def test_mixed_faults_leave_the_truth(registry, plate, height):
    found = wells(registry, plate(PAIR, doublets=450, feeders=2000, debris=2500, height=height))
    assert distance(found, 0, [1]) < 0.02 and distance(found, 1, TRUTH) < 0.04
    assert found.events[:, k.UNLABELLED] == pytest.approx([2000, 2000], rel=0.08)
    assert found.events[:, k.DEBRIS] == pytest.approx([2500, 2500], rel=0.02)
    assert not any(found.flag)


def test_a_users_gate_adds_to_the_automatic_ones(registry, plate):
    files = plate({"unstim": [(1,), (1,)], "stim": [TRUTH, (1,)]}, doublets=300, debris=1000)
    found = wells(registry, files, cells="CD4 > 3000")
    assert distance(found, 1, TRUTH) < 0.02
    assert found.events[1, [k.OUTSIDE, k.DOUBLET]] == pytest.approx([2000, 300], abs=15)


def test_cells_that_divided_often_are_not_called_unlabelled(registry, plate):
    late = (0.5, 0, 0, 0, 0, 0, 0, 0.2, 0.2, 0.1)
    found = wells(registry, plate({"unstim": (1,), "antigen": late}))
    assert not found.events[:, k.UNLABELLED].any()
    assert found.fractions[0, 1, 6:].sum() == pytest.approx(0.5, abs=0.02)


def test_clumps_count_as_their_beads_and_off_scale_events_as_nothing(registry, plate):
    rng, size = np.random.default_rng(0), np.repeat([1, 2, 3, 50], [800, 100, 30, 60])
    one = {"FSC-A": 3e4, "SSC-A": 7e4, "CTV": 4e3, "CD4": 4e3, "FSC-H": 2.4e4}
    extra = {n: (v * size * rng.lognormal(0, 0.03, 990)).clip(max=262_143) for n, v in one.items()}
    sheet = File("s.csv", b"file,condition,beads_added\nleft.fcs,a,10900\nright.fcs,b,10900\n")
    found = wells(registry, [sheet, *(with_events(file, extra) for file in plate(PAIR))])
    assert found.total == pytest.approx([20_000, 20_000], rel=0.01)
    assert found.events[0, [k.CLUMP, k.SATURATED]] == pytest.approx([130, 60], abs=3)


def test_nothing_has_divided_at_time_0(registry, plate):
    files = [*plate({"a_0h": (1,)}, cv=0.5), *plate({"a_24h": (1,), "a_72h": TRUTH})]
    found = wells(registry, files)
    assert found.fractions[0, 0, 0] == 1 and distance(found, 2, TRUTH) < 0.02


def test_an_unstained_well_gives_the_background_and_no_counts(registry, plate):
    files = plate({"Unstained": (0,), "NS": (1,), "PHA": TRUTH}, feeders={"Unstained": 1500})
    found = wells(registry, files)
    assert found.condition.tolist() == ["NS", "PHA"] and found.role[0] == "unstimulated"
    assert found.shapes[0, :, 1] * found.unit == pytest.approx([50, 50], abs=10)


def test_differing_voltages_ask(registry, plate):
    files = plate(PAIR, keywords={"left": {"p3v": "300"}, "right": {"p3v": "340"}})
    with pytest.raises(InputError, match=r"300 in left\.fcs and 340 in right.*--ignore-voltages"):
        wells(registry, files)
    assert "340" in " ".join(registry.read(files, dye="CTV", ignore_voltages=True).notes)


def test_the_gates_found_can_be_given_back_and_changed_for_one_well(registry, plate):
    files = plate(PAIR, doublets=300, feeders=500, debris=800)
    found = wells(registry, files)
    same = {name: own["gates"] for name, own in zip(found.file.tolist(), found.picture["wells"])}
    assert set(same["left.fcs"]) == {"debris", "singlets", "unlabelled"}
    assert wells(registry, files, per_well=same).events == pytest.approx(found.events, abs=10)
    moved = wells(registry, files, per_well={"right.fcs": {"undivided": 6e4, "debris": "none"}})
    assert distance(moved, 0, [1]) < 0.01 and distance(moved, 1, (0, *TRUTH)) < 0.03
    assert moved.events[:, k.DEBRIS].tolist() == [found.events[0, k.DEBRIS], 0]


def test_plots_are_in_the_coordinates_of_the_options(registry, plate):
    def charts(parts):
        for part in parts:
            yield from [part] if isinstance(part, Chart) else charts(getattr(part, "parts", ()))

    data = registry.read(plate(PAIR, feeders=500), dye="CTV", unlabelled="CTV < 700")
    drawn = {chart.name: chart for chart in charts(peak_sections(data))}
    assert drawn["peaks-live-right"].panels[0].x_rules == pytest.approx([30_000], rel=0.03)
    placed = lay_out(drawn["gates-right.fcs"]).panels[-1]
    assert placed.panel.y_rules == [700]
    assert placed.to_data(*placed.to_pixels(8e4, 700)) == pytest.approx((8e4, 700))


def test_real_doublets_and_debris_are_out(shared, run):
    rows = run("gates", shared / "flow/raw/Activation_1.fcs")[1].split()[1:]
    found = {row.split(",")[1]: int(row.split(",")[2]) for row in rows}
    assert 0.05 < found["doublet"] / (found["doublet"] + found["live"]) < 0.09
    assert found["debris"] > 10_000


@pytest.mark.parametrize(
    "case",
    [
        "doublets",
        "unlabelled",
        "subset",
        "float-with-decades",
        "offsets-disagree",
        "mixed-types",
        "end-equals-start",
        "no-begindata",
    ],
)
def test_reference_cases(shared, registry, case):
    gate = {"cells": "CD4 > 5000"} if case == "subset" else {}
    found = wells(registry, shared.parent / "cases/flow" / case / "samples.csv", **gate)
    assert distance(found, 0, [1]) < 0.01 and distance(found, 1, (0.2, 0.3, 0.3, 0.2)) < 0.04
