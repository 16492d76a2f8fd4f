"""The finished fits of a batch, kept on disk so that it can resume."""

from __future__ import annotations

import hashlib
import inspect
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

import attrs

from ..errors import KineticsError
from ..output import write_files
from .files import File
from .results_json import dump_entries, pack_study, versions
from .storage import Packer

if TYPE_CHECKING:
    from ..dataset import Dataset
    from ..results import Entry
    from ..study import Study

FOLDER = ".unfinished"


class Checkpoints:
    """One file for each finished task's fits, named after all that could change its numbers.

    A fit is therefore recalled only if the data, the study, the versions and the source of its
    components are the same; where that cannot be told, none is. `load` reads a file back.
    """

    def __init__(
        self, folder: str | Path, study: Study, load: Callable[[File], list[Entry]]
    ) -> None:
        self.folder, self.study, self.load = Path(folder) / FOLDER, study, load
        #: How many fits each of this study's files holds.
        self.paths: dict[Path, int] = {}
        pack = Packer(study.providers)
        packed = pack_study(attrs.evolve(study, notes=()), pack)
        code = [_source(cls) or (p and p.version) or uuid4().hex for cls, p in pack.used.items()]
        self.key = _digest([packed, versions(study), code, pack.lost and uuid4().hex])

    def recall(self, label: str, groups: Sequence[Dataset]) -> list[Entry] | None:
        """Return the entries kept for one candidate on some conditions, if they are whole."""
        path = self._path(label, groups)
        try:
            entries = self.load(File.of(path))
        except KineticsError:
            return None
        self.paths[path] = len({entry.whole for entry in entries})
        return entries

    def keep(self, label: str, groups: Sequence[Dataset], entries: Sequence[Entry]) -> None:
        write_files({(path := self._path(label, groups)): dump_entries(entries, self.study)})
        self.paths[path] = len({entry.whole for entry in entries})

    def clear(self) -> None:
        """Remove this study's files, once its results are safe."""
        with suppress(OSError):
            for path in self.paths:
                path.unlink(missing_ok=True)
            self.folder.rmdir()

    def _path(self, label: str, groups: Sequence[Dataset]) -> Path:
        name = _digest([self.key, label, [data.conditions for data in groups]])
        return self.folder / f"{name}.json"


def _digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()[:32]


def _source(cls: type) -> str | None:
    """Return a checksum of a class's file, since code can be edited without a new version."""
    try:
        return hashlib.sha256(Path(inspect.getfile(cls)).read_bytes()).hexdigest()
    except (OSError, TypeError):
        return None
