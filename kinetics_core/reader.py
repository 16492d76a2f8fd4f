"""The Reader interface."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

import attrs

from .component import Component
from .dataset import Dataset
from .tables.source import Source


@attrs.frozen
class ReadOptions:
    """What a user may say about a file. Each reader takes what applies to it."""

    #: A plate map.
    layout: str | Path | None = None
    #: The channel that holds the division dye, and whether its values are stored as log10.
    dye: str | None = None
    log10: bool = False
    #: What a table whose generations start at 1 means by 1: 0 (undivided) or 1 (divided once).
    first_generation: int | None = None


@attrs.frozen
class Reader(Component, ABC):
    """Turns one layout of file into a dataset."""

    #: Readers are tried from the highest priority down.
    priority: ClassVar[int] = 0
    #: What it looks for, to complete the sentence "No reader recognises this file. Expected …".
    expects: ClassVar[str] = ""

    @abstractmethod
    def recognises(self, source: Source, options: ReadOptions) -> bool:
        """Say whether the source has this layout, without judging its values."""

    @abstractmethod
    def read(self, source: Source, options: ReadOptions) -> Dataset:
        """Return the data, or raise `InputError` with all of the file's problems."""
