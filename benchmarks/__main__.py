"""Time every feature, on a usual input and on one ten times its size, and print Markdown.

Python calls are timed warm, and commands with their start-up. The exit code is 1 if a case failed.
"""

import argparse
import os
import pkgutil
import platform
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import cases, named, table
from .runner import REAL, Row, timed


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add, modules = parser.add_argument, [m.name for m in pkgutil.iter_modules(cases.__path__)]
    add(
        "--only",
        default="",
        metavar="PATTERN",
        help="MODULE or MODULE/CASE, each a regular expression, as in models/weibull; "
        f"the modules are {', '.join(modules)} and, with --data, {REAL}",
    )
    add("--data", type=Path, metavar="FOLDER", help="also time the public files in this folder")
    add(
        "--peer",
        metavar="COMMAND",
        help="runs the Cyton Solver's default fit of SH1.119, and prints its CPU seconds last",
    )
    arguments = parser.parse_args()
    if arguments.data and not arguments.data.is_dir():
        parser.error(f"{arguments.data} is not a folder")
    if arguments.peer and not arguments.data:
        parser.error("--peer needs --data, for the file that both programs fit")
    which, _, pattern = arguments.only.partition("/")
    try:
        re.compile(pattern)
        modules = [m for m in [REAL] * bool(arguments.data) + modules if re.search(which, m)]
    except re.error as error:
        parser.error(f"--only {arguments.only} is not a regular expression: {error}")

    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # As the `kinetics` program does.
    try:
        peer = _peer_seconds(arguments.peer) if arguments.peer else None
    except (OSError, ValueError, IndexError, subprocess.CalledProcessError) as error:
        parser.error(f"--peer must succeed and print its CPU seconds last: {error}")
    print(f"Python {platform.python_version()}, {platform.platform()}, {os.cpu_count()} cores\n")
    print(table.HEADER, flush=True)
    rows = []
    for module in modules:
        for row in timed(module, pattern, arguments.data):
            rows.append(row)
            print(table.line(row), flush=True)
    if not rows:
        parser.error(f"no case matches {arguments.only}")
    print()
    for sentence in (*table.findings(rows), *_comparisons(rows, peer)):
        print("-", sentence)
    return int(any(row.failure for row in rows))


def _peer_seconds(command: str) -> float:
    done = subprocess.run(shlex.split(command), stdout=subprocess.PIPE, text=True, check=True)
    return float(done.stdout.split()[-1])


def _comparisons(rows: Sequence[Row], peer: float | None) -> Iterator[str]:
    costs = {row.name: row.costs[1] for row in rows if row.module == REAL and row.costs}
    for name, (one, two) in named.BATCHES.items():
        if one in costs and two in costs:
            gain = costs[one].wall / costs[two].wall
            yield f"On {name}, two workers are {gain:.2f} times as fast as one, by the clock."
    for name in (named.CYTON2, named.COMPARE, named.BOOTSTRAP):
        if peer and name in costs:
            yield f"The peer's fit, {peer:.3g} s, is {peer / costs[name].cpu:.1f} times: {name}."
    if peer and named.FIRST_USE in costs:
        yield f"By the clock, first use takes {costs[named.FIRST_USE].wall / peer:.2f} of that fit."


if __name__ == "__main__":
    sys.exit(main())
