import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path
from scipy.optimize import brentq

from kinetics_core import InputError
from kinetics_core.saving.files import File
from kinetics_plugins.flow.files.channels import Channel
from kinetics_plugins.flow.files.fcs import fcs_bytes
from kinetics_plugins.flow.gating.gates import in_polygon
from kinetics_plugins.flow.workspace.axes import parse_axis
from kinetics_plugins.flow.workspace.counting import count_populations

LINEAR = '<linear minRange="0" maxRange="1000"><parameter name="{}"/></linear>'
LOG = '<log offset="1" decades="3"><parameter name="{}"/></log>'
MATRIX = (
    '<spilloverMatrix prefix="Comp-" suffix=""><spillover parameter="X">'
    '<coefficient parameter="X" value="1"/><coefficient parameter="Y_2" value="0.5"/></spillover>'
    '<spillover parameter="Y_2"><coefficient parameter="Y_2" value="1"/></spillover>'
    "</spilloverMatrix>"
)


def dimension(name, limits=""):
    return f'<dimension {limits}><fcs-dimension name="{name}"/></dimension>'


def vertices(*points):
    pair = '<vertex><coordinate value="{}"/><coordinate value="{}"/></vertex>'
    return "".join(pair.format(*point) for point in points)


def node(name, kind, body, below="", extra="", count=-1):
    gate = f"<Gate><{kind} {extra}>{body}</{kind}></Gate><Subpopulations>{below}</Subpopulations>"
    return f'<Population name="{name}" count="{count}">{gate}</Population>'


def boolean(kind, *names):
    operands = "".join(f'<Dependent name="{name}"/>' for name in names)
    return f'<{kind}Node name="{kind}"><Dependents>{operands}</Dependents></{kind}Node>'


def workspace(tree, files=("a b.fcs",), inner=""):
    samples = "".join(
        f'<Sample><DataSet uri="file:/C:/x/{file.replace(" ", "%20")}"/>{inner}'
        f'<SampleNode name="tube"><Subpopulations>{tree}</Subpopulations></SampleNode></Sample>'
        for file in files
    )
    root = '<?xml version="1.0"?><Workspace version="20.0" flowJoVersion="10.8.1">'
    return f"{root}<SampleList>{samples}</SampleList></Workspace>".encode()


def test_each_kind_of_gate_holds_what_its_geometry_says():
    x, y = np.random.default_rng(0).uniform(1, 900, (2, 5000)).astype("f4").astype(float)
    file = File("a b.fcs", fcs_bytes({Channel("X"): x, Channel("Y/2"): y}))
    plane = dimension("X") + dimension("Y_2")
    right = dimension("X", 'min="300"')
    ellipse = f"<foci>{vertices((98, 200), (158, 200))}</foci>"
    ellipse += f"<edge>{vertices((78, 200), (128, 240))}</edge>"
    children = node("up", "RectangleGate", dimension("Y_2", 'min="500"'))
    children += node("far", "RectangleGate", dimension("X", 'min="700"'))
    children += boolean("And", "right/up", "right/far") + boolean("Or", "right/up", "right/far")
    tree = (
        node("right", "RectangleGate", right, children + boolean("Not", "right/up"), count=10)
        + node("outside", "RectangleGate", right, extra='eventsInside="0"')
        + node("slant", "PolygonGate", plane + vertices((0, 1), (1000, 1000), (0, 1000)))
        + node("oval", "EllipsoidGate", plane + ellipse)
        + node("clean", "RectangleGate", dimension("Comp-Y_2", 'min="100"'))
        + node("odd", "SpiralGate", plane)
    )
    axes = f"<Transformations>{LINEAR.format('X')}{LOG.format('Y_2')}</Transformations>"
    drawings = {}
    table, notes = count_populations(workspace(tree, inner=MATRIX + axes), [file], drawings)
    for own in (own for own in drawings["a b.fcs"] if "points" in own):
        outlined = Path(own["outline"].T).contains_points(own["points"].T)
        assert (outlined == own["held"]).mean() > 0.99
    assert {"slant", "oval", "far"} < {own["name"] for own in drawings["a b.fcs"]}
    truth = {
        "right": x >= 300,
        "right/up": (x >= 300) & (y >= 500),
        "right/far": x >= 700,
        "right/And": (x >= 700) & (y >= 500),
        "right/Or": (x >= 300) & ((x >= 700) | (y >= 500)),
        "right/Not": (x >= 300) & (y < 500),
        "outside": x < 300,
        "slant": np.log10(y) / 3 >= x / 1000,
        "oval": np.hypot((0.256 * x - 128) / 50, (256 * np.log10(y) / 3 - 200) / 40) <= 1,
        "clean": y - 0.5 * x >= 100,
    }
    expected = {name: held.sum() for name, held in truth.items()} | {"odd": None}
    assert dict(zip(table["population"], table["count"])) == expected
    assert "but 10 in FlowJo" in notes[0] and "SpiralGate" in notes[1]


@given(seed=st.integers(0, 10_000))
def test_polygons_agree_with_matplotlib(seed):
    rng = np.random.default_rng(seed)
    corners, points = rng.random((rng.integers(3, 9), 2)), rng.random((200, 2))
    assert (in_polygon(*points.T, corners) == Path(corners).contains_points(points)).all()


@given(width=st.floats(0.2, 1.5), negative=st.floats(0, 1), place=st.floats(0.01, 1))
def test_axes_invert_their_defining_functions(width, negative, place):
    """Logicle is a·e^(by) − c·e^(−dy) − f, straight at zero. Hyperlog's second term is cy."""
    span, given = 4.5 + negative, {"T": 262144, "W": width, "M": 4.5, "A": negative}
    b, w, zero = span * np.log(10), width / span, (negative + width) / span
    d = brentq(lambda d: 2 * np.log(d / b) + w * (b + d), 1e-9, b)
    curves = {
        "logicle": lambda y: np.exp(b * y) - (b / d) ** 2 * np.exp((b + d) * zero - d * y),
        "hyperlog": lambda y: np.exp(b * y) + np.exp(b * (zero + w)) / w * y,
    }
    for kind, curve in curves.items():
        size = (curve(zero + abs(place - zero)) - curve(zero)) / (curve(1) - curve(zero))
        value = np.array([np.sign(place - zero) * 262144 * size])
        assert parse_axis(kind, given).place(value) == pytest.approx(place, abs=1e-5)
    value = 262144 * np.sinh(b * place - negative * np.log(10)) / np.sinh(4.5 * np.log(10))
    assert parse_axis("fasinh", given).place(np.array([value])) == pytest.approx(place)


def counted(tree, columns, inner="", version=b"10.8.1", keywords=None):
    events = {Channel(name): np.array(own, dtype=float) for name, own in columns.items()}
    gates = workspace(tree, inner=inner).replace(b"10.8.1", version)
    return count_populations(gates, [File("a b.fcs", fcs_bytes(events, keywords))])[0]["count"]


def test_events_pile_up_below_every_axis_but_above_only_a_linear_one():
    axes = f"<Transformations>{LINEAR.format('X')}{LOG.format('Y')}</Transformations>"
    tree = "".join(node(n, "RectangleGate", dimension(n, 'min="0" max="2000"')) for n in "XY")
    tree += node("open ", "RectangleGate", dimension("X", 'min="" max="600"'))
    values = [-5, 500, 1500, 3000]
    assert counted(tree + boolean("Not", "open "), {"X": values, "Y": values}, axes) == [4, 3, 2, 2]


def test_a_corner_below_a_logarithmic_axis_depends_on_the_version():
    axes = f"<Transformations>{LINEAR.format('X')}{LOG.format('Y')}</Transformations>"
    body = dimension("X") + dimension("Y") + vertices((0, 900), (1000, 900), (500, -10))
    events = node("v", "PolygonGate", body), {"X": [100, 500], "Y": [3, 3]}, axes
    assert (counted(*events), counted(*events, b"10.0.7r2")) == ([1], [2])


@pytest.mark.parametrize(("prefix", "name"), [("Comp-", "CD4"), ("", "Y_2"), ("", "Comp-Y_2")])
def test_compensated_channels_under_any_name(prefix, name):
    alias = '<parameters><parameter name="Y_2" userProvidedCompInfix="CD4"/></parameters>'
    matrix = MATRIX.replace('"Comp-" suffix="">', f'"{prefix}" suffix="">{alias}')
    tree = node("up", "RectangleGate", dimension(name, 'min="100"'))
    assert counted(tree, {"X": [800, 0], "Y/2": [450, 450]}, matrix) == [1]


def test_spectral_matrices_and_clocks_of_any_name():
    spectra = {"A": (1, 0.2, 0.6), "B": (0.3, 1, 0.5)}
    cell = '<coefficient parameter="{}" value="{}"/>'
    rows = "".join(
        f'<spillover parameter="{stain}">{"".join(map(cell.format, "ABC", own))}</spillover>'
        for stain, own in spectra.items()
    )
    inner = f'<spilloverMatrix spectral="1" prefix="Comp-">{rows}</spilloverMatrix>'
    clock = LINEAR.format("HDR-T").replace("<linear", '<linear gain="0.01"')
    events = np.array([[900, 10], [0, 60], [5, 90]]) @ list(spectra.values())
    tree = node("B", "RectangleGate", dimension("Comp-B", 'min="50" max="100"'))
    tree += node("early", "RectangleGate", dimension("HDR-T", 'max="20"'))
    columns = dict(zip("ABC", events.T)) | {"HDR-T": [900, 1900, 2900]}
    assert counted(tree, columns, f"{inner}<Transformations>{clock}</Transformations>") == [2, 2]


def test_of_two_files_of_one_name_the_recorded_one_is_counted(tmp_path):
    for day, size in (("day1", 3), ("day2", 5)):
        (tmp_path / day).mkdir()
        (tmp_path / day / "a b.fcs").write_bytes(fcs_bytes({Channel("X"): np.ones(size)}))
    keywords = '<Keywords><Keyword name="$TOT" value="5"/></Keywords>'
    gates = workspace(node("all", "RectangleGate", dimension("X", 'min="0"')), inner=keywords)
    assert count_populations(gates, [tmp_path])[0]["count"] == [5]


@pytest.mark.parametrize(
    "content", [b"FlowJo\0\x01\x02binary", b'<?xml version="1.0"?><Workspace version="3.0"/>']
)
def test_flowjo_9_is_refused(content):
    with pytest.raises(InputError, match=r"FlowJo 9.*Open it in FlowJo 10"):
        count_populations(content)


def test_populations_become_a_factor(registry, plate):
    cd4, cd8 = (0.2, 0.3, 0.5), (0.6, 0.3, 0.1)
    files = plate({"unstim": [(1,), (1,)], "stim": [cd4, cd8]})
    tree = node("CD4", "RectangleGate", dimension("CD4", 'min="2000"'), count=2000)
    tree += node("CD8", "RectangleGate", dimension("CD4", 'max="2000"'), count=1500)
    gates = workspace(tree, [file.name for file in files])
    data = registry.read(files, dye="CTV", workspace=gates, population=["CD4", "cd8"])
    table = data.to_frame().query("generation < 3").set_index("condition")
    assert table.loc["stim, CD4", "count"].tolist() == pytest.approx([400, 600, 1000], abs=30)
    assert table.loc["stim, cd8", "count"].tolist() == pytest.approx([1200, 600, 200], abs=30)
    assert set(zip(table.population, table.flag)) == {("CD4", ""), ("cd8", "workspace")}
    with pytest.raises(InputError, match=r"--population NAME.*CD4 and CD8"):
        registry.read(files, dye="CTV", workspace=gates)


def test_real_workspaces_give_flowjos_counts(shared, run):
    paths = list((shared / "flow/workspaces").glob("*/*.wsp"))
    table = pd.concat(pd.read_csv(io.StringIO(run("gates", path)[1])) for path in paths)
    assert list(table) == ["file", "population", "count", "flowjo_count"] and len(table) >= 22
    assert (table["count"] == table.flowjo_count).all()
