"""Running a study: fit every candidate to every condition, then rank."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, nullcontext, suppress
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from ..criterion import Criterion
from ..dataset import Dataset
from ..errors import InputError, KineticsError
from ..estimator import Trainer
from ..findings import Doubt
from ..inference.plausible import overcounting, with_rivals
from ..inference.shown_profiles import with_profiles
from ..model import model_for
from ..results import Entry, Failure, Results
from ..runtime.parallel import as_finished, worker_count
from ..runtime.precompiling import rehearsing
from ..study import Candidate, Study
from ..treatments.analysis import analysed
from .rehearsal import rehearse
from .shortlist import fit_shortlisted, has_pacesetter, hopeless_below, is_large
from .tasks import Outcome, Task, attempt, errors_attributed_to, prepare, tasks_of

if TYPE_CHECKING:
    from ..saving.checkpoints import Checkpoints

_log = logging.getLogger(__name__)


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
    with rehearsing(partial(rehearse, fits.bare)) if jobs == 1 else nullcontext():
        if large := fits.large:
            noted = attrs.evolve(study, notes=(*study.notes, *fit_shortlisted(study, fits.ranked)))
            study = noted.answering(study.request) if study.request else noted
        elif has_pacesetter(study):
            fits.set_pace()
        ranked = fits.ranked(() if large else product(fits.groups, fits.candidates))
    if fits.errors and not any(ranked.values()):
        # If even the smallest model fails, its reason says most about the data.
        raise min(fits.errors, key=lambda failed: _size(*failed[:2]))[2]
    failures = [
        Failure(name, candidate.label, str(error))
        for candidate, data, error in fits.errors
        for name in data.conditions
    ]
    entries = with_rivals(ranked.values(), study, not large, jobs)
    return analysed(with_profiles(Results(study, entries, failures), jobs), jobs)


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
        self.errors: list[tuple[Candidate, Dataset, KineticsError]] = []
        self._tried: set[tuple[str, str]] = set()
        if len(study.candidates) > 1 and all(c.by_default for c in study.candidates):
            for name, data in self.groups.items():
                suited = {c.label for c in data.assay.suited(data, study.candidates)}
                self._tried.update((name, label) for label in self.candidates.keys() - suited)
        self._hopeless = dict.fromkeys(self.groups, -math.inf)

    def set_pace(self) -> None:
        """Fit the largest model, and note for each group how poor a fit is then hopeless."""
        data, sizes = next(iter(self.groups.values())), dict.fromkeys(self.candidates, 0)
        for label, candidate in self.candidates.items():
            with suppress(KineticsError):  # Its own fit will say why.
                sizes[label] = _size(candidate, data)
        self._fit(product(self.groups, [max(sizes, key=sizes.__getitem__)]))
        for group in self.groups:
            for entry in self.entries[group]:
                self._hopeless[group] = hopeless_below(entry, self.bare.criteria[0].name)

    def ranked(self, pairs: Iterable[tuple[str, str]]) -> dict[str, list[Entry]]:
        """Fit those of some (group, candidate) pairs that are new, and rank every condition."""
        self._fit(pairs)
        with np.errstate(all="ignore"):
            return {name: rank(fits, self.bare.criteria) for name, fits in self.entries.items()}

    def _fit(self, pairs: Iterable[tuple[str, str]]) -> None:
        fresh = [pair for pair in pairs if pair not in self._tried]
        self._tried.update(fresh)
        tasks, order = [], {pair: i for i, pair in enumerate(fresh)}
        for label, candidate in self.candidates.items():
            groups = [self.groups[group] for group, own in fresh if own == label]
            tasks += tasks_of(self.bare, candidate, groups)
        tasks = [t._replace(hopeless=self._hopeless[t.groups[0].conditions[0]]) for t in tasks]
        tasks.sort(key=lambda task: order[task.groups[0].conditions[0], task.candidate.label])
        found = {
            (data.conditions[0], task.candidate.label): outcome
            for task, outcomes in zip(tasks, self.run(tasks) if tasks else ())
            for data, outcome in zip(task.groups, outcomes)
        }
        for group, label in fresh:
            if isinstance(outcome := found[group, label], KineticsError):
                self.errors.append((self.candidates[label], self.groups[group], outcome))
                continue
            for entry in outcome:
                self.entries[entry.condition].append(entry)


def _size(candidate: Candidate, data: Dataset) -> int:
    with errors_attributed_to(candidate.label):
        return len(model_for(candidate.model, data).parameters)


def _recalled(task: Task, checkpoints: Checkpoints | None) -> list[Outcome]:
    """Return a task's outcomes if its fits were kept. Any that failed then are tried again."""
    if not (entries := checkpoints and checkpoints.recall(task.candidate.label, task.groups)):
        return []
    if len(task.groups) == 1:
        return [entries]
    kept = {entry.condition: [entry] for entry in entries}
    return [
        kept.get(data.conditions[0])
        or attempt(Task.of(task.study, task.candidate, [data]), 1, (), True)[0]
        for data in task.groups
    ]


def _entries(outcomes: Iterable[Outcome]) -> list[Entry]:
    return [entry for outcome in outcomes if isinstance(outcome, list) for entry in outcome]


def _outcomes(
    tasks: Sequence[Task],
    jobs: int,
    finished: Callable[[Entry], object] | None,
    checkpoints: Checkpoints | None,
    profiled: bool,
) -> list[list[Outcome]]:
    outcomes = [_recalled(task, checkpoints) for task in tasks]
    pending, study = [i for i, outcome in enumerate(outcomes) if not outcome], tasks[0].study
    if len(pending) < len(tasks):
        total = sum(len(task.groups) for task in tasks)
        _log.info("Resuming: %d of %d fits were finished.", sum(map(len, outcomes)), total)
    # Workers go to the replicates if there are too few fits to keep them busy.
    few = len(pending) < worker_count(jobs) and bool(study.bootstrap)
    racing = isinstance(study.estimator, Trainer) and study.estimator.races
    if racing:  # They run here, in turn, so each sees the list as it then stands.
        pending.sort(key=lambda i: -_priority(tasks[i]))
    earlier: list[Any] = [entry.whole for own in outcomes if racing for entry in _entries(own)]
    work = partial(attempt, jobs=jobs if few else 1, earlier=earlier, profiled=profiled)
    jobs = 1 if few or racing else jobs
    due = [tasks[i] for i in pending]
    steps = [len(task.groups) for task in due]
    results = as_finished(work, due, "Fitting", jobs, [task.subject for task in due], steps)
    with closing(results):
        for position, outcome in results:
            outcomes[pending[position]] = outcome
            task, entries = due[position], _entries(outcome)
            if racing:
                earlier += [entry.whole for entry in entries]
            # A lone task of many small fits is made again about as soon as it is stored and read.
            if checkpoints and entries and (len(tasks) > 1 or len(task.groups) == 1):
                checkpoints.keep(task.candidate.label, task.groups, entries)
            if finished:
                for entry in entries:
                    finished(entry)
    for outcome in outcomes:  # Fits from a file come without their uncertainty.
        if len(outcome) > 1:
            with np.errstate(all="ignore"):
                prepare([entry.whole for entry in _entries(outcome)], profiled=False)
    return outcomes


def _priority(task: Task) -> int:
    from ..surrogate import Surrogate

    model = task.candidate.model
    return model.priority if isinstance(model, Surrogate) else 0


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
