"""How often groups of mice at one harvest are said to differ, with and without a true difference.

Run: python -m benchmarks.studies.mice [--runs 2000]
"""

import argparse
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

import kinetics_registry as kinetics
from kinetics_core import Results
from kinetics_core.arrays import Array

from .treatment_test import EVENTS, TRUTH

#: The log SD between mice of each parameter that varies.
BETWEEN = {"founders": 0.25, "first_division_mean": 0.08, "cycle": 0.08, "death_mean": 0.1}
HARVEST, COLONY = 72, 1000


def colony(rng: np.random.Generator, first_division: float = 1.0) -> Array:
    """Return the live cells (mouse, generation) of many mice."""
    truth = TRUTH | {"first_division_mean": first_division * TRUTH["first_division_mean"]}
    mice = (
        {name: value * rng.lognormal(0, BETWEEN.get(name, 0)) for name, value in truth.items()}
        for _ in range(COLONY)
    )
    return np.array([kinetics.predict("cyton2", m, times=[HARVEST])["count"] for m in mice])


def experiment(
    groups: Mapping[tuple[str, str], Array], size: int, paired: bool, rng: np.random.Generator
) -> Results:
    """Count one well from each mouse of each (genotype, treatment)."""
    rows = []
    drawn = {genotype: rng.choice(COLONY, size, replace=False) for genotype, _ in groups}
    for (genotype, treatment), mice in groups.items():
        chosen = drawn[genotype] if paired else rng.choice(COLONY, size, replace=False)
        for i, cells in enumerate(mice[chosen]):
            mouse = f"{genotype}{'' if paired else treatment}-{i}"
            scale = cells.sum() * rng.lognormal(0, 0.07) / EVENTS
            counts = scale * rng.multinomial(EVENTS, cells / cells.sum())
            rows += [(genotype, treatment, mouse, HARVEST, *row) for row in enumerate(counts)]
    columns = ["genotype", "treatment", "mouse", "time", "generation", "count"]
    return kinetics.compare(pd.DataFrame(rows, columns=columns), control="WT")


def _any(verdicts: Sequence[str]) -> bool:
    return not {"higher", "lower"}.isdisjoint(verdicts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--mice", type=int, default=5, help="in each group")
    given, rng = parser.parse_args(), np.random.default_rng(1)
    usual, late = colony(rng), colony(rng, 1.2)
    two = {("WT", "DMSO"): usual, ("KO", "DMSO"): usual}
    four = two | {("WT", "drug"): usual, ("KO", "drug"): usual}
    designs = {
        "Two groups, alike": (two, False),
        "2×2, all alike": (four, False),
        "2×2, all alike, each mouse under both treatments": (four, True),
        "2×2, KO divides 20% later": (four | {("KO", "DMSO"): late, ("KO", "drug"): late}, False),
        "Two groups, KO divides 20% later": (two | {("KO", "DMSO"): late}, False),
    }
    for name, (groups, paired) in designs.items():
        found = np.zeros(2)
        for _ in range(given.runs):
            results = experiment(groups, given.mice, paired, rng)
            crossed = results.treatments.get("interactions", {}).get("verdict", [])
            found += _any([change.verdict for change in results.changes]), _any(crossed)
        change, interaction = found / given.runs
        print(f"{name}: any change {change:.1%}, any interaction {interaction:.1%}")


if __name__ == "__main__":
    main()
