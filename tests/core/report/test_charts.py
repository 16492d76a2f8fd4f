import io
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.image import imread

from kinetics_core import InputError
from kinetics_core.report import Chart, Document, Panel, Scale, Section, Table, image, lay_out
from kinetics_core.report.charts.marks import Cells, ColourScale


def every_mark():
    panel = Panel("All", Scale("x"), Scale("y", log=True))
    panel.heat_map(
        [0, 1, 2], [1, 10, 100], [[1, 2], [3, np.nan]], where={"well": [["A1", "A2"], ["B1", "B2"]]}
    )
    panel.bars([3, 4], [30, 60], "#ff0000", "Bars", base=1, where={"condition": ["a", "b"]})
    panel.polygon([5, 7, 6], [2, 2, 80], "#00ff00", "Gate", 1.0, where={"gate": "cells"})
    panel.band([7, 9], 3, 30)
    panel.error_bars([8], 4, 20, caps=True)
    for i, marker in enumerate("osD^v<>+x_|"):
        panel.points(i * 0.8, 200, "tab:purple", marker=marker, size=6, where={"replicate": i})
    panel.text(4, 100, "p < 0.05")
    return panel


@given(st.floats(-6, 6), st.floats(0.01, 5), st.floats(0, 1), st.booleans())
def test_pixels_map_back_to_data(start, span, share, log):
    ends = 10.0 ** np.array([start, start + span])
    panel = Panel("", Scale(log=log), Scale(log=not log))
    panel.points(ends, ends)
    drawing = lay_out(Chart("c", "", [Panel(), panel]))
    value = ends[0] + share * (ends[1] - ends[0])
    x, y = drawing.panels[1].to_pixels(value, value)
    back = drawing.panel_at(x, y).to_data(x, y)
    assert back == pytest.approx((value, value), rel=1e-6)
    ticks = drawing.panels[1].y.ticks
    assert 2 <= len(set(ticks.values())) == len(ticks) <= 10


def test_a_click_finds_the_point_bar_shape_or_cell_under_it():
    drawing = lay_out(Chart("c", "", [every_mark()], height=3))
    expected = {
        (1.6, 200): {"replicate": 2},
        (4.2, 50): {"condition": "b"},
        (3, 50): None,
        (6, 10): {"gate": "cells"},
        (5.1, 60): None,
        (1.5, 3): {"well": "A2"},
        (0.5, 30): {"well": "B1"},
        (1.5, 30): None,
    }
    for place, where in expected.items():
        found = drawing.select(*drawing.panels[0].to_pixels(*place))
        assert (found and found.where) == where
    assert drawing.select(-20, -20) is None


def test_png_svg_and_pdf_show_the_same_chart():
    chart = Chart("c", "", [every_mark()], height=3)
    placed, pixels = lay_out(chart).panels[0], imread(io.BytesIO(image(chart, "png", dpi=72)))
    root = ElementTree.fromstring(image(chart))
    assert root.get("viewBox") == f"0 0 {pixels.shape[1]} {pixels.shape[0]}"
    for place, colour in {(4, 20): "#ff0000", (6, 10): "#00ff00"}.items():
        x, y = placed.to_pixels(*place)
        assert pixels[int(y), int(x), :3] == pytest.approx(to_rgb(colour))
        path = [e for e in root.iter() if e.get("fill") == colour and "z" not in e.get("d")][-1]
        corners = np.array(re.findall(r"[\d.]+", path.get("d")), float).reshape(-1, 2)
        assert (corners.min(axis=0) < (x, y)).all() and ((x, y) < corners.max(axis=0)).all()
    assert image(chart, "pdf").startswith(b"%PDF")
    with pytest.raises(InputError, match="png"):
        image(chart, "pgn")


def test_every_mark_is_drawn_on_a_hosts_axis():
    ax = Figure().add_subplot()
    every_mark().draw(ax)
    assert len(ax.patches) == 3 + 2 + 1 + 1  # Cells, bars, the polygon and the band.
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["Bars", "Gate"]
    assert ax.get_xlim()[1] >= 9


@given(st.lists(st.sampled_from([0, 1, 2, np.nan]), min_size=12, max_size=12))
def test_joined_cells_cover_just_the_cells_of_their_shade(values):
    values, scale = np.reshape(values, (3, 4)), ColourScale("", 0, 2, steps=3)
    painted = np.full((3, 4), np.nan)
    for area in Cells(np.arange(5), np.arange(4), values, scale).areas:
        for x, y in zip(area.x.reshape(-1, 5), area.y.reshape(-1, 5)):
            painted[int(y[0]) : int(y[2]), int(x[0]) : int(x[1])] = scale.shades.index(area.colour)
    np.testing.assert_array_equal(painted, values)


def test_a_document_names_its_parts_and_makes_panels_once_and_only_on_request():
    made = []
    chart = Chart("a b", "", lambda: made.append(1) or [Panel()])
    inner = Section("Under cyton2", [Table({}), Table({}), chart], name="estimates")
    document = Document("t", [Section("Fits", [chart, inner, Section("Empty", [])])])
    table = "report.fits.estimates.table"
    ids = ["report.fits", "a-b", "report.fits.estimates", table, f"{table}-2", "a-b-2"]
    assert (list(document.parts), made) == (ids, [])
    assert image(document.parts["a-b"]) == image(document.parts["a-b"])
    assert made == [1]
