"""Simulated dye-dilution experiments with the noise of real ones."""

from collections.abc import Mapping, Sequence

import numpy as np

from kinetics_core import Dataset, Model, Plan
from kinetics_plugins.counts.assay import GenerationCounts

TIMES = (0, 24, 42, 54, 66, 78, 96, 120, 144)

#: Values like those of stimulated lymphocytes.
TRUTHS = {
    "cyton2": {
        "founders": 7500,
        "first_division_mean": 41,
        "first_division_sd": 9,
        "destiny_mean": 70,
        "destiny_sd": 9,
        "death_mean": 130,
        "death_sd": 60,
        "cycle": 9.5,
    },
    "branching-destiny": {
        "founders": 7500,
        "p_first_divide": 0.67,
        "destiny_mean": 3.5,
        "destiny_sd": 1.3,
        "first_division_mean": 40,
        "first_division_sd": 6.4,
        "first_death_mean": 55,
        "first_death_sd": 35,
        "division_mean": 8,
        "division_sd": 2,
        "death_mean": 90,
        "death_sd": 55,
    },
    "birth-death": {
        "founders": 7500,
        "first_division_rate": 0.02,
        "first_death_rate": 0.01,
        "division_rate": 0.04,
        "death_rate": 0.02,
    },
    "smith-martin": {
        "founders": 7500,
        "first_division_rate": 0.025,
        "first_death_rate": 0.012,
        "division_rate": 0.1,
        "death_rate": 0.02,
        "delay": 9,
    },
    "branching-2": {
        "founders": 7500,
        "p_first_divide": 0.6,
        "p_divide": 0.6,
        "first_division_mean": 40,
        "first_division_sd": 8,
        "first_death_mean": 50,
        "first_death_sd": 25,
        "division_mean": 12,
        "division_sd": 3,
        "death_mean": 35,
        "death_sd": 15,
    },
}


def varied(values: Mapping[str, float], rng: np.random.Generator) -> dict[str, float]:
    """Move each value by up to 15%."""
    return {name: value * rng.uniform(0.85, 1.15) for name, value in values.items()}


def experiment(
    model: Model,
    values: Mapping[str, float],
    replicates: int,
    rng: np.random.Generator,
    times: Sequence[float] = TIMES,
) -> Dataset:
    """Scale each well by 5–10% noise, and share 2,000–5,000 events among its generations."""
    data = GenerationCounts().planned(Plan(times, replicates=replicates))
    expected = model.predict(values, data.design).reshape(-1, 9)
    total = expected.sum(axis=1, keepdims=True)
    noise, events = rng.uniform(0.05, 0.10), rng.integers(2000, 5000)
    factor = rng.lognormal(-(noise**2) / 2, noise, total.shape)
    return data.observing(
        (rng.multinomial(events, expected / total) / events * total * factor).ravel()
    )
