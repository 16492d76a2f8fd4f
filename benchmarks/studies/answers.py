"""How often the answers of a default comparison hold the truth, and how wide they are."""

import argparse
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

import kinetics_registry as kinetics
from kinetics_core import Dataset, Model, Plan
from kinetics_core.generations.film import Film
from kinetics_plugins.counts.assay import GenerationCounts
from kinetics_plugins.reproductions import miao_scenarios as miao
from kinetics_plugins.simulators.agents import Agents

from .experiments import TIMES, TRUTHS, experiment, varied
from .films import read_films

#: A label, the data, each quantity's true value, and the true model if there is one.
Case = tuple[str, Dataset, Mapping[str, float], Model | None]
HARVEST_NOISE = 0.1


def _simulated(label: str, data: Dataset, model: Model, values: Mapping[str, float]) -> Case:
    film = Film(model, data, np.array([values[p.name] for p in model.parameters]))
    return label, data, {d.name: d.value for d in film.derived}, model


def cases(kind: str, run: int, films: Path | None) -> Iterator[Case]:
    rng = np.random.default_rng([14, run])
    if kind in ("films", "resampled"):
        assert films, "Give the table of filmed cells with --data."
        for film in read_films(films):
            film = film.resampled(rng) if kind == "resampled" else film
            truth = {"cycle": film.cycle, "first_division": film.first_division}
            yield kind, film.experiment(rng), truth, None
    elif kind == "miao":
        model, values = miao.scenario(2, rng, 20)
        values["founders"] = 1e5
        layout = GenerationCounts().planned(Plan(miao.TIMES, miao.LAST_GENERATION))
        counts = Agents().simulate(model, values, layout.design, rng)
        yield _simulated(kind, layout.observing(counts), model, values)
    else:
        name = ("cyton2", "branching-destiny")[run % 2]
        model, values = kinetics.create("model", name), varied(TRUTHS[name], rng)
        data = experiment(model, values, 1 if kind == "single" else 3, rng)
        if kind == "harvests":
            factors = rng.lognormal(0, HARVEST_NOISE, len(TIMES))
            data = data.observing(data.observed * factors[np.searchsorted(TIMES, data["time"])])
        elif kind == "culture":
            layout = GenerationCounts().planned(Plan(TIMES))
            data = layout.observing(Agents().simulate(model, values, layout.design, rng))
        yield _simulated(kind, data, model, values)


def main() -> None:
    kinds = "films,resampled,clean,single,harvests,culture,miao"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", default=kinds)
    parser.add_argument("--data", type=Path, help="the table of filmed cells")
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--models", help="candidates, or 'true' for the true model alone")
    given = parser.parse_args()
    for kind in given.kinds.split(","):
        rows = []
        for run in range(given.runs):
            for _, data, truth, model in cases(kind, run, given.data):
                names = given.models and given.models.split(",")
                results = kinetics.compare(data, [model] if names == ["true"] else names)
                alone = kinetics.fit(data, model).uncertainty.answers() if model else []
                own = {e.name: (e.high or np.nan) - (e.low or 0) for e in alone}
                for answer in (a for a in results.answers if a.quantity in truth):
                    true, low, high = truth[answer.quantity], answer.low or 0, answer.high or np.inf
                    rows.append(
                        {
                            "quantity": answer.quantity,
                            "holds, %": 100 * (low <= true <= high),
                            "error, %": 100 * abs((answer.value or np.nan) / true - 1),
                            "fold": high / low if low else np.inf,
                            "over true model's": (high - low) / own.get(answer.quantity, np.nan),
                        }
                    )
        runs = pd.DataFrame(rows)
        summary = {"holds, %": "mean"} | dict.fromkeys(runs.columns[2:], "median")
        print(f"\n{kind}: {runs['holds, %'].mean():.1f}% of {len(runs)} intervals hold the truth")
        print(runs.groupby("quantity").agg(summary).round(2).to_string(), flush=True)


if __name__ == "__main__":
    main()
