"""Fitting a study, without repeating the fits that a change did not touch."""

import pickle
from collections.abc import Callable, Sequence
from typing import Any
from uuid import uuid4

import attrs
import joblib

from kinetics_core import Entry, Results, Study
from kinetics_core.fitting.comparison import run_study
from kinetics_core.fitting.shortlist import is_large
from kinetics_core.saving.checkpoints import Checkpoints

_MOST_FITS = 2000


class Fits:
    """Finished fits, under a digest of all that could change their numbers."""

    def __init__(self) -> None:
        self.entries: dict[str, list[Entry]] = {}

    def run(self, study: Study, found: Callable[[Entry], object] = id) -> Results:
        """Run a study as `kinetics run` would. `found` hears of each fit, new or recalled."""
        self.entries = dict(list(self.entries.items())[-_MOST_FITS:])
        return run_study(study, 1, found, _Recall(self.entries, is_large(study), found))


class _Recall(Checkpoints):
    """Checkpoints in memory. Each goes by its own conditions' data, not by the whole study's."""

    def __init__(
        self, entries: dict[str, list[Entry]], large: bool, found: Callable[[Entry], object]
    ) -> None:
        self.entries, self.large, self.found = entries, large, found
        self._digests: dict[int, tuple[Any, str]] = {}

    def recall(self, task: Study) -> list[Entry] | None:
        for entry in (entries := self.entries.get(self._key(task))) or ():
            self.found(entry)
        return entries

    def keep(self, task: Study, entries: Sequence[Entry]) -> None:
        self.entries[self._key(task)] = list(entries)

    def _key(self, task: Study) -> str:
        data = task.data
        rest = attrs.asdict(
            task, recurse=False, filter=attrs.filters.exclude("data", "candidates", "request")
        )
        parts = [*data.columns.values(), data.observed, data.unit, data.meta, data.assay]
        parts += [data.factors, data.design_columns, *task.candidates, *rest.values()]
        return " ".join([str(self.large), *data.columns, *map(self._digest, parts)])

    def _digest(self, value: Any) -> str:
        """Tasks share most of their parts. Holding each keeps its id from being used again."""
        if id(value) not in self._digests:
            try:
                digest = joblib.hash(value)
            except (pickle.PicklingError, TypeError, AttributeError):
                digest = uuid4().hex
            self._digests[id(value)] = value, digest
        return self._digests[id(value)][1]
