"""Saving a fit as results, and loading it again."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..criterion import Criterion
from ..fit import Fit
from ..fitting.tasks import describe_fits
from ..results import Results
from ..saving.files import File
from ..saving.loading import load_results
from ..saving.storage import Packer
from ..study import Candidate, Study
from .check import require, require_close
from .experiments import installed


def results_of(fit: Any, criterion: Criterion | None = None) -> Results:
    """Return the results of a study that made this one fit, with no intervals."""
    searched = isinstance(fit, Fit)
    study = Study(
        fit.data,
        (Candidate("model", fit.model, fit.problem.settings if searched else {}),),
        fit.problem.noise if searched else None,
        fit.estimator,
        (criterion or installed("criteria", "aic"),),
        intervals=False,
    )
    return Results(study, describe_fits([fit], "model", study)[0])


def require_saved(results: Results) -> None:
    """Demand that results come back from their JSON with the same data, options and curve."""
    study, pack = results.study, Packer({})
    pack((study.data, study.candidates, study.noise, study.estimator, study.criteria))
    require(not pack.lost, f"it holds a {''.join(pack.lost[:1])}, which is not data.")
    classes = {cls.__name__: cls for cls in pack.used}
    saved = File("results.json", results.to_json().encode())
    loaded = load_results(saved, lambda name, _: classes.get(name))
    require(loaded.study.resolved() == study.resolved(), "other options after loading.")
    for name, column in study.data.columns.items():
        require(np.array_equal(loaded.study.data[name], column), f"another column {name!r}.")
    for after, before in zip(loaded.fits, results.fits, strict=True):
        wanted = before.fit.expected
        allowed = 1e-9 * np.abs(wanted).max()
        require_close(after.fit.expected, wanted, allowed, before.fit.data.design, "once loaded, ")
