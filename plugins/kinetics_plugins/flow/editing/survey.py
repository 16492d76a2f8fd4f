"""An experiment's wells and events, as far as they can be read even while an option is wrong."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import attrs
import numpy as np

from kinetics_core import Dataset, InputError
from kinetics_core.arrays import Array
from kinetics_core.options import options_of
from kinetics_core.saving.files import File
from kinetics_core.tables.source import Source

from ..assay import DyeHistograms
from ..events import EventFile, Events, open_samples
from ..files.channels import Channel
from ..files.spillover import read_spillover
from ..gating.gates import Ranges, parse_gate
from ..gating.kinds import IN_POPULATION, OFF_SCALE
from ..gating.loading import Storage
from ..gating.strategy import GATES, Choices, Gating
from ..reader import SampleSheet
from ..samples.sheet import is_sheet
from ..samples.sources import find_samples, holds_events
from ..samples.wells import Samples, Well
from ..wells import AnalysedWells
from ..workspace.counting import files_in
from ..workspace.document import read_workspace

_DYES = re.compile(
    r"\b(cfse|cfda|ct[vbyr]|ctfr|cpd\d*|vpd\d*|pkh ?\d+)\b|cell ?(trace|vue)|tag-?it|prolif", re.I
)
#: So many of a well's events are drawn.
_DRAWN = 6000
_LARGEST_SHEET = 1_000_000


@lru_cache(4096)
def _events_in(path: Path) -> EventFile | None:
    """Open a file of events, or the first one that a sample sheet lists."""
    with suppress(InputError, OSError):
        if holds_events(source := Source(path), None):
            return open_samples(path)[0]
        if path.stat().st_size < _LARGEST_SHEET and is_sheet(source, False):
            return find_samples([source], None, None, ()).samples.wells[0].file
    return None


def paths_of(given: Iterable[Any]) -> list[Path]:
    return [own.path for item in given for own in files_in(File.of(item)) if own.path]


def first_file(given: Iterable[Any]) -> EventFile | None:
    return next(filter(None, map(_events_in, paths_of(given))), None)


def named_dye(channels: Sequence[Channel]) -> str | None:
    """Return the one channel that is named for a division dye, if there is one."""
    found = [c for c in fluorescence(channels) if _DYES.search(" ".join(c).replace("_", " "))]
    return (found[0].stain or found[0].name) if len(found) == 1 else None


def fluorescence(channels: Sequence[Channel]) -> list[Channel]:
    """Leave out scatter and time, and the height and width of pulses whose area is there."""
    names = {channel.name for channel in channels}
    return [
        channel
        for channel in channels
        if not re.match(r"$|fs(c|\b)|ss(c|\b)|time|event|forward|side", channel.name, re.I)
        and not (channel.name[-2:] in ("-H", "-W") and f"{channel.name[:-1]}A" in names)
    ]


def analysis_of(data: Dataset | None) -> AnalysedWells | None:
    known = data is not None and isinstance(data.assay, DyeHistograms)
    return AnalysedWells.of(data) if known and data is not None else None


def key_of(well: Well) -> str:
    """Name a well as `per_well` does."""
    return ", ".join(filter(None, (well.file.label, well.population)))


@attrs.frozen
class Viewer(SampleSheet):
    """The reader, made to hand over one well's events."""

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Viewer":
        declared = options_of(SampleSheet)
        return cls(**{k: declared[k].checked(v) for k, v in options.items() if k in declared})

    @property
    def steps(self) -> float | None:
        """How many of the files' units make a decade, if they hold logarithms."""
        return self._per_decade

    def samples(self, given: Iterable[Any]) -> Samples:
        return self.wells([Source(path) for path in paths_of(given)]).samples

    def choices(self, samples: Samples) -> Choices:
        return self._choices(samples)

    def events(self, well: Well, choices: Choices, channels: Iterable[str]) -> Events:
        """Return some evenly spread events of the well's population."""
        wanted = Ranges(tuple((name, -np.inf, np.inf) for name in channels))
        matrix = self.compensate and (self.spillover is None or read_spillover(self.spillover))
        storage = Storage(self._per_decade, matrix)
        events = storage.load(well, attrs.evolve(choices, gates=[{"cells": wanted}]), 0).events
        rows = np.flatnonzero(events.get(IN_POPULATION, np.ones_like(events[OFF_SCALE])))
        if not len(rows):
            raise InputError(f"{key_of(well)} has no events.", option="population")
        some = rows[np.linspace(0, len(rows) - 1, min(len(rows), _DRAWN)).astype(int)]
        return {name: values[some] for name, values in events.items()}


@attrs.frozen(eq=False, slots=False)
class Survey:
    """Each well's `gates` as options' values, and its events by kind if they could be sorted.

    `rows` gives the wells' places in `analysed`, which leaves out the unstained ones.
    """

    viewer: Viewer
    samples: Samples
    choices: Choices
    gates: Sequence[Mapping[str, Any]]
    tally: Mapping[int, Array]
    analysed: AnalysedWells | None = None
    rows: Mapping[int, int] = attrs.field(factory=dict)

    @cached_property
    def keys(self) -> list[str]:
        return list(map(key_of, self.samples.wells))

    @cached_property
    def order(self) -> list[int]:
        """The wells, with the doubtful ones first."""
        return sorted(self.rows or range(len(self.keys)), key=lambda well: not self.flags(well))

    def flags(self, well: int) -> list[str]:
        flag = str(self.analysed.flag[self.rows[well]]) if self.analysed else ""
        return flag.split("; ") if flag else []

    def title(self, well: int) -> str:
        """Say what a well is: its condition, harvest and replicate."""
        own = self.samples
        parts = [str(own.condition[well]), f"{own.time[well]:g} h" * bool(own.time.any())]
        same = (own.condition == own.condition[well]) & (own.time == own.time[well])
        return ", ".join(filter(None, [*parts, str(own.replicate[well]) * int(same.sum() > 1)]))

    def everywhere(self, channel: str) -> Array:
        """Return some values of a channel from all wells, if gating has looked at it."""
        wells = self.analysed.picture["wells"] if self.analysed else ()
        return np.concatenate([[], *(own["values"].get(channel, ()) for own in wells)])

    def gating(self, well: int) -> Gating:
        parsed = {name: parse_gate(spec, name) for name, spec in self.gates[well].items()}
        return Gating({n: gate for n, gate in parsed.items() if gate}, light=self.choices.light)

    def events(self, well: int, channels: Iterable[str]) -> Events:
        gated = (name for gate in self.gating(well).gates.values() for name in gate.channels)
        return self.viewer.events(self.samples.wells[well], self.choices, [*channels, *gated])


def survey(options: Mapping[str, Any], data: Dataset | None) -> Survey:
    """Take the gates from the data if those could be read, and otherwise find what can be found."""
    viewer = Viewer.of(options)
    samples = viewer.samples(options["data"])
    choices = viewer.choices(samples)
    gates = [{n: own[n].spec() for n in GATES if n in own} for own in choices.gates]
    if analysed := analysis_of(data):
        rows = {int(well): row for row, well in enumerate(np.flatnonzero(~samples.unstained))}
        for well, row in rows.items():
            gates[well] = analysed.picture["wells"][row]["gates"]
        tally = dict(zip(rows, analysed.events))
        return Survey(viewer, samples, choices, gates, tally, analysed, rows)
    with suppress(InputError):
        found = viewer.gated(samples)
        gates = [own["gates"] for own in found.picture["wells"]]
        return Survey(viewer, samples, choices, gates, dict(enumerate(found.tally)))
    return Survey(viewer, samples, choices, gates, {})


def glimpse(options: Mapping[str, Any]) -> dict[str, Events]:
    """Return the fluorescence of an early, a middle and a late well, to choose the dye by."""
    plain = {k: v for k, v in options.items() if k not in ("dye", "workspace", "population")}
    viewer = Viewer.of(plain)
    samples = viewer.samples(options["data"])
    order = np.argsort(samples.time, kind="stable")
    found = {}
    for i in order[:: max(len(order) // 3, 1)][:3].tolist():
        well = samples.wells[i]
        names = [channel.name for channel in fluorescence(well.file.channels)]
        found[well.file.label] = viewer.events(well, Choices(None, (), None, None, []), names)
    return found


class Branch(NamedTuple):
    """A population: the shortest `name` that means it alone, and its events in all files."""

    title: str
    name: str
    depth: int
    events: int


def populations(workspace: Any) -> dict[str, Branch]:
    """Return a workspace's populations by path, each after its parent."""
    every = [
        own for sample in read_workspace(workspace).samples for own in sample.populations.values()
    ]
    counts, lines = Counter[str](), dict[str, list[str]]()
    for own in every:
        counts[own.path] += own.count or 0
        lines[own.path] = [*lines.get(own.parent, ()), own.path.removeprefix(f"{own.parent}/")]
    found = {}
    for path, line in lines.items():
        endings = ("/".join(line[start:]) for start in reversed(range(len(line))))
        alone = (e for e in endings if sum(f"/{p}".endswith(f"/{e}") for p in lines) == 1)
        found[path] = Branch(line[-1], next(alone, path), len(line) - 1, counts[path])
    return found
