"""Treatments, dose curves and combinations compared from a conditions table."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import kinetics_registry as kinetics
from kinetics_core import treatments

from ..case import Case
from ..studies.treatment_test import experiment


def cases(folder: Path, scale: int) -> Iterator[Case]:
    """Each plate has a control, three doses of each of two drugs, and three combinations."""
    doses = [(0, 0), *((d * a, d * b) for a, b in ((1, 0), (0, 1), (1, 1)) for d in (1, 3, 10))]
    rows, changes = [], {}
    for plate in range(scale):
        for a, b in doses:
            name = f"plate {plate}, A {a}, B {b}"
            rows.append((name, f"plate {plate}, A 0, B 0", a, b))
            changes[name] = {"cycle": 1 + a / (2 * a + 6), "death_mean": 1 - b / (3 * b + 9)}
    counts, table = folder / "treated.csv", folder / "conditions.csv"
    experiment(changes, 3, np.random.default_rng(1), copied=True).to_csv(counts, index=False)
    columns = ["condition", "control", "A (nM)", "B (nM)"]
    pd.DataFrame(rows, columns=columns).to_csv(table, index=False)

    results = kinetics.compare(counts, ["cyton2"], conditions=table)
    yield Case("treatments: comparisons of finished fits", lambda: treatments.tables(results))
    yield Case(
        "treatments: fit and compare",
        lambda: kinetics.compare(counts, ["cyton2"], conditions=table).treatments,
        ["fit", counts, "--model", "cyton2", "--conditions", table],
    )
