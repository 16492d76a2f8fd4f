"""From cytometer files to counts, and to kinetics."""

import numpy as np

import kinetics_registry as kinetics
from benchmarks.case import Case
from kinetics_core import Plan
from kinetics_plugins.flow.demo import PLAN, TRUTH
from kinetics_plugins.models.activation import Activation
from kinetics_plugins.simulators.flow_events import FlowEvents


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
    course = write("flow-course", 1, 12_000, Plan(PLAN.times, replicates=3 * scale))
    data = kinetics.read(course, dye="CTV")
    yield Case(
        f"direct fit with 200 resamples, {24 * scale} wells",
        lambda: kinetics.compare(data, ["activation"]),
        ["fit", course, "--dye=CTV", "--model=activation"],
    )
