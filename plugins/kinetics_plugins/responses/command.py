"""`kinetics surrogate sample`, `train` and `predict`."""

import argparse
import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kinetics_core.command import (
    Command,
    Host,
    assignments,
    names,
    number,
    numbers,
    print_notes,
    print_table,
)
from kinetics_core.errors import InputError
from kinetics_core.output import check_targets, csv_text
from kinetics_core.saving.folder import check_folder

if TYPE_CHECKING:
    from kinetics_core.arrays import Array
    from kinetics_core.predictor import Predictor


class SurrogateCommand(Command):
    """Sample a model, train a fast stand-in for it, or predict with one."""

    name = "surrogate"
    compiles = False

    def configure(self, parser: argparse.ArgumentParser) -> None:
        steps = parser.add_subparsers(dest="step", required=True)
        for name, about, configure in (
            ("sample", "Run a model at many inputs, and print the runs as CSV.", _add_sample),
            ("train", "Train a surrogate on a table of runs, and save it as JSON.", _add_train),
            ("predict", "Print a saved surrogate's outputs for a table of inputs.", _add_predict),
        ):
            configure(steps.add_parser(name, help=about, description=about, allow_abbrev=False))

    def run(self, arguments: argparse.Namespace, host: Host) -> None:
        {"sample": _sample, "train": _train, "predict": _predict}[arguments.step](arguments, host)


_MANY: dict[str, Any] = {"nargs": "+", "action": "extend"}


def _add_sample(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help="an SBML file, or the name of any model")
    add("--input", **_MANY, required=True, metavar="ID=LOW:HIGH", help="add :log or :low-dose")
    add("--output", **_MANY, required=True, metavar="ID", help="an id or a name")
    where = parser.add_mutually_exclusive_group().add_argument
    where("--points", type=int, metavar="N", help="a number of Sobol points (default: 100)")
    where("--grid", metavar="LEVELS", help="a full grid: a number of levels, or 0,0.1,1")
    where("--rows", metavar="TABLE", help="run this table's rows, in order; ranges are not needed")
    add(
        "--design",
        default="auto",
        help="uniform (or sobol), log or low-dose. By default grids are uniform, and points are "
        "low-dose along ranges from 0 and log along ranges of tenfold or more",
    )
    add("--set", **_MANY, default=[], metavar="ID=VALUE", help="hold another quantity at a value")
    add("--time", type=number, help="by when an SBML model must settle (default: 1e6)")
    add("--tolerance", type=number, help="how far its outputs may still move (default: 1e-4)")
    add("--seed", type=int, default=0)
    add("--jobs", type=int, default=1, help="processes to use; -1 for every core")


def _add_train(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("table", help="runs, one to a row")
    add("--inputs", type=names, required=True, metavar="a,b")
    add("--outputs", type=names, required=True, metavar="x,y")
    add("--model", "--models", type=names, metavar="NAME", help="by default, the best of all")
    add("--set", **_MANY, default=[], metavar="OPTION=VALUE", help="an option of the --model")
    add("--search", action="store_true", help="search hidden units, gamma and the forest's sizes")
    add("--distil", "--distill", action="store_true", help="save a much faster, small network")
    add("--out", type=Path, required=True, metavar="FILE.json")
    add("--report", type=Path, metavar="DIR", help="also write report.html and tables")
    add("--json", action="store_true", help="print the ranking as JSON")
    add("--seed", type=int, default=0)


def _add_predict(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE.json")
    parser.add_argument("table", help="a column for each input")
    parser.add_argument(
        "--bands", action="store_true", help="add NAME_low, NAME_high (95%%) and outside_range"
    )


def _warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)


def _sample(arguments: argparse.Namespace, host: Host) -> None:
    from . import sample

    inputs = {}
    for item in (item for text in arguments.input for item in names(text)):
        name, _, span = item.partition("=")
        if name.strip() in inputs:
            raise InputError(f"The input {name} is given twice; keep one.")
        inputs[name.strip()] = span.split(":")
    # An output of a count or dose model is a selection, such as `time=72,generation=3`.
    outputs = [
        name
        for text in arguments.output
        for name in ([" ".join(names(text))] if "=" in text else names(text))
    ]
    grid = arguments.grid
    if grid is not None:
        grid = int(grid) if grid.strip().isdecimal() else numbers(grid)
    chosen = ("points", "rows", "design", "seed", "jobs", "time", "tolerance")
    options = {key: value for key in chosen if (value := getattr(arguments, key)) is not None}
    fix = {name: number(value) for name, value in assignments(arguments.set).items()}
    data = sample(host, arguments.model, inputs, outputs, grid=grid, fix=fix, **options)
    _warn(data.notes)
    print_table(data.assay.table(data))


def _train(arguments: argparse.Namespace, host: Host) -> None:
    from . import choose, export, read_runs
    from .report import summary

    models, options = arguments.model, assignments(arguments.set)
    if options:
        if len(models or ()) != 1:
            raise InputError("--set gives the options of one surrogate; name it with --model.")
        models = [{"use": models[0], **{key: _option(text) for key, text in options.items()}}]
    data = read_runs(arguments.table, arguments.inputs, arguments.outputs)
    check_targets([arguments.out], data.origin.paths)
    if arguments.report:
        check_folder(arguments.report, data.origin.paths)
    results = choose(host, data, models, search=arguments.search, seed=arguments.seed)
    predictor = export(results, distil=arguments.distil, seed=arguments.seed)
    predictor.save(arguments.out, data.origin.paths)
    print_notes(results.notes)
    _warn(results.best().warnings)
    print(results.to_json() if arguments.json else summary(results, predictor))
    if arguments.report:
        print_notes([f"The report is {host.save(results, arguments.report)}"])


def _option(text: str) -> Any:
    try:
        return json.loads(text.lower())
    except ValueError:
        return number(text)


def _predict(arguments: argparse.Namespace, host: Host) -> None:
    import numpy as np

    from kinetics_core.predictor import Predictor

    from .reading import read_inputs

    predictor = Predictor.load(arguments.file)
    headings = list(predictor.outputs)
    if arguments.bands:
        headings += [f"{name}_{end}" for end in ("low", "high") for name in predictor.outputs]
        headings.append("outside_range")
        if len(set(headings)) < len(headings):
            raise InputError("An output is named like a band's column; rename it and train again.")
    notes: list[str] = []
    done, strays, first = 0, 0, ""
    for x in read_inputs(arguments.table, predictor.inputs, notes):
        y, outside = predictor.predict(x, warn=False), predictor.outside(x)
        if arguments.bands:
            y = np.column_stack([y, *predictor.band(x), outside])
        for i in np.flatnonzero(~np.isfinite(y).all(axis=1))[:1]:
            raise InputError(f"{_stray(predictor, x, i, done)}, too far to predict. Correct it.")
        if outside.any() and not strays:
            first = _stray(predictor, x, int(outside.argmax()), done)
        sys.stdout.write(("" if done else csv_text(dict.fromkeys(headings, ()))) + _lines(y))
        done, strays = done + len(x), strays + int(outside.sum())
    print_notes(notes)
    if strays:
        count = f"{strays:,} of {done:,} rows lie outside the trained range, and are extrapolated."
        _warn([f"{count} {first}. --bands marks them all."])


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
