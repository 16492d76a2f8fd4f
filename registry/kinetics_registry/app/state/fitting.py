"""Fitting a study, without repeating the fits that a change did not touch."""

import hashlib
import pickle
from collections.abc import Callable, Sequence
from typing import Any
from uuid import uuid4

import attrs

from kinetics_core import Dataset, Entry, Results, Study
from kinetics_core.fitting.shortlist import is_large
from kinetics_core.saving.checkpoints import Checkpoints

_MOST_FITS = 2000
#: The fields of a study that are digested apart, or that no single fit depends on.
_BESIDE = (
    "data",
    "candidates",
    "control",
    "primary",
    "conditions",
    "notes",
    "providers",
    "request",
)


class Fits:
    """Finished fits, under a digest of all that could change their numbers."""

    def __init__(self) -> None:
        self.entries: dict[str, list[Entry]] = {}

    def run(self, study: Study, found: Callable[[Entry], object] = id) -> Results:
        """Run a study as `kinetics run` would. `found` hears of each fit, new or recalled."""
        from kinetics_core.fitting.comparison import run_study

        self.entries = dict(list(self.entries.items())[-_MOST_FITS:])
        return run_study(study, 1, found, _Recall(self.entries, study, found))


class _Recall(Checkpoints):
    """Checkpoints in memory. Each goes by its own conditions' data, not by the whole study's."""

    def __init__(
        self, entries: dict[str, list[Entry]], study: Study, found: Callable[[Entry], object]
    ) -> None:
        self.entries, self.found = entries, found
        self.candidates = {candidate.label: candidate for candidate in study.candidates}
        self._digests: dict[int, tuple[Any, str]] = {}
        fitting = attrs.asdict(study, recurse=False, filter=attrs.filters.exclude(*_BESIDE))
        self._common = self._digest([fitting, is_large(study)])

    def recall(self, label: str, groups: Sequence[Dataset]) -> list[Entry] | None:
        for entry in (entries := self.entries.get(self._key(label, groups))) or ():
            self.found(entry)
        return entries

    def keep(self, label: str, groups: Sequence[Dataset], entries: Sequence[Entry]) -> None:
        self.entries[self._key(label, groups)] = list(entries)

    def _key(self, label: str, groups: Sequence[Dataset]) -> str:
        parts: list[Any] = [self.candidates[label]]
        for data in groups:
            parts += [data, data.meta, data.assay, data.factors]
        return " ".join([self._common, *map(self._digest, parts)])

    def _digest(self, value: Any) -> str:
        """Tasks share most of their parts. Holding each keeps its id from being used again."""
        import joblib

        if id(value) not in self._digests:
            try:
                digest = _rows_digest(value) if isinstance(value, Dataset) else joblib.hash(value)
            except (pickle.PicklingError, TypeError, AttributeError):
                digest = uuid4().hex
            self._digests[id(value)] = value, digest
        return self._digests[id(value)][1]


def _rows_digest(data: Dataset) -> str:
    digest = hashlib.sha256(repr([*data.columns, data.design_columns, len(data)]).encode())
    for column in (*data.columns.values(), data.observed, data.unit):
        digest.update(column.dtype.str.encode() + column.tobytes())
    return digest.hexdigest()
