"""The one place where work is spread over processes."""

import os
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from typing import TypeVar

from ..errors import Cancelled, FitError, InputError, KineticsError
from .cluster import current_cluster
from .progress import Subject, monitored, report_progress
from .tuning import own_process, tune_process

T = TypeVar("T")
R = TypeVar("R")

MAX_JOBS = 512


def worker_count(jobs: int) -> int:
    """Check a number of workers, and resolve −1 to every core."""
    if type(jobs) is not int or not (jobs == -1 or 1 <= jobs <= MAX_JOBS):
        raise InputError(
            f"jobs is {jobs!r}; give 1 to {MAX_JOBS} workers, or -1 for every core.", option="jobs"
        )
    if jobs > 0:
        return jobs
    if cluster := current_cluster():
        return cluster.threads()
    from joblib import effective_n_jobs

    return int(effective_n_jobs(jobs))


def map_tasks(
    function: Callable[[T], R], tasks: Sequence[T], label: str, jobs: int = 1
) -> Iterator[R]:
    """Yield `function(task)` in the tasks' order, reporting progress under `label`.

    Use it at the outermost level only. Each task must carry its own random stream, so that
    results do not depend on `jobs`; −1 means every core.
    """
    early: dict[int, R] = {}
    due = 0
    with closing(as_finished(function, tasks, label, jobs)) as results:
        for position, result in results:
            early[position] = result
            while due in early:
                yield early.pop(due)
                due += 1


def map_quietly(function: Callable[[T], R], tasks: Sequence[T], jobs: int = 1) -> list[R]:
    """As `map_tasks`, for a brief step that a host's progress bar should not start again for."""
    with monitored(lambda *_: None):
        return list(map_tasks(function, tasks, "", jobs))


def as_finished(
    function: Callable[[T], R],
    tasks: Sequence[T],
    label: str,
    jobs: int = 1,
    subjects: Sequence[Subject] = (),
    steps: Sequence[int] = (),
) -> Generator[tuple[int, R], None, None]:
    """As `map_tasks`, but yield each task's position and result as soon as it is ready.

    `subjects` gives each task's model and condition, which progress names as it finishes.
    `steps` says how many each counts for, if not one.
    """
    if jobs == -1 and (cluster := current_cluster()):
        results = cluster.as_finished(function, tasks)
    elif worker_count(jobs) == 1 or len(tasks) < 2:
        results = ((position, function(task)) for position, task in enumerate(tasks))
    else:
        results = _on_workers(function, tasks, jobs)
    done, total = 0, sum(steps) or len(tasks)
    report_progress(label, 0, total)
    with closing(results):
        for result in results:
            yield result
            done += steps[result[0]] if steps else 1
            report_progress(label, done, total, subjects[result[0]] if subjects else None)


def _work(function: Callable[[T], R], position: int, task: T) -> tuple[int, R]:
    return position, function(task)


def _follow(parent: int) -> None:
    """End this worker if its parent is killed; left alone, it would linger for minutes."""
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _start_afresh(parent: int) -> None:
    tune_process()
    _follow(parent)


def _on_workers(
    function: Callable[[T], R], tasks: Sequence[T], jobs: int
) -> Generator[tuple[int, R], None, None]:
    from .forks import forks, on_forks

    try:
        count, set_up = min(worker_count(jobs), len(tasks)), partial(_follow, os.getpid())
        if own_process.get() and (pool := forks(count, set_up)):
            yield from on_forks(pool, function, tasks)
        else:
            yield from _on_new_processes(function, tasks, jobs)
    except KineticsError:
        raise
    except Exception as error:
        raise FitError(
            f"A worker failed ({type(error).__name__}: {error}). Try again with one job."
        ) from error


def _on_new_processes(
    function: Callable[[T], R], tasks: Sequence[T], jobs: int
) -> Generator[tuple[int, R], None, None]:
    from joblib import Parallel, delayed

    # Memory-mapped arrays would be read-only, for which numba compiles every kernel again.
    workers = Parallel(
        min(jobs, len(tasks)),
        "loky",
        return_as="generator_unordered",
        max_nbytes=None,
        initializer=_start_afresh,
        initargs=(os.getpid(),),
    )
    results = workers(delayed(_work)(function, *item) for item in enumerate(tasks))
    for result in results:
        try:
            yield result
        except GeneratorExit:
            with suppress(Cancelled):  # Merely closing it would make joblib print a warning.
                results.throw(Cancelled())
            raise
