"""A user's file or DataFrame as grids of cells."""

from __future__ import annotations

import csv
import hashlib
from functools import cached_property
from pathlib import Path
from typing import Any

import attrs

from .dataset import Origin


@attrs.frozen(eq=False)
class Sheet:
    """A grid whose cells are text, numbers or None where empty. Rows keep their places."""

    name: str
    rows: list[list[Any]]


@attrs.frozen(eq=False, slots=False)
class Source:
    """A file, or a DataFrame, that is parsed once however many readers look at it."""

    content: Any

    @property
    def path(self) -> Path | None:
        return Path(self.content) if isinstance(self.content, str | Path) else None

    @cached_property
    def origin(self) -> Origin:
        if self.path is None:
            return Origin()
        checksum = hashlib.sha256(self.path.read_bytes()).hexdigest()
        return Origin(self.path.name, checksum, [str(self.path.resolve())])

    @cached_property
    def sheets(self) -> list[Sheet]:
        if self.path is None:
            return [Sheet("", [list(self.content.columns), *self.content.to_numpy().tolist()])]
        lines = self.path.read_text(encoding="utf-8-sig").splitlines()
        return [Sheet("", [[cell.strip() or None for cell in row] for row in csv.reader(lines)])]
