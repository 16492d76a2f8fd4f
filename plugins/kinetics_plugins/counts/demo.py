"""The main job, on a simulated dye-dilution experiment."""

import argparse
from typing import Any

import attrs
import numpy as np

from kinetics_core import Plan
from kinetics_core.arrays import Array, label_rows
from kinetics_core.command import Host, print_notes
from kinetics_core.demo import Demo, write_inputs
from kinetics_core.output import csv_text

from ..models.cyton2 import Cyton2
from .assay import GenerationCounts

CONTROL = {
    "founders": 8000.0,
    "first_division_mean": 38.0,
    "first_division_sd": 7.0,
    "destiny_mean": 68.0,
    "destiny_sd": 11.0,
    "death_mean": 92.0,
    "death_sd": 30.0,
    "cycle": 9.5,
}
#: The drug slows the cycle, and changes nothing else.
TRUTH = {"control": CONTROL, "drug": CONTROL | {"cycle": 12.0}}
_PLAN = Plan((0, 24, 36, 48, 60, 72, 84, 96, 120), last_generation=7, replicates=3)
_WELL_NOISE, _EVENTS = 0.06, 5000


def simulated_counts(
    truth: dict[str, dict[str, float]], seed: int = 1, plan: Plan = _PLAN
) -> dict[str, Array]:
    """Simulate Cyton2 cultures: each well is high or low as a whole, and its events are sampled."""
    rng, layout = np.random.default_rng(seed), GenerationCounts().planned(plan)
    well, counts = label_rows(layout.unit)[1], []
    for values in truth.values():
        expected = Cyton2().predict(values, layout.design).clip(0)
        per_event = np.bincount(well, expected) / _EVENTS
        scale = per_event * rng.lognormal(0, _WELL_NOISE, len(per_event))
        counts.append(rng.poisson(expected / per_event[well]) * scale[well])
    return {
        "condition": np.repeat(list(truth), len(layout)),
        **{name: np.tile(layout[name], len(truth)) for name in ("time", "replicate", "generation")},
        "count": np.concatenate(counts).round(1),
    }


@attrs.frozen
class Counts(Demo):
    """Rank the division models on simulated counts, with and without a drug."""

    def experiment(self) -> dict[str, Any]:
        write_inputs({(path := self.out / "counts.csv"): csv_text(simulated_counts(TRUTH))})
        return {"data": path, "control": "control"}

    def run(self, arguments: argparse.Namespace, host: Host) -> None:
        folder, path = self.out, self.experiment()["data"]
        cycles = " and ".join(f"{values['cycle']:g} h ({name})" for name, values in TRUTH.items())
        print_notes([f"{path} is simulated from cyton2, with cycles of {cycles}."])
        host.run_command(["compare", "--control=control", f"--out={folder}", "--", str(path)])
