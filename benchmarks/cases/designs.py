"""Crossed factors, donors, one harvest, the changes between conditions, and prediction."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import kinetics_registry as kinetics
from kinetics_core import Plan
from kinetics_plugins.counts.demo import CONTROL, simulated_counts

from ..analyses import analysis, written
from ..case import Case


def _crossed(levels: dict[str, list[str]], plan: Plan) -> pd.DataFrame:
    """Simulate every combination of some factors' levels, each with a cycle of its own."""
    cells = pd.DataFrame(product(*levels.values()), columns=list(levels))
    cycles = np.random.default_rng(2).uniform(8, 13, len(cells))
    truth = {str(i): CONTROL | {"cycle": cycle} for i, cycle in enumerate(cycles)}
    counts = pd.DataFrame(simulated_counts(truth, plan=plan))
    return cells.iloc[counts.pop("condition").astype(int)].reset_index(drop=True).join(counts)


def cases(folder: Path, scale: int) -> Iterator[Case]:
    course = Plan((0, 30, 48, 60, 72, 96), last_generation=7, replicates=3)
    groups = {"genotype": ["WT", "KO"], "medium": ["plain", "IL-2"]}
    mice = {"mouse": [f"m{i}" for i in range(3 * scale)]}
    path = written(folder / "mice.csv", _crossed(groups | mice, course))
    size = f"{12 * scale} series"
    yield Case(f"read three factors, {size}", partial(kinetics.read, path), ["read", path])
    yield analysis(f"two factors and mice, cyton2, {size}", path, folder, models=["cyton2"])
    yield analysis(f"two factors and mice, every model, {size}", path, folder)

    parts = _crossed({"strain": [f"s{i}" for i in range(10 * scale)]}, course).groupby("strain")
    files = [written(folder / f"{name}.csv", part.drop(columns="strain")) for name, part in parts]
    yield Case(f"read {len(files)} files", partial(kinetics.read, files), ["read", *files])
    yield analysis(
        f"changes from a control, {len(files)} files",
        files,
        folder,
        models=["cyton2"],
        control="s0",
    )

    once = Plan((72,), last_generation=7, replicates=3)
    drugs = {"treatment": ["untreated", *(f"drug {i}" for i in range(8 * scale - 1))]}
    harvest = written(folder / "harvest.csv", _crossed(drugs | {"donor": list("ABCD")}, once))
    yield analysis(f"one harvest, {8 * scale} treatments of 4 donors", harvest, folder)

    saved = folder / "fitted"
    kinetics.compare(files[: 3 * scale], ["cyton2", "branching-2"], out=saved)
    yield Case(
        f"predict {3 * scale} conditions from saved results",
        partial(kinetics.predict, saved / "results.json", times=[54, 84, 120]),
        ["predict", saved / "results.json", "--times=54,84,120"],
    )
