import re
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from kinetics_core import Estimate
from kinetics_core.inference.claims import stated
from kinetics_core.report import Figure, Panel, Scale, Section, Table, Text, chart, page_files
from kinetics_core.text.wording import number

SVG = "{http://www.w3.org/2000/svg}"


def panel(name="a", log=False):
    made = Panel(name, Scale(name), Scale(name, log=log))
    made.line([0, 1, 2], [1, 30, 900], label=name)
    made.points([0, 1], [0, 30], hollow=True)
    return made


def both_figures(name):
    on_axis = Figure(name, name, lambda figure: panel(name, True).draw(figure.add_subplot()))
    return [chart(name, name, lambda: [panel(name)]), on_axis]


@pytest.mark.parametrize("name", ["<script>x</script>", "=1+1", "$x^$", "../a", "_a", '"&', "細胞"])
def test_a_name_stays_text_in_page_plots_and_file_names(name, parse):
    parts = [Text(name), Table({name: [name]}, name), *both_figures(name)]
    files = page_files(name, [Section(name, parts), Section(name, [Text("b")], folded=True)])
    page = parse(files.pop("report.html"))
    assert "script" not in page.tags
    assert page.rows == [[name], [name]]
    assert len(files) == 2
    for path, svg in files.items():
        assert re.fullmatch(r"figures/[\w-]+\.svg", path)
        texts = [e.text for e in ElementTree.fromstring(svg).iter(f"{SVG}text")]
        assert texts.count(name) == 4  # The title, both scales and the legend.
        assert not any("mathdefault" in text for text in texts)


@given(st.text(max_size=90))
@example("\x00\n\x1b")
def test_any_text_gives_well_formed_svg(name):
    files = page_files(name, [Section(name, both_figures(name)[:1])])
    (svg,) = (text for path, text in files.items() if path.endswith(".svg"))
    assert ElementTree.fromstring(svg).tag == f"{SVG}svg"


def test_ids_and_files_are_unique_and_every_reference_is_inside_the_page(parse):
    files = page_files("t", [Section("Same", both_figures(name)) for name in ("a b", "A/b")])
    assert len({name.lower() for name in files}) == 5
    page = parse(files["report.html"])
    ids = page.values("id")
    assert len(ids) == len(set(ids))
    links = page.values("href") + page.values("xlink:href") + page.values("src")
    links += re.findall(r"url\((.*?)\)", files["report.html"])
    assert links
    assert set(links) <= {f"#{name}" for name in ids}


def test_a_figure_that_fails_is_reported_and_the_rest_are_drawn(parse):
    broken = Figure("broken", "", lambda figure: 1 / 0)
    files = page_files("t", [Section("s", [broken, chart("sound", "", lambda: [panel()])])])
    assert set(files) == {"report.html", "figures/sound.svg"}
    assert "could not be drawn: ZeroDivisionError" in parse(files["report.html"]).text


def test_threads_write_the_same_page_and_never_change_matplotlibs_settings():
    before, during = dict(matplotlib.rcParams.copy()), []
    spy = Figure("spy", "", lambda _: during.append(dict(matplotlib.rcParams.copy())))
    page_files("t", [Section("s", [spy])])
    assert during == [before]
    with ThreadPoolExecutor(3) as pool:
        pages = list(pool.map(lambda _: page_files("t", [Section("s", both_figures("a"))]), "abc"))
    assert pages[0] == pages[1] == pages[2]
    assert dict(matplotlib.rcParams.copy()) == before


@pytest.mark.parametrize(("log", "label"), [(False, "600"), (True, "100")])
def test_a_point_is_drawn_level_with_the_tick_of_its_value(log, label):
    made = Panel(y=Scale(log=log, low=1 * log, high=1000))
    made.points(0, float(label), "#123456")
    svg = page_files("t", [Section("s", [chart("a", "", lambda: [made], height=2)])])
    root = ElementTree.fromstring(svg["figures/a.svg"])
    (dot,) = (p for p in root.iter(f"{SVG}path") if p.get("stroke") == "#123456")
    (tick,) = (t for t in root.iter(f"{SVG}text") if t.text == label)
    # A label's baseline lies a little below the middle of its digits.
    assert float(tick.get("y")) - float(re.findall(r"[\d.]+", dot.get("d"))[1]) == pytest.approx(
        2.5, abs=0.5
    )


@given(st.lists(st.floats(width=32), max_size=5), st.booleans())
@example([0.0, 0.0], True)
@example([5.0], False)
def test_any_values_can_be_drawn(values, log):
    made = Panel(y=Scale(log=log))
    made.line(np.arange(len(values)), values)
    made.points(np.arange(len(values)), values)
    made.band(np.arange(len(values)), values, values)
    assert "figures/a.svg" in page_files("t", [Section("s", [chart("a", "", lambda: [made])])])


@given(st.floats(-1e30, 1e30, allow_subnormal=False))
def test_a_rounded_number_reads_back_to_three_digits(value):
    text = number(value).translate(str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789", ","))
    if re.search("[⁰¹²³⁴⁵⁶⁷⁸⁹]", number(value)):
        text = text.replace("×10", "e") if "×" in text else text.replace("10", "1e", 1)
    assert float(text) == pytest.approx(value, rel=5.1e-3, abs=0)


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (8.0, 11.0, ("9.12", "8 to 11")),
        (9.1211, 9.1254, ("9.1234", "9.1211 to 9.1254")),
        (8.0, None, ("≥ 8", "8 to open")),
        (None, 11.0, ("≤ 11", "open to 11")),
        (None, None, ("not determined", "open")),
    ],
)
def test_an_open_interval_never_gets_a_best_value(low, high, expected):
    assert stated(Estimate("cycle", 9.1234, low, high)) == expected
