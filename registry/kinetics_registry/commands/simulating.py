"""`kinetics simulate` and `kinetics recover`."""

from __future__ import annotations

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kinetics_core.command import Command, assignments, number, numbers, print_notes, print_table
from kinetics_core.errors import InputError
from kinetics_core.output import csv_text, write_files

from ..model_files import ModelFile
from . import arguments as shared

if TYPE_CHECKING:
    from kinetics_core.fitting.recovery import Experiment

_LEGEND = (
    "Percentages are of the true value. bias: mean error. error: mean absolute error. "
    "coverage: 95% intervals that hold the truth. closed: intervals with both ends. "
    "width: median length of the intervals."
)


def _add_experiment(parser: argparse.ArgumentParser, replicates: int) -> None:
    shared.add_plan(parser)
    add = parser.add_argument
    add("--replicates", type=int, default=replicates, metavar="N", help=f"wells ({replicates})")
    add("--seed", type=int, default=0, help="the same seed gives the same numbers (0)")
    add(
        "--simulator",
        type=shared.component,
        help=f"{shared.COMPONENT_HELP}, such as agents:well_noise=0.07,events=5000",
    )


def _experiment(arguments: argparse.Namespace) -> dict[str, Any]:
    keys = ("times", "lifetime", "simulator", "replicates", "dead")
    return shared.plan(arguments) | {key: getattr(arguments, key) for key in keys}


def _typical(setup: Experiment, given: Mapping[str, float]) -> list[str]:
    unset = [f"{name}={value:g}" for name, value in setup.values.items() if name not in given]
    return [f"Typical values stand in for those not set: {', '.join(unset)}."] if unset else []


class Simulate(Command):
    """Print one simulated experiment, as CSV that `fit` reads."""

    def configure(self, parser: argparse.ArgumentParser) -> None:
        _add_experiment(parser, 1)
        parser.add_argument("--no-dead", dest="dead", action="store_false", help="live cells only")
        parser.add_argument(
            "--trees", type=Path, metavar="FILE", help="also write every cell's life"
        )

    def run(self, arguments: argparse.Namespace, host: Any) -> None:
        from ..simulating import experiment, simulated_table

        given = shared.values(arguments.set)
        setup = experiment(host, arguments.model, given, **_experiment(arguments))
        print_notes(_typical(setup, given))
        if arguments.trees:
            trees = simulated_table(setup, arguments.seed, trees=True)
            use = arguments.model["use"] if isinstance(arguments.model, dict) else arguments.model
            inputs = [use.path] if isinstance(use, ModelFile) else []
            write_files({arguments.trees: csv_text(trees)}, inputs)
        print_table(simulated_table(setup, arguments.seed))


class Recover(Command):
    """Find how well planned experiments would recover a model's parameters."""

    def configure(self, parser: argparse.ArgumentParser) -> None:
        _add_experiment(parser, 3)
        add = parser.add_argument
        several: dict[str, Any] = {"action": "append", "default": []}
        add("--dead", action="store_true", help="count dead cells too")
        add(
            "--plan",
            **several,
            metavar="KEY=VALUE,…",
            help="also try these changes to times, replicates, dead, last_generation, "
            "concentrations or the simulator's options, such as times=0,48,96,replicates=6; "
            "repeatable",
        )
        add("--datasets", type=int, default=100, metavar="N", help="simulated for each plan (100)")
        add("--fit-model", type=shared.model, metavar="MODEL", help="if not the simulated one")
        add("--noise", type=shared.component, help=shared.COMPONENT_HELP)
        add("--estimator", type=shared.component, help=shared.COMPONENT_HELP)
        add("--fix", **several, metavar="NAME=VALUE", help="hold a parameter; repeatable")
        add("--no-intervals", action="store_true", help="bias and error only")
        add("--jobs", type=int, default=1, metavar="N", help="processes; -1 for every core (1)")
        add("--csv", action="store_true", help="print CSV at full precision")
        add("--out", type=Path, metavar="DIR", help="write recovery.csv and report.html")

    def run(self, arguments: argparse.Namespace, host: Any) -> None:
        from kinetics_core.report.text_table import text_table

        from ..simulating import experiments, recovery_table

        given, plans = shared.values(arguments.set), {t: _changes(t) for t in arguments.plan}
        setups = experiments(host, arguments.model, given, plans, **_experiment(arguments))
        simulator = setups["base"].simulator
        options = ", ".join(f"{key}={value}" for key, value in simulator.options().items() if value)
        notes = [*_typical(setups["base"], given), f"Simulated by {simulator.name} ({options})."]
        print_notes(notes)
        fitting = {
            "model": arguments.fit_model,
            "noise": arguments.noise,
            "estimator": arguments.estimator,
            "fix": shared.values(arguments.fix),
            "intervals": not arguments.no_intervals,
        }
        sizes = (arguments.datasets, arguments.seed, arguments.jobs)
        table = recovery_table(host, setups, *sizes, fitting)
        if arguments.csv:
            print_table(table)
        else:
            print(f"{text_table(_shown(table))}\n\n{_LEGEND}")
        if arguments.out:
            files = _page(setups["base"].model.name, table, notes) | {
                "recovery.csv": csv_text(table)
            }
            write_files({arguments.out / name: content for name, content in files.items()})


def _changes(text: str) -> dict[str, Any]:
    """Parse a plan such as `times=0,48,96,dead=true`."""
    changes: dict[str, Any] = {}
    switches = {"true": True, "yes": True, "false": False, "no": False}
    for name, value in assignments([text]).items():
        if (key := name.replace("-", "_")) in ("times", "concentrations"):
            changes[key] = numbers(value)
        elif value.lower() in switches:
            changes[key] = switches[value.lower()]
        elif key == "dead":
            raise InputError(f"In the plan {text!r}, dead is {value!r}; write true or false.")
        else:
            changes[key] = int(found) if (found := number(value)).is_integer() else found
    return changes


def _shown(table: Mapping[str, list[Any]]) -> dict[str, list[Any]]:
    """Order the rows so that a parameter's plans stand together."""
    names = table["parameter"]
    order = sorted(range(len(names)), key=lambda row: names.index(names[row]))
    columns = dict.fromkeys(["parameter", *table])
    return {c.replace("_percent", " %"): [table[c][row] for row in order] for c in columns}


def _page(model: str, table: Mapping[str, list[Any]], notes: list[str]) -> dict[str, str]:
    from kinetics_core.report import Section, Table, Text, page_files

    names = list(dict.fromkeys(table["parameter"]))
    error = dict(zip(zip(table["plan"], table["parameter"]), table["error_percent"]))
    plans = {p: [error.get((p, name)) for name in names] for p in dict.fromkeys(table["plan"])}
    summary = Table({"parameter": names, **plans}, "Mean absolute error, % of the true value.")
    sections = [
        Section("Plans compared", [summary, *map(Text, notes)]),
        Section("Every figure", [Table(_shown(table), _LEGEND)]),
    ]
    return page_files(f"Recovery of {model}", sections)
