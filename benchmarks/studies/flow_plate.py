"""Time a suppression plate of 96 ungated files, and compare its answers with the truth.

    python -m benchmarks.studies.flow_plate FOLDER [EVENTS]

The files and the report are left in the folder.
"""

import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import kinetics_registry as kinetics
from kinetics_plugins.flow.files.channels import Channel
from kinetics_plugins.flow.files.fcs import fcs_bytes
from kinetics_plugins.simulators.flow_events import FlowEvents

# The share of founders that respond is cut by the suppression, which is then that of any index.
WELLS = {"unstim": 1, "alone": 0, "1to16": 0.1, "1to8": 0.2, "1to4": 0.4, "1to2": 0.6}
WELLS |= {"1to1": 0.8, "2to1": 0.9}
DIVISIONS = np.array([0, 0.15, 0.25, 0.3, 0.2, 0.1])


def write(folder, events):
    """Write four donors in triplicate, with twelve channels that all spill into each other."""
    rng = np.random.default_rng(0)
    for row, (name, suppression) in zip("ABCDEFGH", WELLS.items()):
        ratio = np.divide(*map(float, name.split("to"))) if "to" in name else 0
        cytometer = FlowEvents(
            beads_added=0, spillover=0, doublets=0.08, unlabelled=ratio / (2 + ratio)
        )
        for column in range(12):
            responding = 0.7 * (1 - suppression) * rng.lognormal(0, 0.04)
            share = (responding * DIVISIONS + (1 - responding) * np.eye(6)[0]) * 2 ** np.arange(6)
            cells = rng.multinomial(events, share / share.sum())
            own = cytometer.events(cells, cells // 10, 96, rng)
            own = {channel: values[:events] for channel, values in own.items()}
            own |= {Channel(f"FL{n}-A"): rng.lognormal(6, 1, events) for n in range(7)}
            stains = [channel for channel in own if "SC-" not in channel.name]
            matrix = 0.99 * np.eye(len(stains)) + 0.01
            own |= zip(stains, matrix.T @ [own[channel] for channel in stains])
            listed = [len(stains), *(channel.name for channel in stains), *matrix.ravel()]
            file = folder / f"donor{column // 3 + 1}_{name}_{row}{column + 1:02}.fcs"
            file.write_bytes(fcs_bytes(own, {"spillover": ",".join(map(str, listed))}))


def main(folder, events=100_000):
    files, out = Path(folder) / "files", Path(folder) / "report"
    if not files.exists():
        files.mkdir(parents=True)
        write(files, int(events))
    command = [sys.executable, "-m", "kinetics_registry", "peaks", files, "--dye=CTV", "--out", out]
    subprocess.run(command, check=True, capture_output=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"peaks --out: {used.ru_utime + used.ru_stime:.1f} CPU s, {used.ru_maxrss / 1e3:.0f} MB")
    changes = {"undivided": 28_000}, {"cells": "FSC-A > 50000"}
    for change in ({}, *({"donor1_alone_B01.fcs": own} for own in changes)):
        start = time.process_time()
        kinetics.read(files, dye="CTV", per_well=change)
        print(f"read with {change or 'defaults'}: {time.process_time() - start:.1f} CPU s")
    found = pd.read_csv(out / "answers.csv").query(
        "quantity == 'suppression' and concentration > 0"
    )
    names = [condition.split(", ")[-1].replace(":", "to") for condition in found.condition]
    truth = 100 * np.array([WELLS[name] for name in names])
    covered = ((found.low <= truth) & (truth <= found.high)).sum()
    worst = abs(found.value - truth).max()
    print(f"Suppression: within {worst:.1f} points; {covered} of {len(found)} intervals cover")


if __name__ == "__main__":
    main(*sys.argv[1:])
