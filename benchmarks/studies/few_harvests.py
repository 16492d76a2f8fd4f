"""How often a fit to two or three harvests stops at a worse optimum than a start at the truth."""

import argparse
import time

import numpy as np

import kinetics_registry as kinetics

from .experiments import TRUTHS, experiment, varied

HARVESTS = ((0, 72), (0, 60), (0, 96), (48, 72), (0, 48, 96))


def one(name: str, times: tuple[int, ...], seed: int) -> tuple[bool, float]:
    """Say whether the default search fell short, and how long it took."""
    rng, model = np.random.default_rng(seed), kinetics.create("model", name)
    truth = varied(TRUTHS[name], rng)
    data = experiment(model, truth, 3, rng, times)
    began = time.process_time()
    fit = kinetics.fit(data, model)
    seconds = time.process_time() - began
    start = fit.problem.point(np.array([[truth[n] for n in fit.problem.names]]))
    return fit.objective > 1.01 * fit.estimator.refit(fit.problem, start, rng).objective, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--models", default="cyton2,smith-martin,branching-destiny")
    given = parser.parse_args()
    for name in given.models.split(","):
        for times in HARVESTS:
            worse, seconds = np.array([one(name, times, seed) for seed in range(given.runs)]).T
            print(
                f"{name:<18} {times!s:<12} over 1% worse in {worse.sum():.0f} of {given.runs}; "
                f"{np.median(seconds):.3f} s a fit",
                flush=True,
            )


if __name__ == "__main__":
    main()
