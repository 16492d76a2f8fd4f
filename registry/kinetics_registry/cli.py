"""The `kinetics` program: it finds the command, and turns errors into exit codes."""

from __future__ import annotations

import gc
import io
import os
import sys
from collections.abc import Sequence
from typing import Any

from kinetics_core.errors import KineticsError
from kinetics_core.runtime.progress import Step, monitored
from kinetics_core.runtime.tuning import own_process, tune_process

from .registry import Registry
from .stdout import checked_stdout


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit code: 2 for a mistake in the input.

    With no arguments it is the program itself, and tunes the process to suit.
    """
    if arguments is not None:
        return _run(list(arguments))
    tune_process()
    # The kernels run no faster for numba's usual third level, which takes a sixth longer.
    os.environ.setdefault("NUMBA_OPT", "2")
    for stream in (sys.stdout, sys.stderr):  # On Windows, a pipe's own encoding has no Greek.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    own_process.set(True)
    try:
        return _run(sys.argv[1:])
    finally:
        gc.freeze()  # Or else all that was imported is searched for garbage, at exit.


def _run(words: list[str]) -> int:
    registry, bar = Registry(), _ProgressBar()
    try:
        with monitored(bar), checked_stdout():
            registry.run_command(words)
    except KineticsError as error:
        bar.close()
        for problem in registry.problems:  # A broken plugin may be the cause.
            print(f"note: {problem}", file=sys.stderr)
        print(f"error: {error}", *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
        return 2
    except KeyboardInterrupt as error:
        bar.close()
        print("Interrupted.", *getattr(error, "__notes__", ()), file=sys.stderr)
        return 130
    except BrokenPipeError:  # As in `kinetics read FILE | head`.
        pass
    return 0


class _ProgressBar:
    """Shows the outermost piece of work on standard error, once it has taken a while."""

    def __init__(self) -> None:
        self.bar: Any = None
        self.stage = ""

    def __call__(self, step: Step, done: int, total: int) -> None:
        if self.bar is None and done < total and total > 1:
            from tqdm import tqdm

            tqdm.monitor_interval = 0  # Its thread would keep workers from being forked.
            pause = 0.1 if sys.stderr.isatty() else 5.0
            self.bar = tqdm(desc=step, total=total, delay=1.5, mininterval=pause, leave=False)
            self.stage = step.stage
        if self.bar is not None and step.stage == self.stage:
            self.bar.set_description_str(step, refresh=False)
            self.bar.update(done - self.bar.n)
            if done == total:
                self.close()

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
        self.bar = None
