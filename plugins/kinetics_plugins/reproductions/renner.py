"""`kinetics reproduce renner`."""

import argparse
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from kinetics_core import option
from kinetics_core.command import Host
from kinetics_core.output import as_columns
from kinetics_core.report import Section, Table, Text
from kinetics_core.runtime.parallel import map_tasks

from .renner_trials import DESIGNS, DOSE, ESTIMATORS, STUDIES, TIME, TIME_NULL, run_trials
from .running import Reproduction, present

Means = Mapping[tuple[Any, ...], float]

# The paper's figures, in percent. Its coverages are known here only as ranges over the scenarios.
_COVERAGE = {"time": "90–97 / 61–97", "concentration": "58–78 / 77–87"}
_EQUAL_SLOPES = {3: "77 / 73", 10: "89 / 81"}
_TYPE_I = {
    ("p=0.5", "w = 0"): 1.1,
    ("p=1.5", "w = 0"): 3.6,
    ("p=10", "w = 0"): 2.0,
    ("equal rates", "equal rates / equal intercepts"): 6.2,
    ("equal rates", "equal rates / equal slopes"): 5.7,
    ("equal rates", "equal rates / full"): 8.0,
    ("equal intercepts", "equal intercepts / full"): 7.4,
    ("equal slopes", "equal slopes / full"): 6.0,
}


@attrs.frozen
class Renner(Reproduction):
    """Bias, coverage, type I error and power of the LDH models (Renner et al. 2013).

    The paper's likelihood and least squares are run beside the default estimator, with a million
    cells to a well. The noise study then adds the well-to-well noise that the paper leaves out.
    """

    sizes = (100, 5)

    study: tuple[str, ...] = option((), "Only this study; repeatable.", choices=STUDIES)

    def run(self, arguments: argparse.Namespace, host: Host) -> None:
        count = self.checked_size()
        sections, rows = [], []
        for study in dict.fromkeys(self.study or STUDIES):
            tasks = [(study, self.seed, number) for number in range(count)]
            values = defaultdict(list)
            for outcomes in map_tasks(run_trials, tasks, f"The {study} study", self.jobs):
                for key, value in outcomes:
                    values[key].append(value)
            means = {key: float(np.mean(found)) for key, found in values.items()}
            sections.append(_noise(means) if study == "noise" else _published(study, means))
            names = ("study", "measure", "scenario", "setting", "estimator", "mean", "datasets")
            rows += [dict(zip(names, (study, *key, mean, count))) for key, mean in means.items()]
        size = (
            f"Each figure rests on {count} datasets, so 95% or 5% has a standard error of "
            f"{100 * np.sqrt(0.0475 / count):.1f} points. The paper's tests used 1000."
        )
        title = "Renner, Zurich and Kopp-Schneider (2013): the simulation studies"
        sections.insert(0, Section("Size", [Text(size)]))
        present(title, sections, {"renner.csv": as_columns(rows)}, self.out)


def _percentages(means: Means, *key: Any) -> dict[str, float]:
    return {name: round(100 * means[(*key, name)], 1) for name in ESTIMATORS}


def _published(study: str, means: Means) -> Section:
    scenarios, nominal = (TIME, "90.25") if study == "time" else (DOSE, "81.45")
    coverage, bias = [], []
    for scenario in scenarios:
        for replicates in (3, 10):
            row: dict[str, Any] = {"scenario": scenario, "replicates": replicates}
            paper = _COVERAGE[study] if replicates == 3 else None
            paper = _EQUAL_SLOPES[replicates] if scenario == "equal slopes" else paper
            coverage.append(
                row | _percentages(means, "coverage", *row.values()) | {"published": paper}
            )
            worst = {
                name: max(
                    (
                        v
                        for k, v in means.items()
                        if k[0][:4] == "bias" and k[1:] == (*row.values(), name)
                    ),
                    key=abs,
                )
                for name in ESTIMATORS
            }
            bias.append(row | worst | {"published": "near 0" if study == "time" else "about ±1e-4"})
    errors, power = [], []
    for scenario, test in dict.fromkeys(key[1:3] for key in means if key[0] == "rejection"):
        row = {"truth": scenario, "test": test} | _percentages(means, "rejection", scenario, test)
        if scenario in (*TIME_NULL, "equal rates") or test.startswith(f"{scenario} /"):
            errors.append(row | {"published": _TYPE_I.get((scenario, test))})
        elif scenario in TIME or test.endswith(("full", scenario)):
            power.append(row | {"published": 100})
    parts: list[Text | Table] = [
        Table(
            as_columns(coverage),
            f"Joint coverage of all 95% intervals, in %; {nominal} if they were independent. The "
            "published figures are for likelihood / least squares.",
        ),
        Table(as_columns(bias), "The largest relative bias of any parameter."),
        Table(as_columns(errors), "Type I error at 5%, in %. The paper tested by likelihood."),
        Table(as_columns(power), "Power, in %."),
    ]
    if study == "concentration":
        text = (
            "The concentrations (0 to 1) and the rates of the equal-slopes and equal-rates "
            "scenarios are not the paper's own, which were not available. Where the rates are "
            "equal, their differences are barely identifiable, so no estimator is regular."
        )
        parts.append(Text(text))
    return Section(f"The {study} model", parts)


def _noise(means: Means) -> Section:
    captions = {
        "lc50": "Coverage of the LC50's 95% interval, in %.",
        "intercepts": "Type I error of the test of equal intercepts at 5%, in %.",
    }
    tables = [
        Table(
            as_columns(
                {"design": design, "well noise": f"{noise:.0%}"}
                | _percentages(means, what, design, noise)
                for design in DESIGNS
                for noise in (0.0, 0.1)
            ),
            caption,
        )
        for what, caption in captions.items()
    ]
    text = (
        "Design A is the published one, with its LC50 at time 0.5. Design B is like the propofol "
        "experiment: days 7 and 14, four concentrations and six replicates, with its LC50 at day 7."
    )
    return Section("With noise between wells", [Text(text), *tables])
