"""The one place where work is spread over processes."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from .errors import InputError
from .progress import report_progress

T = TypeVar("T")
R = TypeVar("R")

MAX_JOBS = 512


def worker_count(jobs: int) -> int:
    """Check a number of workers, and resolve −1 to every core."""
    if type(jobs) is not int or not (jobs == -1 or 1 <= jobs <= MAX_JOBS):
        raise InputError(f"jobs is {jobs!r}; give 1 to {MAX_JOBS} workers, or -1 for every core.")
    if jobs > 0:
        return jobs
    from joblib import effective_n_jobs

    return int(effective_n_jobs(jobs))


def map_tasks(
    function: Callable[[T], R], tasks: Sequence[T], label: str, jobs: int = 1
) -> Iterator[R]:
    """Yield `function(task)` in the tasks' order, reporting progress under `label`.

    Use it at the outermost level only. Each task must carry its own random stream, so that
    results do not depend on `jobs`; −1 means every core.
    """
    results: Iterator[R]
    if worker_count(jobs) == 1 or len(tasks) < 2:
        results = map(function, tasks)
    else:
        from joblib import Parallel, delayed

        results = Parallel(jobs, return_as="generator")(map(delayed(function), tasks))
    report_progress(label, 0, len(tasks))
    for done, result in enumerate(results, 1):
        yield result
        report_progress(label, done, len(tasks))
