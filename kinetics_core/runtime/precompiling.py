"""Compiling on a second core, which numba's own lock denies to threads.

When a run first has to compile, another process starts on the kernels that it will need later.
The two share nothing but numba's cache, so a run neither waits for a rehearsal nor depends on it.
"""

import gc
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import Context

from .jit import on_first_compilation
from .parallel import worker_count
from .tuning import own_process

_PROGRAM = "import gc, pickle, sys; gc.disable(); pickle.load(sys.stdin.buffer)()"


@contextmanager
def rehearsing(work: Callable[[], object]) -> Iterator[None]:
    """If this block has to compile, call `work` in another process until the block ends."""

    def start() -> None:
        from .forks import can_fork

        if worker_count(-1) > 1:
            with suppress(Exception):  # Not every model pickles.
                (_in_a_copy if can_fork() else _in_a_new_process)(work, stack)

    with ExitStack() as stack:
        if own_process.get():
            stack.enter_context(on_first_compilation(start))
        yield


def _in_a_copy(work: Callable[[], object], stack: ExitStack) -> None:
    from multiprocessing import get_context

    def quietly() -> None:
        gc.disable()
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        Context().run(work)

    (process := get_context("fork").Process(target=quietly)).start()
    stack.callback(process.join)
    stack.callback(process.kill)


def _in_a_new_process(work: Callable[[], object], stack: ExitStack) -> None:
    import subprocess
    import tempfile

    with tempfile.TemporaryFile() as file:
        pickle.dump(work, file)
        file.seek(0)
        words, nowhere = [sys.executable, "-P", "-c", _PROGRAM], subprocess.DEVNULL
        process = subprocess.Popen(words, stdin=file, stdout=nowhere, stderr=nowhere)
    stack.enter_context(process)
    stack.callback(process.kill)
