"""Gates and peaks in a browser, on events whose numbers are known."""

import re
import tomllib
import zipfile

import numpy as np
import pandas as pd
import pytest

from browsing import settle
from kinetics_plugins.flow.files.channels import Channel
from kinetics_plugins.flow.files.fcs import fcs_bytes

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright").expect

#: Cells by generation. The first 40% of each well's are bright for the marker.
WELLS = {"unstim": [2000], "stim": [400, 600, 1000], "drug & co": [1000, 600, 400]}


@pytest.fixture
def files(tmp_path):
    rng = np.random.default_rng(0)
    for name, sizes in WELLS.items():
        dye = 3e4 * 0.5 ** rng.permutation(np.arange(len(sizes)).repeat(sizes))
        means = [np.full(2000, 8e4), np.full(2000, 4e4), dye, np.repeat([2e4, 100], [800, 1200])]
        events = means * rng.lognormal(0, 0.12, (4, 2000))
        channels = map(Channel, ("FSC-A", "SSC-A", "FL1-A", "FL2-A"))
        (tmp_path / f"{name}.fcs").write_bytes(fcs_bytes(dict(zip(channels, events))))
    return sorted(tmp_path.glob("*.fcs"))


def on_plot(page, panel, *places):
    """Return the pixels of places from 0 to 1 on one of the two plots, found by their axes."""
    chart = page.get_by_role("group", name="Chart gate-and-peaks")
    lines = chart.locator("path[stroke='#66717e'][stroke-width='0.7']").get_attribute("d")
    ends = np.array(re.findall(r"M([\d.]+) ([\d.]+) ([\d.]+) \2", lines), dtype=float)
    (left, bottom, right), box = ends[panel], chart.bounding_box()
    scale = box["width"] / 648
    return [
        (box["x"] + scale * (left + x * (right - left)), box["y"] + scale * (bottom - 216 * y))
        for x, y in places
    ]


def live_cells(page, count):
    expect(page.get_by_text(f"Generations of {count:,} live cells")).to_be_visible()
    settle(page)


def open_well(page, name):
    settle(page)
    page.get_by_role("option").filter(has=page.get_by_text(name, exact=True)).click()
    expect(page.locator(".k-h").get_by_text(name, exact=True)).to_be_visible()


def shares(page):
    return [float(cell) for cell in page.locator("tbody td").all_inner_texts()[1:]]


def test_gates_and_the_undivided_peak_are_dragged_drawn_and_repeated(user, files, run, tmp_path):
    page = user.page
    user.open(*files)
    title = page.get_by_role("group", name="Chart channels").get_by_text("FL1-A").bounding_box()
    page.mouse.click(title["x"] + 40, title["y"] + 60)
    open_well(page, "stim")
    live_cells(page, 2000)
    assert shares(page)[:3] == pytest.approx([20, 30, 50], abs=1.5)

    # A rectangle around the marker's bright cells, in this well alone.
    user.choose("Up", "FL2-A")
    expect(page.locator("svg").get_by_text("FL2-A")).to_be_visible()
    user.drag(*on_plot(page, 0, (0.1, 0.6), (1.01, 1.01)))
    live_cells(page, 800)
    open_well(page, "unstim")
    live_cells(page, 2000)
    open_well(page, "stim")
    user.drag(*on_plot(page, 0, (0.5, 0.6), (0.5, -0.01)))  # Its lower side, right down.
    live_cells(page, 2000)
    user.press("Undo")
    live_cells(page, 800)
    user.press("Copy to all wells")
    open_well(page, "unstim")
    live_cells(page, 800)

    # A polygon and a loop around the dim ones.
    user.press("Polygon")
    expect(page.get_by_text("Click each corner")).to_be_visible()
    corners = (0.1, -0.01), (0.2, 0.6), (1.01, 0.55), (1.01, -0.01)
    for pixel in on_plot(page, 0, *corners, corners[0]):
        page.mouse.click(*pixel)
    live_cells(page, 1200)
    open_well(page, "drug & co")
    live_cells(page, 800)
    user.press("Freehand")
    expect(page.get_by_text("Drag a loop")).to_be_visible()
    user.drag(*on_plot(page, 0, *corners))
    live_cells(page, 1200)

    # One division brighter, so that every cell has divided once more.
    open_well(page, "stim")
    live_cells(page, 800)
    before = shares(page)
    handle = page.locator("path[fill='#1d2733'][d*='l']").last.bounding_box()
    zero, one = (page.locator("svg text[font-size='10']").nth(i).bounding_box() for i in (0, 1))
    x, y = handle["x"] + handle["width"] / 2, handle["y"] + handle["height"] / 2
    user.drag((x, y), (x + zero["x"] - one["x"], y))
    expect(page.locator("tbody td").nth(1)).to_have_text("0.0")
    assert shares(page)[1:4] == pytest.approx(before[:3], abs=1.5)

    user.visit(page.url)
    expect(page.locator("tbody td").nth(1)).to_have_text("0.0")
    shown = shares(page)
    user.go("Download")
    zipfile.ZipFile(user.download("Study folder", tmp_path)).extractall(tmp_path / "study")
    (study,) = (tmp_path / "study").rglob("study.toml")
    assert set(tomllib.loads(study.read_text())["data"]["per_well"]) == {f.name for f in files}
    assert run("run", str(study), "--out", str(tmp_path / "out"))[0] == 0
    counts = pd.read_csv(tmp_path / "out/generation-counts.csv").query("condition == 'stim'")
    assert (counts["count"] / 8).tolist() == pytest.approx(shown, abs=0.06)


def test_populations_a_corrected_sheet_and_gates_by_keyboard(user, files, tmp_path):
    def population(name, limit):
        on = f'<dimension {limit}="2000"><fcs-dimension name="FL2-A"/></dimension>'
        gate = f"<Gate><RectangleGate>{on}</RectangleGate></Gate>"
        return f'<Population name="{name}">{gate}</Population>'

    tree = population("&lt;i&gt;CD4", "min") + population("CD8", "max")
    sample = '<Sample><DataSet uri="file:/{}"/><SampleNode name=""><Subpopulations>{}'
    end = "</Subpopulations></SampleNode></Sample>"
    samples = "".join(sample.format(f.name, tree) + end for f in files[1:])
    text = f'<Workspace flowJoVersion="10.8"><SampleList>{samples}</SampleList></Workspace>'
    (workspace := tmp_path / "gates.wsp").write_text(text)
    page = user.page
    user.open(*files[1:], workspace)
    user.choose("Division dye", "FL1-A")
    page.get_by_role("checkbox", name="<i>CD4").press("Space")
    expect(page.get_by_role("checkbox", name="<i>CD4")).to_be_checked()
    user.press("Analyse these")
    live_cells(page, 800)

    user.press("Sample sheet")
    page.get_by_role("gridcell", name="stim", exact=True).click()
    page.keyboard.type("<b>CpG", delay=20)
    user.press("Use this sheet")
    expect(page.get_by_role("option").get_by_text("<b>CpG")).to_be_visible()
    page.get_by_role("listbox", name="Wells").press("PageDown")
    page.get_by_role("listbox", name="Wells").press("PageUp")

    # An empty gate is an error, under which the events stay to be seen.
    user.press("Limits")
    page.get_by_label("FSC-A to").fill("5")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert").filter(has_text="the cells gate is empty")).to_be_visible()
    expect(page.get_by_text("Cells: 0% are kept")).to_be_visible()
    user.press("Undo")
    live_cells(page, 800)
    user.press("Limits")
    page.get_by_label("FSC-A from").fill("80000")  # The median.
    page.keyboard.press("Enter")
    expect(page.get_by_text(re.compile(r"Cells: (4[6-9]|5[0-4])% are kept"))).to_be_visible()
    for key in ["Shift+ArrowLeft"] * 8 + ["Enter"]:
        page.get_by_role("application").press(key)
    live_cells(page, 800)
