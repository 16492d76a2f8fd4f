"""`kinetics reproduce miao`."""

from __future__ import annotations

import argparse
from typing import Any

import attrs
import numpy as np

from kinetics_core import Dataset, Plan, Study, option
from kinetics_core.command import Host, print_table
from kinetics_core.fitting.recovery import Experiment, Outcome, Trial, run_trials
from kinetics_core.output import as_columns
from kinetics_core.runtime.streams import stream

from ..simulators.agents import Agents
from ..simulators.rules import cells_per_founder
from .miao_published import ERRORS
from .miao_report import CORRELATED, CROWDED, OWN, WITH_DEAD, curves, sections, summary
from .miao_scenarios import JUDGED, LAST_GENERATION, RANGES, TIMES, mean_times, scenario
from .running import Reproduction, default_study, present


@attrs.frozen
class Miao(Reproduction):
    """Miao et al. (2012): how well five models recover division and death times."""

    sizes = (500, 20)

    scenario: int | None = option(None, "Only this scenario.", choices=(1, 2))
    own: bool = option(False, "Fit only the model that suits each scenario.")
    counts: bool = option(False, "Only print one run at the default values.")
    founders: float = option(1e6, "The cells that each run starts with.", minimum=1)

    def run(self, arguments: argparse.Namespace, host: Host) -> None:
        count = self.checked_size()
        assay = host.create("assay", "generation-counts")
        layout = assay.planned(Plan(TIMES, LAST_GENERATION), ("live", "dead"))
        if self.counts:
            model, values = scenario(self.scenario or 1)
            culture = Experiment(model, values | {"founders": self.founders}, layout, Agents())
            return print_table(assay.table(culture.simulated(stream(self.seed))))
        places, trials = [], []
        for which in [self.scenario] if self.scenario else ERRORS:
            studies = _studies(host, layout, which, not self.own)
            for i in range(count):
                percent, name = RANGES[i % len(RANGES)], f"{which}.{i}"
                model, values = scenario(which, stream(self.seed, name), percent)
                values["founders"] = self.founders
                each = cells_per_founder(model, values, np.array(TIMES, dtype=float))[-1]
                simulator = Agents(sample=max(CROWDED // each, 1))
                culture = Experiment(model, values, layout, simulator)
                trials.append(Trial(culture, studies, self.seed, name))
                sampled = bool(each * self.founders > CROWDED)
                places.append({"scenario": which, "set": i, "range": percent, "sampled": sampled})
        fits = [
            place | row
            for place, trial, outcomes in zip(places, trials, run_trials(trials, self.jobs))
            for label, outcome in outcomes.items()
            for row in _errors(label, trial.experiment, outcome)
        ]
        errors, counts = summary(fits), curves(host)
        tables = {"errors.csv": errors, "fits.csv": fits, "curves.csv": counts}
        present(
            "Miao et al. (2012), reproduced",
            sections(fits, errors, counts),
            {name: as_columns(rows) for name, rows in tables.items()},
            self.out,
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
