"""Running a study: fit every candidate to every condition, then rank."""

import math
import zlib
from collections.abc import Callable, Sequence
from functools import partial

import attrs
import numpy as np

from .criterion import Criterion, Declined
from .errors import Cancelled, FitError, InputError, KineticsError
from .findings import Doubt
from .fit import Fit, solve
from .parallel import map_tasks, worker_count
from .results import Entry, Failure, Results
from .study import Candidate, Study


def stream(seed: int, *names: str) -> np.random.Generator:
    """Return a random stream that depends on the seed and names alone, not on other work."""
    return np.random.default_rng([seed, *(zlib.crc32(name.encode()) for name in names)])


def fit_candidate(study: Study, candidate: Candidate, jobs: int = 1) -> Fit:
    """Fit one candidate to all of a study's data. Any resampling is spread over `jobs` workers."""
    names = (candidate.label, *study.data.conditions)
    fit = solve(study.problem(candidate, study.data), study.estimator, stream(study.seed, *names))
    if study.bootstrap is None:
        return fit
    from .inference.bootstrap import bootstrapped

    return bootstrapped(fit, study.bootstrap, stream(study.seed, "bootstrap", *names), jobs)


def run_study(
    study: Study, jobs: int = 1, finished: Callable[[Entry], None] | None = None
) -> Results:
    """Fit and rank. A fit that fails is recorded and the others go on, unless all fail."""
    groups = [study.data] if study.share else map(study.data.select, study.data.conditions)
    tasks = [
        attrs.evolve(study, data=data, candidates=(candidate,), control=None, conditions=())
        for data in groups
        for candidate in study.candidates
    ]
    entries: dict[str, list[Entry]] = {name: [] for name in study.data.conditions}
    failures, errors = [], []
    # Workers go to the replicates if there are too few fits to keep them busy.
    outer, inner = (1, jobs) if study.bootstrap and len(tasks) < worker_count(jobs) else (jobs, 1)
    attempt = partial(_attempt, jobs=inner)
    for task, outcome in zip(tasks, list(map_tasks(attempt, tasks, "Fitting", outer))):
        if isinstance(outcome, KineticsError):
            errors.append(outcome)
            label = task.candidates[0].label
            failures += [Failure(name, label, str(outcome)) for name in task.data.conditions]
            continue
        for entry in outcome:
            entries[entry.condition].append(entry)
            if finished:
                finished(entry)
    if len(errors) == len(tasks):
        raise errors[0]
    ranked = [entry for rivals in entries.values() for entry in rank(rivals, study.criteria)]
    return Results(study, ranked, failures)


def _attempt(task: Study, jobs: int) -> list[Entry] | KineticsError:
    (candidate,) = task.candidates
    try:
        return describe_fit(fit_candidate(task, candidate, jobs), candidate.label, task)
    except Cancelled:
        raise
    except KineticsError as error:
        return error
    except Exception as error:  # An outside model may raise anything.
        return FitError(f"Model {candidate.label!r} failed: {type(error).__name__}: {error}")


def describe_fit(fit: Fit, label: str, study: Study) -> list[Entry]:
    """Score a fit, and give each of its conditions' estimates with their intervals."""
    conditions = fit.data.conditions
    scores, declined = {}, []
    for criterion in study.criteria:
        score = criterion.score(fit, stream(study.seed, criterion.name, *conditions))
        scores[criterion.name] = None if isinstance(score, Declined) else float(score)
        if isinstance(score, Declined):
            declined.append(
                Doubt("not-scored", f"{criterion.name} does not apply: {score.reason}.")
            )
    joint = f"{label} sharing {', '.join(fit.problem.shared) or 'nothing'}" if study.share else None
    entries = []
    for condition in conditions:
        parameters, derived, doubts = fit.uncertainty.report(condition, study.intervals)
        part = fit.part(condition)
        entries.append(
            Entry(
                condition, label, fit, part, parameters, derived, scores, doubts + declined, joint
            )
        )
    return entries


def rank(rivals: Sequence[Entry], criteria: Sequence[Criterion]) -> list[Entry]:
    """Order one condition's fits by the first criterion, and add differences and weights."""
    if len({len(entry.whole.data) for entry in rivals}) > 1:
        raise InputError("Fits can be ranked only if they use the same observations.")

    def key(entry: Entry) -> list[float]:
        return [math.inf if score is None else score for score in entry.criteria.values()]

    ordered = sorted(rivals, key=key)
    if len(ordered) > 1:
        ordered[0] = attrs.evolve(ordered[0], doubts=list(map(_as_best, ordered[0].doubts)))
    differences: list[dict[str, float]] = [{} for _ in ordered]
    weights: list[dict[str, float]] = [{} for _ in ordered]
    for criterion in criteria:
        name = criterion.name
        scores = {i: s for i, e in enumerate(ordered) if (s := e.criteria[name]) is not None}
        gaps = {i: score - min(scores.values()) for i, score in scores.items()}
        for i, gap in gaps.items():
            differences[i][name] = gap
            if criterion.has_weights:
                weights[i][name] = math.exp(-gap / 2) / sum(math.exp(-g / 2) for g in gaps.values())
    return [
        attrs.evolve(entry, rank=i + 1, differences=differences[i], weights=weights[i])
        for i, entry in enumerate(ordered)
    ]


def _as_best(doubt: Doubt) -> Doubt:
    if doubt.code != "lack-of-fit":
        return doubt
    return attrs.evolve(doubt, text=f"Even the best model lacks fit. {doubt.text}")
