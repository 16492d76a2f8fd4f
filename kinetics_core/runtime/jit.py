"""Compilation of inner loops, cached on disk. numba is imported when one first runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property, update_wrapper
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

_waiting: ContextVar[tuple[list[Callable[[], object]], ...]] = ContextVar("waiting", default=())


class _Kernel:
    """Stands for numba's dispatcher of a function, also to the kernels that call it."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        update_wrapper(self, function, updated=())
        self.py_func, self.options = function, options

    def __reduce__(self) -> tuple[Any, ...]:
        return _Kernel, (self.py_func, self.options)

    @cached_property
    def _dispatcher(self) -> Any:
        from .compiler import dispatcher

        return dispatcher(self.py_func, self.options, _compiling)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._dispatcher(*arguments, **named)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._dispatcher, name)


def compiled(function: F) -> F:
    """Compile a numerical function on first use. It fills arrays that it is given, and makes none.

    Making arrays, like NumPy's other functions, takes several times as long to compile as loops do.
    The cache notices edits to the function's own file and to `elementary`, so it should call
    compiled functions of no other file.
    """
    return cast(F, _Kernel(function, {"nogil": True, "_nrt": False}))


def allocating(function: F) -> F:
    """Compile a function that makes arrays or draws random numbers."""
    return cast(F, _Kernel(function, {"nogil": True, "_nrt": True}))


def subroutine(function: F) -> F:
    """Compile a function that only compiled ones call.

    First use runs one copy of it and later uses another, so its arithmetic is never reordered.
    """
    return cast(F, _Kernel(function, {"no_cpython_wrapper": True, "fastmath": False}))


def merged(function: F) -> F:
    """Compile a formula once, and make it part of each loop that uses it."""
    return cast(F, _Kernel(function, {"no_cpython_wrapper": True, "forceinline": True}))


def inlined(function: F) -> F:
    """Compile a step into its caller. For a step with one caller, that is the quickest way."""
    return cast(F, _Kernel(function, {"inline": "always"}))


def _compiling() -> None:
    for pending in _waiting.get():
        if pending:
            pending.pop()()


@contextmanager
def on_first_compilation(act: Callable[[], object]) -> Iterator[None]:
    """Call `act` once if anything has to be compiled inside this block."""
    token = _waiting.set((*_waiting.get(), [act]))
    try:
        yield
    finally:
        _waiting.reset(token)
