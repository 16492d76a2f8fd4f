"""A list of cytometer files."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import attrs

from kinetics_core import Dataset, InputError, Reader, ReadOptions
from kinetics_core.command import assignments, names, number
from kinetics_core.options import Name, option
from kinetics_core.tables.source import Source

from .sheet import Samples, find_sheet, read_samples

if TYPE_CHECKING:
    from .gating import Choices


def _positions(text: str) -> float | dict[str, float]:
    if "=" not in text:
        return number(text)
    return {time: number(place) for time, place in assignments([text]).items()}


def _gate(what: str) -> Any:
    about = f'The gate of {what}: thresholds, as "FSC-A > 20000 & SSC-A < 90000".'
    return option("auto", about, metavar="GATE", parse=str)


@attrs.frozen
class SampleSheet(Reader):
    """A sheet of FCS or exported CSV files, which are gated and split into generations."""

    priority = 50
    expects = "a flow sample sheet, with the columns file, condition, time and replicate"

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
    cells: str | Mapping[str, Any] | None = _gate("the cells, unless it is all")
    beads: str | Mapping[str, Any] | None = _gate("the counting beads")
    dead: str | Mapping[str, Any] | None = _gate("the dead cells")
    undivided: float | Mapping[Any, float] | None = option(
        None,
        "Where the undivided peak is at the first harvest, or TIME=VALUE,TIME=VALUE.",
        metavar="VALUE",
        parse=_positions,
    )
    last_generation: int | None = option(
        None, "The generation that pools all later ones.", minimum=0, maximum=11
    )

    def recognises(self, source: Source, options: ReadOptions) -> bool:
        return find_sheet(source) is not None

    def read(self, source: Source, options: ReadOptions) -> Dataset:
        from .acquisition import Storage, acquire
        from .dataset import histogram_dataset
        from .deconvolution import deconvolve
        from .notes import reading_notes
        from .wells import describe_wells

        if (table := find_sheet(source)) is None:
            raise InputError(f"{source.origin.name} is not {self.expects}.")
        samples = read_samples(table, source.path.parent if source.path else Path())
        choices = self._choices(samples, self.dye)
        storage = Storage(self.per_decade or (1.0 if self.log10 else None), self.compensate)
        undivided = self._undivided(samples, storage.per_decade)
        acquired = acquire(samples, choices, storage)
        found = deconvolve(acquired.histograms, undivided)
        wells = describe_wells(samples, acquired, found, choices.dye, self.last_generation)
        origin = attrs.evolve(
            source.origin,
            checksum=hashlib.sha256(
                (source.origin.checksum + acquired.checksum).encode()
            ).hexdigest(),
            paths=source.origin.paths + tuple(str(path.resolve()) for path in samples.path),
        )
        notes = (*samples.notes, *reading_notes(wells, bool(found.single.any() or undivided)))
        return attrs.evolve(histogram_dataset(wells), notes=notes, origin=origin)

    def _choices(self, samples: Samples, dye: str | None) -> Choices:
        from .channels import present, scatter_channels, viability_channel
        from .events import EventFile
        from .gates import parse_gate
        from .gating import Choices

        first = EventFile(samples.path[0], str(samples.file[0]))
        if not dye:
            raise InputError(
                f"Name the division dye's channel with --dye, for {first.label} and the other "
                f"files. {present(first.channels)}",
                option="dye",
            )
        scatter = scatter_channels(first.channels) if self.scatter == "auto" else self.scatter
        viability: str | None = str(self.viability)
        if viability == "auto":
            viability = viability_channel(first.channels, first.channels[first.find(str(dye))].name)
        elif viability == "none":
            viability = None
        cells, beads = parse_gate(self.cells, "cells"), parse_gate(self.beads, "beads")
        dead = parse_gate(self.dead, "dead")
        return Choices(str(dye), tuple(map(str, scatter)), viability, cells, beads, dead)

    def _undivided(self, samples: Samples, per_decade: float | None) -> dict[float, float]:
        """Return the positions that the user gave, by time, on the linear scale."""
        given = self.undivided
        if given is None:
            return {}
        try:
            pairs = given.items() if isinstance(given, Mapping) else [(samples.time.min(), given)]
            places = {float(time): float(place) for time, place in pairs}
            places = {t: 10 ** (p / per_decade) if per_decade else p for t, p in places.items()}
            if all(0 < p < math.inf and t in samples.time for t, p in places.items()):
                return places
        except (TypeError, ValueError, OverflowError):
            pass
        raise InputError(
            f"The undivided position is {given!r}. Give a positive number on the scale of the "
            "files' values, or such numbers for times that the sheet has.",
            option="undivided",
        )
