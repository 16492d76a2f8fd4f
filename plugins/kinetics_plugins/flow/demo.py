"""From simulated cytometer files to kinetics."""

import argparse
from typing import Any

import attrs
import numpy as np

from kinetics_core import Plan
from kinetics_core.command import Host, print_notes
from kinetics_core.demo import Demo
from kinetics_core.saving.folder import write_folder

from ..models.activation import Activation
from ..simulators.flow_events import FlowEvents

TRUTH = {
    "founders": 12_000.0,
    "p_activate": 0.6,
    "p_first_die": 0.3,
    "p_divide": 0.72,
    "p_die": 0.18,
    "activation_mean": 30.0,
    "activation_sd": 9.0,
    "first_death_mean": 35.0,
    "first_death_sd": 18.0,
    "division_mean": 12.0,
    "division_sd": 3.0,
    "death_mean": 16.0,
    "death_sd": 7.0,
    "disintegration_mean": 40.0,
}
PLAN = Plan((0, 20, 32, 44, 56, 68, 80, 96), replicates=3)


@attrs.frozen
class Flow(Demo):
    """Gate simulated FCS files, number their peaks, and fit a model to the histograms."""

    def experiment(self) -> dict[str, Any]:
        events, rng = self.out / "events", np.random.default_rng(1)
        write_folder(events, FlowEvents().files(Activation(), {"stimulated": TRUTH}, PLAN, rng))
        return {"data": events / "samples.csv", "dye": "CTV", "models": ["activation"]}

    def run(self, arguments: argparse.Namespace, host: Host) -> None:
        events = self.experiment()["data"].parent
        truth = ", ".join(f"{name}={value:g}" for name, value in TRUTH.items())
        print_notes([f"{events} holds FCS files simulated from the activation model: {truth}."])
        options = ["--dye=CTV", "--model=activation", f"--out={arguments.out}"]
        host.run_command(["fit", *options, "--", str(events / "samples.csv")])
