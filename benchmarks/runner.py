"""Timing one module of cases: its calls in a process of their own, and then its commands."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from .case import Case
from .measure import Cost, of_call, of_first_use, of_process, repeated, typical

SCALES = (1, 10)
#: The module that times real files, and so has no scale.
REAL = "real"
CALL, COMMAND = "Python", "command"


@dataclass
class Row:
    """One case by one route, with its cost at each scale."""

    module: str
    name: str
    route: str
    group: str = ""
    words: dict[int, list[str]] = field(default_factory=dict)
    costs: dict[int, Cost] = field(default_factory=dict)
    failure: str = ""
    first_use: bool = False


def timed(module: str, pattern: str, data: Path | None) -> Iterator[Row]:
    """Yield the rows of a module's cases whose names match a pattern."""
    with TemporaryDirectory() as folder:
        try:
            with ProcessPoolExecutor(1, get_context("spawn")) as worker:
                rows = worker.submit(_time_calls, module, pattern, data, Path(folder)).result()
        except Exception as error:
            rows = [Row(module, "making the inputs", CALL, failure=repr(error))]
        for row in rows:
            measure = of_first_use if row.first_use else of_process
            try:
                for scale, words in row.words.items():
                    program = [sys.executable, "-m", "kinetics_registry", *words]
                    row.costs[scale] = repeated(partial(measure, program))
            except RuntimeError as error:
                row.failure = str(error)
            yield row


def _time_calls(module: str, pattern: str, data: Path | None, folder: Path) -> list[Row]:
    rows: dict[tuple[str, int, str], Row] = {}
    for scale in SCALES[:1] if module == REAL else SCALES:
        (inputs := folder / str(scale)).mkdir()
        if module == REAL:
            cases = import_module("benchmarks.real").cases(inputs, data)
        else:
            cases = import_module(f"benchmarks.cases.{module}").cases(inputs, scale)
        seen: Counter[str] = Counter()
        for case in cases:
            seen[shape := re.sub(r"\d[\d,]*", "#", case.name)] += 1
            for route in (CALL,) * bool(case.call) + (COMMAND,) * bool(case.command):
                key = shape, seen[shape], route
                if scale == 1 and re.search(pattern, case.name):
                    rows[key] = Row(module, case.name, route, case.group if route == CALL else "")
                if key in rows:
                    _fill(rows[key], case, scale)
    return list(rows.values())


def _fill(row: Row, case: Case, scale: int) -> None:
    if row.route == COMMAND:
        row.words[scale] = [str(word) for word in case.command]
        row.first_use = case.first_use
        return
    calls = [case.call] if callable(case.call) else case.call
    try:
        if scale == 1:
            calls[0]()  # Imports, and loads or compiles the kernels.
        if len(calls) == 1:
            row.costs[scale] = repeated(partial(of_call, calls[0]))
        else:
            row.costs[scale] = typical([of_call(call) for call in calls])
    except Exception as error:
        row.failure = repr(error)
