"""Work in the background, which reports its progress and can be cancelled."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from kinetics_core.errors import KineticsError
from kinetics_core.runtime.progress import Step, monitored

T = TypeVar("T")

_log = logging.getLogger(__name__)


class Job:
    """One piece of work. `share` is how much of its outermost stage is done, if that is known."""

    def __init__(self, label: str) -> None:
        self.label, self.stop = label, threading.Event()
        self.share: float | None = None
        self.began, self._stage = time.monotonic(), ""

    async def run(self, function: Callable[[], T]) -> T:
        """Call a function in a thread that does not keep the program from ending."""
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()

        def work() -> None:
            import numpy as np

            try:
                with monitored(self._report, self.stop), np.errstate(all="ignore"):
                    future.set_result(function())
            except (Exception, SystemExit) as error:
                future.set_exception(explained(error))

        threading.Thread(target=work, daemon=True).start()
        try:
            return await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            self.stop.set()
            raise

    def _report(self, step: Step, done: int, total: int) -> None:
        self._stage = self._stage or step.stage
        if step.stage == self._stage:
            self.label, self.share = f"{step} ({done} of {total})", done / max(total, 1)
            if done == total:
                self._stage = ""


def explained(error: BaseException) -> KineticsError:
    """Return an error that is fit to show. The details of an unforeseen one go to the terminal."""
    if isinstance(error, KineticsError):
        return error
    _log.error("An unforeseen error.", exc_info=error)
    return KineticsError(
        f"This could not be done ({type(error).__name__}: {error}). Your work is kept, and the "
        "terminal has the details."
    )
