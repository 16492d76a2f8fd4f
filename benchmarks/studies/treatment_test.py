"""How often the treatment tests reject: with no true difference, and with a 15% longer cycle.

Run: python -m benchmarks.studies.treatment_test [--pairs 300] [--nested 210]
"""

import argparse
from collections.abc import Iterable, Mapping, Sequence

import attrs
import numpy as np
import pandas as pd

import kinetics_registry as kinetics
from kinetics_core import Results
from kinetics_core.treatments.analysis import analysed

TRUTH = {
    "founders": 10_000.0,
    "first_division_mean": 38.0,
    "first_division_sd": 8.0,
    "destiny_mean": 62.0,
    "destiny_sd": 10.0,
    "death_mean": 85.0,
    "death_sd": 25.0,
    "cycle": 10.0,
}
TIMES = (0, 24, 40, 48, 64, 72, 88, 96, 120)
EVENTS = 3000


def experiment(
    changes: Mapping[str, Mapping[str, float]],
    replicates: int,
    rng: np.random.Generator,
    copied: bool = False,
) -> pd.DataFrame:
    """Simulate cyton2 conditions whose parameters are `TRUTH` times the factors in `changes`.

    Each well is scaled by 5–10% noise, and its generations are shared out among counted events.
    With `copied`, every condition has the first one's time-0 wells.
    """
    noise, wells = rng.uniform(0.05, 0.10), []
    for change in changes.values():
        values = {name: value * change.get(name, 1) for name, value in TRUTH.items()}
        expected = kinetics.predict("cyton2", values, times=TIMES)["count"].to_numpy()
        expected = np.repeat(expected.reshape(len(TIMES), 1, -1), replicates, axis=1)
        total = expected.sum(axis=2, keepdims=True)
        scale = total * rng.lognormal(-(noise**2) / 2, noise, total.shape) / EVENTS
        wells.append(scale * rng.multinomial(EVENTS, expected / total))
    counts = np.array(wells)
    if copied:
        counts[:, 0] = counts[0, 0]
    levels = [list(changes), TIMES, range(1, replicates + 1), range(counts.shape[-1])]
    index = pd.MultiIndex.from_product(
        levels, names=["condition", "time", "replicate", "generation"]
    )
    return pd.DataFrame({"count": counts.ravel()}, index).reset_index()


def pair(results: Results, control: str, other: str) -> Results:
    """Analyse two conditions as if there were no others."""
    data = results.study.data.select([control, other])
    study = attrs.evolve(results.study, data=data, control=control)
    fits = [*results.fits_to(control), *results.fits_to(other)]
    return analysed(attrs.evolve(results, study=study, fits=fits))


def _pair(results: Results, name: str) -> dict[str, float]:
    """Return the p-values of one condition against the control, as if it were the only one."""
    alone = pair(results, "control", name)
    table = pd.DataFrame(alone.treatments["treatments"]).set_index("parameter").loc[list(TRUTH)]
    found = table["p_value"].astype(float).to_dict()
    found["cycle, corrected"] = table["p_adjusted"].astype(float)["cycle"]
    found["another, corrected"] = table["p_adjusted"].drop("cycle").min()
    found["any, corrected"] = table["p_adjusted"].min()
    return found | {"overall F test": alone.treatments["overall"]["p_f"][0]}


def _rates(rows: Iterable[Mapping[str, float]], designs: Sequence[str]) -> pd.DataFrame:
    p_values = pd.DataFrame(rows)
    rejected = (p_values < 0.05).where(p_values.notna()).astype(float)
    rates = 100 * rejected.groupby(np.array(designs), sort=False).mean().T
    return rates.assign(all=100 * rejected.mean(), verdicts=rejected.count()).round(1)


def treatment_rates(pairs: int, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return rejection rates in percent without and with a change; every other pair has copies."""
    null, changed = [], []
    for replicates in (1, 2, 3):
        for run in range(pairs):
            rng, design = np.random.default_rng([seed, replicates, run]), f"{replicates} well(s)"
            changes: dict[str, dict[str, float]] = {"control": {}, "same": {}}
            if run < pairs // 4:
                changes["slow"] = {"cycle": 1.15}
            data = experiment(changes, replicates, rng, copied=run % 2 == 1)
            results = kinetics.compare(data, ["cyton2"], control="control")
            null.append((_pair(results, "same"), design))
            if "slow" in changes:
                changed.append((_pair(results, "slow"), design))
    return _rates(*zip(*null)), _rates(*zip(*changed))


def nested_rates(runs: int, seed: int) -> pd.DataFrame:
    """Return how often a true sharing is rejected, and cyton2 is for cyton2-loss, in percent."""
    rows = []
    for run in range(runs):
        rng = np.random.default_rng([seed, 0, run])
        data = experiment({"a": {}, "b": {"destiny_mean": 1.1}}, 1 + run % 3, rng)
        joint = kinetics.compare(data, ["cyton2"], share=["cycle"], intervals=False)
        rivals = kinetics.compare(
            data.query("condition == 'a'"), ["cyton2", "cyton2-loss"], intervals=False
        )
        tests = {"sharing": joint.treatments["sharing"], "nested": rivals.treatments["nested"]}
        columns = ("p_f", "p_likelihood_ratio")
        rows.append({f"{name} {p}": test[p][0] for name, test in tests.items() for p in columns})
    return _rates(rows, [f"{1 + run % 3} well(s)" for run in range(runs)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=300, help="pairs for each number of wells")
    parser.add_argument("--nested", type=int, default=210, help="runs of the nested tests")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    if arguments.pairs:
        null, changed = treatment_rates(arguments.pairs, arguments.seed)
        print(f"Rejected with no true difference (%)\n{null.to_string()}\n")
        print(f"Rejected with a 15% longer cycle (%)\n{changed.to_string()}\n")
    if arguments.nested:
        rates = nested_rates(arguments.nested, arguments.seed)
        print(f"True restrictions rejected (%)\n{rates.to_string()}")


if __name__ == "__main__":
    main()
