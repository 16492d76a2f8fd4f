"""Standard output whose failures are errors of ours, as on a full disk."""

import errno
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any, TextIO


@contextmanager
def checked_stdout() -> Iterator[None]:
    """Raise `InputError` if what is printed cannot be written, unless its reader merely left."""
    stream: Any = _Checked(sys.stdout)
    with redirect_stdout(stream):
        try:
            yield
        finally:
            stream.flush()


class _Checked:
    def __init__(self, stream: TextIO | None) -> None:
        self.stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

    def write(self, text: str) -> Any:
        return self._attempt(lambda stream: stream.write(text))

    def flush(self) -> None:
        if self.stream:
            self._attempt(lambda stream: stream.flush())

    def _attempt(self, action: Callable[[TextIO], Any]) -> Any:
        try:
            if self.stream is None:
                raise OSError(errno.EBADF, "it is closed")
            return action(self.stream)
        except OSError as error:
            from kinetics_core.output import unwritable

            # What is still buffered would fail again, with a traceback, as Python exits.
            with suppress(OSError), open(os.devnull, "wb") as nowhere:
                if self.stream:
                    os.dup2(nowhere.fileno(), self.stream.fileno())
            if isinstance(error, BrokenPipeError):
                raise
            if sys.platform == "win32" and error.errno == errno.EINVAL:  # Its broken pipe.
                raise BrokenPipeError from error
            raise unwritable("standard output", error) from error
