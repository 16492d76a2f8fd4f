"""`kinetics fit` and `kinetics compare`."""

import argparse
import sys
from typing import Any

from kinetics_core.command import Command, names, print_notes

from ..terminal import summary
from . import arguments as shared


class Compare(Command):
    """Fit competing models to each condition, rank them and report."""

    def configure(self, parser: argparse.ArgumentParser) -> None:
        shared.add_reading(parser)
        self.add_models(parser)
        shared.add_fitting(parser)
        add = parser.add_argument_group("running and output").add_argument
        add("--jobs", type=int, default=1, metavar="N", help="worker processes (1)")
        add("--out", metavar="DIR", help="write report.html, results.json and tables here")
        add("--json", action="store_true", help="print the results as JSON")

    def add_models(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("--models", type=names, action="extend", metavar="A,B", help="default: all that suit")
        add("--model", type=shared.component, action="append", dest="models", help="one more model")

    def run(self, arguments: argparse.Namespace, host: Any) -> None:
        data = host.read(arguments.file, **shared.reading(arguments))
        options = shared.fitting(arguments)
        results = host.compare(data, arguments.models, jobs=arguments.jobs, **options)
        print_notes([*results.notes, *(f"{f.condition}: {f.reason}" for f in results.failures)])
        print(results.to_json() if arguments.json else summary(results))
        if arguments.out:
            print(f"Report: {host.save(results, arguments.out)}", file=sys.stderr)


class Fit(Compare):
    """Fit one model to each condition, and report."""

    def add_models(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--model",
            type=shared.component,
            action="append",
            dest="models",
            required=True,
            metavar="MODEL",
            help=shared.COMPONENT_HELP,
        )
