"""Each generation model with each lifetime family, at 3 and at 30 replicates."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import attrs
import numpy as np

import kinetics_registry as kinetics
from kinetics_core import Dataset
from kinetics_core.output import csv_text

from ..case import Case
from ..studies.experiments import TRUTHS, experiment, varied


def series(replicates: int) -> list[Dataset]:
    """Simulate one series from each of five models, so that most fits are of a wrong model."""
    rngs = np.random.default_rng(9).spawn(len(TRUTHS))
    return [
        experiment(kinetics.create("model", name), varied(values, rng), replicates, rng)
        for (name, values), rng in zip(TRUTHS.items(), rngs)
    ]


def saved(data: Dataset, path: Path) -> Path:
    path.write_text(csv_text(data.assay.table(data)), encoding="utf-8")
    return path


def cases(folder: Path, scale: int) -> Iterator[Case]:
    registry, experiments = kinetics.Registry(), series(3 * scale)
    path, families = saved(experiments[0], folder / "counts.csv"), registry.names("lifetime")
    for name in registry.names("model"):
        model = registry.load("model", name)
        if model.assay != "generation-counts":
            continue
        for family in families if "lifetime" in attrs.fields_dict(model) else [None]:
            fits = [partial(kinetics.compare, data, name, lifetime=family) for data in experiments]
            label = f"{name}, {family}" if family else name
            yield Case(label, fits, group="Models and lifetime families, with intervals")
    for family in families:
        yield Case(f"every model, {family}", command=["compare", path, "--lifetime", family])
