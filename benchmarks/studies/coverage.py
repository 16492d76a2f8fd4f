"""How often 95% intervals cover the truth, and how wide they are."""

import argparse

import numpy as np

import kinetics_registry as kinetics
from kinetics_core.runtime.parallel import map_tasks

from .experiments import TRUTHS, experiment, varied


def one(task: tuple[str, int, int, dict]) -> np.ndarray:
    """Return, for each parameter: covered, open, and the width as a share of the truth."""
    name, replicates, run, options = task
    rng, model = np.random.default_rng([replicates, run]), kinetics.create("model", name)
    truth = varied(TRUTHS[name], rng)
    fit = kinetics.fit(experiment(model, truth, replicates, rng), model, seed=run, **options)
    ends = np.array([(fit.estimates[n].low, fit.estimates[n].high) for n in truth], dtype=float).T
    true = np.array(list(truth.values()))
    covered = ~(ends[0] > true) & ~(ends[1] < true)
    return np.array([covered, np.isnan(ends).any(axis=0), (ends[1] - ends[0]) / true])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", default="cyton2,branching-destiny")
    parser.add_argument("--replicates", default="1,2,3")
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--noise")
    parser.add_argument("--bootstrap", type=int)
    parser.add_argument("--bootstrap-method")
    parser.add_argument("--jobs", type=int, default=1)
    given = parser.parse_args()
    options = {k: v for k in ("noise", "bootstrap", "bootstrap_method") if (v := getattr(given, k))}
    for name in given.models.split(","):
        for replicates in map(int, given.replicates.split(",")):
            tasks = [(name, replicates, run, options) for run in range(given.runs)]
            covered, opened, width = np.stack(list(map_tasks(one, tasks, name, given.jobs)), axis=1)
            print(f"\n{name}, {replicates} well(s): coverage {covered.mean():.1%}")
            for i, parameter in enumerate(TRUTHS[name]):
                print(
                    f"  {parameter:<20} covers {covered[:, i].mean():6.1%}  open "
                    f"{opened[:, i].mean():4.0%}  median width {np.nanmedian(width[:, i]):6.1%}"
                )


if __name__ == "__main__":
    main()
