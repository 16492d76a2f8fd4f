import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path

from kinetics_core import InputError
from kinetics_core.files import File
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
    table, notes = count_populations(workspace(tree, inner=MATRIX + axes), [file])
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


@pytest.mark.parametrize(
    ("kind", "given", "values", "places"),
    [
        # The examples of the Gating-ML 2.0 standard.
        ("logicle", "T=1000 W=1 M=4 A=0", [-10, 0, 10, 100], [0.067574, 0.25, 0.432426, 0.739548]),
        ("hyperlog", "T=1000 W=1 M=4 A=0", [-10, 0, 10, 100], [0.083554, 0.25, 0.416446, 0.731875]),
        ("fasinh", "T=1000 M=4 A=1", [0, 1, 100, 1000], [0.2, 0.400856, 0.8, 1]),
    ],
)
def test_axes_follow_the_standard(kind, given, values, places):
    axis = parse_axis(kind, dict(pair.split("=") for pair in given.split()))
    assert axis.place(np.array(values, dtype=float)) == pytest.approx(places, abs=1e-5)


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
