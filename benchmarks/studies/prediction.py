"""How well bands and weights foretell a real harvest that was left out of the fits."""

import argparse
from pathlib import Path

import numpy as np
from scipy.special import stdtrit

import kinetics_registry as kinetics
from kinetics_core import Dataset, Fit

SERIES = {"SH1.119": 1, "MR-70": 2, "MR-60": 2, "EX127": 3, "drugs-single": 3, "human-CD4": 3}
MODELS = ["family", "cyton2", "cyton2-loss", "branching", "branching-destiny"]
#: Generations with a smaller share of a harvest are left out, as any band holds their zeros.
SMALL = 0.01


def held(fit: Fit, harvest: Dataset) -> np.ndarray:
    """Mark the harvest's means that the band holds, allowing for their own standard errors."""
    design, point = harvest.points
    wells = np.bincount(point)
    mean = np.bincount(point, harvest.observed) / wells
    spare = np.maximum(wells - 1, 1)
    error = np.sqrt(np.bincount(point, (harvest.observed - mean[point]) ** 2) / spare / wells)
    centre, (low, high) = fit.predict(design), fit.uncertainty.band(design)
    reach = np.where(mean > centre, high - centre, centre - low)
    inside = np.abs(mean - centre) <= np.hypot(reach, stdtrit(spare, 0.975) * error)
    return inside[mean > SMALL * mean.sum()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of count files")
    folder, rng = parser.parse_args().data, np.random.default_rng(0)
    inside, tops, wins = [], [], []
    for name, count in SERIES.items():
        data = kinetics.read(folder / f"{name}.csv")
        for condition in data.conditions[:count]:
            results = kinetics.compare(data.select(condition), MODELS, intervals=False)
            series, best = results[0].fit.data, []
            for time in np.unique(series["time"])[1:]:
                out = series["time"] == time
                fits = [entry.whole.refit(series.take(~out), rng) for entry in results]
                inside.append(held(fits[0], harvest := series.take(out)))
                noise = fits[0].problem.noise
                misses = [noise.residuals(harvest, fit.predict(harvest.design)) for fit in fits]
                best.append(np.argmin([miss @ miss for miss in misses]) == 0)
            tops.append(results[0].weights["aicc"])
            wins.append(np.mean(best))
            print(f"{name}, {condition}: weight {tops[-1]:.3f}, predicts best {wins[-1]:.0%}")
    print(f"Bands hold {np.concatenate(inside).mean():.1%} of {len(inside)} harvests' means.")
    print(f"The top weight is above 0.99 in {np.sum(np.array(tops) > 0.99)} of {len(tops)} series.")
    print(f"It averages {np.mean(tops):.2f}, and its model predicts best {np.mean(wins):.0%}.")


if __name__ == "__main__":
    main()
