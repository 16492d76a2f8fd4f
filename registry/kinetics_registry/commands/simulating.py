"""`kinetics simulate` and `kinetics recover`."""

from __future__ import annotations

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from kinetics_core import Study
from kinetics_core.command import (
    Host,
    assignments,
    number,
    numbers,
    one_item,
    print_notes,
    print_table,
)
from kinetics_core.errors import InputError
from kinetics_core.options import Option, option, options_of
from kinetics_core.output import csv_text, write_files

from .. import parsing
from ..model_files import ModelFile
from ..options import fitting_options
from ..simulating import (
    Recovery,
    Simulation,
    experiment,
    experiments,
    recovery_table,
    simulated_table,
)
from .tables import ModelCommand

_LEGEND = (
    "Percentages are of the true value. bias: mean error. error: mean absolute error. "
    "coverage: 95% intervals that hold the truth. closed: intervals with both ends. "
    "width: median length of the intervals."
)


_FITTING = ("noise", "estimator", "fix", "intervals")


def _seed() -> Any:
    return option(0, options_of(Study)["seed"].help, minimum=0)


@attrs.frozen
class Simulate(ModelCommand):
    """Print one simulated experiment, as CSV that `fit` reads."""

    seed: int = _seed()
    trees: Path | None = option(None, "Also write every cell's life here.", metavar="FILE")

    @classmethod
    def shared_options(cls, host: Host) -> Mapping[str, Mapping[str, Option]]:
        return {"the experiment": options_of(Simulation)}

    def run(self, arguments: argparse.Namespace, host: Any) -> None:
        setup = experiment(host, self.model, self.values, **arguments.options)
        print_notes(self.typical(setup.values))
        if self.trees:
            trees = simulated_table(setup, self.seed, trees=True)
            use = self.model["use"] if isinstance(self.model, dict) else self.model
            inputs = [use.path] if isinstance(use, ModelFile) else []
            write_files({self.trees: csv_text(trees)}, inputs)
        print_table(simulated_table(setup, self.seed))


@attrs.frozen
class Recover(ModelCommand):
    """Find how well planned experiments would recover a model's parameters."""

    plan: tuple[str, ...] = option(
        (),
        "Also try these changes to the experiment or to the simulator's options, such as "
        "times=0,48,96,replicates=6; repeatable.",
        metavar="KEY=VALUE,…",
        parse=one_item,
    )
    datasets: int = option(100, "How many to simulate for each plan.")
    fit_model: Any = option(
        None, "The model to fit, if not the simulated one.", kind="model", parse=parsing.model
    )
    seed: int = _seed()
    jobs: int = option(1, "Worker processes; -1 for every core.")
    csv: bool = option(False, "Print CSV at full precision.")
    out: Path | None = option(None, "Write recovery.csv and report.html here.", metavar="DIR")

    @classmethod
    def shared_options(cls, host: Host) -> Mapping[str, Mapping[str, Option]]:
        fitting = {key: fitting_options()[key] for key in _FITTING}
        return {"the experiment": options_of(Recovery), "fitting": fitting}

    def run(self, arguments: argparse.Namespace, host: Any) -> None:
        from kinetics_core.text.table import text_table

        base, plans = arguments.options, {text: _changes(text) for text in self.plan}
        fitting = {key: base.pop(key) for key in _FITTING if key in base}
        setups = experiments(host, self.model, self.values, plans, **base)
        simulator = setups["base"].simulator
        options = ", ".join(f"{key}={value}" for key, value in simulator.options().items() if value)
        notes = [
            *self.typical(setups["base"].values),
            f"Simulated by {simulator.name} ({options}).",
        ]
        print_notes(notes)
        sizes = (self.datasets, self.seed, self.jobs)
        table = recovery_table(host, setups, *sizes, {"model": self.fit_model, **fitting})
        if self.csv:
            print_table(table)
        else:
            print(f"{text_table(_shown(table))}\n\n{_LEGEND}")
        if self.out:
            files = _page(setups["base"].model.name, table, notes) | {
                "recovery.csv": csv_text(table)
            }
            write_files({self.out / name: content for name, content in files.items()})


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
