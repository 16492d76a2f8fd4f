"""Opening a file of events, whatever its format."""

from collections.abc import Iterable, Sequence

import numpy as np

from kinetics_core import InputError
from kinetics_core.arrays import Array
from kinetics_core.errors import concerning
from kinetics_core.files import File, Readable

from .channels import Channel, find_channel
from .exported import ExportedFile
from .fcs import FcsFile

#: Larger files are refused: 10 million events of 50 channels take half of this.
MAX_BYTES = 4 * 2**30

Events = dict[str, Array]


class EventFile:
    """An FCS file, or exported text; its content decides which. `label` names it in messages."""

    def __init__(self, path: Readable, label: str | None = None) -> None:
        self.file = file = File.of(path, "events", MAX_BYTES)
        self.label = label = label or file.name
        with concerning(file=file.name):
            with file.open() as stream:
                magic = stream.read(4)
            if not file.size():
                raise InputError(f"{label} is empty. Copy or export it again.")
            if file.size() > MAX_BYTES:
                raise InputError(f"{label} is larger than 4 GB. Export fewer events or channels.")
            self._format: FcsFile | ExportedFile = (
                FcsFile(file, label)
                if magic[:3] == b"FCS" and magic[3:].isdigit()
                else ExportedFile(file, label, magic[:2] == b"\x1f\x8b")
            )

    @property
    def channels(self) -> Sequence[Channel]:
        return self._format.channels

    @property
    def is_text(self) -> bool:
        return isinstance(self._format, ExportedFile)

    def find(self, wanted: str) -> int:
        return find_channel(self.channels, wanted, self.label)

    def read(self, names: Iterable[str], compensate: bool = True) -> Events:
        """Return channels, each under the name or stain that it was asked for by."""
        names = list(dict.fromkeys(names))
        with concerning(file=self.file.name):
            events = dict(zip(names, self._format.read(list(map(self.find, names)), compensate)))
        for name, values in events.items():
            if len(wrong := np.flatnonzero(~np.isfinite(values))):
                raise InputError(
                    f"{self.label}: event {wrong[0] + 1:,} has no finite value for {name}, so the "
                    "file is truncated or damaged. Copy or export it again.",
                    file=self.file.name,
                    column=name,
                )
        return events


def read_events(
    path: Readable, channels: Iterable[str] | None = None, compensate: bool = True
) -> Events:
    """Read an FCS or exported file's channels, by default all. FCS values are made linear."""
    file = EventFile(path)
    every = [channel.name for channel in file.channels if channel.name]
    return file.read(every if channels is None else channels, compensate)
