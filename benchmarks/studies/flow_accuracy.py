"""How close are the counts to published ones, and to the truth of simulated files?

    python -m benchmarks.studies.flow_accuracy [DATA_FOLDER] [EXPERIMENTS]

The folder holds MR-70, MR-92A and quah-parish. Without it, only the simulations run.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import kinetics_registry as kinetics
from kinetics_plugins.flow.demo import PLAN, TRUTH
from kinetics_plugins.models.activation import Activation
from kinetics_plugins.simulators.flow_events import FlowEvents

DYES = {"MR-70": "Comp-450_50 (V)-A", "MR-92A": "Comp-CTV-A"}
FLOWFIT = np.array([10.13, 18.53, 19.46, 20.03, 17.12, 10.22, 3.61, 0.83])
WELL = ["condition", "time", "replicate"]


def by_well(table, column="count", last=8):
    """Return wells by generation, with later generations pooled and absent ones zero."""
    table = table.assign(generation=table.generation.clip(upper=last))
    wide = table.astype({"replicate": int}).pivot_table(column, WELL, "generation", "sum")
    return wide.reindex(columns=range(last + 1), fill_value=0)


def shares(wide):
    return wide.div(wide.sum(axis=1), axis=0)


def distances(folder, name):
    """Return each well's total variation from its authors' fractions, from 48 h."""
    ours = kinetics.read(folder / name / "samples.csv", dye=DYES[name]).to_frame()
    theirs = pd.read_csv(folder / name / "authors-counts.csv").query("time >= 48")
    return (shares(by_well(ours)) - shares(by_well(theirs))).dropna().abs().sum(axis=1) / 2


def quah_parish(folder):
    """Return the stimulated CFSE well's percentages, and its expansion index."""
    files = [
        folder / f"quah-parish/Fig_2a_{n}.csv.gz" for n in ("All_CD4_T_Nonstim", "CFSE_CD4_T_Stim")
    ]
    sheet = pd.DataFrame({"file": map(str, files), "condition": ["control", "stimulated"]})
    table = kinetics.read(sheet, dye="<FITC-A>", log10=True, condition="stimulated").to_frame()
    index = table["count"].sum() / (table["count"] / 2.0**table.generation).sum()
    return 100 * shares(by_well(table, last=7)).to_numpy()[0], index


def simulated(seed, folder):
    """Return the errors of fractions, totals' errors in standard errors, and the estimates."""
    rng = np.random.default_rng(seed)
    sheet = FlowEvents().write(folder, Activation(), {"stimulated": TRUTH}, PLAN, rng)
    data, truth = kinetics.read(sheet, dye="CTV"), pd.read_csv(Path(folder) / "truth.csv")
    table = data.to_frame()
    last, errors = table.generation.max(), {}
    for column in ("count", "dead"):
        ours, held = by_well(table, column, last), by_well(truth, column, last)
        errors[column] = (shares(ours) - shares(held))[held.sum(axis=1) > 3000].abs().max(axis=1)
    dead = held[held.sum(axis=1) > 3000]
    seen = pd.DataFrame(rng.binomial(dead.astype(int), FlowEvents().sampled), dead.index)
    found, held = (sum(by_well(t, c).sum(axis=1) for c in errors) for t in (table, truth))
    z = (found - held) / by_well(table.query("generation == 0"), "total_se")[0]
    return (
        errors["count"],
        errors["dead"],
        (shares(seen) - shares(dead)).abs().max(axis=1),
        z,
        kinetics.fit(data, "activation").uncertainty.report()[0],
    )


def main(folder=None, experiments=10):
    if folder:
        for name in DYES:
            found = distances(Path(folder), name)
            print(
                f"{name}: {len(found)} wells, median {found.median():.4f}, worst {found.max():.3f}"
            )
        percent, index = quah_parish(Path(folder))
        print(
            f"Quah and Parish: within {abs(percent - FLOWFIT).max():.2f} points; index {index:.3f}"
        )
    with tempfile.TemporaryDirectory() as scratch:
        *wells, z, fits = zip(*(simulated(seed, scratch) for seed in range(int(experiments))))
    for label, errors in zip(("live", "dead", "perfectly gated dead"), map(np.concatenate, wells)):
        print(
            f"Largest error of a {label} fraction, in {len(errors)} wells: median "
            f"{np.median(errors):.4f}, within 0.02 in {(errors <= 0.02).mean():.1%}"
        )
    z = np.concatenate(z)
    print(
        f"Totals within 1.96 standard errors: {(abs(z) < 1.96).mean():.1%}; mean z {z.mean():.2f}"
    )
    covered = []
    for name, true in TRUTH.items():
        error = np.array([fit[name].value / true - 1 for fit in fits])
        covered += [(fit[name].low or 0) <= true <= (fit[name].high or np.inf) for fit in fits]
        print(f"{name}: bias {error.mean():+.1%}, worst {abs(error).max():.1%}")
    print(f"95% intervals that cover the truth: {np.mean(covered):.0%} of {len(covered)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
