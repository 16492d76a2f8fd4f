"""How near each model comes to the division times of lymphocytes that were filmed.

A table of filmed cells, with columns film, family, generation, born, ended and fate, is counted at
each harvest as a dye-dilution experiment would be. A cell that the film lost leaves the culture.
"""

import argparse
from pathlib import Path
from typing import Self

import attrs
import numpy as np
import pandas as pd
from scipy.special import ndtr

import kinetics_registry as kinetics
from kinetics_core import Dataset, Entry, Estimate, Plan, Process
from kinetics_core.arrays import Array
from kinetics_core.generations import mean_times
from kinetics_core.inference.claims import estimates
from kinetics_plugins.counts.assay import GenerationCounts

LONG = (0, 24, 36, 48, 60, 72, 84, 96, 120)
SHORT = (0, 24, 32, 40, 46, 52, 58, 64, 72)
FOUNDERS, LAST_GENERATION, REPLICATES, EVENTS = 10_000, 7, 3, 3000
WELL_NOISE = 0.07
#: Each filmed family stands for many, whose clocks all run fast or slow by this log SD.
SMOOTHING = 0.05


@attrs.frozen(eq=False)
class Film:
    """The cells of one film, with times in hours."""

    name: str
    cells: pd.DataFrame

    @property
    def first_division(self) -> float:
        """The mean time of the first division, among founders that divide."""
        return float(self.cells.query("fate == 'divided' and generation == 0").ended.mean())

    @property
    def cycle(self) -> float:
        """The mean time between later divisions, among cells that divide again."""
        again = self.cells.query("fate == 'divided' and generation > 0")
        return float((again.ended - again.born).mean())

    @property
    def times(self) -> tuple[int, ...]:
        """Harvests that span the film."""
        return LONG if self.cells.ended.max() > LONG[-2] else SHORT

    def slowed(self, first_division: float = 1.0, cycle: float = 1.0) -> Self:
        """Multiply one timer or both. A cell that does not divide lives as long as before."""
        cells = self.cells
        first = cells.family.map(cells.query("generation == 0").set_index("family").ended)
        born, ended = (
            first_division * first + cycle * (cells[t] - first) for t in ("born", "ended")
        )
        born = born.where(cells.generation > 0, 0.0)
        ended = ended.where(cells.fate == "divided", born + cells.ended - cells.born)
        return attrs.evolve(self, cells=cells.assign(born=born, ended=ended))

    def resampled(self, seed: int | np.random.Generator) -> Self:
        """Draw as many families again, with replacement, as another film of such cells."""
        families = [cells for _, cells in self.cells.groupby("family")]
        drawn = np.random.default_rng(seed).integers(len(families), size=len(families))
        cells = (families[i].assign(family=family) for family, i in enumerate(drawn))
        return attrs.evolve(self, cells=pd.concat(cells, ignore_index=True))

    def expected(self) -> Array:
        """Return the live cells (time, generation) with no noise of measurement."""
        times = np.maximum(self.times, 1e-9)[:, None]
        with np.errstate(divide="ignore"):
            born, ended = (
                ndtr(np.log(times / self.cells[t].to_numpy()) / SMOOTHING)
                for t in ("born", "ended")
            )
        generation = np.minimum(self.cells.generation.to_numpy(), LAST_GENERATION)
        cells = np.maximum(born - ended, 0) @ np.eye(LAST_GENERATION + 1)[generation]
        return cells * FOUNDERS / self.cells.family.nunique()

    def experiment(self, seed: int | np.random.Generator) -> Dataset:
        """Count replicate wells, each scaled by its own noise and sampled by the cytometer."""
        rng = np.random.default_rng(seed)
        expected = np.repeat(self.expected(), REPLICATES, axis=0)
        total = expected.sum(axis=1, keepdims=True)
        factor = rng.lognormal(-(WELL_NOISE**2) / 2, WELL_NOISE, total.shape)
        events = rng.multinomial(EVENTS, expected / np.maximum(total, 1e-300))
        plan = Plan(self.times, replicates=REPLICATES, last_generation=LAST_GENERATION)
        return (
            GenerationCounts().planned(plan).observing((events / EVENTS * total * factor).ravel())
        )


def read_films(path: Path) -> list[Film]:
    """Read every film of a table of cells."""
    return [Film(str(name), cells) for name, cells in pd.read_csv(path).groupby("film")]


def cycle_of(entry: Entry) -> Estimate:
    """Return a fit's mean time between later divisions."""
    name = mean_times(entry.fit.model, entry.fit.data)[Process.LATER_DIVISION]
    return next(estimate for estimate in estimates(entry) if estimate.name == name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the table of filmed cells")
    parser.add_argument("--models", default="family,cyton2,cyton2-loss,branching")
    parser.add_argument("--runs", type=int, default=10, help="experiments counted from each film")
    parser.add_argument("--seed", type=int, default=0, help="that of the first run")
    parser.add_argument("--resample", action="store_true", help="draw families anew for each run")
    given = parser.parse_args()
    rows = []
    for real in read_films(given.data):
        print(f"{real.name}: cycle {real.cycle:.2f} h, first division {real.first_division:.1f} h")
        for seed in range(given.seed, given.seed + given.runs):
            film = real.resampled(seed) if given.resample else real
            results = kinetics.compare(film.experiment(seed), given.models.split(","))
            for entry in results:
                cycle = cycle_of(entry)
                low, high = cycle.low or 0.0, cycle.high or np.inf
                error = 100 * ((cycle.value or np.nan) / film.cycle - 1)
                rows.append(
                    {
                        "model": entry.model,
                        "film": film.name,
                        "error, %": error,
                        "size of error, %": abs(error),
                        "width, fold": high / low if low else np.inf,
                        "holds the truth": low <= film.cycle <= high,
                        "ranks first": entry is results.best(),
                    }
                )
    runs = pd.DataFrame(rows)
    summary = dict.fromkeys(runs.columns[2:5], "median") | dict.fromkeys(runs.columns[5:], "mean")
    for groups in (["model", "film"], ["model"]):
        print(f"\n{runs.groupby(groups).agg(summary).round(2).to_string()}")


if __name__ == "__main__":
    main()
