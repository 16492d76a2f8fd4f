"""The main job, on a simulated cytotoxicity experiment."""

import argparse
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from kinetics_core import Plan
from kinetics_core.arrays import Array
from kinetics_core.command import Host, print_notes
from kinetics_core.demo import Demo, write_inputs
from kinetics_core.output import csv_text
from kinetics_core.tables.grids import ROWS

from .assay import Cytotoxicity
from .models.ldh_dose import LdhDose
from .simulator import LdhWells

#: The published fit to propofol, in days and µM, and a compound three times as potent.
PROPOFOL = {"a0": 0.0787, "a1": 0.0008, "d0": 0.0787, "d1": 0.0477}
TRUTH = {"propofol": PROPOFOL, "analogue": PROPOFOL | {"a1": 0.0024, "d1": 0.1431}}
_DOSES = (0, 1, 4, 16, 64, 256, 1024)


def simulated_wells(
    truth: Mapping[str, Mapping[str, float]], seed: int = 1, times: Sequence[float] = (3, 7, 14)
) -> dict[str, Array]:
    """Simulate a plate of LDH inside cells for each compound and time, each with its own level."""
    rng, design = np.random.default_rng(seed), Cytotoxicity().planned(Plan(times, 0, _DOSES, 6))
    day = np.unique(design["time"], return_inverse=True)[1]
    wells = LdhWells(well_cv=0.08, background=0.01)
    values = [
        wells.simulate(LdhDose(), rates, design.design, rng)
        * rng.uniform(0.8, 1.6, len(times))[day]
        for rates in truth.values()
    ]
    return {
        "condition": np.repeat(list(truth), len(design)),
        "time (d)": np.tile(design["time"], len(truth)),
        "concentration (µM)": np.tile(design["concentration"], len(truth)),
        "replicate": np.tile(design["replicate"], len(truth)),
        "value": np.concatenate(values).round(4),
    }


def simulated_plate(seed: int = 1) -> tuple[str, str]:
    """Simulate a supernatant kit's export after 7 days, at two wavelengths, and its map."""
    rng, doses = np.random.default_rng(seed), [0, 0, *(2.0 ** np.arange(2, 10))]
    labels = ["blank", *(f"{{}} {dose:g} µM" for dose in doses), "lysis"]
    design = {"time": np.full(len(doses), 7.0), "concentration": np.array(doses)}
    names, released = [], []
    for name in np.repeat(list(TRUTH), 4):
        names.append([label.format(name) for label in labels])
        alive = np.exp(LdhDose().log_alive(TRUTH[name], design)[0])
        released.append([0, *(1.6 * (1 - alive)), 1.6])
    plastic = rng.normal(0.045, 0.003, (8, 12))
    signal = (
        plastic + 0.12 + released * rng.lognormal(0, 0.04, (8, 12)) + rng.normal(0, 0.005, (8, 12))
    )

    def grid(title: str, cells: Sequence[Sequence[object]] | Array) -> str:
        columns = {str(i): column for i, column in enumerate(zip(*cells), 1)}
        return csv_text({title: list(ROWS[:8]), **columns})

    export = [grid(f"{nm} nm", values.round(3)) for nm, values in ((490, signal), (680, plastic))]
    return "\n".join(export), "\n".join(
        [grid("condition", names), grid("time (d)", [[7] * 12] * 8)]
    )


@attrs.frozen
class CytotoxicityDemo(Demo):
    """Find lethal concentrations and waiting times in simulated LDH plates of two compounds."""

    def experiment(self) -> dict[str, Any]:
        write_inputs({(table := self.out / "wells.csv"): csv_text(simulated_wells(TRUTH))})
        return {"data": table, "control": "propofol"}

    def run(self, arguments: argparse.Namespace, host: Host) -> None:
        folder, table = self.out, self.experiment()["data"]
        export, layout = folder / "export.csv", folder / "map.csv"
        write_inputs(dict(zip((export, layout), simulated_plate())))
        print_notes(
            [
                f"{table} is simulated from ldh-dose; the analogue is three times as potent.",
                f"To start from a plate export, try: kinetics compare {export} --layout {layout}",
            ]
        )
        host.run_command(["compare", "--control=propofol", f"--out={folder}", "--", str(table)])
