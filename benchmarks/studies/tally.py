"""The command line of studies that count how often something holds."""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from kinetics_core.runtime.streams import stream

Study = Callable[[np.random.Generator], Iterator[tuple[str, bool]]]


def run(about: str | None, simulated: Sequence[Study], real: Callable[[Path], None]) -> None:
    """Repeat one of the simulated studies and print its shares, or run the one on real data."""
    studies = {study.__name__: study for study in simulated}
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("study", choices=[*studies, real.__name__.replace("_", "-")])
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--data", type=Path, default=Path("."))
    arguments = parser.parse_args()
    if arguments.study not in studies:
        return real(arguments.data)
    outcomes = defaultdict(list)
    for number in range(arguments.runs):
        for name, outcome in studies[arguments.study](stream(0, arguments.study, str(number))):
            outcomes[name].append(outcome)
    for name, found in outcomes.items():
        print(f"{name}: {np.mean(found):.1%} of {len(found)}")
