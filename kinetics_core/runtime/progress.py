"""Progress reports and cancellation, private to the calling thread."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol

from ..errors import Cancelled

#: Called with what is being done, the steps finished and the steps in all.
Progress = Callable[[str, int, int], None]


class Flag(Protocol):
    """Anything like a `threading.Event`."""

    def is_set(self) -> bool: ...


_progress: ContextVar[Progress | None] = ContextVar("progress", default=None)
_cancel: ContextVar[Flag | None] = ContextVar("cancel", default=None)


@contextmanager
def monitored(progress: Progress | None = None, cancel: Flag | None = None) -> Iterator[None]:
    """Within this block, report to `progress`, and raise `Cancelled` once `cancel` is set."""
    reporting = _progress.set(progress or _progress.get())
    cancelling = _cancel.set(cancel or _cancel.get())
    try:
        yield
    finally:
        _progress.reset(reporting)
        _cancel.reset(cancelling)


def check_cancelled() -> None:
    """Raise `Cancelled` if the caller has asked to stop. Long loops call this."""
    if (flag := _cancel.get()) is not None and flag.is_set():
        raise Cancelled("The work was cancelled.")


def report_progress(label: str, done: int, total: int) -> None:
    """Tell the caller how far the work has come."""
    if progress := _progress.get():
        progress(label, done, total)
    check_cancelled()
