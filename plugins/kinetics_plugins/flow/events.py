"""Opening a file of events, whatever its format."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from kinetics_core import InputError
from kinetics_core.arrays import Array
from kinetics_core.errors import concerning
from kinetics_core.saving.files import File, Readable
from kinetics_core.text.wording import counted

from .files.channels import Channel, find_channel
from .files.exported import ExportedFile
from .files.fcs import Amplifier, FcsFile, datasets
from .files.segments import Segments
from .files.spillover import KEYWORDS, Spillover, read_spillover

#: Larger files are refused: 10 million events of 50 channels take half of this.
MAX_BYTES = 4 * 2**30

Events = dict[str, Array]


def is_fcs(file: File) -> bool:
    with file.open() as stream:
        magic = stream.read(4)
    return magic[:3] == b"FCS" and magic[3:].isdigit()


class EventFile:
    """One sample: a data set of an FCS file, or exported text. `label` names it in messages."""

    def __init__(
        self, file: File, label: str, segments: Segments | None, notes: Sequence[str] = ()
    ) -> None:
        self.file, self.label, self.notes = file, label, list(notes)
        self._format: FcsFile | ExportedFile
        if segments:
            self._format = FcsFile(file, label, segments)
        else:
            with file.open() as stream:
                self._format = ExportedFile(file, label, stream.read(2) == b"\x1f\x8b")

    @property
    def channels(self) -> Sequence[Channel]:
        return self._format.channels

    @property
    def keywords(self) -> Mapping[str, str]:
        return self._format.keywords

    @property
    def is_text(self) -> bool:
        return isinstance(self._format, ExportedFile)

    def find(self, wanted: str) -> int:
        return find_channel(self.channels, wanted, self.label)

    def amplifier(self, name: str) -> Amplifier | None:
        own = self._format
        return own.amplifiers[self.find(name)] if isinstance(own, FcsFile) else None

    def voltage(self, name: str) -> float | None:
        try:
            return float(self.keywords.get(f"$P{self.find(name) + 1}V", "").replace(",", "."))
        except ValueError:
            return None

    def read(self, names: Iterable[str], compensate: bool | Spillover = True) -> Events:
        """Return channels, each under the name or stain that it was asked for by.

        `compensate` is a matrix, or says whether to apply the file's own.
        """
        places = {name: self.find(name) for name in names}
        wanted, columns = list(places.values()), dict[int, Array]()
        with concerning(file=self.file.name):
            weights = {i: {i: 1.0} for i in wanted} | self._unmixing(wanted, compensate)
            sources = sorted({j for own in weights.values() for j in own})
            for j, values in zip(sources, self._format.read(sources)):
                for i in (i for i in weights if j in weights[i]):
                    columns[i] = weights[i][j] * values + columns.get(i, 0.0)
        events = {name: columns[i] for name, i in places.items()}
        for name, values in events.items():
            if not (finite := np.isfinite(values)).all():
                raise InputError(
                    f"{self.label}: event {finite.argmin() + 1:,} has no finite value for {name}, "
                    "so the file is truncated or damaged. Copy or export it again.",
                    file=self.file.name,
                    column=name,
                )
        return events

    def _unmixing(self, wanted: list[int], given: bool | Spillover) -> dict[int, dict[int, float]]:
        try:
            matrix = Spillover.stated(self.keywords) if given is True else given
            if matrix is None and any("," in self.keywords.get(key, "") for key in KEYWORDS):
                note = "the spillover keyword has no numbers, so nothing is compensated"
                self.notes += [note] * (note not in self.notes)
            return matrix.unmixing(self.channels, wanted) if matrix else {}
        except ValueError as error:
            raise InputError(
                f"{self.label}: the spillover matrix cannot be applied: {error}. Give a matrix "
                "with --spillover FILE, or do without by --no-compensation.",
                option="compensate",
            ) from error


def open_samples(path: Readable, label: str | None = None) -> list[EventFile]:
    """Open each sample of a file, whose content decides its format. Several are `label#1`, …."""
    file = File.of(path, "events", MAX_BYTES)
    label = label or file.name
    with concerning(file=file.name):
        binary = is_fcs(file)
        if not file.size():
            raise InputError(f"{label} is empty. Copy or export it again.")
        if file.size() > MAX_BYTES:
            raise InputError(f"{label} is larger than 4 GB. Export fewer events or channels.")
        if not binary:
            return [EventFile(file, label, None)]
        found, copied = datasets(file, label)
        notes = ["the second data set is the same events in another form, and is not read"] * copied
        return [
            EventFile(file, f"{label}#{i + 1}" if len(found) > 1 else label, own, notes)
            for i, own in enumerate(found)
        ]


def read_events(
    path: Readable,
    channels: Iterable[str] | None = None,
    compensate: bool = True,
    spillover: Any = None,
    dataset: int | None = None,
) -> Events:
    """Read an FCS or exported file's channels, by default all. FCS values are made linear.

    `spillover` is a file with a matrix to use in place of the file's own. `dataset` chooses, from
    1, among several data sets; without it the first is read, with a warning.
    """
    samples = open_samples(path)
    held = f"{samples[0].file.name} holds {counted(len(samples), 'data set')}"
    if dataset is None and len(samples) > 1:
        warnings.warn(f"{held}, and the first is read. Choose one with dataset=.", stacklevel=2)
    if dataset is not None and dataset not in range(1, len(samples) + 1):
        raise InputError(f"{held}, so it has no number {dataset}.", option="dataset")
    file = samples[(dataset or 1) - 1]
    every = [channel.name for channel in file.channels if channel.name]
    matrix = compensate and (spillover is None or read_spillover(spillover))
    return file.read(every if channels is None else channels, matrix)
