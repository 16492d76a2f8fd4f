"""Compilation of inner loops, cached on disk."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event
from numba.core.runtime import rtsys

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {
    # Reordering sums lets them vectorise; infinities and NaN keep their meaning.
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


class _Cache(caching.FunctionCache):
    """Loads machine code without first importing all that numba needs to compile it."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with suppress(OSError):
            return self._load_overload(sig, target_context)


def compiled(function: F) -> F:
    """Compile a numerical function on first use.

    The cache notices edits to the function's own file only, so a compiled function should call
    no compiled function of another file.
    """
    kernel = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # With nowhere to write a cache, each process compiles anew.
        kernel._cache = _Cache(function)
    return cast(F, kernel)


def subroutine(function: F) -> F:
    """Compile a function that only `compiled` ones call."""
    return cast(F, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined(function: F) -> F:
    """Compile a step into its caller. For a step with one caller, that is the quickest way."""
    return cast(F, numba.njit(inline="always", **_OPTIONS)(function))


class _FirstCompilation(event.Listener):
    def __init__(self, announce: Callable[[], None]) -> None:
        self.pending = [announce]

    def on_start(self, event: Any) -> None:
        if self.pending:
            self.pending.pop()()

    def on_end(self, event: Any) -> None:
        pass


@contextmanager
def on_first_compilation(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` once if anything has to be compiled inside this block."""
    with event.install_listener("numba:compile", _FirstCompilation(announce)):
        yield
