"""Accuracy and band coverage of the default surrogate.

    python -m benchmarks.studies.surrogates FOLDER [--splits 20] [--designs 5]

FOLDER holds BIOMD0000000451.xml, and tables of its runs (carbo_grid625.csv, carbo_sobol2000.csv,
carbo_loguniform1024.csv) and of BIOMD0000000009 (BIOMD0000000009_sobol256.csv), four inputs first.
Errors are mean absolute errors over each output's range; for the first model, the grid's range.
"""

import argparse
from collections import defaultdict
from pathlib import Path
from time import process_time

import numpy as np

import kinetics_registry
from kinetics_core.surrogate import Runs
from kinetics_plugins.responses import choose, export, sample
from kinetics_plugins.responses.assay import response_dataset

HOST = kinetics_registry.Registry()
POOLS = ["IFNg_pool", "IL12_pool", "IL6_pool", "TGFb_pool"]
READ = ["s73", "s50", "s68", "s27", "s40"]


def pathway(supply: float, second: float, third: float, demand: float) -> list[float]:
    """Three metabolites and the flux of an invented pathway with end-product inhibition."""
    from scipy.optimize import fsolve

    def rates(a: float, b: float, c: float) -> tuple[float, float, float, float]:
        made = 2 * supply / (1 + supply) / (1 + (c / 1.5) ** 2)
        onward = 4 * second * (a - b / 3) / (1 + a + b)
        return made, onward, 3 * third * b / (0.5 + b), 2 * demand * c / (1 + c)

    def changes(pools: np.ndarray) -> np.ndarray:
        return -np.diff(rates(*pools)) - np.array([0, 0.3, 0.1]) * pools

    pools = fsolve(changes, [0.3, 0.3, 0.5])
    return [*pools, rates(*pools)[-1]]


def table(data) -> np.ndarray:
    return np.column_stack(list(data.assay.table(data).values()))


def trained(rows: np.ndarray, models=None):
    return choose(
        HOST,
        response_dataset(Runs("abcd", "vwxyz"[: rows.shape[1] - 4], *np.hsplit(rows, [4]))),
        models,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--splits", type=int, default=20)
    parser.add_argument("--designs", type=int, default=5)
    options = parser.parse_args()
    names = ("carbo_grid625", "carbo_sobol2000", "carbo_loguniform1024", "BIOMD0000000009_sobol256")
    grid, uniform, low, cascade = (
        np.loadtxt(options.folder / f"{name}.csv", delimiter=",", skiprows=1) for name in names
    )
    found, imitated, seconds = defaultdict(list), defaultdict(int), []

    def score(label, predictor, rows, whole):
        x, y = np.hsplit(rows, [4])
        error = np.mean(np.abs(predictor.predict(x, warn=False) - y) / np.ptp(whole[:, 4:], axis=0))
        imitated[label] += predictor.teacher is not None
        below, above = predictor.band(x)
        found[label].append((error, np.mean((below <= y) & (y <= above))))

    for seed in range(options.splits):
        seen, unseen = np.split(np.random.default_rng(seed).permutation(grid), [100])
        start = process_time()
        predictor = export(trained(seen))
        seconds.append(process_time() - start)
        score("100 grid rows: the other 525", predictor, unseen, grid)
        score("100 grid rows: uniform", predictor, uniform, grid)
    model = HOST.create("model", "sbml", file=options.folder / "BIOMD0000000451.xml")
    for seed in range(options.designs):
        ranking = trained(table(sample(HOST, model, dict.fromkeys(POOLS, (0, 1)), READ, seed=seed)))
        for form, predictor in (
            ("", export(ranking)),
            (", winner", export(ranking, distil=False)),
            (", distilled", export(ranking, distil=True)),
        ):
            for name, rows in (("grid", grid), ("uniform", uniform), ("low-dose", low)):
                score(f"100 sampled runs{form}: {name}", predictor, rows, grid)
        seen, unseen = np.split(np.random.default_rng(seed).permutation(cascade), [100])
        score("BIOMD0000000009", export(trained(seen)), unseen, cascade)
        score("BIOMD0000000009, ann", export(trained(seen, "ann")), unseen, cascade)
        ranges = dict.fromkeys(("supply", "second", "third", "demand"), (0.5, 2))
        rows = table(sample(HOST, pathway, ranges, list("wxyz"), points=600, seed=seed))
        score("metabolic pathway", export(trained(rows[:100])), rows[100:], rows)

    print(f"{'':42}{'error':>8}{'worst':>8}  coverage (least, most)")
    for label, scores in found.items():
        errors, covered = np.array(scores).T
        spread = f"{covered.mean():.1%} ({covered.min():.1%}, {covered.max():.1%})"
        print(f"{label:42}{errors.mean():8.4f}{errors.max():8.4f}  {spread}", end="")
        print(f"; {imitated[label]} of {len(scores)} as networks")
    print(f"Default training took {np.mean(seconds):.1f} s on average, {max(seconds):.1f} at most.")


if __name__ == "__main__":
    main()
