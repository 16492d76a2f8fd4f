"""`kinetics fit`, `compare`, `run` and `report`."""

from __future__ import annotations

import argparse
import logging
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Any

import attrs

from kinetics_core.command import Command, Host, one_item, print_notes
from kinetics_core.options import InputFile, Option, option, options_of

from .. import parsing
from ..options import Running, fitting_options
from ..terminal import summary
from .tables import MODEL_HELP, Read, reading_groups

if TYPE_CHECKING:
    from kinetics_core import Results

_PACKAGES = ("kinetics_core", "kinetics_plugins", "kinetics_registry")


def _json() -> Any:
    return option(False, "Print the results as JSON.")


def _model_files() -> Any:
    about = "Run this file, so that its models can be named; repeatable."
    return option((), about, flag="--model-file", metavar="FILE.py", parse=one_item)


def _models(default: Any, about: str, flag: str) -> Any:
    return option(default, about, kind="model", flag=flag, metavar="A,B", parse=parsing.models)


@attrs.frozen
class Compare(Read):
    """Fit competing models to each condition, rank them and report."""

    compiles = True

    models: tuple[Any, ...] | None = _models(
        None, f"By default, all that suit the data. {MODEL_HELP}", "--models --model"
    )
    json: bool = _json()

    @classmethod
    def shared_options(cls, host: Host) -> Mapping[str, Mapping[str, Option]]:
        reading = reading_groups(host)
        return {**reading, "fitting": fitting_options(), "running": options_of(Running)}

    def run(self, arguments: argparse.Namespace, host: Any) -> None:
        with _working(host):
            results = host.compare(models=self.models, **arguments.options)
        _print(results, self.json, host)


@attrs.frozen(kw_only=True)
class Fit(Compare):
    """Fit one model to each condition, and report."""

    models: tuple[Any, ...] = _models(attrs.NOTHING, MODEL_HELP, "--model")


@attrs.frozen
class Run(Command):
    """Run a whole study from one TOML file."""

    study: InputFile = option(help="The study file. Options here override its own.", flag="STUDY")
    model_files: tuple[str, ...] = _model_files()
    json: bool = _json()

    @classmethod
    def shared_options(cls, host: Host) -> Mapping[str, Mapping[str, Option]]:
        return {"running": options_of(Running)}

    def run(self, arguments: argparse.Namespace, host: Any) -> None:
        with _working(host, self.model_files):
            results = host.run(self.study, **arguments.options)
        _print(results, self.json, host)


@attrs.frozen
class Report(Command):
    """Show saved results, or write their report again, without fitting."""

    results: InputFile = option(help="A results.json, or its folder.", flag="RESULTS")
    model_files: tuple[str, ...] = _model_files()
    out: str | None = option(None, options_of(Running)["out"].help, metavar="DIR")
    json: bool = _json()

    def run(self, arguments: argparse.Namespace, host: Any) -> None:
        with _working(host, self.model_files):
            results = host.load_results(self.results)
            if self.out is not None:
                print_notes([f"The report is {host.save(results, self.out)}"])
        _print(results, self.json, host)


@contextmanager
def _working(host: Any, model_files: Iterable[str] = ()) -> Iterator[None]:
    """Add any model files, and send what is logged or what plugins print to standard error."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(logging.Formatter("note: %(message)s"))
    levels = {log: log.level for log in map(logging.getLogger, _PACKAGES)}
    for log in levels:
        log.addHandler(handler)
        log.setLevel(logging.INFO)
    try:
        with redirect_stdout(sys.stderr):
            for path in model_files:
                host.add_file(path)
            yield
    finally:
        for log, level in levels.items():
            log.removeHandler(handler)
            log.setLevel(level)


def _print(results: Results, as_json: bool, host: Any) -> None:
    failed = [f"{f.model} was not fitted to {f.condition}. {f.reason}" for f in results.failures]
    print_notes(dict.fromkeys([*results.notes, *host.problems, *failed]))
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    print(results.to_json() if as_json else summary(results, width))
