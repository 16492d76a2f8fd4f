"""`kinetics read` and `kinetics predict`."""

import argparse
from typing import Any

from kinetics_core.command import Command, print_notes, print_table

from . import arguments as shared


class Read(Command):
    """Print a file's table as it was understood, as CSV."""

    compiles = False

    def configure(self, parser: argparse.ArgumentParser) -> None:
        shared.add_reading(parser)

    def run(self, arguments: argparse.Namespace, host: Any) -> None:
        data = host.read(arguments.file, **shared.reading(arguments))
        print_notes([*data.notes, *data.excluded, *host.problems])
        print_table(data.assay.table(data))


class Predict(Command):
    """Print what a model expects for given parameters, as CSV."""

    def configure(self, parser: argparse.ArgumentParser) -> None:
        shared.add_plan(parser)

    def run(self, arguments: argparse.Namespace, host: Any) -> None:
        from ..planning import checked_plan, planned, predicted_table

        given = shared.values(arguments.set)
        plan = checked_plan(arguments.times, shared.plan(arguments))
        model, values, data = planned(host, arguments.model, given, arguments.lifetime, plan)
        if unset := [f"{name}={value:g}" for name, value in values.items() if name not in given]:
            print_notes([f"Typical values stand in for those not set: {', '.join(unset)}."])
        print_table(predicted_table(model, values, data))
