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
    runs = parser.parse_args().runs
    for name in RIVALS:
        model, picked = kinetics.create("model", name), Counter()
        for run in range(runs):
            rng = np.random.default_rng(run)
            data = experiment(model, varied(TRUTHS[name], rng), 1 + run % 3, rng)
            picked[kinetics.compare(data, RIVALS, intervals=False).best().model] += 1
        print(f"{name:<13} picked in {picked[name] / runs:.1%}: {dict(picked)}", flush=True)


if __name__ == "__main__":
    main()
