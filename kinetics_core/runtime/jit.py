"""Compilation of inner loops, cached on disk."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])

# Reordering sums lets them vectorise; infinities and NaN keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def compiled(function: F) -> F:
    """Compile a numerical function on first use.

    The cache notices edits to the function's own file only, so a compiled function should call
    no compiled function of another file.
    """
    kernel = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function)
    with suppress(RuntimeError):  # With nowhere to write a cache, each process compiles anew.
        kernel.enable_caching()
    return cast(F, kernel)


def inlined(function: F) -> F:
    """Compile a small step of a `compiled` function into its callers."""
    return cast(F, numba.njit(fastmath=_FAST_MATH, error_model="numpy", forceinline=True)(function))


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
