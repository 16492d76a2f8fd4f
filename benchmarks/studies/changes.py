"""False changes and power, under default settings, on real controls, films and noisy harvests.

Run: python -m benchmarks.studies.changes --controls COUNTS.csv --films CELLS.csv --noisy 100
"""

import argparse
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, permutations
from pathlib import Path

import numpy as np
import pandas as pd

import kinetics_registry as kinetics
from kinetics_core import Results

from .films import read_films
from .treatment_test import TIMES, experiment, pair

#: Each kind of pair, and the results of one such pair alone.
Pairs = Iterator[tuple[str, Results]]


def fitted(tables: Mapping[str, pd.DataFrame], models: Sequence[str] | None) -> Results:
    """Fit each condition once, however many pairs it is in."""
    data = pd.concat(table.assign(condition=name) for name, table in tables.items())
    return kinetics.compare(data, models)


def controls(path: Path, prefix: str, models: Sequence[str] | None) -> Pairs:
    """Set repeated controls against each other, as they are and with one clock stretched."""
    counts = kinetics.read(path).to_frame().groupby("condition")
    tables = {str(name): table for name, table in counts if str(name).startswith(prefix)}
    slow = {f"{name} slow": t.assign(time=1.1 * t["time"]) for name, t in tables.items()}
    results = fitted(tables | slow, models)
    for first, second in combinations(tables, 2):
        yield "Repeated controls", pair(results, first, second)
    for first, second in permutations(tables, 2):
        yield "One stretched by 10%", pair(results, first, f"{second} slow")


def films(path: Path, runs: int, models: Sequence[str] | None, seed: int) -> Pairs:
    """Count each film four times: twice as it is, and with either timer 20% longer."""
    for i, film in enumerate(read_films(path)):
        kinds = {"control": film, "Film again": film}
        kinds["Film, first division +20%"] = film.slowed(first_division=1.2)
        kinds["Film, cycle +20%"] = film.slowed(cycle=1.2)
        for run in range(runs):
            rng = np.random.default_rng([seed, i, run])
            results = fitted({n: f.experiment(rng).to_frame() for n, f in kinds.items()}, models)
            for name in list(kinds)[1:]:
                yield name, pair(results, "control", name)


def noisy(runs: int, models: Sequence[str] | None, seed: int) -> Pairs:
    """Simulate like conditions whose every harvest has a 10% factor of its own, in fours."""
    for run in range(runs):
        rng, names = np.random.default_rng([seed, run]), list("abcd")
        data = experiment({name: {} for name in names}, 3, rng)
        harvest = data.groupby(["condition", "time"]).ngroup()
        data["count"] *= rng.lognormal(0, 0.1, len(names) * len(TIMES))[harvest]
        results = fitted({name: data[data["condition"] == name] for name in names}, models)
        for first, second in combinations(names, 2):
            yield "10% noise on each harvest", pair(results, first, second)


def found(results: Results) -> dict[str, bool]:
    """Say which quantities were found changed, whether any was, and whether any parameter was."""
    changed = {c.quantity: c.verdict in ("higher", "lower") for c in results.changes}
    rows = results.to_frame("treatments").query("kind == 'parameter'")
    parameter = bool(rows["verdict"].isin(["higher", "lower"]).any())
    return changed | {"any": any(changed.values()), "any parameter": parameter}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--controls", type=Path, help="counts with repeated controls")
    parser.add_argument("--prefix", default="No drug", help="how the controls' names begin")
    parser.add_argument("--films", type=Path, help="the table of filmed cells")
    parser.add_argument("--runs", type=int, default=10, help="experiments counted from each film")
    parser.add_argument("--noisy", type=int, default=0, help="sets of four noisy conditions")
    parser.add_argument("--models", type=lambda text: text.split(","), help="by default, all")
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    studies = [noisy(given.noisy, given.models, given.seed)]
    if given.controls:
        studies.append(controls(given.controls, given.prefix, given.models))
    if given.films:
        studies.append(films(given.films, given.runs, given.models, given.seed))
    rows = pd.DataFrame({"pairs": k} | found(r) for study in studies for k, r in study)
    kinds = rows.groupby("pairs", sort=False)
    print((100 * kinds.mean()).astype(float).round().assign(n=kinds.size()).to_string())


if __name__ == "__main__":
    main()
