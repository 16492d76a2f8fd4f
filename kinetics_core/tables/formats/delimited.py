"""Text with separators as a sheet."""

import csv
import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, pairwise
from typing import Any

from ...errors import InputError
from ..limits import check_columns, check_grid
from ..numbers import is_number
from ..sheet import Sheet

#: Both in order of preference.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
SEPARATORS = "\t;,|"


def text_sheet(data: bytes, file: str) -> Sheet:
    """Parse CSV and its relatives. Lines of any length, tables or not, become rows."""
    height = max(data.count(b"\n"), data.count(b"\r"))
    check_grid(height, max(data.count(mark.encode()) for mark in SEPARATORS), file)
    text = _decoded(data, file)
    separator = _separator(text)
    reader = _reader(io.StringIO(text, newline=None), separator)
    rows: list[tuple[str | None, ...]] = []  # Lists would be searched for garbage again and again.
    starts = [1]
    try:
        for row in reader:
            rows.append(tuple([cell.strip() or None for cell in row]))
            starts.append(reader.line_num + 1)
    except csv.Error:
        raise InputError(
            f"{file}, line {starts[-1]}: a cell is too long for a table. "
            'Look for a quotation mark (") that is never closed.',
            file=file,
            row=starts[-1],
        ) from None
    spanning = reader.line_num > len(rows)
    if spanning:
        _check_quotes(text, separator, starts, file)
    width = max(map(len, rows), default=0)
    check_columns(width, file)
    check_grid(len(rows), len(rows) * width, file)
    rows = [cells + (None,) * (width - len(cells)) for cells in rows]
    return Sheet("", rows, file, separator, starts if spanning else None)


def _decoded(data: bytes, file: str) -> str:
    from charset_normalizer import from_bytes

    # Tables are not prose, so no decoding is rejected for looking unlike a language.
    matches = from_bytes(data, cp_isolation=ENCODINGS, threshold=1e9, preemptive_behaviour=False)
    match = min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in (text := str(match)):
        raise InputError(
            f"{file} is neither a workbook nor text in UTF-8, UTF-16 or Windows-1252. "
            "Save it as xlsx or as CSV UTF-8."
        )
    return text.lstrip("\ufeff").rstrip("\x1a")


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _separator(text: str) -> str:
    """Choose the separator that sets most numbers apart, or else splits most lines.

    `csv.Sniffer` wants lines of equal length, which titles and instrument exports do not have.
    """
    lines = list(islice(_filled_lines(text[:200_000]), 300))

    def score(separator: str) -> tuple[int, int]:
        rows = []
        with suppress(csv.Error):
            rows = [row for row in _reader(lines, separator) if len(row) > 1]
        return sum(is_number(cell.strip()) for row in rows for cell in row[:30]), len(rows)

    scores = {separator: score(separator) for separator in SEPARATORS if separator in text}
    best = max(scores, key=scores.__getitem__, default=",")
    numbers, split = scores.get(best, (0, 0))
    return " " if not numbers and split < len(lines) / 2 and score(" ")[0] >= len(lines) else best


def _filled_lines(text: str) -> Iterator[str]:
    return (line for line in io.StringIO(text, newline=None) if line.strip())


def _check_quotes(text: str, separator: str, starts: list[int], file: str) -> None:
    """Refuse a stray quotation mark, which would swallow the lines after it."""
    lines = io.StringIO(text, newline=None).readlines()
    for start, end in pairwise(starts):
        if end - start > 1:
            try:
                list(_reader(lines[start - 1 : end - 1], separator, strict=True))
            except csv.Error:
                raise InputError(
                    f'{file}, line {start}: a quotation mark (") is never closed. Remove it.',
                    file=file,
                    row=start,
                ) from None
