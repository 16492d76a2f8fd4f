"""From cytometer files to counts, and to kinetics."""

from functools import partial
from xml.sax.saxutils import quoteattr

import numpy as np

import kinetics_registry as kinetics
from benchmarks.analyses import analysis
from benchmarks.case import Case
from kinetics_core import Plan
from kinetics_plugins.flow.demo import PLAN, TRUTH
from kinetics_plugins.flow.workspace.counting import count_populations
from kinetics_plugins.models.activation import Activation
from kinetics_plugins.simulators.flow_events import FlowEvents

_TREE = """<Population name="cells"><Gate><PolygonGate>
<dimension><fcs-dimension name="FSC-A"/></dimension>
<dimension><fcs-dimension name="SSC-A"/></dimension>{}
</PolygonGate></Gate><Subpopulations><Population name="live"><Gate><RectangleGate>
<dimension max="2000"><fcs-dimension name="R780-A"/></dimension>
</RectangleGate></Gate></Population></Subpopulations></Population>""".format(
    "".join(
        f'<vertex><coordinate value="{x:.0f}"/><coordinate value="{y:.0f}"/></vertex>'
        for turn in np.linspace(0, 2 * np.pi, 12, endpoint=False)
        for x, y in [(9e4 + 6e4 * np.cos(turn), 5e4 + 4.5e4 * np.sin(turn))]
    )
)


def _workspace(folder):
    """Write a FlowJo workspace that puts two gates on each of a folder's files."""
    samples = "".join(
        f"<Sample><DataSet uri={quoteattr(file.as_uri())}/><SampleNode name={quoteattr(file.name)}>"
        f"<Subpopulations>{_TREE}</Subpopulations></SampleNode></Sample>"
        for file in sorted(folder.glob("*.fcs"))
    )
    path = folder / "gates.wsp"
    path.write_text(
        '<?xml version="1.0"?><Workspace version="20.0" flowJoVersion="10.8.1">'
        f"<SampleList>{samples}</SampleList></Workspace>"
    )
    return path


def cases(folder, scale):
    def write(name, conditions, founders, plan=PLAN):
        values = {f"c{i}": TRUTH | {"founders": founders} for i in range(conditions)}
        cytometer = FlowEvents(beads_added=founders // 2)
        return cytometer.write(folder / name, Activation(), values, plan, np.random.default_rng(0))

    def peaks(name, sheet):
        return Case(name, lambda: kinetics.read(sheet, dye="CTV"), ["peaks", sheet, "--dye=CTV"])

    wells = write("flow-wells", 2 * scale, 12_000)
    yield peaks(f"peaks, {48 * scale} wells", wells)
    large = write("flow-events", 1, 200_000 * scale, Plan((0, 32, 48, 64, 80), replicates=2))
    yield peaks(f"peaks, 10 files of about {100_000 * scale:,} events", large)
    yield Case(
        f"peaks with its report, {48 * scale} wells",
        command=["peaks", wells, "--dye=CTV", "--out", folder / "flow-report"],
    )
    gates = _workspace(wells.parent)
    yield Case(
        f"a workspace's populations, {48 * scale} wells",
        partial(count_populations, gates),
        ["gates", gates],
    )
    once = write("flow-harvest", 4 * scale, 12_000, Plan((64,), replicates=3))
    yield analysis(f"one harvest of {12 * scale} wells", once, folder, dye="CTV")
    course = write("flow-course", 1, 12_000, Plan(PLAN.times, replicates=3 * scale))
    data = kinetics.read(course, dye="CTV")
    yield Case(
        f"direct fit with 200 resamples, {24 * scale} wells",
        lambda: kinetics.compare(data, ["activation"]),
        ["fit", course, "--dye=CTV", "--model=activation"],
    )
    yield analysis(f"every model on {24 * scale} wells", course, folder, dye="CTV")
