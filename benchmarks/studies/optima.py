"""Whether the default estimator finds the same, and the best known, optima on real series."""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd

import kinetics_registry as kinetics
from kinetics_core.runtime.parallel import map_tasks


def best_known(folder: Path) -> None:
    """Fit cyton2 to each human CD4 series, beside the best of 132 starts."""
    data = kinetics.read(folder / "counts" / "human-CD4.xlsx")
    table = pd.read_csv(folder / "expected" / "human-CD4-cyton2.csv")
    ratios = [
        kinetics.fit(data.select(name), "cyton2", noise="constant", fix={"founders": founders}).rss
        / best
        for name, founders, best in table[["condition", "founders", "best_rss"]].to_numpy()
    ]
    hits = np.sum(np.array(ratios) < 1.001)
    print(f"Within 0.1% of the best known RSS: {hits} of {len(ratios)}; worst {max(ratios):.6f}")


def one(task: tuple[object, str]) -> tuple[float, float, float]:
    """Return three seeds' spread, the default noise's RSS over the least, and seconds a fit."""
    data, model = task
    start = time.process_time()
    fits = [kinetics.fit(data, model, seed=seed) for seed in (1, 2, 3)]
    seconds = (time.process_time() - start) / 3
    objectives = [fit.objective for fit in fits]
    plain = kinetics.fit(data, model, noise="constant")
    return max(objectives) / min(objectives) - 1, fits[0].rss / plain.rss, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds counts/ and expected/")
    parser.add_argument("--every", type=int, default=1, help="take every nth series")
    parser.add_argument("--jobs", type=int, default=1)
    given = parser.parse_args()
    best_known(given.folder)
    files = [kinetics.read(path) for path in sorted((given.folder / "counts").glob("*.csv"))]
    series = [data.select(name) for data in files for name in data.conditions][:: given.every]
    agreed = []
    for model in [c.label for c in kinetics.Registry().study(series[0]).candidates]:
        tasks = [(data, model) for data in series]
        spread, ratio, seconds = np.array(list(map_tasks(one, tasks, model, given.jobs))).T
        agreed += list(spread < 1e-3)
        print(
            f"{model:<18} seeds agree on {np.mean(spread < 1e-3):6.1%}; RSS over the least: median "
            f"{np.median(ratio):.2f}, under 2 in {np.mean(ratio < 2):4.0%}; "
            f"{np.median(seconds):.3f} s a fit, at most {np.sort(seconds)[-1]:.3f}",
            flush=True,
        )
    print(f"Three seeds agree within 0.1% on {np.mean(agreed):.1%} of {len(agreed)} pairs.")


if __name__ == "__main__":
    main()
