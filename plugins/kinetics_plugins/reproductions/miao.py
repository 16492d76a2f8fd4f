"""`kinetics reproduce miao`."""

from __future__ import annotations

import argparse
from typing import Any

import attrs
import numpy as np

from kinetics_core import Command, Dataset, InputError, Plan, Study
from kinetics_core.command import Host, number, print_table
from kinetics_core.fitting.recovery import Experiment, Outcome, Trial, run_trials
from kinetics_core.output import as_columns
from kinetics_core.runtime.streams import stream

from ..simulators.agents import Agents
from ..simulators.rules import cells_per_founder
from .miao_published import ERRORS
from .miao_report import CORRELATED, CROWDED, OWN, WITH_DEAD, curves, sections, summary
from .miao_scenarios import JUDGED, LAST_GENERATION, RANGES, TIMES, mean_times, scenario
from .running import add_arguments, check_arguments, default_study, present


@attrs.frozen
class Miao(Command):
    """Miao et al. (2012): how well five models recover division and death times."""

    def configure(self, parser: argparse.ArgumentParser) -> None:
        add_arguments(parser, 500, 20)
        add = parser.add_argument
        add("--scenario", type=int, choices=(1, 2), help="only this one")
        add("--own", action="store_true", help="fit only the model that suits each scenario")
        add("--counts", action="store_true", help="only print one run at the default values")
        add("--founders", type=number, default=1e6, metavar="N", help="of each run (1e6)")

    def run(self, arguments: argparse.Namespace, host: Host) -> None:
        check_arguments(arguments)
        if not 1 <= arguments.founders < np.inf:
            raise InputError(f"founders is {arguments.founders:g}; give a number from 1 up.")
        assay = host.create("assay", "generation-counts")
        layout = assay.planned(Plan(TIMES, LAST_GENERATION), ("live", "dead"))
        if arguments.counts:
            model, values = scenario(arguments.scenario or 1)
            culture = Experiment(model, values | {"founders": arguments.founders}, layout, Agents())
            return print_table(assay.table(culture.simulated(stream(arguments.seed))))
        places, trials = [], []
        for which in [arguments.scenario] if arguments.scenario else ERRORS:
            studies = _studies(host, layout, which, not arguments.own)
            for i in range(arguments.datasets):
                percent, name = RANGES[i % len(RANGES)], f"{which}.{i}"
                model, values = scenario(which, stream(arguments.seed, name), percent)
                values["founders"] = arguments.founders
                each = cells_per_founder(model, values, np.array(TIMES, dtype=float))[-1]
                simulator = Agents(sample=max(CROWDED // each, 1))
                culture = Experiment(model, values, layout, simulator)
                trials.append(Trial(culture, studies, arguments.seed, name))
                sampled = bool(each * arguments.founders > CROWDED)
                places.append({"scenario": which, "set": i, "range": percent, "sampled": sampled})
        fits = [
            place | row
            for place, trial, outcomes in zip(places, trials, run_trials(trials, arguments.jobs))
            for label, outcome in outcomes.items()
            for row in _errors(label, trial.experiment, outcome)
        ]
        errors, counts = summary(fits), curves(host)
        tables = {"errors.csv": errors, "fits.csv": fits, "curves.csv": counts}
        present(
            "Miao et al. (2012), reproduced",
            sections(fits, errors, counts),
            {name: as_columns(rows) for name, rows in tables.items()},
            arguments.out,
        )


def _studies(host: Host, layout: Dataset, which: int, rivals: bool) -> dict[str, Study]:
    """Return the paper's five models, and the scenario's own one with dead cells counted too."""
    live = layout.take(layout["status"] == "live")
    names = ERRORS[which] if rivals else ["branching-3" if which == 1 else "branching-2"]
    studies = {name: default_study(host, live, name) for name in names}
    label, own = OWN[which], {"use": "branching-3"}
    if which == 2:
        own = {"use": "branching-2", "lifetime": "exponential"}
        studies[label] = default_study(host, live, own)
        studies[label + CORRELATED] = default_study(host, live, own, "culture")
    return studies | {label + WITH_DEAD: default_study(host, layout, own)}


def _errors(label: str, culture: Experiment, outcome: Outcome) -> list[dict[str, Any]]:
    """Return a fit's times and their errors; a model of rates has two ways to state times."""
    if outcome.failure:
        return [{"model": label, "failure": outcome.failure}]
    values = {name: estimate.value or 0.0 for name, estimate in outcome.estimates.items()}
    rows, true = [], mean_times(culture.values)
    for half_lives in (False, True)[: 1 + ("death_rate" in values)]:
        row: dict[str, Any] = {"model": label + ", ln 2/rate" * half_lives}
        for name, truth, found in zip(JUDGED, true, mean_times(values, half_lives)):
            error = 100 * abs(found - truth) / truth
            row |= {f"{name}_true": truth, name: found, f"{name}_error": error}
        rows.append(row)
    return rows
