"""The one place where work is spread over processes."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from .progress import report_progress

T = TypeVar("T")
R = TypeVar("R")


def map_tasks(
    function: Callable[[T], R], tasks: Sequence[T], label: str, jobs: int = 1
) -> Iterator[R]:
    """Yield `function(task)` in the tasks' order, reporting progress under `label`.

    Use it at the outermost level only. Each task must carry its own random stream, so that
    results do not depend on `jobs`; −1 means every core.
    """
    results: Iterator[R]
    if jobs == 1 or len(tasks) < 2:
        results = map(function, tasks)
    else:
        from joblib import Parallel, delayed

        results = Parallel(jobs, return_as="generator")(map(delayed(function), tasks))
    report_progress(label, 0, len(tasks))
    for done, result in enumerate(results, 1):
        yield result
        report_progress(label, done, len(tasks))
