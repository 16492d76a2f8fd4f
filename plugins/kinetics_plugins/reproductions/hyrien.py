"""`kinetics reproduce hyrien`."""

from __future__ import annotations

import argparse
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from kinetics_core import Dataset, FitError, Plan, Study
from kinetics_core.arrays import Array, Design, Values
from kinetics_core.command import Host
from kinetics_core.fitting.recovery import Experiment, Outcome, Trial, run_trials
from kinetics_core.fitting.tasks import fit_candidate
from kinetics_core.generations import Fate
from kinetics_core.output import as_columns
from kinetics_core.report import Chart, Panel, Scale, Section, Table, Text
from kinetics_core.report.charts.colours import INK, colour

from ..models.activation import Activation
from ..models.branching_2 import DIVIDE
from ..simulators.agents import Agents
from .running import Reproduction, default_study, present

#: The estimates for CD8 cells in "An age-dependent branching process model for the analysis of
#: CFSE-labeling experiments" (Hyrien and colleagues, 2010), by its full and competing-risk models.
_FULL = {
    "activation_mean": 47.2,
    "activation_sd": 22.6,
    "first_death_mean": 0.15,
    "division_mean": 12.9,
    "division_sd": 1.6,
    "death_mean": 1.5,
    "death_sd": 2.2,
    "disintegration_mean": 45.0,
}
_COMPETING = {
    "division_mean": 14.3,
    "division_sd": 19.8,
    "death_mean": 14.7,
    "death_sd": 21.3,
    "disintegration_mean": 5.4,
}
#: Our choice. It keeps the paper's 0.83 for dividing if not resting, and over 0.20 for resting.
_CHOSEN = {
    "founders": 1e5,
    "p_activate": 0.55,
    "p_first_die": 0.3,
    "p_divide": 0.64,
    "p_die": 0.13,
    "first_death_sd": 0.15,
}
_PLAN = Plan(range(16, 113, 12), last_generation=7, replicates=3)
_SIMULATOR = Agents(well_noise=0.05, events=50_000)


@attrs.frozen
class NoRest(Activation):
    """The activation model in which every activated cell divides or dies."""

    choices = (DIVIDE,)

    def activated_fates(self, values: Values) -> Sequence[Fate]:
        share = values["p_divide"]
        return [Fate(share, self.division), Fate(1 - share, die=self.death)]


@attrs.frozen
class Hyrien(Reproduction):
    """Hyrien et al. (2010): CD8 cells fitted by the full, no-rest and competing-risk models."""

    sizes = (50, 3)

    def run(self, arguments: argparse.Namespace, host: Host) -> None:
        count = self.checked_size()
        layout = host.create("assay", "generation-counts").planned(_PLAN, ("live", "dead"))
        truth = Activation(disintegration=True)
        culture = Experiment(truth, truth.complete(_FULL | _CHOSEN), layout, _SIMULATOR)
        models = {"full": "activation", "no-rest": NoRest(), "competing-risk": "competing-risk"}
        studies = {name: default_study(host, layout, model) for name, model in models.items()}
        trials = [Trial(culture, studies, self.seed, str(i)) for i in range(count)]
        found = run_trials(trials, self.jobs)
        fits = [
            {"set": i, "model": name, "aicc": outcome.score}
            | {key: estimate.value for key, estimate in outcome.estimates.items()}
            for i, outcomes in enumerate(found)
            for name, outcome in outcomes.items()
        ]
        sections = [_ranking(found, trials[0]), _estimates(fits, culture.values)]
        tables = {
            "fits.csv": as_columns(fits),
            "counts.csv": layout.assay.table(trials[0].simulated()),
        }
        present("Hyrien et al. (2010), reproduced", sections, tables, self.out)


def _ranking(found: Sequence[Mapping[str, Outcome]], example: Trial) -> Section:
    names = list(example.studies)
    scores = np.array([[outcomes[n].score for n in names] for outcomes in found])
    scores[np.isnan(scores)] = np.inf
    scores = scores[np.isfinite(scores).any(axis=1)]
    if not len(scores):
        raise FitError(f"No simulated data set could be fitted. {found[0][names[0]].failure}")
    firsts = np.bincount(scores.argmin(axis=1), minlength=len(names))
    table = {
        "model": names,
        "ranks first": firsts,
        "median AICc above the best": np.median(scores - scores.min(axis=1, keepdims=True), axis=0),
        "in the paper": ["very good fit", "substantially poorer", "misses the growth in number"],
    }
    design = (
        f"Cells were simulated by the full model at the paper's estimates. The harvests are our "
        f"choice: {_PLAN.replicates} wells every 12 h from {_PLAN.times[0]:g} to "
        f"{_PLAN.times[-1]:g} h, live and dead cells, {_SIMULATOR.well_noise:.0%} well noise and "
        f"{_SIMULATOR.events:,.0f} events. The paper fitted real histograms; these are counts."
    )
    headline = f"The full model ranks first on {firsts[0]} of {len(found)} simulated data sets."
    ranks = Table(table, "The three models compared.")
    return Section(
        "Which model fits", [Text(headline, "finding"), Text(design), ranks, _chart(example)]
    )


def _estimates(fits: Sequence[Mapping[str, Any]], truth: Values) -> Section:
    def median(model: str, name: str) -> float | None:
        found = [fit[name] for fit in fits if fit["model"] == model and fit.get(name) is not None]
        return float(np.median(found)) if found else None

    names = [*truth, "p_cycle"]
    table = {
        "parameter": names,
        "true": [truth.get(name) for name in names],
        "source": ["paper" if n in _FULL else "our choice" if n in truth else None for n in names],
        **{m: [median(m, name) for name in names] for m in dict.fromkeys(f["model"] for f in fits)},
        "competing-risk, published": [_COMPETING.get(name) for name in names],
    }
    note = (
        "Unactivated founders die within minutes, long before the first harvest, so no fit can "
        "find first_death_mean or first_death_sd. A time to death with a huge mean and a larger SD "
        "lets some cells die at once and the others never: thus the rivals imitate the full model."
    )
    return Section("Estimates", [Table(table, "Median estimates; times in hours."), Text(note)])


def _chart(example: Trial) -> Chart:
    def panels() -> list[Panel]:
        data = example.simulated()
        hourly = data.assay.planned(Plan(range(113), _PLAN.last_generation), ("live", "dead"))
        curves = {n: _fitted(study, data, hourly.design) for n, study in example.studies.items()}
        drawn = []
        for status in ("live", "dead"):
            for title, low, high in (
                ("all", 0, 7),
                ("undivided", 0, 0),
                ("1–2", 1, 2),
                ("3+", 3, 7),
            ):
                seen, shown = (
                    (d["status"] == status) & (d["generation"] >= low) & (d["generation"] <= high)
                    for d in (data, hourly)
                )
                panel = Panel(f"{status}, {title}", Scale("Time (h)"), Scale("Cells", low=0))
                for i, (name, curve) in enumerate(curves.items()):
                    totals = curve[shown].reshape(-1, high - low + 1).sum(axis=1)
                    panel.line(np.arange(16, 113), totals[16:], colour(i), name, dashed=bool(i))
                wells = data.observed[seen].reshape(-1, high - low + 1).sum(axis=1)
                panel.points(data["time"][seen][:: high - low + 1], wells, INK, "simulated wells")
                drawn.append(panel)
        return drawn

    return Chart(
        "hyrien-fits", "The first data set and its fits, by generation.", panels, height=1.7
    )


def _fitted(study: Study, data: Dataset, design: Design) -> Array:
    return fit_candidate(attrs.evolve(study, data=data), study.candidates[0]).predict(design)
