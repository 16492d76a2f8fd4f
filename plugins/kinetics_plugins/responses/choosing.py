"""Ranking surrogates, without spending time on hopeless ones."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from kinetics_core import Dataset, InputError, Results
from kinetics_core.command import Host
from kinetics_core.output import check_targets
from kinetics_core.predictor import Predictor
from kinetics_core.runtime.progress import Flag, Progress, monitored
from kinetics_core.saving.folder import check_folder
from kinetics_core.surrogate import Runs

from .exporting import export
from .reading import read_runs
from .training import Training


class Chosen(NamedTuple):
    """The ranked surrogates, the best as a predictor, and its report's path if one was written."""

    results: Results
    predictor: Predictor
    report: Path | None


def choose(
    host: Host,
    data: Dataset,
    models: Any = None,
    *,
    search: bool = False,
    seed: int = 0,
    progress: Progress | None = None,
    cancel: Flag | None = None,
) -> Results:
    """Train surrogates on runs, and rank them by cross-validation, best first.

    It is `host.compare`, with each candidate dropped once it is plainly behind the best so far.

    Parameters
    ----------
    host
        A `kinetics_registry.Registry`, which knows the installed surrogates.
    models
        Names or objects, all of which must train; by default, every one that suits the runs.
    search
        Search the settings of those that offer it.
    progress, cancel
        As for `compare`.
    """
    training = Training(search=search, drop_hopeless=True)
    results = host.compare(
        data, models or None, estimator=training, seed=seed, progress=progress, cancel=cancel
    )
    if models and results.failures:
        raise InputError(results.failures[0].reason)
    return results


def train(
    host: Host,
    table: Any,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    *,
    models: Any = None,
    settings: Mapping[str, Any] | None = None,
    search: bool = False,
    distil: bool | None = None,
    out: str | os.PathLike[str] | None = None,
    report: str | os.PathLike[str] | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    cancel: Flag | None = None,
) -> Chosen:
    """Do what `kinetics surrogate train` does: read runs, `choose`, `export` and save.

    Parameters
    ----------
    table
        What `sample` returned, or a file or DataFrame whose `inputs` and `outputs` are named.
    settings
        Options of the one surrogate in `models`.
    out, report
        The predictor's file and the report's folder. Nothing is written unless they are given.
    """
    models = [models] if isinstance(models, str) else models
    if settings:
        if len(models or ()) != 1:
            raise InputError("--set gives the options of one surrogate; name it with --model.")
        models = [{"use": models[0], **settings}]
    if isinstance(table, Dataset) and (inputs or outputs):
        runs = Runs.of(table)
        inputs, outputs, table = inputs or runs.inputs, outputs or runs.outputs, table.to_frame()
    data = table if isinstance(table, Dataset) else read_runs(table, list(inputs), list(outputs))
    if out:
        check_targets([Path(out)], data.origin.paths)
    if report:
        check_folder(report, data.origin.paths)
    with monitored(progress, cancel):
        results = choose(host, data, models, search=search, seed=seed)
        predictor = export(results, distil=distil, seed=seed)
    if out:
        predictor.save(out, data.origin.paths)
    return Chosen(results, predictor, host.save(results, Path(report)) if report else None)
