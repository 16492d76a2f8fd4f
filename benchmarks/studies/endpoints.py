"""The default analysis of endpoint curves, against R's drc, the wells and a known truth.

Usage: python -m benchmarks.studies.endpoints coverage [--runs N]
       python -m benchmarks.studies.endpoints real --data FOLDER --rscript PATH
"""

import argparse
import io
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import kinetics_registry as kinetics

_DOSES = np.repeat([0, *np.geomspace(0.01, 30, 8)], 3)
_DRC = """\
suppressMessages(library(drc)); wells <- read.csv(file("stdin"))
writeLines("condition,h,end,start,ec50")
for (own in split(wells, wells$condition)) try(silent = TRUE, {
  found <- coef(drm(value ~ concentration, data = own, fct = LL.4()))
  writeLines(paste(c(own$condition[1], found), collapse = ","))
})
"""


def _answers(wells: pd.DataFrame, quantity: str) -> tuple[pd.DataFrame, int]:
    """Return the default answers by condition, and how many wells were left out."""
    results = kinetics.compare(wells)
    found = results.to_frame("answers").query("quantity == @quantity").set_index("condition")
    return found[["value", "low", "high"]].astype(float), len(wells) - len(results.study.data)


def coverage(runs: int) -> None:
    """Curves of eight doses and a control in triplicate, each with a truth of its own."""
    rng = np.random.default_rng(0)
    shape = (runs, len(_DOSES))
    ec50, h = np.exp(rng.uniform(-1.6, 0.7, (runs, 1))), rng.uniform(0.8, 2.5, (runs, 1))
    floor = rng.uniform(0, 0.2, (runs, 1))
    left = expit(h * np.log(ec50 / np.maximum(_DOSES, 1e-300)))
    signal, lc50 = floor + (1 - floor) * left, ec50 * (0.5 / (0.5 - floor)) ** (1 / h)
    failed = signal + rng.normal(0, 0.05, shape)
    failed[np.arange(runs), rng.integers(0, 9, runs)] = 0.02
    cases = {
        "constant noise of 5%": {"value": signal + rng.normal(0, 0.05, shape)},
        "proportional noise of 10%": {"value": signal * rng.normal(1, 0.1, shape)},
        "one empty well": {"value": failed},
        "rising, constant noise": {"value": 1 - left + rng.normal(0, 0.05, shape)},
        "20 animals a vessel": {"dead": rng.binomial(20, 1 - left), "total": np.full(shape, 20)},
    }
    names = [f"curve {i}" for i in range(runs)]
    design = {"condition": np.repeat(names, len(_DOSES)), "concentration": np.tile(_DOSES, runs)}
    for case, columns in cases.items():
        wells = pd.DataFrame(design | {name: column.ravel() for name, column in columns.items()})
        halfway = case.startswith(("rising", "20"))
        found, lost = _answers(wells, "ec50" if halfway else "lc50")
        found, truth = found.reindex(names), (ec50 if halfway else lc50)[:, 0]
        held = found.value.notna() & ~(found.low > truth) & ~(found.high < truth)
        print(f"{case}: {held.mean():.1%} of {runs} covered; {lost} wells left out")


def _crossing(wells: pd.DataFrame) -> float:
    """Return where the dose means last cross half of the control, on a log scale."""
    means = wells[wells.concentration > 0].groupby("concentration").value.mean()
    above = np.flatnonzero(means.to_numpy() > 0.5)
    if not len(above) or above[-1] == len(means) - 1:
        return np.nan
    pair = means.iloc[[above[-1] + 1, above[-1]]]
    return float(np.exp(np.interp(0.5, pair, np.log(pair.index))))


def _compared(title: str, wells: pd.DataFrame, rscript: str) -> None:
    wells = wells[["condition", "concentration", "value"]]
    seen = wells.groupby("condition")[["concentration", "value"]].apply(_crossing).dropna()
    wells = wells[wells.condition.isin(seen.index)]
    run = subprocess.run(
        [rscript, "-e", _DRC],
        input=wells.to_csv(index=False), capture_output=True, text=True, check=True,
    )  # fmt: skip
    drc = pd.read_csv(io.StringIO(run.stdout), index_col=0).reindex(seen.index)
    half = drc.ec50 * ((drc.start - 0.5) / (0.5 - drc.end)) ** (1 / drc.h)
    found = _answers(wells, "lc50")[0].reindex(seen.index)
    folds = np.exp(np.abs(np.log(pd.concat([seen, half], axis=1).div(found.value, axis=0))))
    nearest = folds.min(axis=1).fillna(np.inf)
    held = found.value.notna() & ~(found.low > seen) & ~(found.high < seen)
    print(
        f"{title}: of {len(seen)}, {(nearest <= 1.2).sum()} within 1.2-fold of drc or the "
        f"crossing, {(nearest > 1.5).sum()} beyond 1.5-fold or not given; {held.mean():.0%} of "
        "intervals hold the crossing"
    )


def real(folder: Path, rscript: str) -> None:
    """Each hepatocyte compound and time as one curve, where the wells cross half."""
    wells = pd.read_csv(folder / "ldh" / "hepatocytes.csv")
    wells = wells.set_axis(["compound", "time", "concentration", *wells.columns[3:]], axis=1)
    controls = wells.value.where(wells.concentration == 0)
    wells["value"] /= controls.groupby([wells.compound, wells.time, wells.group]).transform("mean")
    wells = wells.dropna()
    name = wells.compound + " day " + wells.time.astype(str)
    _compared("Donors pooled", wells.assign(condition=name), rscript)
    _compared("Donors apart", wells.assign(condition=name + " " + wells.group), rscript)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["coverage", "real"])
    parser.add_argument("--runs", type=int, default=600)
    parser.add_argument("--data", type=Path, default=Path("."))
    parser.add_argument("--rscript", default="Rscript")
    arguments = parser.parse_args()
    if arguments.study == "real":
        return real(arguments.data, arguments.rscript)
    coverage(arguments.runs)


if __name__ == "__main__":
    main()
