"""The accuracy of killing and live-cell assays: `python -m benchmarks.studies.plates STUDY`."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import kinetics_registry as kinetics

from .tally import run

Outcomes = Iterator[tuple[str, bool]]
_RATIOS = 40 / 2.0 ** np.arange(6)
_DOSES = np.array([0, 0.1, 0.3, 1, 3, 10, 30])


def _covers(results: Any, quantity: str, truth: float, **at: float) -> bool:
    (found,) = (
        a
        for a in results.answers
        if a.quantity == quantity and all(getattr(a, name) == value for name, value in at.items())
    )
    known = found.low is not None or found.high is not None
    low, high = -np.inf if found.low is None else found.low, found.high or np.inf
    return known and low <= truth <= high


def _killing(rng: np.random.Generator, constant: float, share: float) -> Outcomes:
    """Six ratios in triplicate, with effectors that release as much as they set free."""
    lysed = _RATIOS**1.2 / (_RATIOS**1.2 + 8**1.2)
    means = {"medium only": 0.1, "target spontaneous": 0.3, "target maximum": 1.3}
    means |= {f"NK {r:g}:1": 0.3 + 0.02 * r + own for r, own in zip(_RATIOS, lysed)}
    means |= {f"NK only {r:g}:1": 0.1 + 0.02 * r for r in _RATIOS}
    mean = np.repeat(list(means.values()), 3)
    value = mean + np.hypot(constant, share * mean) * rng.standard_normal(len(mean))
    wells = [f"{'ABC'[i % 3]}{i // 3 + 1}" for i in range(len(mean))]
    layout = pd.DataFrame({"well": wells, "condition": np.repeat(list(means), 3)})
    results = kinetics.compare(pd.DataFrame({"well": wells, "od": value}), layout=layout)
    yield "ratio that kills half", _covers(results, "lc50", 8)
    yield "lytic units", _covers(results, "lytic_units", 1000 / (8 * 0.25 ** (1 / 1.2)))
    for ratio, own in zip(_RATIOS, lysed):
        yield (
            "specific lysis",
            _covers(results, "percent_cytotoxicity", 100 * own, concentration=ratio),
        )


def effectors(rng: np.random.Generator) -> Outcomes:
    """With scatter that is constant, or 4% of the reading."""
    for name, noise in {"constant": (0.03, 0), "proportional": (0.005, 0.04)}.items():
        yield from ((f"{what}, {name}", held) for what, held in _killing(rng, *noise))


def _followed(rng: np.random.Generator, times: Any, expected: Any, **options: Any) -> Any:
    """Wells differ by 12% in seeding, drift apart by 1.5% a read, and are read with 2% error."""
    dose = np.repeat(_DOSES, 3)[:, None]
    steps = rng.normal(0, 0.015, (len(dose), len(times))) * (times > 0)
    errors = (
        rng.normal(0, 0.12, dose.shape) + steps.cumsum(axis=1) + rng.normal(0, 0.02, steps.shape)
    )
    names = np.array([f"{'ABC'[i % 3]}{i // 3 + 1}" for i in range(len(dose))])[:, None]
    columns = np.broadcast_arrays(names, times, dose, 100 * expected(dose, times) * np.exp(errors))
    table = dict(zip(("well", "time (h)", "concentration", "value"), map(np.ravel, columns)))
    return kinetics.compare(pd.DataFrame(table), **options)


def _falling(dose: Any, time: Any) -> Any:
    return 1 / (1 + (dose / (1 + 48 / time)) ** 1.5)


def repeated(rng: np.random.Generator) -> Outcomes:
    """Six reads with no baseline, of a curve whose LC50 falls with time."""
    results = _followed(rng, np.arange(8.0, 49, 8), _falling)
    for time in (16, 48):
        yield f"LC50 at {time} h", _covers(results, "lc50", 1 + 48 / time, time=time)


def named(rng: np.random.Generator) -> Outcomes:
    """The same, with one model for all times."""
    results = _followed(rng, np.arange(8.0, 49, 8), _falling, models=["hill-time"])
    for time in (16, 48):
        yield f"LC50 at {time} h", _covers(results, "lc50", 1 + 48 / time, time=time)


def growing(rng: np.random.Generator) -> Outcomes:
    """Cells double daily, and the top dose halves them daily; 25 reads from time 0."""

    def rate(dose: Any) -> Any:
        return np.log(2) / 24 * (1 - 2 * dose**1.5 / (dose**1.5 + 3**1.5))

    def dose_for(share: float) -> float:
        """Return the dose that leaves this share of the rate of growth."""
        return float(3 * ((1 - share) / (1 + share)) ** (1 / 1.5))

    results = _followed(rng, np.arange(0.0, 49, 2), lambda dose, time: np.exp(rate(dose) * time))
    yield "LC50 at 48 h", _covers(results, "lc50", dose_for(0.5), time=48)
    yield "GR50 at 48 h", _covers(results, "gr50", dose_for(np.log2(1.5)), time=48)
    for dose in (10, 30):
        yield (
            "KT50",
            _covers(results, "kt50", np.log(2) / (rate(0) - rate(dose)), concentration=dose),
        )
        yield (
            "area",
            _covers(results, "auc", np.expm1(48 * rate(dose)) / rate(dose), concentration=dose),
        )


def growth_rates(folder: Path) -> None:
    """Compare GR50 with the GR calculator's, which fits each replicate alone."""
    table = pd.read_csv(folder / "ldh" / "curves" / "gr-input.tsv", sep="\t")
    keys = ["cell_line", "agent", "perturbation", "replicate", "time"]
    expected = pd.read_csv(folder / "expected" / "gr-metrics.tsv", sep="\t")
    expected = expected[expected.GR50.between(table.concentration.min(), table.concentration.max())]

    def found(rows: pd.DataFrame) -> dict[tuple[str, float], float]:
        answers = kinetics.compare(rows).answers
        return {(a.condition, a.time): a.value or np.nan for a in answers if a.quantity == "gr50"}

    alone = {key: found(rows) for key, rows in table.groupby(["cell_line", "replicate"])}
    pooled, folds = found(table), defaultdict(list)
    for (line, *levels, number, time), rows in expected.groupby(keys):
        own = alone[line, number][", ".join(map(str, levels)), time]
        folds["alone"].append(own / rows.GR50.item())
    for (*levels, time), rows in expected.groupby([*keys[:3], "time"]):
        if len(rows) < table.replicate[table.cell_line == levels[0]].nunique():
            continue  # Some replicate has no GR50.
        mean = np.exp(np.log(rows.GR50).mean())
        folds["pooled"].append(pooled[", ".join(map(str, levels)), time] / mean)
    for name, ratios in folds.items():
        misses = np.abs(np.array(ratios) - 1)
        print(
            f"{name}: {(misses <= 0.1).sum()} of {len(misses)} within 10%; worst {misses.max():.1%}"
        )


if __name__ == "__main__":
    run(__doc__, (effectors, repeated, named, growing), growth_rates)
