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
from ..files import File
from ..output import write_files
from .results_json import dump_entries, pack_study, versions
from .storage import Packer

if TYPE_CHECKING:
    from ..results import Entry
    from ..study import Study

FOLDER = ".unfinished"


class Checkpoints:
    """One file for each finished fit, named after all that could change its numbers.

    A fit is therefore recalled only if the data, the study, the versions and the source of its
    components are the same; where that cannot be told, none is. `load` reads a file back.
    """

    def __init__(
        self, folder: str | Path, study: Study, load: Callable[[File], list[Entry]]
    ) -> None:
        self.folder, self.study, self.load = Path(folder) / FOLDER, study, load
        self.paths: set[Path] = set()
        pack = Packer(study.providers)
        packed = pack_study(attrs.evolve(study, notes=()), pack)
        code = [_source(cls) or (p and p.version) or uuid4().hex for cls, p in pack.used.items()]
        self.key = _digest([packed, versions(study), code, pack.lost and uuid4().hex])

    def recall(self, task: Study) -> list[Entry] | None:
        """Return the entries kept for one candidate on some conditions, if they are whole."""
        path = self._path(task)
        try:
            entries = self.load(File.of(path))
        except KineticsError:
            return None
        self.paths.add(path)
        return entries

    def keep(self, task: Study, entries: Sequence[Entry]) -> None:
        write_files({self._path(task): dump_entries(entries, self.study)})
        self.paths.add(self._path(task))

    def clear(self) -> None:
        """Remove this study's files, once its results are safe."""
        with suppress(OSError):
            for path in self.paths:
                path.unlink(missing_ok=True)
            self.folder.rmdir()

    def _path(self, task: Study) -> Path:
        name = _digest([self.key, task.candidates[0].label, task.data.conditions])
        return self.folder / f"{name}.json"


def _digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()[:32]


def _source(cls: type) -> str | None:
    """Return a checksum of a class's file, since code can be edited without a new version."""
    try:
        return hashlib.sha256(Path(inspect.getfile(cls)).read_bytes()).hexdigest()
    except (OSError, TypeError):
        return None
