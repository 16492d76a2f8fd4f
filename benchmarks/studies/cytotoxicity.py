"""Calibration of the default cytotoxicity intervals and tests, and fits to real compounds.

Usage: python -m benchmarks.studies.cytotoxicity designs|released|donors|samples [--runs N]
       python -m benchmarks.studies.cytotoxicity hepatocytes --data FOLDER
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

import kinetics_registry as kinetics
from kinetics_core import Estimate
from kinetics_core.treatments.sources.donors import donor_fits
from kinetics_plugins.cytotoxicity.wells import wells_of
from kinetics_plugins.reproductions.renner_trials import noise_trials

from .tally import run

Trials = Iterator[tuple[str, bool]]
_DOSES = np.repeat([0, 1, 3, 10, 30, 100], 4)


def _covers(found: Estimate, truth: float) -> bool:
    low, high = found.low, found.high
    return (
        found.value is not None
        and (low is None or low <= truth)
        and (high is None or truth <= high)
    )


def _lc50(fit: object) -> Estimate:
    return next(d for d in fit.uncertainty.report()[1] if d.name == "lc50")


def designs(rng: Generator) -> Trials:
    """The two designs of `kinetics reproduce renner`, with 10% well noise."""
    for (what, design, *_), value in noise_trials(rng, [0.1], ["default"]):
        measure = "LC50 covered" if what == "lc50" else "equal intercepts rejected"
        yield f"design {design}: {measure}", bool(value)


def released(rng: Generator) -> Trials:
    """A Hill curve read as released LDH with 10% noise, against three lysis wells."""
    signal = np.append(2 - 1.7 / (1 + (_DOSES / 10) ** 2), [2] * 3)
    table = {"concentration": [*_DOSES, *[None] * 3], "role": [None] * len(_DOSES) + ["lysis"] * 3}
    table["value"] = signal * rng.normal(1, 0.1, len(signal))
    yield "LC50 covered", _covers(_lc50(kinetics.fit(pd.DataFrame(table), "logistic")), 10)


def donors(rng: Generator) -> Trials:
    """Three donors with 10% well noise, whose LC50s are equal or have a geometric SD of 1.6."""
    donor, dose = np.repeat(range(3), len(_DOSES)), np.tile(_DOSES, 3)
    for spread in (1, 1.6):
        lc50 = 10 * spread ** rng.standard_normal(3)
        value = rng.normal(1, 0.1, len(dose)) / (1 + (dose / lc50[donor]) ** 2)
        table = pd.DataFrame({"donor": donor, "concentration": dose, "value": value})
        fit = kinetics.fit(table, "logistic")
        yield f"geometric SD {spread}: LC50 covered", _covers(_lc50(fit), 10)
        yield f"geometric SD {spread}: donors said to differ", donor_fits(fit).test.p_f < 0.05


def samples(rng: Generator) -> Trials:
    """A plate of ten samples and its controls in triplicate, with 10% noise."""
    truth = {"untreated": 0, "lysis": 100} | {f"strain {i}": 10 * i for i in range(10)}
    value = np.repeat(0.3 + 0.015 * np.array(list(truth.values())), 3) * rng.normal(1, 0.1, 36)
    table = pd.DataFrame({"condition": np.repeat(list(truth), 3), "role": None, "value": value})
    found = kinetics.compare(table).to_frame("samples").set_index("condition")
    for name, row in found.iterrows():
        yield "percentage covered", not (row.low > truth[name] or row.high < truth[name])
    yield "harmless sample said to differ", found.p_value["strain 0"] < 0.05


def hepatocytes(folder: Path) -> None:
    """Compare plain fits with the best known sums of squares, and default LC50s with the wells."""
    best = pd.read_csv(folder / "expected" / "hepatocytes-rss.csv", index_col="condition")
    results = kinetics.compare(
        folder / "ldh" / "hepatocytes.csv", noise="constant", intervals=False, keep_outliers=True
    )
    rss = results.to_frame().pivot(index="condition", columns="model", values="rss")
    for model, column in (
        ("ldh-dose", "linear"),
        ("ldh-power", "power"),
        ("hill-time", "hill_time"),
    ):
        ratio = rss[model] / best[f"rss_{column}"]
        print(f"{model}: {(ratio < 1.02).sum()} of {len(ratio)} within 2%; worst {ratio.max():.4f}")
    folds, held = [], []
    for winner, *_ in kinetics.compare(folder / "ldh" / "hepatocytes.csv").by_condition.values():
        wells = wells_of(winner.fit.data)
        for lc50 in (d for d in winner.derived if d.name == "lc50" and d.value):
            if wells.doses[0] < (seen := wells.half_dose(lc50.at["time"])) < wells.doses[-1]:
                folds.append(max(lc50.value / seen, seen / lc50.value))
                held.append(_covers(lc50, seen))
    median, most = np.quantile(folds, [0.5, 0.9])
    print(
        f"{len(folds)} LC50s differ from where the wells' means cross half by a median factor of "
        f"{median:.2f}, nine in ten by under {most:.2f}; {np.mean(held):.0%} of intervals hold it."
    )


if __name__ == "__main__":
    run(__doc__, (designs, released, donors, samples), hepatocytes)
