"""From options to a study, without reading again what has not changed."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import attrs

from kinetics_core import Cancelled, Dataset, KineticsError, Study

from ...catalog import Catalog
from ...composition import compose
from ...reading import read_whole
from ...requests import arguments
from .jobs import explained
from .options import Options, as_request, paths_in

_REMEMBERED = 3


@attrs.frozen
class Reading:
    """How far some options lead: to the `data`, with nothing left out, and on to a `study`."""

    data: Dataset | None = None
    study: Study | None = None
    error: KineticsError | None = None


def stamps(paths: Iterable[str | Path]) -> list[tuple[str, int, int]]:
    """Return what changes when any of some files does."""
    found = ((str(path), os.stat(path)) for path in paths if os.path.exists(path))
    return [(path, state.st_size, state.st_mtime_ns) for path, state in found]


class Library:
    """Composes studies, and remembers the last few datasets."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._read: dict[str, tuple[Any, Any]] = {}

    def reading(self, options: Options) -> Reading:
        found: list[Dataset] = []

        def read(catalog: Catalog, content: Any, asked: Mapping[str, Any], conditions: Any) -> Any:
            whole = {k: v for k, v in asked.items() if k not in ("exclude", "condition")}
            key = repr([whole, conditions, stamps(paths_in([whole, conditions]))])
            outcome, then = self._read.get(key, (None, None))
            if outcome is None or then != stamps(outcome[0].origin.paths):
                outcome = read_whole(catalog, content, asked, conditions)
                latest = [*self._read.items(), (key, (outcome, stamps(outcome[0].origin.paths)))]
                self._read = dict(latest[-_REMEMBERED:])
            found.append(outcome[0])
            return outcome

        try:
            study = compose(self.catalog, *arguments(as_request(self.catalog, options)), read=read)
        except Cancelled:
            raise
        except Exception as error:
            return Reading(next(iter(found), None), error=explained(error))
        return Reading(found[0], study)
