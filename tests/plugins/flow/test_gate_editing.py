"""Gates as they lie on a plot, and the options that editing them gives, without a browser."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.path import Path

import kinetics_registry as kinetics
from kinetics_core import InputError
from kinetics_core.report import Scale
from kinetics_plugins.flow.editing import edits
from kinetics_plugins.flow.editing.editor import GatesEditor
from kinetics_plugins.flow.editing.shapes import Plane, Shape
from kinetics_plugins.flow.editing.sheets import sheet_of, with_sheet
from kinetics_plugins.flow.editing.survey import analysis_of, named_dye, survey
from kinetics_plugins.flow.files.channels import Channel
from kinetics_plugins.flow.gating.gates import OPEN, parse_gate

LINEAR, BENT = Scale(low=0, high=1e5), Scale(low=-200, high=2e5, knee=150)


def holds(gate, x, y):
    return parse_gate(gate, "cells").holds({"a": np.array(x, float), "b": np.array(y, float)})


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from([LINEAR, BENT]), st.sampled_from([LINEAR, BENT]))
def test_a_gate_holds_the_events_that_are_seen_inside_it(seed, across, up):
    rng, plane = np.random.default_rng(seed), Plane(("a", "b"), across, up)
    turn = (np.arange(5) + rng.uniform(0, 0.5, 5)) * 2 * np.pi / 5
    corners = (0.5 + rng.uniform(0.2, 0.7, 5) * [np.cos(turn), np.sin(turn)]).T.clip(0, 1)
    places, gate = rng.random((2000, 2)), plane.gate(Shape(corners))
    seen = Path(corners).contains_points(places)
    assert (holds(gate, *plane.values(places)) != seen).mean() < 0.01
    again = plane.shape(gate)
    assert len(again.corners) <= 7
    assert (Path(again.corners).contains_points(places) != seen).mean() < 0.015


def test_what_touches_the_edge_takes_in_all_beyond_it():
    plane = Plane(("a", "b"), LINEAR, LINEAR)
    band = plane.gate(Shape(np.array([[0, 0], [0.2, 0], [0.3, 1], [0, 1]])))
    assert holds(band, [-5e3, 1e4, 4e4, 1e4], [5e4, 9e5, 9e5, -1e4]).tolist() == [1, 1, 0, 1]
    assert plane.gate(Shape.rectangle((1, 0.003), (0.5, 1))) == {"a": [5e4, OPEN]}
    with pytest.raises(InputError, match="no area"):
        plane.gate(Shape.rectangle((0.5, 0.5), (0.5, 0.9)))


def test_dragging_a_threshold_a_corner_and_a_whole_gate():
    plane, gate = Plane(("a", "b"), LINEAR, LINEAR), {"b": [4e4, OPEN], "c": [1, 2]}

    def dragged(gate, start, end):
        shape = plane.shape(gate).dragged(np.array(start), np.array(end))
        return shape and plane.gate(shape, gate)

    assert dragged(gate, (0.5, 0.4), (0.7, 0.6)) == {"b": [6e4, OPEN], "c": [1, 2]}
    assert dragged(gate, (0.5, 0.1), (0.7, 0.6)) is None
    box = {"a": [2e4, 5e4], "b": [2e4, 5e4]}
    assert dragged(box, (0.5, 0.5), (0.1, 0.9)) == {"a": [1e4, 2e4], "b": [2e4, 9e4]}
    assert dragged(box, (0.3, 0.3), (0.4, 0.2)) == {"a": [3e4, 6e4], "b": [1e4, 4e4]}


def test_a_gate_for_one_well_and_then_for_all(harvest):
    options = {"data": [harvest()], "dye": "CTV"}

    def read(options):
        return kinetics.read(options["data"], **{k: v for k, v in options.items() if k != "data"})

    found = survey(options, read(options))
    options |= edits.for_well(options, found, 1, "dead", "none")
    assert (analysis_of(read(options)).tally[:, 3] > 0).tolist() == [True, False]
    options |= edits.for_well(options, found, 1, "undivided", 5e4)
    options |= edits.for_all(options, "dead", "Viability > 1")
    assert options["per_well"] == {"b.fcs": {"undivided": 5e4}}
    assert edits.for_harvest(options, found, 0, 4e4) == {"undivided": {"72": 4e4}, "per_well": {}}


def test_a_gate_that_empties_the_wells_can_still_be_seen(harvest):
    found = survey({"data": [harvest()], "dye": "CTV", "cells": "FSC-A < -5"}, None)
    assert found.gates[0]["cells"] == {"FSC-A": [-OPEN, -5]}
    assert len(found.events(0, ["SSC-A"])["FSC-A"]) > 3000


def test_the_dye_is_taken_only_if_one_channel_is_named_for_one(harvest, tmp_path):
    assert named_dye([Channel("FL1-A", "CFSE"), Channel("FL1-H", "CFSE"), Channel("FL2")]) == "CFSE"
    assert named_dye([Channel("FL1", "CFSE"), Channel("FL2", "CellTrace Violet")]) is None
    sheet, workspace = harvest(), tmp_path / "gates.wsp"
    workspace.write_text("<Workspace/>")
    arranged = GatesEditor().arrange({"data": [workspace, sheet]})
    assert arranged == {"data": [sheet], "workspace": workspace, "dye": "CTV"}


def test_exported_events_ask_for_their_dye(tmp_path):
    (path := tmp_path / "a.csv").write_text("FSC-A,SSC-A,FL1-A,Time\n" + "5e4,2e4,900,1\n" * 30)
    with pytest.raises(InputError, match="FL1-A") as caught:
        kinetics.read(path)
    assert caught.value.option == "dye"


@pytest.mark.parametrize("given", [True, False])
def test_a_sheet_that_is_saved_unchanged_describes_the_same_wells(harvest, tmp_path, given):
    sheet = harvest(sheet={"total": [5000.5, 9000], "role": ["unstimulated", ""]})
    options = {"data": [sheet] if given else sorted(tmp_path.glob("*.fcs")), "dye": "CTV"}

    def store(text):
        (tmp_path / "elsewhere").mkdir()
        (path := tmp_path / "elsewhere/samples.csv").write_text(text)
        return path

    saved = with_sheet(*sheet_of(options), store)
    before, after = (kinetics.read(own["data"], dye="CTV").to_frame() for own in (options, saved))
    assert after.equals(before)
