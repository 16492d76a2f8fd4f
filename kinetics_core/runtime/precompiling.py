"""Compiling on a second core, which numba's own lock denies to threads.

When a run first has to compile, another process starts on the kernels that it will need later.
The two share nothing but numba's cache, so a run neither waits for a rehearsal nor depends on it.
"""

import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from .jit import on_first_compilation, spare_core
from .parallel import worker_count

_PROGRAM = "import gc, pickle, sys; gc.disable(); pickle.load(sys.stdin.buffer)()"


@contextmanager
def rehearsing(work: Callable[[], object]) -> Iterator[None]:
    """If this block has to compile, call `work` in another process until the block ends."""

    def start() -> None:
        if worker_count(-1) < 2:
            return
        with suppress(Exception), tempfile.TemporaryFile() as file:  # Not every model pickles.
            pickle.dump(work, file)
            file.seek(0)
            words, nowhere = [sys.executable, "-P", "-c", _PROGRAM], subprocess.DEVNULL
            process = subprocess.Popen(words, stdin=file, stdout=nowhere, stderr=nowhere)
            stack.enter_context(process)
            stack.callback(process.kill)

    with ExitStack() as stack:
        if spare_core.get():
            stack.enter_context(on_first_compilation(start))
        yield
