"""Settings for a process that is all ours: the command's own, or a worker. A host keeps its own."""

import gc
import os
import sys
from contextvars import ContextVar
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import LazyLoader
from typing import Any

#: Whether this is the command's own process. A host may not want copies of itself, and its
#: `sys.executable` may not be Python.
own_process = ContextVar("own_process", default=False)


def tune_process() -> None:
    """Call this before NumPy is imported."""
    # The matrices are small: threads would only spin, and `--jobs` uses the cores better.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Searching the imported libraries for garbage would take a fifth of a short run. So the first
    # search waits until a run has proved long.
    gc.set_threshold(700_000)
    gc.callbacks.append(lambda *_: gc.set_threshold(50_000))
    # Having freed a block of this size, glibc keeps as much for the next arrays, where it would
    # otherwise hand their pages back to the system and fault them in again, at every step.
    bytes(2**24)
    sys.meta_path.insert(0, _Unused())


class _Unused:
    """Puts off the parts of NumPy that SciPy imports only to list them: half of its start-up."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in ("numpy.f2py", "numpy.testing") else None
        if spec and spec.loader:
            spec.loader = LazyLoader(spec.loader)
        return spec
