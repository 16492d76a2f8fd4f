"""Cytometer files, with or without a sheet that lists them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import attrs

from kinetics_core import InputError, Reader, ReadOptions
from kinetics_core.command import assignments, names, number, one_item
from kinetics_core.errors import suggest
from kinetics_core.options import InputFile, Name, option

if TYPE_CHECKING:
    from kinetics_core import Dataset
    from kinetics_core.arrays import Array
    from kinetics_core.tables.source import Source

    from .gating.acquisition import Acquisition
    from .gating.strategy import Choices
    from .samples.sources import Found
    from .samples.wells import Samples


def _positions(text: str) -> float | dict[str, float]:
    if "=" not in text:
        return number(text)
    return {time: number(place) for time, place in assignments([text]).items()}


def _for_well(text: str) -> dict[str, dict[str, Any]]:
    """Parse `FILE:OPTION=VALUE`, with further options after semicolons."""
    file, _, rest = text.partition(":")
    pairs = [part.partition("=") for part in rest.split(";")]
    if not all(sign for _, sign, _ in pairs):
        raise InputError(f"{text!r} is not FILE:OPTION=VALUE, as in 'A1.fcs:undivided=35000'.")
    return {file.strip(): {key.strip(): value.strip() for key, _, value in pairs}}


def _gate(about: str) -> Any:
    return option("auto", about, metavar="GATE", parse=str)


@attrs.frozen
class SampleSheet(Reader):
    """FCS or exported CSV files, or a sheet of them, which are gated and split into generations."""

    priority = 50
    expects = "FCS files, or a flow sample sheet with the columns file, condition and time"

    dye: Name | None = option(None, "The division dye's channel or stain.", metavar="CHANNEL")
    log10: bool = option(False, "The event files hold log10 of the fluorescence.")
    per_decade: float | None = option(
        None, "The event files hold so many channel numbers to a decade.", above=0
    )
    compensate: bool = option(True, "Apply the files' spillover matrix.", flag="--no-compensation")
    viability: Name = option("auto", "The viability dye's channel, or none.", metavar="CHANNEL")
    scatter: Literal["auto"] | tuple[Name, Name] = option(
        "auto", "The two scatter channels.", metavar="FSC,SSC", parse=names
    )
    cells: str | Mapping[str, Any] | None = _gate(
        'A further gate on the cells, as "CD4 > 5000 & CD8 < 2000"; all keeps every event.'
    )
    beads: str | Mapping[str, Any] | None = _gate("The gate of the counting beads, or none.")
    dead: str | Mapping[str, Any] | None = _gate("The gate of the dead cells, or none.")
    undivided: float | Mapping[Any, float] | None = option(
        None,
        "Where the undivided peak is at the first harvest, or TIME=VALUE,TIME=VALUE.",
        metavar="VALUE",
        parse=_positions,
    )
    last_generation: int | None = option(
        None, "The generation that pools all later ones.", minimum=0, maximum=11
    )
    debris: str | Mapping[str, Any] | None = _gate("The gate of the debris, or none.")
    singlets: str | Mapping[str, Any] | None = _gate("The gate of single cells, or all.")
    unlabelled: str | Mapping[str, Any] | None = _gate(
        "The gate of cells that were never labelled, or none."
    )
    per_well: Mapping[str, Mapping[str, Any]] = option(
        {},
        "Gates or the undivided position for one file, with ; between them; repeatable.",
        metavar="FILE:OPTION=VALUE",
        parse=_for_well,
    )
    workspace: InputFile | None = option(None, "A FlowJo 10 workspace.", metavar="X.wsp")
    population: tuple[Name, ...] = option(
        (), "A population of the workspace; repeatable.", metavar="NAME", parse=one_item
    )
    spillover: InputFile | None = option(
        None, "A spillover matrix to use instead of the files' own.", metavar="FILE"
    )
    ignore_voltages: bool = option(False, "Accept files whose dye's voltage differs.")
    layout: InputFile | None = option(None, "The plate map of files with no sheet.", metavar="MAP")
    keyword: tuple[Name, ...] = option(
        (), "An FCS keyword that names conditions; repeatable.", metavar="NAME", parse=one_item
    )

    def recognises(self, source: Source, options: ReadOptions) -> bool:
        from .samples.sheet import is_sheet

        return is_sheet(source, bool(self.dye))

    def recognises_several(self, sources: Sequence[Source], options: ReadOptions) -> bool:
        from .samples.sources import holds_events

        return any(holds_events(source, self.dye) for source in sources) or (
            bool(self.dye) and len(sources) > 1
        )

    def read(self, source: Source, options: ReadOptions) -> Dataset:
        return self.read_several([source], options)

    def read_several(self, sources: Sequence[Source], options: ReadOptions) -> Dataset:
        import numpy as np

        from .dataset import histogram_dataset
        from .files.channels import present
        from .gating.acquisition import dye_histograms
        from .notes import reading_notes
        from .peaks.deconvolution import deconvolve
        from .wells import describe_wells

        found = self.wells(sources)
        samples, first = found.samples, found.samples.wells[0].file
        if not self.dye:
            raise InputError(
                f"Name the division dye's channel with --dye, for {first.label} and the other "
                f"files. {present(first.channels)} With no dye, `kinetics gates` shows the gates.",
                option="dye",
            )
        used = np.flatnonzero(~samples.unstained)
        undivided = self._undivided(samples.take(used))
        acquired = self.gated(samples)
        peaks = deconvolve(dye_histograms(samples, acquired, used, self.dye), undivided)
        wells = describe_wells(samples, acquired, peaks, self.dye, self.last_generation)
        anchored = bool((peaks.single | peaks.known).any())
        data = histogram_dataset(wells)
        factors = [
            attrs.evolve(f, levels={c: v for c, v in f.levels.items() if c in data.conditions})
            for f in samples.factors
        ]
        return attrs.evolve(
            data,
            meta={**data.meta, **({"sheet": found.inferred} if found.inferred else {})},
            notes=(*samples.notes, *acquired.notes, *reading_notes(wells, anchored)),
            origin=found.origin,
            factors=tuple(factors),
            roles=samples.roles,
        )

    def wells(self, sources: Sequence[Source]) -> Found:
        """Say which file, and which of its populations, is which well. No event is read yet."""
        from .samples.sources import find_samples
        from .samples.wells import with_populations
        from .workspace.document import read_workspace

        found = find_samples(sources, self.dye, self.layout, self.keyword)
        if self.workspace is not None:
            workspace = read_workspace(self.workspace)
            samples = with_populations(found.samples, workspace, self.population, self.dye)
            return found._replace(samples=samples)
        if self.population:
            raise InputError(
                "A population is named, but no workspace. Add --workspace X.wsp.",
                option="workspace",
            )
        return found

    def gated(self, samples: Samples) -> Acquisition:
        """Sort every well's events. This much needs no dye."""
        from .files.spillover import read_spillover
        from .gating.acquisition import acquire, check_voltages
        from .gating.loading import Storage

        choices = self._choices(samples)
        notes = check_voltages(samples, choices, self.ignore_voltages)
        matrix = self.compensate and (self.spillover is None or read_spillover(self.spillover))
        acquired = acquire(samples, choices, Storage(self._per_decade, matrix))
        return attrs.evolve(acquired, notes=(*notes, *acquired.notes))

    @property
    def _per_decade(self) -> float | None:
        return self.per_decade or (1.0 if self.log10 else None)

    def _own_options(self, samples: Samples) -> list[Mapping[str, Any]]:
        """Return what `per_well` says of each well: of its file, then of `FILE, POPULATION`."""
        from .gating.strategy import GATES

        keys = [
            (w.file.file.name, w.file.label, f"{w.file.label}, {w.population}")
            for w in samples.wells
        ]
        known = (*GATES, "undivided")
        for file, own in self.per_well.items():
            if wrong := [str(key) for key in own if key not in known]:
                message = f"{file}: a well has no option {wrong[0]!r}. {suggest(wrong[0], known)}"
                raise InputError(message, option="per_well")
        return [
            {k: v for key in own for k, v in self.per_well.get(key, {}).items()} for own in keys
        ]

    def _choices(self, samples: Samples) -> Choices:
        from .files.channels import pulse_channel, scatter_channels, viability_channel
        from .gating.gates import parse_gate
        from .gating.strategy import GATES, Choices

        files = [well.file for well in samples.wells]
        first, known = files[0], {*samples.file.tolist(), *(file.file.name for file in files)}
        known |= {f"{well.file.label}, {well.population}" for well in samples.wells}
        if wrong := [file for file in self.per_well if file not in known]:
            hint = suggest(wrong[0], samples.file.tolist())
            raise InputError(f"No well's file is {wrong[0]!r}. {hint}", option="per_well")
        scatter = scatter_channels(first.channels) if self.scatter == "auto" else self.scatter
        area = first.channels[first.find(scatter[0])].name if scatter else ""
        pulses = {pulse_channel(file.channels, area) for file in files} if scatter else {None}
        viability: str | None = str(self.viability)
        if viability == "auto":
            dye = first.channels[first.find(self.dye)].name if self.dye else None
            viability = viability_channel(first.channels, dye)
        elif viability == "none":
            viability = None
        shared, gates = {name: parse_gate(getattr(self, name), name) for name in GATES}, []
        for own in self._own_options(samples):
            given = shared | {name: parse_gate(own[name], name) for name in GATES if name in own}
            gates.append({name: gate for name, gate in given.items() if gate})
        pulse = pulses.pop() if len(pulses) == 1 else None
        return Choices(self.dye, tuple(scatter), pulse, viability, gates)

    def _undivided(self, samples: Samples) -> Array:
        """Return the position that the user gave for each well, on the linear scale, or NaN."""
        import numpy as np

        def linear(place: Any, time: Any = samples.time[0]) -> float:
            try:
                value = (
                    10 ** (float(place) / self._per_decade) if self._per_decade else float(place)
                )
                if 0 < value < math.inf and float(time) in samples.time:
                    return value
            except (TypeError, ValueError, OverflowError):
                pass
            raise InputError(
                f"The undivided position is {place!r}, at {time} h. Give a positive number on the "
                "scale of the files' values, or such numbers for times that the sheet has.",
                option="undivided",
            )

        given, places = self.undivided, np.full(len(samples.time), np.nan)
        by_time = given if isinstance(given, Mapping) else {samples.time.min(): given}
        for time, place in by_time.items() if given is not None else ():
            value = linear(place, time)
            places[samples.time == float(time)] = value
        for i, own in enumerate(self._own_options(samples)):
            places[i] = linear(own["undivided"]) if "undivided" in own else places[i]
        return places
