"""Estimators, intervals, resampling, joint fits and a model from outside."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import attrs
import numpy as np
import pandas as pd

import kinetics_registry as kinetics
from kinetics_core import Fit
from kinetics_core.inference.bootstrap import METHODS
from kinetics_plugins.counts.demo import CONTROL, simulated_counts

from ..case import Case
from ..studies.experiments import varied
from .models import saved, series

OUTSIDE = Path(__file__).parents[2] / "examples" / "lagged-birth-death" / "lagged.py"


def _intervals(fit: Fit) -> object:
    return attrs.evolve(fit).estimates  # A copy has nothing cached.


def cases(folder: Path, scale: int) -> Iterator[Case]:
    """Scale the replicates of single fits, and the conditions of the rest."""
    experiments = series(3 * scale)
    data, path = experiments[0], saved(experiments[0], folder / "counts.csv")
    one = ["fit", path, "--model=cyton2"]
    for name in ("least-squares", "lmfit", "desqp"):
        fits = [partial(kinetics.fit, each, "cyton2", estimator=name) for each in experiments]
        yield Case(f"cyton2 by {name}", fits, [*one, "--estimator", name])
    fitted = [kinetics.fit(each, "cyton2") for each in experiments]
    yield Case("profile intervals of cyton2", [partial(_intervals, fit) for fit in fitted])
    yield Case(
        "cyton2, cross-validated",
        partial(kinetics.compare, data, "cyton2", criteria="cv-rmse"),
        [*one, "--criteria=cv-rmse"],
    )
    for method in METHODS:
        yield Case(
            f"{100 * scale} resamples, {method}",
            partial(
                kinetics.fit, series(3)[0], "cyton2", bootstrap=100 * scale, bootstrap_method=method
            ),
        )
    yield Case(
        f"200 resamples of {3 * scale} replicates",
        partial(kinetics.fit, data, "cyton2", bootstrap=200),
        [*one, "--bootstrap=200"],
    )

    registry = kinetics.Registry()
    registry.add_file(OUTSIDE)
    yield Case(
        "outside model with no Jacobian, with intervals",
        [partial(registry.compare, each, "lagged-birth-death") for each in experiments],
        ["fit", path, "--model", OUTSIDE],
    )

    rng, same = np.random.default_rng(9), {"cycle": CONTROL["cycle"]}
    truth = {f"donor {i}": varied(CONTROL, rng) | same for i in range(5 * scale)}
    donors = kinetics.read(pd.DataFrame(simulated_counts(truth)))
    many = ["fit", saved(donors, folder / "donors.csv"), "--model=cyton2"]
    compare = partial(kinetics.compare, donors, "cyton2")
    yield Case(f"{len(truth)} separate fits, with intervals", compare, many)
    yield Case(
        f"joint fit of {len(truth)} conditions, with intervals",
        partial(compare, share="cycle"),
        [*many, "--share=cycle"],
    )
