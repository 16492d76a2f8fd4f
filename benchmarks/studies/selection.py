"""How often the default ranking picks the model that generated the data."""

import argparse
from collections import Counter

import numpy as np

import kinetics_registry as kinetics

from .experiments import TRUTHS, experiment, varied

RIVALS = ["birth-death", "smith-martin", "branching-2", "cyton2"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=120, help="with 1, 2 and 3 wells in turn")
    parser.add_argument("--models", default=",".join(RIVALS), help="those that generate data")
    given = parser.parse_args()
    for name in given.models.split(","):
        model, picked, by_bic = kinetics.create("model", name), Counter(), 0
        for run in range(given.runs):
            rng = np.random.default_rng(run)
            data = experiment(model, varied(TRUTHS[name], rng), 1 + run % 3, rng)
            results = kinetics.compare(data, RIVALS, intervals=False)
            picked[results.best().model] += 1
            by_bic += min(results, key=lambda entry: entry.criteria["bic"]).model == name
        shares = f"{picked[name] / given.runs:.1%} (by BIC, {by_bic / given.runs:.1%})"
        print(f"{name:<13} picked in {shares}: {dict(picked)}", flush=True)


if __name__ == "__main__":
    main()
