"""A study's units of work: one candidate, fitted to one group of conditions or to many in turn."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import attrs
import numpy as np

from ..criterion import Criterion, Declined
from ..dataset import Dataset
from ..errors import Cancelled, FitError, KineticsError
from ..estimator import Estimator, Trainer
from ..findings import Doubt
from ..fit import Fit, solve, solve_each
from ..inference.bootstrap import bootstrapped
from ..results import Entry
from ..runtime.progress import Subject, check_cancelled, working_on
from ..runtime.streams import stream
from ..study import Candidate, Study
from .trained import Trained

#: One group's entries, or why it has none.
Outcome = list[Entry] | KineticsError
_BEHIND = Doubt(
    "far-behind",
    "This model is so far behind that its limits take it as linear near its fit. Fit it alone, or "
    "turn off shortcuts, for better ones.",
)


class Task(NamedTuple):
    """Groups of conditions, each to be fitted on its own. `study` holds the first, and no more.

    A lone group's fit whose log-likelihood is below `hopeless` is neither profiled nor resampled.
    """

    study: Study
    groups: Sequence[Dataset]
    hopeless: float = -math.inf

    @classmethod
    def of(cls, study: Study, candidate: Candidate, groups: Sequence[Dataset]) -> Task:
        return cls(attrs.evolve(study, data=groups[0], candidates=(candidate,)), groups)

    @property
    def candidate(self) -> Candidate:
        return self.study.candidates[0]

    @property
    def subject(self) -> Subject:
        return Subject(self.candidate.label, " + ".join(self.groups[-1].conditions))


def group_count(study: Study, candidate: Candidate, groups: Sequence[Dataset]) -> int:
    """Say how many groups make one task. It never depends on the workers, so any run can resume."""
    in_turn = type(study.estimator).fit_each is Estimator.fit_each
    if in_turn or study.bootstrap or any(len(data.conditions) > 1 for data in groups):
        return 1
    if candidate.model.together > 1 and not any(c.resamples for c in study.criteria):
        return math.ceil(len(groups) / math.ceil(len(groups) / candidate.model.together))
    return max(min(study.data.assay.together, len(groups) // 8), 1)


def tasks_of(study: Study, candidate: Candidate, groups: Sequence[Dataset]) -> list[Task]:
    count = group_count(study, candidate, groups) if groups else 1
    return [Task.of(study, candidate, groups[i : i + count]) for i in range(0, len(groups), count)]


def fit_groups(study: Study, candidate: Candidate, groups: Sequence[Dataset]) -> list[Outcome]:
    """Fit and describe other data than a study's own, each on its own, sharing the work."""
    return [
        one for task in tasks_of(study, candidate, groups) for one in attempt(task, 1, (), True)
    ]


def fit_candidate(
    study: Study,
    candidate: Candidate,
    jobs: int = 1,
    earlier: Sequence[Trained] = (),
    hopeless: float = -math.inf,
) -> Any:
    """Return one candidate's `Fit` to all of a study's data, or the `Trained` surrogate.

    Any resampling is spread over `jobs` workers. A trainer that races is told of `earlier` ones.
    """
    names = (candidate.label, *study.data.conditions)
    subject = Subject(candidate.label, " + ".join(study.data.conditions))
    check_cancelled()
    with errors_attributed_to(candidate.label), working_on(subject):
        rng = stream(study.seed, *names)
        if isinstance(study.estimator, Trainer):
            return study.estimator.train(candidate.model, study.data, rng, earlier)
        fit = solve(study.problem(candidate, study.data), study.estimator, rng)
        if study.bootstrap is None or _is_below(fit, hopeless):
            return fit
        return bootstrapped(fit, study.bootstrap, stream(study.seed, "bootstrap", *names), jobs)


def _is_below(fit: Fit, log_likelihood: float) -> bool:
    return log_likelihood > -math.inf and fit.log_likelihood < log_likelihood


@contextmanager
def errors_attributed_to(label: str) -> Iterator[None]:
    """Turn whatever an outside model raises into an error of ours that names it."""
    try:
        with np.errstate(all="ignore"):
            yield
    except KineticsError:
        raise
    except (Exception, SystemExit) as error:
        raise FitError(f"Model {label!r} failed: {type(error).__name__}: {error}") from error


def attempt(task: Task, jobs: int, earlier: Sequence[Trained], profiled: bool) -> list[Outcome]:
    """Fit and describe each of a task's groups. If one fails, the others are tried without it."""
    study, candidate = task.study, task.candidate
    try:
        with errors_attributed_to(candidate.label):
            if len(task.groups) == 1:
                fits = [fit_candidate(study, candidate, jobs, earlier, task.hopeless)]
            else:
                rngs = [stream(study.seed, candidate.label, *d.conditions) for d in task.groups]
                problems = [study.problem(candidate, data) for data in task.groups]
                fits = solve_each(problems, study.estimator, rngs)
                prepare(fits, profiled and study.intervals)
            behind = len(fits) == 1 and _is_below(fits[0], task.hopeless)
            outcomes = describe_fits(fits, candidate.label, study, profiled and not behind)
            if behind and study.intervals:
                outcomes = [[attrs.evolve(e, doubts=[*e.doubts, _BEHIND]) for e in outcomes[0]]]
            for entry in chain(*outcomes):  # These are cached, so a worker pays and not its parent.
                _ = entry.values, entry.fit.residuals, entry.whole.n_free and entry.whole.leanings
            for fit in fits if len(fits) > 1 else ():
                fit.uncertainty.release()
    except Cancelled:
        raise
    except KineticsError as error:
        if not (half := len(task.groups) // 2):
            return [error]
        halves = (Task.of(study, candidate, g) for g in (task.groups[:half], task.groups[half:]))
        return [outcome for part in halves for outcome in attempt(part, jobs, earlier, profiled)]
    return [*outcomes]


def prepare(fits: Sequence[Fit], profiled: bool) -> None:
    """Work out the uncertainty of a task's fits together."""
    if members := [fit.uncertainty for fit in fits if fit.n_free]:
        members[0].prepare(members, profiled)


def _score(criterion: Criterion, fit: Fit, rng: np.random.Generator) -> float | Declined:
    try:
        score = criterion.score(fit, rng)
        if isinstance(score, Declined):
            return score
        return float(score) if math.isfinite(score) else Declined(f"its score is {score}")
    except Cancelled:
        raise
    except Exception as error:  # A broken criterion must not cost the fit.
        return Declined(f"it failed with {type(error).__name__}: {error}")


def describe_fits(
    fits: Sequence[Fit], label: str, study: Study, profiled: bool = True
) -> list[list[Entry]]:
    """Score some fits, and give each of their conditions' estimates with their intervals."""
    unused = stream(study.seed)
    return [_described(fit, label, study, profiled, unused) for fit in fits]


def _described(
    fit: Fit, label: str, study: Study, profiled: bool, unused: np.random.Generator
) -> list[Entry]:
    conditions = fit.data.conditions
    scores, declined = {}, []
    for criterion in study.criteria:
        rng = stream(study.seed, criterion.name, *conditions) if criterion.resamples else unused
        score = _score(criterion, fit, rng)
        scores[criterion.name] = None if isinstance(score, Declined) else score
        if isinstance(score, Declined):
            declined.append(
                Doubt("not-scored", f"{criterion.name} does not apply: {score.reason}.")
            )
    joint = None
    if study.share or len(conditions) > 1:
        joint = f"{label} sharing {', '.join(fit.problem.shared) or 'nothing'}"
    entries = []
    for condition in conditions:
        report = fit.findings if profiled else partial(fit.uncertainty.report, profiled=False)
        parameters, derived, doubts = report(condition, study.intervals)
        part = fit.part(condition)
        answers = fit.uncertainty.answers(condition, study.intervals, False) if fit.n_free else []
        found = parameters, derived, scores, doubts + declined
        entries.append(Entry(condition, label, fit, part, *found, joint, answers=answers))
    return entries
