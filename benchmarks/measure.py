"""CPU time, wall time and peak memory of a call or of a process. Needs Linux or macOS."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

from .case import Call

# Quick things are repeated, until they have had this many seconds or this many runs.
_ENOUGH_SECONDS, _ENOUGH_RUNS = 0.6, 9
_PER_MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10


class Cost(NamedTuple):
    """Seconds of CPU and of the clock, and the most megabytes resident."""

    cpu: float
    wall: float
    memory: float


def typical(costs: Sequence[Cost]) -> Cost:
    """Return the median times, and the largest peak."""
    cpu, wall, memory = zip(*costs)
    return Cost(median(cpu), median(wall), max(memory))


def repeated(measure: Callable[[], Cost]) -> Cost:
    costs = [measure()]
    while sum(cost.cpu for cost in costs) < _ENOUGH_SECONDS and len(costs) < _ENOUGH_RUNS:
        costs.append(measure())
    return typical(costs)


def of_call(call: Call) -> Cost:
    """Measure one call. Its memory includes all that this process already holds."""
    with suppress(OSError):  # Only Linux can forget an earlier peak.
        Path("/proc/self/clear_refs").write_text("5")
    cpu, wall = time.process_time(), time.perf_counter()
    call()
    cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    return Cost(cpu, wall, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / _PER_MEGABYTE)


def of_first_use(words: Sequence[str]) -> Cost:
    """Measure a process that finds nothing compiled."""
    with tempfile.TemporaryDirectory() as cache:
        return of_process(words, cache)


def of_process(words: Sequence[str], cache: str = "") -> Cost:
    """Measure a process and its workers; with numba's own cache, again if it had to compile.

    A child's peak memory starts at its parent's, so call this from a small process.
    """
    variables = os.environ | {"NUMBA_CACHE_DIR": cache} if cache else None
    for _ in range(1 if cache else 2):
        with tempfile.TemporaryFile("w+", errors="replace") as errors:
            start = time.perf_counter()
            process = subprocess.Popen(
                words, stdout=subprocess.DEVNULL, stderr=errors, env=variables
            )
            _, status, used = os.wait4(process.pid, 0)
            wall = time.perf_counter() - start
            process.returncode = os.waitstatus_to_exitcode(status)
            errors.seek(0)
            said = errors.read()
        if process.returncode:
            raise RuntimeError(f"exit {process.returncode}: {said.strip()[-300:]}")
        if "Compiling" not in said:
            break
    return Cost(used.ru_utime + used.ru_stime, wall, used.ru_maxrss / _PER_MEGABYTE)
