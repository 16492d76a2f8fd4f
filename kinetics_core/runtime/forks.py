"""Workers that start as copies of the command's own process, and so have nothing to import."""

import gc
import multiprocessing
import os
import pickle
import signal
import sys
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextvars import Context
from typing import Any, TypeVar

import cloudpickle

T = TypeVar("T")
R = TypeVar("R")

_MOST_TOGETHER = 6
#: The one pool, if there is one, under its number of workers.
_pools: dict[int, ProcessPoolExecutor] = {}


def can_fork() -> bool:
    """A copy has only the thread that made it, so any other might leave it a lock for good."""
    return sys.platform == "linux" and len(os.listdir("/proc/self/task")) == 1


def forks(count: int, set_up: Callable[[], object]) -> ProcessPoolExecutor | None:
    """Return at least so many workers, which stay for more; None if this process cannot fork."""
    if _pools and max(_pools) < count:
        _pools.popitem()[1].shutdown()
        for _ in range(200):  # The system lists the pool's threads for a moment longer.
            if can_fork():
                break
            time.sleep(0.001)
    if not _pools and can_fork():
        from . import compiler  # noqa: F401 - numba is then imported once, for all.

        gc.freeze()  # Or each worker's first search for garbage would copy every page.
        fork = multiprocessing.get_context("fork")
        _pools[count] = ProcessPoolExecutor(count, fork, _start, (set_up,))
    return next(iter(_pools.values()), None)


def on_forks(
    pool: ProcessPoolExecutor, function: Callable[[T], R], tasks: Sequence[T]
) -> Generator[tuple[int, R], None, None]:
    """Yield each task's position and result as soon as it is ready."""
    try:
        runs = {pool.submit(_work, _Packed((function, tasks[r]))): r for r in _runs(len(tasks))}
        for future in as_completed(runs):
            yield from enumerate(future.result(), runs.pop(future).start)
    except BaseException:
        for worker in multiprocessing.active_children():
            worker.kill()
        _pools.clear()
        pool.shutdown()
        raise


def _runs(count: int) -> Iterator[slice]:
    """Neighbours share their data, so they travel together until few tasks are left."""
    start = 0
    while start < count:
        size = min(max((count - start) // (6 * max(_pools)), 1), _MOST_TOGETHER)
        yield slice(start, start := start + size)


class _Packed:
    """Arrives as its content, even if that holds classes from a model file or from `__main__`."""

    def __init__(self, content: object) -> None:
        self.content = content

    def __reduce__(self) -> tuple[Any, ...]:
        return pickle.loads, (cloudpickle.dumps(self.content),)


def _start(set_up: Callable[[], object]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent says so, and ends its workers.
    set_up()


def _work(call: Any) -> Any:
    function, tasks = call
    return _Packed(Context().run(list, map(function, tasks)))  # Without the parent's progress bar.
