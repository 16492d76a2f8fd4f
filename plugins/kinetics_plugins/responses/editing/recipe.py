"""What is asked of a surrogate, as plain data, and the training that follows from it."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import attrs

from kinetics_core import InputError
from kinetics_core.command import Host
from kinetics_core.output import csv_text
from kinetics_core.report import Part, Section, Text
from kinetics_core.surrogate import Runs

from ...sbml.document import Symbol
from ..assay import MAX_RUNS, MIN_RUNS
from ..choosing import train
from ..report import accuracy
from ..sampling import sample


def usual_range(symbol: Symbol) -> list[float]:
    """A species runs up from nothing, and a parameter tenfold to either side of its value."""
    value = float(f"{symbol.value or 0:.3g}")
    if symbol.is_species or value <= 0:
        return sorted([0.0, 2 * value if value < 0 else value or 1.0])
    return [float(f"{value / 10:.3g}"), float(f"{value * 10:.3g}")]


class Outcome(NamedTuple):
    """The files of the surrogate and of its runs, and what to say of its accuracy."""

    surrogate: str
    runs: str
    parts: list[Part]


@attrs.frozen
class Recipe:
    """Each input's range, and the outputs, which are read at `time` or else once they settle."""

    inputs: Mapping[str, Sequence[float]] = attrs.field(factory=dict)
    outputs: Sequence[str] = attrs.field(factory=list)
    time: float | None = None
    points: int = 100
    distil: bool = False

    @property
    def read(self) -> list[str]:
        return [name if self.time is None else f"{name}@{self.time:.12g}" for name in self.outputs]

    def plain(self) -> dict[str, Any]:
        return attrs.asdict(self)

    def trained(self, host: Host, file: Path) -> Outcome:
        if not MIN_RUNS <= self.points <= MAX_RUNS:
            raise InputError(f"A surrogate needs from {MIN_RUNS} to {MAX_RUNS:,} runs.")
        runs = sample(host, file, self.inputs, self.read, points=self.points)
        results, predictor, _ = train(host, runs, distil=self.distil or None)
        warnings = [Text(str(text), "warning") for text in results.best().warnings]
        table = csv_text(runs.assay.table(runs))
        parts = accuracy(results)
        details = Section("Errors in detail", [p for p in parts if not isinstance(p, Text)], True)
        said = [part for part in parts if isinstance(part, Text)]
        return Outcome(predictor.to_json(), table, [*said, *warnings, details])

    def commands(self, file: Path) -> str:
        """Return the commands that make the same surrogate."""
        ranges = [f"{name}={low:.12g}:{high:.12g}" for name, (low, high) in self.inputs.items()]
        sampling = [file.name, "--input", *ranges, "--output", *self.read]
        training = ["--inputs", ",".join(self.inputs), "--outputs", ",".join(self.read)]
        training += ["--distil"] * self.distil
        return (
            f"kinetics surrogate sample {shlex.join(sampling)} --points {self.points} > runs.csv\n"
            f"kinetics surrogate train runs.csv {shlex.join(training)} --out surrogate.json"
        )


def solved(host: Host, file: Path, at: Mapping[str, float], outputs: Sequence[str]) -> list[float]:
    """Return the equations' own outputs at some inputs."""
    runs = Runs.of(sample(host, file, list(at), outputs, rows=[list(at.values())]))
    return list(runs.y[0])
