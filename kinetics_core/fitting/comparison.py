"""Running a study: fit every candidate to every condition, then rank."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from ..criterion import Criterion, Declined
from ..errors import Cancelled, FitError, InputError, KineticsError
from ..estimator import Trainer
from ..findings import Doubt
from ..fit import Fit, solve
from ..inference.bootstrap import bootstrapped
from ..inference.plausible import overcounting, with_rivals
from ..inference.shown_profiles import with_profiles
from ..model import model_for
from ..results import Entry, Failure, Results
from ..runtime.parallel import as_finished, worker_count
from ..runtime.progress import Subject, check_cancelled, working_on
from ..runtime.streams import stream
from ..study import Candidate, Study
from ..trained import Trained
from ..treatments.analysis import analysed
from .shortlist import fit_shortlisted, is_large

if TYPE_CHECKING:
    from ..saving.checkpoints import Checkpoints

_log = logging.getLogger(__name__)


def fit_candidate(
    study: Study, candidate: Candidate, jobs: int = 1, earlier: Sequence[Trained] = ()
) -> Any:
    """Return one candidate's `Fit` to all of a study's data, or the `Trained` surrogate.

    Any resampling is spread over `jobs` workers. A trainer that races is told of `earlier` ones.
    """
    names = (candidate.label, *study.data.conditions)
    check_cancelled()
    with errors_attributed_to(candidate.label), working_on(_subject(study, candidate)):
        rng = stream(study.seed, *names)
        if isinstance(study.estimator, Trainer):
            return study.estimator.train(candidate.model, study.data, rng, earlier)
        fit = solve(study.problem(candidate, study.data), study.estimator, rng)
        if study.bootstrap is None:
            return fit
        return bootstrapped(fit, study.bootstrap, stream(study.seed, "bootstrap", *names), jobs)


def _subject(study: Study, candidate: Candidate) -> Subject:
    return Subject(candidate.label, " + ".join(study.data.conditions))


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


def run_study(
    study: Study,
    jobs: int = 1,
    finished: Callable[[Entry], object] | None = None,
    checkpoints: Checkpoints | None = None,
) -> Results:
    """Fit, rank and test. A fit that fails is recorded and the others go on, unless all fail.

    `finished` hears of each new fit as it ends. Those that `checkpoints` holds are not made again.
    """
    fits = _Fits(study, jobs, finished, checkpoints)
    if large := fits.large:
        noted = attrs.evolve(study, notes=(*study.notes, *fit_shortlisted(study, fits.ranked)))
        study = noted.answering(study.request) if study.request else noted
    ranked = fits.ranked(() if large else product(fits.groups, fits.candidates))
    if fits.errors and not any(ranked.values()):
        # If even the smallest model fails, its reason says most about the data.
        raise min(fits.errors, key=lambda failed: _size(failed[0]))[1]
    failures = [
        Failure(name, task.candidates[0].label, str(error))
        for task, error in fits.errors
        for name in task.data.conditions
    ]
    with np.errstate(all="ignore"):
        entries = [e for group in ranked.values() for e in with_rivals(group, study, not large)]
    return analysed(with_profiles(Results(study, entries, failures)), jobs)


class _Fits:
    """The fits of a study so far. A group of conditions that is fitted as one goes by its first."""

    def __init__(
        self,
        study: Study,
        jobs: int,
        finished: Callable[[Entry], object] | None,
        checkpoints: Checkpoints | None,
    ) -> None:
        self.groups = {data.conditions[0]: data for data in study.groups()}
        self.large = len(self.groups) == len(study.data.conditions) and is_large(study)
        self.candidates = {candidate.label: candidate for candidate in study.candidates}
        self.bare = attrs.evolve(
            study, control=None, primary=None, conditions=(), notes=(), providers={}
        )
        self.run = partial(
            _outcomes,
            jobs=jobs,
            finished=finished,
            checkpoints=checkpoints,
            profiled=not self.large,
        )
        self.entries: dict[str, list[Entry]] = {name: [] for name in study.data.conditions}
        self.errors: list[tuple[Study, KineticsError]] = []
        self._tried: set[tuple[str, str]] = set()

    def ranked(self, pairs: Iterable[tuple[str, str]]) -> dict[str, list[Entry]]:
        """Fit those of some (group, candidate) pairs that are new, and rank every condition."""
        fresh = [pair for pair in pairs if pair not in self._tried]
        self._tried.update(fresh)
        tasks = [
            attrs.evolve(self.bare, data=self.groups[group], candidates=(self.candidates[label],))
            for group, label in fresh
        ]
        for task, outcome in zip(tasks, self.run(tasks) if tasks else ()):
            if isinstance(outcome, KineticsError):
                self.errors.append((task, outcome))
                continue
            for entry in outcome:
                self.entries[entry.condition].append(entry)
        with np.errstate(all="ignore"):
            return {name: rank(fits, self.bare.criteria) for name, fits in self.entries.items()}


def _size(task: Study) -> int:
    (candidate,) = task.candidates
    with errors_attributed_to(candidate.label):
        return len(model_for(candidate.model, task.data).parameters)


def _outcomes(
    tasks: Sequence[Study],
    jobs: int,
    finished: Callable[[Entry], object] | None,
    checkpoints: Checkpoints | None,
    profiled: bool,
) -> list[list[Entry] | KineticsError]:
    outcomes: list[list[Entry] | KineticsError] = [
        (checkpoints.recall(task) if checkpoints else None) or [] for task in tasks
    ]
    pending = [i for i, outcome in enumerate(outcomes) if not outcome]
    if len(pending) < len(tasks):
        _log.info("Resuming: %d of %d fits were finished.", len(tasks) - len(pending), len(tasks))
    # Workers go to the replicates if there are too few fits to keep them busy.
    few = len(pending) < worker_count(jobs) and any(task.bootstrap for task in tasks)
    racing = any(isinstance(task.estimator, Trainer) and task.estimator.races for task in tasks)
    if racing:  # They run here, in turn, so each sees the list as it then stands.
        pending.sort(key=lambda i: -_priority(tasks[i]))
    earlier: list[Any] = [e.whole for o in outcomes if racing and isinstance(o, list) for e in o]
    attempt = partial(_attempt, jobs=jobs if few else 1, earlier=earlier, profiled=profiled)
    jobs = 1 if few or racing else jobs
    due = [tasks[i] for i in pending]
    subjects = [_subject(task, *task.candidates) for task in due]
    results = as_finished(attempt, due, "Fitting", jobs, subjects)
    with closing(results):
        for position, outcome in results:
            outcomes[pending[position]] = outcome
            if isinstance(outcome, KineticsError):
                continue
            if racing:
                earlier += [entry.whole for entry in outcome]
            if checkpoints:
                checkpoints.keep(tasks[pending[position]], outcome)
            if finished:
                for entry in outcome:
                    finished(entry)
    return outcomes


def _priority(task: Study) -> int:
    from ..surrogate import Surrogate

    model = task.candidates[0].model
    return model.priority if isinstance(model, Surrogate) else 0


def _attempt(
    task: Study, jobs: int, earlier: Sequence[Trained], profiled: bool
) -> list[Entry] | KineticsError:
    (candidate,) = task.candidates
    try:
        with errors_attributed_to(candidate.label):
            fit = fit_candidate(task, candidate, jobs, earlier)
            entries = describe_fit(fit, candidate.label, task, profiled)
            for entry in entries:  # These are cached, so the worker pays and not its parent.
                _ = entry.values, entry.fit.residuals
    except Cancelled:
        raise
    except KineticsError as error:
        return error
    return entries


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


def describe_fit(fit: Fit, label: str, study: Study, profiled: bool = True) -> list[Entry]:
    """Score a fit, and give each of its conditions' estimates with their intervals."""
    conditions = fit.data.conditions
    scores, declined = {}, []
    for criterion in study.criteria:
        score = _score(criterion, fit, stream(study.seed, criterion.name, *conditions))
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


def rank(entries: Sequence[Entry], criteria: Sequence[Criterion]) -> list[Entry]:
    """Order one condition's fits by the first criterion, and add differences and weights.

    Fits that it declined come last and have no rank; the other criteria, and then the objective,
    order those. Where the best lacks fit, its misses are no evidence against the others, so the
    weights come from differences that are divided by `overcounting`.
    """
    if len({len(entry.whole.data) for entry in entries}) > 1:
        raise InputError("Fits can be ranked only if they use the same observations.")

    def key(entry: Entry) -> list[float]:
        scores = [math.inf if score is None else score for score in entry.criteria.values()]
        return [*scores, entry.whole.objective if scores[0] == math.inf else 0.0]

    ordered = sorted(entries, key=key)
    ranks = [None if e.criteria[criteria[0].name] is None else i + 1 for i, e in enumerate(ordered)]
    if len(ordered) > 1 and ranks[0]:
        ordered[0] = attrs.evolve(ordered[0], doubts=list(map(_as_best, ordered[0].doubts)))
    differences: list[dict[str, float]] = [{} for _ in ordered]
    weights: list[dict[str, float]] = [{} for _ in ordered]
    temper = 2 * overcounting(ordered[0]) if len(ordered) > 1 else 2
    for criterion in criteria:
        name = criterion.name
        scores = {i: s for i, e in enumerate(ordered) if (s := e.criteria[name]) is not None}
        gaps = {i: score - min(scores.values()) for i, score in scores.items()}
        for i, gap in gaps.items():
            differences[i][name] = gap
            if criterion.has_weights:
                total = sum(math.exp(-other / temper) for other in gaps.values())
                weights[i][name] = math.exp(-gap / temper) / total
    return [
        attrs.evolve(entry, rank=ranks[i], differences=differences[i], weights=weights[i])
        for i, entry in enumerate(ordered)
    ]


def _as_best(doubt: Doubt) -> Doubt:
    return attrs.evolve(doubt, text=doubt.if_best or doubt.text)
