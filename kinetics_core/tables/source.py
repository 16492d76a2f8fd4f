"""A user's file or DataFrame as grids of cells."""

from __future__ import annotations

import gzip
import hashlib
import io
import zlib
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import attrs

from ..dataset import Origin
from ..errors import InputError, Place, concerning
from ..saving.files import File, check_size, is_file
from .formats.delimited import text_sheet
from .formats.frames import frame_sheet
from .formats.prism import is_prism, prism_sheets
from .formats.workbooks import is_workbook, workbook_sheets
from .limits import MAX_BYTES
from .problems import some
from .sheet import Sheet

__all__ = ["Sheet", "Source"]


def _content(given: Any) -> Any:
    if hasattr(given, "iloc"):
        return given
    if not is_file(given):
        raise InputError(
            f"Cannot read a {type(given).__name__}; "
            "give a file's path, its bytes, an open file or a DataFrame."
        )
    return File.of(given, limit=MAX_BYTES)


@attrs.frozen(eq=False, slots=False)
class Source:
    """A file, or a DataFrame, that is parsed once however many readers look at it.

    A file's content decides how it is parsed, not its extension: delimited text or a workbook
    (xlsx, xls, ods, pzfx), either of which may be gzipped. Whatever is missing, empty, damaged or
    too large raises `InputError`.
    """

    #: A `File`, made from a path, bytes or an open file, or else a DataFrame.
    content: Any = attrs.field(converter=_content)
    #: The roles that the user gave to columns, by heading. `find_table` follows them.
    told: Mapping[str, str] = attrs.field(factory=dict)

    @property
    def file(self) -> File | None:
        return self.content if isinstance(self.content, File) else None

    @property
    def path(self) -> Path | None:
        """Where the file lies, if it is on this machine's disk."""
        return self.file.path if self.file else None

    @property
    def place(self) -> Place:
        """Its name, for `InputError.at`."""
        return Place(self.origin.name, file=self.file.name if self.file else None)

    @cached_property
    def data(self) -> bytes:
        """The file's content as it is stored; none for a DataFrame."""
        return self.file.read(MAX_BYTES) if self.file else b""

    @cached_property
    def origin(self) -> Origin:
        if self.file is None:
            return Origin()
        return Origin(self.file.name, hashlib.sha256(self.data).hexdigest(), self.file.paths)

    @cached_property
    def _all_sheets(self) -> list[Sheet]:
        with concerning(file=self.file and self.file.name):
            return _parsed(self.data, self.file.name) if self.file else [frame_sheet(self.content)]

    @cached_property
    def sheets(self) -> list[Sheet]:
        """The visible worksheets that hold anything. Text and DataFrames have one, unnamed."""
        sheets = [s for s in self._all_sheets if any(map(s.filled, range(len(s.rows))))]
        if not sheets:
            words = [f"{self.origin.name} is empty. Give a table that holds data.", *self.notes]
            raise InputError(" ".join(words), **self.place.where)
        return [attrs.evolve(sheet, told=self.told) for sheet in sheets]

    @property
    def notes(self) -> list[str]:
        """Name the hidden sheets, if the file has been opened as a table."""
        hidden = [repr(sheet.name) for sheet in vars(self).get("_all_sheets", ()) if sheet.hidden]
        return [f"{self.origin.name}: hidden sheets are not read: {some(hidden)}."] * bool(hidden)


def _parsed(stored: bytes, name: str) -> list[Sheet]:
    data = _unzipped(stored, name)
    if is_prism(data):
        return prism_sheets(data, name)
    return workbook_sheets(data, name) if is_workbook(data) else [text_sheet(data, name)]


def _unzipped(data: bytes, name: str) -> bytes:
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            # Seeking unpacks without keeping anything, so too much is refused in little memory.
            check_size(file.seek(MAX_BYTES + 1), MAX_BYTES, name, ", unpacked,")
        return gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged gzip file ({error}). Copy it again.") from error
