"""The Reader interface."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, ClassVar

import attrs

from .component import Component
from .dataset import Dataset
from .tables.source import Source


class ReadOptions(SimpleNamespace):
    """What the user said to any reader, by name. What was not said is None."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return None


@attrs.frozen
class Reader(Component, ABC):
    """Turns one layout of file into a dataset.

    Each of its fields is a flag, a keyword of `read` and a key under `[data]` in a study file.
    """

    #: Readers are tried from the highest priority down.
    priority: ClassVar[int] = 0
    #: The assay that it reads. It is tried first if the user names that assay or only its models,
    #: which `options.assay` then says. Leave it empty if its layout is never another reader's too.
    assay: ClassVar[str] = ""
    #: What it looks for, to complete the sentence "No reader recognises this file. Expected …".
    expects: ClassVar[str] = ""

    @abstractmethod
    def recognises(self, source: Source, options: ReadOptions) -> bool:
        """Say whether the source has this layout, without judging its values."""

    @abstractmethod
    def read(self, source: Source, options: ReadOptions) -> Dataset:
        """Return the data, or raise `InputError` with all of the file's problems."""

    def recognises_several(self, sources: Sequence[Source], options: ReadOptions) -> bool:
        """Say whether it takes these files, or a folder's, together, and not one by one."""
        return False

    def read_several(self, sources: Sequence[Source], options: ReadOptions) -> Dataset:
        """Return the data of the files that `recognises_several` accepted, with their origin."""
        raise NotImplementedError
