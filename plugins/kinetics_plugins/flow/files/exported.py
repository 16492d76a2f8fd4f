"""Events exported as text, one row each, perhaps gzipped."""

import gzip
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from kinetics_core import InputError
from kinetics_core.arrays import Array
from kinetics_core.saving.files import File
from kinetics_core.tables import Sheet, parse_numbers
from kinetics_core.tables.formats.delimited import text_sheet

from .channels import Channel

#: The layout is judged from this many lines, within this many bytes.
_LINES, _HEAD = 24, 65_536
_DAMAGE = (OSError, EOFError, zlib.error)


class ExportedFile:
    """A table too long to hold as cells: its first lines give the layout, and pandas the rest."""

    def __init__(self, file: File, label: str, zipped: bool) -> None:
        self.file, self.label, self.zipped = file, label, zipped
        self.keywords: dict[str, str] = {}
        with self._opened() as stream:
            head = stream.read(_HEAD)
        head = b"\n".join(head.split(b"\n")[:_LINES])
        self.encoding = "latin-1"  # Only numbers are read with it.
        if head[:2] in (b"\xff\xfe", b"\xfe\xff"):
            self.encoding, head = "utf-16", head[: len(head) // 2 * 2]
        self.sheet = sheet = text_sheet(head, label)
        header = _header_row(sheet)
        if header is None:
            raise InputError(f"{label} has no row of channel names. Export it with its header.")
        self.skipped = sheet.lines[header + 1] - 1 if sheet.lines else header + 1
        names = [cell or "" for cell in sheet.rows[header]]
        while not names[-1]:
            names.pop()
        self.channels = [Channel(*(part.strip() for part in name.split("::", 1))) for name in names]

    def read(self, wanted: Sequence[int]) -> list[Array]:
        """Return channels as they are stored."""
        import pandas as pd

        last = len(self.channels) - 1
        try:
            with self._opened() as stream:
                frame = pd.read_csv(
                    stream,
                    sep=self.sheet.separator,
                    decimal="," if self.sheet.decimal_marks == {","} else ".",
                    header=None,
                    skiprows=self.skipped,
                    usecols=sorted({*wanted, last}),
                    dtype=dict.fromkeys(wanted, float),
                    skipinitialspace=True,
                    encoding=self.encoding,
                ).dropna(how="all")
        except pd.errors.EmptyDataError:
            return [np.zeros(0) for _ in wanted]
        except ValueError as error:
            raise InputError(
                f"{self.label} is not a table of events ({str(error).strip()}). Below the channel "
                "names it must hold numbers only; export it again."
            ) from error
        if frame[last].iloc[-1:].isna().any() and frame[last].notna().any():
            raise self._damaged("its last line is cut short")
        return [frame[i].to_numpy() for i in wanted]

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        with self.file.open() as stream:
            try:
                yield gzip.GzipFile(fileobj=stream) if self.zipped else stream
            except _DAMAGE as error:
                raise self._damaged(error) from error

    def _damaged(self, why: object) -> InputError:
        return InputError(f"{self.label} is truncated or damaged ({why}). Copy or export it again.")


def _header_row(sheet: Sheet) -> int | None:
    """Of the rows of text above the numbers, return the last with the most distinct cells."""
    rows = []
    for row, cells in enumerate(sheet.rows):
        numbers = np.isfinite(parse_numbers(cells, sheet)[0]).sum()
        if numbers > sheet.filled(row) / 2:
            break
        if sheet.filled(row) and not numbers:
            rows.append((len(set(cells) - {None}), row))
    return max(rows)[1] if rows else None
