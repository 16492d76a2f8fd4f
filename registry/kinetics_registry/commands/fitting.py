"""`kinetics fit`, `compare`, `run` and `report`."""

from __future__ import annotations

import argparse
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Any

from kinetics_core.command import Command, print_notes

from ..terminal import summary
from . import arguments as shared

if TYPE_CHECKING:
    from kinetics_core import Results

_PACKAGES = ("kinetics_core", "kinetics_plugins", "kinetics_registry")


class Compare(Command):
    """Fit competing models to each condition, rank them and report."""

    def configure(self, parser: argparse.ArgumentParser) -> None:
        shared.add_reading(parser)
        self.add_models(parser)
        shared.add_fitting(parser)
        _add_running(parser)

    def add_models(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("--models", type=shared.models, action="extend", metavar="A,B", help="default: all")
        add("--model", type=shared.model, action="append", dest="models", help="one more model")

    def run(self, arguments: argparse.Namespace, host: Any) -> None:
        options = shared.reading(arguments) | shared.fitting(arguments) | _running(arguments)
        with _working(arguments, host):
            results = host.compare(arguments.file, arguments.models, **options)
        _print(results, arguments.json, host)


class Fit(Compare):
    """Fit one model to each condition, and report."""

    def add_models(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--model",
            type=shared.model,
            action="append",
            dest="models",
            required=True,
            metavar="MODEL",
            help=shared.MODEL_HELP,
        )


class Run(Command):
    """Run a whole study from one TOML file."""

    def configure(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("study", help="the study file; the options here override its own")
        _add_model_files(parser)
        _add_running(parser)

    def run(self, arguments: argparse.Namespace, host: Any) -> None:
        with _working(arguments, host):
            results = host.run(arguments.study, **_running(arguments))
        _print(results, arguments.json, host)


class Report(Command):
    """Show saved results, or write their report again, without fitting."""

    def configure(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("results", help="a results.json, or its folder")
        _add_model_files(parser)
        _add_output(parser)

    def run(self, arguments: argparse.Namespace, host: Any) -> None:
        with _working(arguments, host):
            results = host.load_results(arguments.results)
            if arguments.out is not None:
                print_notes([f"The report is {host.save(results, arguments.out)}"])
        _print(results, arguments.json, host)


def _add_model_files(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model-file",
        action="append",
        default=[],
        metavar="FILE.py",
        help="run this file, so that its models can be named; repeatable",
    )


def _add_running(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("running").add_argument
    add("--jobs", type=int, metavar="N", help="worker processes; -1 for every core (1)")
    add("--scheduler", metavar="ADDRESS", help="fit on a Dask cluster (the extra `cluster`)")
    _add_output(parser)


def _add_output(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("output").add_argument
    add("--out", metavar="DIR", help="write report.html, results.json and tables here")
    add("--json", action="store_true", help="print the results as JSON")


def _running(arguments: argparse.Namespace) -> dict[str, Any]:
    given = {key: getattr(arguments, key) for key in ("jobs", "scheduler", "out")}
    return {key: value for key, value in given.items() if value is not None}


@contextmanager
def _working(arguments: argparse.Namespace, host: Any) -> Iterator[None]:
    """Add any model files, and send what is logged or what plugins print to standard error."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(logging.Formatter("note: %(message)s"))
    levels = {log: log.level for log in map(logging.getLogger, _PACKAGES)}
    for log in levels:
        log.addHandler(handler)
        log.setLevel(logging.INFO)
    try:
        with redirect_stdout(sys.stderr):
            for path in getattr(arguments, "model_file", ()):
                host.add_file(path)
            yield
    finally:
        for log, level in levels.items():
            log.removeHandler(handler)
            log.setLevel(level)


def _print(results: Results, as_json: bool, host: Any) -> None:
    failed = [f"{f.model} was not fitted to {f.condition}. {f.reason}" for f in results.failures]
    print_notes(dict.fromkeys([*results.notes, *host.problems, *failed]))
    print(results.to_json() if as_json else summary(results))
