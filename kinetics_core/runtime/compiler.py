"""How numba is asked to compile a kernel, and to find it again."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from zlib import crc32

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_OPTIONS: dict[str, Any] = {
    # Reordering sums lets them vectorise; infinities and NaN keep their meaning.
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


# What decides a kernel's machine code, besides its own file.
_SOURCES = tuple(
    crc32(Path(__file__).with_name(name).read_bytes())
    for name in ("compiler.py", "elementary.py", "jit.py")
)


class _Cache(FunctionCache):
    """Loads machine code without first importing all that numba needs to compile it."""

    def __init__(
        self, function: Callable[..., Any], allocates: bool, missed: Callable[[], None]
    ) -> None:
        super().__init__(function)
        self.allocates, self.missed = allocates, missed

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return super()._index_key(sig, codegen), _SOURCES

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        if self.allocates:
            rtsys.initialize(target_context)
        with suppress(OSError):
            if (found := self._load_overload(sig, target_context)) is not None:
                return found
        target_context.refresh()  # Now, so that a copy of this process need not do it too.
        self.missed()
        return None


def _with_room(call: Callable[..., Any], *arguments: Any) -> Any:
    return call(*arguments)


# Python keeps its frames in blocks of 16 kB, and gives one back to the system whenever it empties.
# numba's deep calls do that 80,000 times on first use. A large frame brings a large block.
_with_room.__code__ = _with_room.__code__.replace(co_stacksize=2**16)


def dispatcher(
    function: Callable[..., Any], options: Mapping[str, Any], compiling: Callable[[], None]
) -> Any:
    """Return a cached kernel, which calls `compiling` whenever the cache cannot serve it."""
    kernel: Any = numba.njit(function, **{**_OPTIONS, **options})
    if kernel is not function:  # As it is under NUMBA_DISABLE_JIT.
        kernel.compile = partial(_with_room, kernel.compile)
        try:
            kernel._cache = _Cache(function, options.get("_nrt", False), compiling)
        except RuntimeError:  # With nowhere to write a cache, each process compiles anew.
            compiling()
    return kernel
