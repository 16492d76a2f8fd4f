"""`kinetics surrogate sample`, `train` and `predict`."""

import argparse
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import attrs

from kinetics_core.command import (
    Command,
    CommandGroup,
    Host,
    names,
    numbers,
    print_notes,
    print_table,
)
from kinetics_core.errors import InputError
from kinetics_core.options import InputFile, Option, option, options_of
from kinetics_core.output import csv_text

if TYPE_CHECKING:
    from kinetics_core.arrays import Array
    from kinetics_core.predictor import Predictor


def _warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)


def _outputs(text: str) -> list[str]:
    """An output of a count or dose model is a selection, such as `time=72,generation=3`."""
    return [" ".join(names(text))] if "=" in text else names(text)


def _levels(text: str) -> int | list[float]:
    return int(text) if text.strip().isdecimal() else numbers(text)


def _seed() -> Any:
    return option(0, "The same seed gives the same numbers.", minimum=0)


@attrs.frozen
class Sample(Command):
    """Run a model at many inputs, and print the runs as CSV."""

    compiles = False

    model: str = option(help="An SBML file, or the name of any model.", flag="MODEL")
    input: tuple[str, ...] = option(
        help="An input and its range; add :log or :low-dose.", metavar="ID=LOW:HIGH", many=True
    )
    output: tuple[str, ...] = option(
        help="An output's id or name; ID@24 reads it at a time.",
        metavar="ID",
        many=True,
        parse=_outputs,
    )
    points: int | None = option(None, "A number of Sobol points: 100, with no --grid or --rows.")
    grid: int | tuple[float, ...] | None = option(
        None, "A full grid: a number of levels, or 0,0.1,1.", metavar="LEVELS", parse=_levels
    )
    rows: InputFile | None = option(None, "Run this table's rows, in order; no ranges are needed.")
    design: str = option(
        "auto",
        "How runs are spaced: uniform (or sobol), log or low-dose. With auto, grids are uniform, "
        "and points are low-dose along ranges from 0 and log along ranges of tenfold or more.",
    )
    fix: Mapping[str, float] = option(
        {}, "Hold another quantity at a value.", flag="--set", metavar="ID=VALUE", many=True
    )
    seed: int = _seed()
    jobs: int = option(1, "Worker processes; -1 for every core.")

    @classmethod
    def shared_options(cls, host: Host) -> Mapping[str, Mapping[str, Option]]:
        from .models.sbml import Sbml

        return {"SBML models": {k: o for k, o in options_of(Sbml).items() if not o.required}}

    def run(self, arguments: argparse.Namespace, host: Host) -> None:
        from . import sample

        inputs = {}
        for item in self.input:
            name, _, span = item.partition("=")
            if name.strip() in inputs:
                raise InputError(f"The input {name} is given twice; keep one.", option="input")
            inputs[name.strip()] = span.split(":")
        others = attrs.filters.exclude("model", "input", "output")
        options = attrs.asdict(self, recurse=False, filter=others) | arguments.options
        data = sample(host, self.model, inputs, self.output, **options)
        _warn(data.notes)
        print_table(data.assay.table(data))


@attrs.frozen
class Train(Command):
    """Train a surrogate on a table of runs, and save it as JSON."""

    compiles = False

    table: InputFile = option(help="The runs, one to a row.", flag="TABLE")
    inputs: tuple[str, ...] = option(help="The columns to predict from.", metavar="A,B")
    outputs: tuple[str, ...] = option(help="The columns to predict.", metavar="X,Y")
    out: Path = option(help="Where to save the surrogate.", metavar="FILE.json")
    models: tuple[Any, ...] | None = option(
        None, "By default, the best of all.", kind="surrogate", flag="--model --models"
    )
    settings: Mapping[str, Any] = option(
        {}, "An option of the --model.", flag="--set", metavar="OPTION=VALUE", many=True
    )
    search: bool = option(False, "Search hidden units, gamma and the forest's sizes.")
    distil: bool = option(False, "Save the smallest, fastest network.", flag="--distil --distill")
    report: Path | None = option(None, "Also write report.html and tables here.", metavar="DIR")
    json: bool = option(False, "Print the ranking as JSON.")
    seed: int = _seed()

    def run(self, arguments: argparse.Namespace, host: Host) -> None:
        from . import train
        from .report import summary

        options = attrs.asdict(self, recurse=False, filter=attrs.filters.exclude("json"))
        options["distil"] = self.distil or None
        results, predictor, report = train(host, **options)
        print_notes(results.notes)
        _warn(results.best().warnings)
        print(results.to_json() if self.json else summary(results, predictor))
        if report:
            print_notes([f"The report is {report}"])


@attrs.frozen
class Predict(Command):
    """Print a saved surrogate's outputs for a table of inputs."""

    compiles = False

    file: InputFile = option(help="The saved surrogate.", flag="FILE.json")
    table: InputFile = option(help="A table with a column for each input.", flag="TABLE")
    bands: bool = option(False, "Add NAME_low, NAME_high (95%) and outside_range.")

    def run(self, arguments: argparse.Namespace, host: Host) -> None:
        import numpy as np

        from kinetics_core.predictor import Predictor

        from .reading import read_inputs

        predictor = Predictor.load(self.file)
        headings = list(predictor.outputs)
        if self.bands:
            headings += [f"{name}_{end}" for end in ("low", "high") for name in predictor.outputs]
            headings.append("outside_range")
            if len(set(headings)) < len(headings):
                raise InputError(
                    "An output is named like a band's column; rename it and train again."
                )
        notes: list[str] = []
        done, strays, first = 0, 0, ""
        for x in read_inputs(self.table, predictor.inputs, notes):
            y, outside = predictor.predict(x, warn=False), predictor.outside(x)
            if self.bands:
                y = np.column_stack([y, *predictor.band(x), outside])
            for i in np.flatnonzero(~np.isfinite(y).all(axis=1))[:1]:
                raise InputError(
                    f"{_stray(predictor, x, i, done)}, too far to predict. Correct it."
                )
            if outside.any() and not strays:
                first = _stray(predictor, x, int(outside.argmax()), done)
            sys.stdout.write(("" if done else csv_text(dict.fromkeys(headings, ()))) + _lines(y))
            done, strays = done + len(x), strays + int(outside.sum())
        print_notes(notes)
        if strays:
            count = (
                f"{strays:,} of {done:,} rows lie outside the trained range, and are extrapolated."
            )
            _warn([f"{count} {first}. --bands marks them all."])


class SurrogateCommand(CommandGroup):
    """Sample a model, train a fast stand-in for it, or predict with one."""

    name = "surrogate"
    steps: ClassVar = {"sample": Sample, "train": Train, "predict": Predict}


def _stray(predictor: "Predictor", x: "Array", i: int, before: int) -> str:
    beyond = [
        f"{name} is {value:g} (trained from {low:g} to {high:g})"
        for (name, (low, high)), value in zip(predictor.ranges.items(), x[i])
        if not low <= value <= high
    ]
    return f"In data row {before + i + 1:,}, {' and '.join(beyond)}"


def _lines(y: "Array") -> str:
    """Format finite numbers as CSV at full precision, many times faster than `repr` can."""
    import orjson

    text = orjson.dumps(y, option=orjson.OPT_SERIALIZE_NUMPY)
    return text[2:-2].replace(b"],[", b"\n").decode() + "\n"
