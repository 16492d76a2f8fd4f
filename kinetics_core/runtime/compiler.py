"""How numba is asked to compile a kernel, and to find it again."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_OPTIONS: dict[str, Any] = {
    # Reordering sums lets them vectorise; infinities and NaN keep their meaning.
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


class _Cache(FunctionCache):
    """Loads machine code without first importing all that numba needs to compile it."""

    def __init__(self, function: Callable[..., Any], missed: Callable[[], None]) -> None:
        super().__init__(function)
        self.missed = missed

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with suppress(OSError):
            if (found := self._load_overload(sig, target_context)) is not None:
                return found
        self.missed()
        return None


def dispatcher(
    function: Callable[..., Any], options: Mapping[str, Any], compiling: Callable[[], None]
) -> Any:
    """Return a cached kernel, which calls `compiling` whenever the cache cannot serve it."""
    kernel: Any = numba.njit(function, **_OPTIONS, **options)
    if kernel is not function:  # As it is under NUMBA_DISABLE_JIT.
        try:
            kernel._cache = _Cache(function, compiling)
        except RuntimeError:  # With nowhere to write a cache, each process compiles anew.
            compiling()
    return kernel
