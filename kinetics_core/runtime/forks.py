"""Workers that start as copies of the command's own process, and so have nothing to import."""

import gc
import multiprocessing
import os
import pickle
import signal
import sys
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextvars import Context
from typing import Any, TypeVar

import cloudpickle

T = TypeVar("T")
R = TypeVar("R")

_pools: dict[int, ProcessPoolExecutor] = {}


def can_fork(jobs: int = 0) -> bool:
    """A copy has only the thread that made it, so any other might leave it a lock for good."""
    alone = sys.platform == "linux" and len(os.listdir("/proc/self/task")) == 1
    return jobs in _pools or alone


def on_forks(
    function: Callable[[T], R], tasks: Sequence[T], jobs: int, set_up: Callable[[], object]
) -> Generator[tuple[int, R], None, None]:
    """Yield each task's position and result as soon as it is ready. The workers stay for more."""
    if jobs not in _pools:
        from . import compiler  # noqa: F401 - numba is then imported once, for all.

        gc.freeze()  # Or each worker's first search for garbage would copy every page.
        fork = multiprocessing.get_context("fork")
        _pools[jobs] = ProcessPoolExecutor(jobs, fork, _start, (set_up,))
    try:
        positions = {
            _pools[jobs].submit(_work, _Packed((function, task))): position
            for position, task in enumerate(tasks)
        }
        for future in as_completed(positions):
            yield positions.pop(future), future.result()
    except BaseException:
        for worker in multiprocessing.active_children():
            worker.kill()
        _pools.pop(jobs).shutdown()
        raise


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
    function, task = call
    return _Packed(Context().run(function, task))  # Without the parent's progress bar.
