"""Ranking surrogates, without spending time on hopeless ones."""

from collections.abc import Sequence
from typing import Any

import attrs

from kinetics_core import Dataset, InputError, KineticsError, Results
from kinetics_core.command import Host
from kinetics_core.errors import Cancelled
from kinetics_core.fitting.comparison import rank
from kinetics_core.runtime.progress import report_progress
from kinetics_core.surrogate import Runs

from .training import Training, run_errors


def choose(
    host: Host, data: Dataset, models: Any = None, *, search: bool = False, seed: int = 0
) -> Results:
    """Train surrogates on runs, and rank them by cross-validation, best first.

    It is `host.compare`, but each candidate is dropped once it is plainly behind the best so far.

    Parameters
    ----------
    host
        A `kinetics_registry.Registry`, which knows the installed surrogates.
    models
        Names or objects; by default, every installed surrogate that suits the runs.
    search
        Search the settings of those that offer it.
    """
    data = data.assay.prepared(data)
    specs = list(models) if isinstance(models, list | tuple) else [models] if models else []
    notes: list[str] = []
    candidates = _candidates(host, data, specs, notes)
    finished: list[Results] = []
    leader = None
    for done, (label, model) in enumerate(candidates):
        report_progress("Training", done, len(candidates))
        if search:
            model = model.searching()
        try:
            one = host.compare(data, {label: model}, estimator=Training(leader=leader), seed=seed)
        except KineticsError as error:
            if specs or isinstance(error, Cancelled):
                raise
            notes.append(f"{label} is not compared: {error}")
            continue
        finished.append(one)
        errors = run_errors(Runs.of(data), one[0].fit.diagnostics["held_out"])
        if not one[0].fit.diagnostics["dropped"] and (
            leader is None or errors.mean() < leader.mean()
        ):
            leader = errors
    report_progress("Training", len(candidates), len(candidates))
    if not finished:
        raise InputError(" ".join(["No surrogate could be trained.", *notes]))
    study = finished[0].study
    every = tuple(one.study.candidates[0] for one in finished)
    study = attrs.evolve(study, candidates=every, notes=(*study.notes, *notes))
    return Results(study, rank([one[0] for one in finished], study.criteria))


def _candidates(
    host: Host, data: Dataset, specs: Sequence[Any], notes: list[str]
) -> list[tuple[str, Any]]:
    found: dict[str, Any] = {}
    for spec in specs or host.names("surrogate"):
        try:
            model = host.create("surrogate", spec)
        except KineticsError as error:
            if specs:
                raise
            notes.append(str(error))
            continue
        label = spec if isinstance(spec, str) else model.name
        if not specs and (reason := model.unsuited(data)):
            notes.append(f"{label} is not compared: {reason}.")
        else:
            found[f"{label} #{len(found) + 1}" if label in found else label] = model
    return sorted(found.items(), key=lambda item: -item[1].priority)
