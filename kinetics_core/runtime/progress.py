"""Progress reports and cancellation, private to the calling thread."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, Protocol, Self

from ..errors import Cancelled


class Subject(NamedTuple):
    """The model being worked on, and its condition; several are joined by ` + `."""

    model: str | None = None
    condition: str | None = None


class Step(str):
    """What is being done, as `Fitting: cyton2, CpG`, with the same facts as fields."""

    stage: str
    model: str | None
    condition: str | None

    def __new__(cls, stage: str, subject: Subject | None = None) -> Self:
        model, condition = subject or Subject()
        names = ", ".join(filter(None, (model, condition)))
        step = super().__new__(cls, f"{stage}: {names}" if names else stage)
        step.stage, step.model, step.condition = stage, model, condition
        return step


#: Called with what is being done, the steps finished and the steps in all.
Progress = Callable[[Step, int, int], None]


class Flag(Protocol):
    """Anything like a `threading.Event`."""

    def is_set(self) -> bool: ...


_progress: ContextVar[Progress | None] = ContextVar("progress", default=None)
_cancel: ContextVar[Flag | None] = ContextVar("cancel", default=None)
_subject: ContextVar[Subject | None] = ContextVar("subject", default=None)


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


@contextmanager
def working_on(subject: Subject) -> Iterator[None]:
    """Within this block, name a model and a condition in every report."""
    token = _subject.set(subject)
    try:
        yield
    finally:
        _subject.reset(token)


def check_cancelled() -> None:
    """Raise `Cancelled` if the caller has asked to stop. Long loops call this."""
    if (flag := _cancel.get()) is not None and flag.is_set():
        raise Cancelled("The work was cancelled.")


def report_progress(label: str, done: int, total: int, subject: Subject | None = None) -> None:
    """Tell the caller how far the work has come."""
    if progress := _progress.get():
        progress(Step(label, subject or _subject.get()), done, total)
    check_cancelled()
