"""A user's file or DataFrame as grids of cells."""

from __future__ import annotations

import gzip
import hashlib
import io
import os
import zlib
from functools import cached_property
from pathlib import Path
from typing import Any

import attrs

from ..dataset import Origin
from ..errors import InputError
from .delimited import text_sheet
from .frames import frame_sheet
from .limits import MAX_BYTES, check_bytes
from .sheet import Sheet
from .workbooks import is_workbook, workbook_sheets

__all__ = ["Sheet", "Source"]


@attrs.frozen(eq=False, slots=False)
class Source:
    """A file, or a DataFrame, that is parsed once however many readers look at it.

    A file's content decides how it is parsed, not its extension: delimited text or a workbook
    (xlsx, xls, ods), either of which may be gzipped. Whatever is missing, empty, damaged or too
    large raises `InputError`.
    """

    content: Any

    def __attrs_post_init__(self) -> None:
        if self.path is None and not hasattr(self.content, "iloc"):
            raise InputError(
                f"Cannot read a {type(self.content).__name__}; give a file's path or a DataFrame."
            )

    @property
    def path(self) -> Path | None:
        return Path(self.content) if isinstance(self.content, str | os.PathLike) else None

    @cached_property
    def origin(self) -> Origin:
        if self.path is None:
            return Origin()
        checksum = hashlib.sha256(self._stored).hexdigest()
        paths: Any = [str(self.path.resolve())]
        return Origin(self.path.name, checksum, paths)

    @cached_property
    def sheets(self) -> list[Sheet]:
        """The worksheets that hold anything, in order. Text and DataFrames have one, unnamed."""
        if self.path is None:
            sheets = [frame_sheet(self.content)]
        else:
            name = self.path.name
            data = _unzipped(self._stored, name)
            sheets = workbook_sheets(data, name) if is_workbook(data) else [text_sheet(data, name)]
        sheets = [sheet for sheet in sheets if any(map(sheet.filled, range(len(sheet.rows))))]
        if not sheets:
            raise InputError(f"{self.origin.name} is empty. Give a table that holds data.")
        return sheets

    @cached_property
    def _stored(self) -> bytes:
        path = Path(self.content)
        try:
            if path.is_dir():
                raise InputError(f"{path} is a folder. Name a file in it.")
            check_bytes(path.stat().st_size, path.name)
            with path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)  # A pipe states no size.
        except FileNotFoundError:
            raise InputError(f"{path}: no such file. Check its name and folder.") from None
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from error
        check_bytes(len(data), path.name)
        return data


def _unzipped(data: bytes, name: str) -> bytes:
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            # Seeking unpacks without keeping anything, so too much is refused in little memory.
            check_bytes(file.seek(MAX_BYTES + 1), f"{name}, unpacked,")
        return gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged gzip file ({error}). Copy it again.") from error
