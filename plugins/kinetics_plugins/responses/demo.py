"""`kinetics demo surrogate`."""

import argparse

from kinetics_core.command import Host
from kinetics_core.demo import Demo
from kinetics_core.output import csv_text
from kinetics_core.saving.folder import check_folder, write_folder


class SurrogateDemo(Demo):
    """Replace a small differentiation circuit with a surrogate, and test it on fresh inputs."""

    name = "surrogate"
    compiles = False

    def run(self, arguments: argparse.Namespace, host: Host) -> None:
        import numpy as np

        from kinetics_core.surrogate import Runs

        from . import choose, export, sample
        from .models.differentiation import INPUTS, STATES
        from .report import summary

        ranges, outputs, folder = dict.fromkeys(INPUTS, (0, 1)), STATES[4:], arguments.out
        check_folder(folder)
        data = sample(host, "differentiation", ranges, outputs)
        results = choose(host, data)
        predictor = export(results)
        report = host.save(results, folder)
        files = {
            "runs.csv": csv_text(data.assay.table(data)),
            "surrogate.json": predictor.to_json(),
        }
        write_folder(folder / "surrogate", files)
        print(summary(results, predictor))

        fresh = Runs.of(sample(host, "differentiation", ranges, outputs, points=200, seed=1))
        error = np.mean(np.abs(predictor(fresh.x) - fresh.y) / fresh.spans)
        low, high = predictor.band(fresh.x)
        covered = np.mean((low <= fresh.y) & (fresh.y <= high))
        print(f"On 200 fresh runs its error is {error:.3g}, and its 95% bands cover {covered:.0%}.")
        print(f"See {report}; the runs and the surrogate are in {folder / 'surrogate'}.")
